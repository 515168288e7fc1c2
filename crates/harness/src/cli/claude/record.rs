//! The rows of `projects/<folder>/<id>.jsonl`. Most are bookkeeping, so only known kinds are read.

use janus_protocol::feed::{Change, Entry};
use serde_json::Value;

use crate::record::{Batch, items, new_file_diff, string, text};

const INPUT_TOKENS: [&str; 3] =
    ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
/// Stored as if the user had said them.
const NOT_TYPED: [&str; 5] =
    ["<command-", "<local-command-", "<bash-", "<system-reminder>", "<task-notification>"];

pub fn read_row(row: &Value, batch: &mut Batch) {
    if row["isSidechain"] == true || row["isMeta"] == true || row["isCompactSummary"] == true {
        return;
    }
    let (key, message) = (string(&row["uuid"]), &row["message"]);
    match row["type"].as_str() {
        Some("user") => {
            for result in items(&message["content"]).filter(|block| block["type"] == "tool_result")
            {
                let change = edit(&row["toolUseResult"])
                    .map_or(Change::Output(text(&result["content"])), Change::Put);
                batch.change(string(&result["tool_use_id"]), change);
            }
            said(key, text(&message["content"]), batch);
        }
        Some("attachment") if row["attachment"]["type"] == "queued_command" => {
            said(key, text(&row["attachment"]["prompt"]), batch)
        }
        Some("assistant") if message["model"] == "<synthetic>" => {
            batch.put(key, Entry::Notice { text: text(&message["content"]) })
        }
        Some("assistant") => {
            batch.put(key, Entry::Reply { text: text(&message["content"]) });
            for call in items(&message["content"]).filter(|block| block["type"] == "tool_use") {
                let entry = match call["input"]["command"].as_str() {
                    Some(command) if call["name"] == "Bash" => {
                        Entry::Command { command: command.into(), output: None }
                    }
                    _ => Entry::Tool {
                        name: string(&call["name"]),
                        input: call["input"].to_string(),
                        output: None,
                    },
                };
                batch.put(string(&call["id"]), entry);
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
