//! What `observer.mjs` passes on from inside Gemini CLI.

use serde_json::{Value, json};

use crate::cli::{conversation_in, progress_in};
use crate::diff::hunks;
use crate::json::string;
use crate::request::{Asked, Subject, Verdict, Way, notes_on};
use crate::{Event, Hook};

pub fn read(hook: Hook) -> Option<Event> {
    if let Some(key) = hook.input["rewound_to"].as_str() {
        return Some(Event::Rewound {
            conversation: string(&hook.input["session_id"]),
            key: key.into(),
        });
    }
    progress_in(&hook.input).or(conversation_in(&hook)).or_else(|| asked(hook).map(Event::Asked))
}

/// Returns nothing for a kind of request that is not known.
fn asked(Hook { key, input, respond }: Hook) -> Option<Asked> {
    let (details, arguments) = (&input["details"], &input["arguments"]);
    if let Some(plan) = details["plan"].as_str() {
        let reply = Box::new(move |verdict| respond(response_to_plan(verdict).to_string()));
        let asked =
            Asked::new(key, Subject::Plan(plan.into()), Way::Call { reply, takes_reason: true });
        return Some(Asked { always: Some("Allow, and always allow edits".into()), ..asked });
    }
    let reply = Box::new(move |verdict| respond(response(verdict).to_string()));
    let way = Way::Call { reply, takes_reason: false };
    let (subject, always) = match details["type"].as_str()? {
        "ask_user" => {
            return Some(Asked::new(key, Subject::of_questions(&details["questions"])?, way));
        }
        "exec" => {
            (Subject::Command(details["command"].as_str()?.into()), string(&details["rootCommand"]))
        }
        "edit" => {
            let diff = hunks(details["fileDiff"].as_str()?);
            (Subject::Edit { path: string(&details["filePath"]), diff }, "edits".into())
        }
        "mcp" | "info" => {
            let name = string(&input["tool"]);
            (Subject::Tool { name: name.clone(), input: format!("{arguments:#}") }, name)
        }
        _ => return None,
    };
    let is_command = matches!(subject, Subject::Command(_));
    Some(Asked {
        notes: if is_command { notes_on(arguments, "command") } else { Vec::new() },
        always: Some(format!("Always allow {always} in this session")),
        ..Asked::new(key, subject, way)
    })
}

fn response_to_plan(verdict: Verdict) -> Value {
    let payload = match verdict {
        Verdict::Allow => json!({"approved": true, "approvalMode": "default"}),
        Verdict::Always => json!({"approved": true, "approvalMode": "autoEdit"}),
        Verdict::Deny(Some(reason)) => json!({"approved": false, "feedback": reason}),
        other => return response(other),
    };
    json!({"confirmed": true, "outcome": "proceed_once", "payload": payload})
}

fn response(verdict: Verdict) -> Value {
    match verdict {
        Verdict::Allow => json!({"confirmed": true, "outcome": "proceed_once"}),
        Verdict::Always => json!({"confirmed": true, "outcome": "proceed_always"}),
        Verdict::Deny(_) => json!({"confirmed": false, "outcome": "cancel"}),
        Verdict::Answers(answers) => {
            let numbered = answers.iter().enumerate();
            let answers =
                numbered.map(|(place, answer)| (place.to_string(), answer.join(", ").into()));
            let payload = json!({"answers": Value::Object(answers.collect())});
            json!({"confirmed": true, "outcome": "proceed_once", "payload": payload})
        }
    }
}
