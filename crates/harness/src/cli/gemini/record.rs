//! The rows of `tmp/<project>/chats/session-<time>-<id>.jsonl`. A repeated id replaces its row.

use janus_protocol::feed::Entry;
use serde_json::Value;

use crate::cli::bare_name;
use crate::diff::hunks;
use crate::json::{items, string, text};
use crate::record::Batch;
use crate::setback::{Cause, Setback};

pub fn read_row(row: &Value, batch: &mut Batch) {
    let (key, said) = (string(&row["id"]), text(&row["content"]));
    match row["type"].as_str() {
        Some("user")
            if !said.starts_with("<session_context>") && bare_name(said.trim()).is_none() =>
        {
            batch.put(key, Entry::Prompt { text: said })
        }
        Some("gemini") => {
            batch.put(&key, Entry::Reply { text: said });
            for call in items(&row["toolCalls"]) {
                batch.put(string(&call["id"]), tool_call(call));
                batch.note_sub_agent(&call["agentId"]);
            }
            batch.note_model(&row["model"]);
            batch.count(&key, &row["tokens"], &["/input"], &["/output", "/thoughts"]);
        }
        Some("error") => batch.fail(key, Setback { cause: cause(&said), text: said }),
        Some("info") if said == "Request cancelled." => {
            batch.put(key, Entry::Notice { text: "Interrupted".into() })
        }
        _ => {}
    }
}

/// The record has only the words that the screen shows.
fn cause(error: &str) -> Cause {
    let says = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
    if says(&["exhausted your", "RESOURCE_EXHAUSTED"]) {
        Cause::Limit { resets_at: None }
    } else if says(&["UNAUTHENTICATED", "API_KEY_INVALID", "authentication_error"]) {
        Cause::SignIn
    } else {
        Cause::Other
    }
}

fn tool_call(call: &Value) -> Entry {
    let response = &call["result"][0]["functionResponse"]["response"];
    let output = response["output"].as_str().or(response["error"].as_str());
    match (call["resultDisplay"]["fileDiff"].as_str(), call["args"]["command"].as_str()) {
        (Some(diff), _) if call["status"] == "success" => {
            Entry::Edit { path: string(&call["args"]["file_path"]), diff: hunks(diff) }
        }
        (_, Some(command)) if call["name"] == "run_shell_command" => {
            Entry::Command { command: command.into(), output: output.map(unwrapped) }
        }
        _ => Entry::Tool {
            name: string(&call["name"]),
            input: call["args"].to_string(),
            output: output.map(Into::into),
        },
    }
}

/// A command's output, without what is put around it for the model.
fn unwrapped(output: &str) -> String {
    let output = output
        .trim_start_matches("<untrusted_context>\n")
        .trim_end_matches("\n</untrusted_context>");
    let output = output.rsplit_once("\nProcess Group PGID: ").map_or(output, |(output, _)| output);
    output.strip_prefix("Output: ").unwrap_or(output).into()
}
