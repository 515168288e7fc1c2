//! OpenCode's permission requests and questions, which its server announces and takes answers to.

use serde_json::{Value, json};

use super::server::Server;
use crate::diff::hunks;
use crate::json::{items, string};
use crate::request::{Asked, Subject, Verdict, Way, notes_on};

/// `folder` is that of the project which asks.
pub fn permission(server: &Server, folder: String, request: &Value) -> Option<Asked> {
    let (id, details) = (id_of(request)?, &request["metadata"]);
    let list = |field: &str| items(&request[field]).map(string).collect::<Vec<_>>().join(", ");
    let name = string(&request["permission"]);
    let (subject, notes) =
        match (name.as_str(), details["command"].as_str(), details["diff"].as_str()) {
            ("bash", Some(command), _) => {
                (Subject::Command(command.into()), notes_on(details, "command"))
            }
            ("edit", _, Some(diff)) => {
                // One patch may change several files, and then only its headings tell them apart.
                let diff =
                    if items(&request["patterns"]).count() > 1 { diff.into() } else { hunks(diff) };
                (Subject::Edit { path: string(&details["filepath"]), diff }, Vec::new())
            }
            _ => {
                let input = format!("{}\n{details:#}", list("patterns"));
                (Subject::Tool { name: name.clone(), input }, Vec::new())
            }
        };
    let (server, path) = (server.clone(), format!("/permission/{id}/reply"));
    let reply = move |verdict| {
        let body = match verdict {
            Verdict::Allow => json!({"reply": "once"}),
            Verdict::Always => json!({"reply": "always"}),
            Verdict::Deny(Some(reason)) => json!({"reply": "reject", "message": reason}),
            Verdict::Deny(None) | Verdict::Answers(_) => json!({"reply": "reject"}),
        };
        server.post(&path, &folder, &body);
    };
    let always = Some(list("always")).filter(|patterns| !patterns.is_empty());
    Some(Asked {
        notes,
        always: always
            .map(|patterns| format!("Always allow {name} for {patterns} until OpenCode restarts")),
        ..Asked::new(id, subject, Way::Call { reply: Box::new(reply), takes_reason: true })
    })
}

pub fn question(server: &Server, folder: String, request: &Value) -> Option<Asked> {
    let (id, subject) = (id_of(request)?, Subject::of_questions(&request["questions"])?);
    let (server, path) = (server.clone(), format!("/question/{id}"));
    let reply = move |verdict| match verdict {
        Verdict::Answers(answers) => {
            server.post(&format!("{path}/reply"), &folder, &json!({"answers": answers}));
        }
        _ => server.post(&format!("{path}/reject"), &folder, &json!({})),
    };
    Some(Asked::new(id, subject, Way::Call { reply: Box::new(reply), takes_reason: false }))
}

/// The id goes into a path.
fn id_of(request: &Value) -> Option<&str> {
    request["id"].as_str().filter(|id| crate::is_conversation_id(id))
}
