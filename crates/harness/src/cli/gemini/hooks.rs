//! The requests that `observer.mjs` passes on from Gemini CLI's message bus.

use serde_json::{Value, json};

use crate::Hook;
use crate::diff::hunks;
use crate::json::string;
use crate::request::{Asked, Subject, Verdict, Way, notes_on};

/// Returns nothing for a kind of request whose answer needs more than a yes or a no.
pub fn asked(Hook { key, input, respond }: Hook) -> Option<Asked> {
    let (details, arguments) = (&input["details"], &input["arguments"]);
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
