//! The rows of `projects/<folder>/<id>.jsonl`. Most are bookkeeping, so only known kinds are read.

use janus_protocol::feed::{Change, Entry};
use serde_json::Value;

use crate::diff::new_file_diff;
use crate::json::{items, string, text, time_at};
use crate::record::{Batch, call};
use crate::request::{Asked, Way};
use crate::setback::{Cause, Setback};

const INPUT_TOKENS: [&str; 3] =
    ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
/// Stored as if the user had said them.
const NOT_TYPED: [&str; 5] =
    ["<command-", "<local-command-", "<bash-", "<system-reminder>", "<task-notification>"];

pub fn read_row(row: &Value, batch: &mut Batch) {
    if row["isSidechain"] == true {
        batch.aside(row, read_message);
    } else if row["isMeta"] != true && row["isCompactSummary"] != true {
        read_message(row, batch);
    }
}

fn read_message(row: &Value, batch: &mut Batch) {
    batch.note_sub_agent(&row["toolUseResult"]["agentId"]);
    let (key, message) = (string(&row["uuid"]), &row["message"]);
    match row["type"].as_str() {
        Some("user") => {
            for result in items(&message["content"]).filter(|block| block["type"] == "tool_result")
            {
                let change = edit(&row["toolUseResult"])
                    .map_or(Change::Output(text(&result["content"])), Change::Put);
                batch.change(string(&result["tool_use_id"]), change);
                batch.settle(&result["tool_use_id"]);
            }
            let said_text = text(&message["content"]);
            if let Some(command) = within("bash-input", &said_text) {
                batch.put(key, Entry::Command { command: command.into(), output: None });
            } else if let Some(output) = within("bash-stdout", &said_text) {
                let output = [output, within("bash-stderr", &said_text).unwrap_or_default()];
                batch.change(
                    string(&row["parentUuid"]),
                    Change::Output(output.join("\n").trim().into()),
                );
            } else {
                said(key, said_text, batch);
            }
        }
        Some("ai-title") => batch.gauges.title = row["aiTitle"].as_str().map(String::from),
        Some("attachment") if row["attachment"]["type"] == "queued_command" => {
            said(key, text(&row["attachment"]["prompt"]), batch)
        }
        Some("assistant") if row["isApiErrorMessage"] == true => {
            batch.fail(key, Setback { text: text(&message["content"]), cause: cause(row) })
        }
        Some("assistant") if message["model"] == "<synthetic>" => {
            let text = text(&message["content"]);
            // It closes a turn with this when it resumes a conversation that was cut off.
            let text = if text == "No response requested." { "Interrupted".into() } else { text };
            batch.put(key, Entry::Notice { text })
        }
        Some("assistant") => {
            batch.put(key, Entry::Reply { text: text(&message["content"]) });
            for each in items(&message["content"]).filter(|block| block["type"] == "tool_use") {
                batch.put(string(&each["id"]), call(&each["name"], "Bash", &each["input"]));
                let name = string(&each["name"]);
                if ["Bash", "Edit", "Write"].contains(&name.as_str()) {
                    batch.open.push(Asked::of_tool(
                        string(&each["id"]),
                        &name,
                        &each["input"],
                        Way::Keys,
                    ));
                }
            }
            batch.note_model(&message["model"]);
            // Each block of a message repeats its counts, and they share this key.
            batch.count(
                &string(&message["id"]),
                &message["usage"],
                &INPUT_TOKENS,
                &["/output_tokens"],
            );
        }
        _ => {}
    }
}

/// A command that was run with `!` stands between such tags, and so does its output.
fn within<'a>(tag: &str, text: &'a str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>")).filter(|_| text.starts_with("<bash-"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
}

fn cause(row: &Value) -> Cause {
    match (row["error"].as_str(), time_at(&row["quotaLimits"]["resetsAt"])) {
        (Some("rate_limit"), Some(time)) => Cause::AwaitedLimit(time),
        (Some("rate_limit"), None) => Cause::Limit { resets_at: None },
        (Some("authentication_failed"), _) => Cause::SignIn,
        _ => Cause::Other,
    }
}

fn said(key: String, text: String, batch: &mut Batch) {
    if text.starts_with("[Request interrupted") {
        batch.put(key, Entry::Notice { text: "Interrupted".into() });
    } else if !NOT_TYPED.iter().any(|start| text.starts_with(start)) {
        batch.put(key, Entry::Prompt { text });
    }
}

fn edit(result: &Value) -> Option<Entry> {
    let path = result["filePath"].as_str()?.into();
    let hunks = result["structuredPatch"].as_array()?.iter().map(|hunk| {
        let header = format!(
            "@@ -{},{} +{},{} @@\n",
            hunk["oldStart"], hunk["oldLines"], hunk["newStart"], hunk["newLines"]
        );
        items(&hunk["lines"]).fold(header, |diff, line| diff + &string(line) + "\n")
    });
    let diff = if result["type"] == "create" {
        new_file_diff(result["content"].as_str()?)
    } else {
        hunks.collect()
    };
    Some(Entry::Edit { path, diff })
}
