//! The rows of `sessions/<date>/rollout-<time>-<id>.jsonl`. Only events are read: the other rows
//! repeat them, mixed with injected context.

use janus_protocol::feed::Entry;
use janus_protocol::gauges::Limit;
use serde_json::Value;

use crate::diff::new_file_diff;
use crate::json::{items, string, text, time_at};
use crate::record::Batch;
use crate::request::{Asked, Subject, Way};
use crate::setback::{Cause, Setback};

pub fn read_row(row: &Value, batch: &mut Batch) {
    let (key, event) = (batch.position.to_string(), &row["payload"]);
    batch.note_model(&event["model"]);
    match event["type"].as_str().filter(|_| row["type"] == "event_msg") {
        Some("item_completed") => read_item(&key, &event["item"], batch),
        Some("token_count") => count(event, batch),
        Some("turn_aborted") => batch.put(key, Entry::Notice { text: "Interrupted".into() }),
        Some("task_complete") if event["error"].is_object() => {
            let cause = cause(&event["error"], batch);
            batch.fail(key, Setback { text: string(&event["error"]["message"]), cause })
        }
        _ => {}
    }
}

fn count(event: &Value, batch: &mut Batch) {
    let info = &event["info"];
    // A running total, so each replaces the last.
    batch.count("total", &info["total_token_usage"], &["/input_tokens"], &["/output_tokens"]);
    if info.is_object() {
        batch.gauges.context_used = info["last_token_usage"]["input_tokens"].as_u64();
        batch.gauges.context_window = info["model_context_window"].as_u64();
    }
    let limit = |name: &str| {
        let window = &event["rate_limits"][name];
        Some(Limit {
            minutes: window["window_minutes"].as_u64()?,
            used_percent: window["used_percent"].as_f64()?,
            resets_at: time_at(&window["resets_at"]),
        })
    };
    let limits: Vec<_> = ["primary", "secondary"].into_iter().filter_map(limit).collect();
    if !limits.is_empty() {
        batch.gauges.limits = Some(limits);
    }
}

fn cause(error: &Value, batch: &Batch) -> Cause {
    let full = batch.gauges.limits.iter().flatten().filter(|limit| limit.used_percent >= 100.0);
    match error["codex_error_info"].as_str() {
        Some("usage_limit_exceeded") => {
            Cause::Limit { resets_at: full.filter_map(|limit| limit.resets_at).max() }
        }
        Some("unauthorized") => Cause::SignIn,
        _ if string(&error["message"]).contains("status 401") => Cause::SignIn,
        _ => Cause::Other,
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
            // A hook has told of its start under this id.
            batch.put(
                item["id"].as_str().unwrap_or(key),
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
        Some("Plan") => {
            let plan = text(&item["text"]);
            batch.put(key, Entry::Reply { text: plan.clone() });
            batch.open.push(Asked::new(key, Subject::Plan(plan), Way::Keys));
        }
        Some("CollabAgentToolCall") => {
            items(&item["receiver_thread_ids"]).for_each(|id| batch.note_sub_agent(id));
            let (name, input) = (string(&item["tool"]), text(&item["prompt"]));
            batch.put(key, Entry::Tool { name, input, output: None });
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
