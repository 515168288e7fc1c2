//! The rows of `sessions/<date>/rollout-<time>-<id>.jsonl`. Only events are read: the other rows
//! repeat them, mixed with injected context.

use janus_protocol::feed::Entry;
use serde_json::Value;

use crate::record::{Batch, items, new_file_diff, string, text};

pub fn read_row(row: &Value, batch: &mut Batch) {
    let (key, event) = (batch.position.to_string(), &row["payload"]);
    batch.note_model(&event["model"]);
    match event["type"].as_str().filter(|_| row["type"] == "event_msg") {
        Some("item_completed") => read_item(&key, &event["item"], batch),
        // A running total, so each replaces the last.
        Some("token_count") => batch.count(
            "total",
            &event["info"]["total_token_usage"],
            &["/input_tokens"],
            &["/output_tokens"],
        ),
        Some("turn_aborted") => batch.put(key, Entry::Notice { text: "Interrupted".into() }),
        Some("task_complete") if event["error"].is_object() => {
            batch.put(key, Entry::Notice { text: string(&event["error"]["message"]) })
        }
        _ => {}
    }
}

fn read_item(key: &str, item: &Value, batch: &mut Batch) {
    match item["type"].as_str() {
        Some("UserMessage") => batch.put(key, Entry::Prompt { text: text(&item["content"]) }),
        Some("AgentMessage") => batch.put(key, Entry::Reply { text: text(&item["content"]) }),
        Some("CommandExecution") => {
            let command = match &items(&item["command"]).map(string).collect::<Vec<_>>()[..] {
                [_, option, script] if option.ends_with('c') && option.starts_with('-') => {
                    script.clone()
                }
                words => words.join(" "),
            };
            batch.put(
                key,
                Entry::Command { command, output: Some(text(&item["aggregated_output"])) },
            );
        }
        Some("FileChange") if item["status"] == "completed" => {
            for (path, change) in item["changes"].as_object().into_iter().flatten() {
                let diff = match change["type"].as_str() {
                    Some("add") => new_file_diff(&string(&change["content"])),
                    Some("delete") => "deleted\n".into(),
                    _ => string(&change["unified_diff"]),
                };
                batch.put(format!("{key}:{path}"), Entry::Edit { path: path.clone(), diff });
            }
        }
        Some("McpToolCall") => {
            let (name, output) = (string(&item["tool"]), Some(text(&item["result"]["content"])));
            batch.put(key, Entry::Tool { name, input: item["arguments"].to_string(), output });
        }
        Some("WebSearch") => batch.put(
            key,
            Entry::Tool { name: "web search".into(), input: string(&item["query"]), output: None },
        ),
        _ => {}
    }
}
