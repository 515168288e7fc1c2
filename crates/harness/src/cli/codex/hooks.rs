//! The hooks by which Codex tells what it is about to run, and what it asks.

use janus_protocol::feed::Entry;
use serde_json::json;
use sha2::{Digest, Sha256};
use toml::Value;

use crate::cli::hook_command;
use crate::json::string;
use crate::request::{Asked, Subject, Way};
use crate::{Event, Hook};

/// Each has its name in the settings, its name in an approval, and the tools that it is for.
const HOOKS: [(&str, &str, Option<&str>); 2] = [
    ("PermissionRequest", "permission_request", None),
    ("PreToolUse", "pre_tool_use", Some("request_user_input|Bash")),
];
const USUAL_TIMEOUT_SECONDS: u64 = 600;

/// Returns the settings that add the hooks, and approve these alone. Codex knows an approved hook by
/// the hash of its definition as JSON with sorted keys.
pub fn settings() -> Vec<String> {
    let (mut settings, mut approvals) = (Vec::new(), Vec::new());
    for (name, key, matcher) in HOOKS {
        let command = Value::from(hook_command());
        let limit = matcher.map(|tools| format!("matcher=\"{tools}\",")).unwrap_or_default();
        settings.push(format!(
            "hooks.{name}=[{{{limit}hooks=[{{type=\"command\",command={command}}}]}}]"
        ));
        let handler = json!({"async": false, "command": hook_command(), "timeout": USUAL_TIMEOUT_SECONDS, "type": "command"});
        let mut definition = json!({"event_name": key, "hooks": [handler]});
        if let Some(tools) = matcher {
            definition["matcher"] = tools.into();
        }
        let hash = hex::encode(Sha256::digest(definition.to_string()));
        approvals.push(format!(
            "\"/<session-flags>/config.toml:{key}:0:0\"={{trusted_hash=\"sha256:{hash}\"}}"
        ));
    }
    settings.push(format!("hooks.state={{{}}}", approvals.join(",")));
    settings
}

/// Codex holds its dialog back while a hook runs, so the answer is given with keys.
pub fn read(Hook { input, .. }: Hook) -> Option<Event> {
    let (tool, arguments) = (input["tool_name"].as_str()?, &input["tool_input"]);
    let (key, command) = (janus_protocol::unique_name(), string(&arguments["command"]));
    Some(match (input["hook_event_name"].as_str()?, tool) {
        // Such a command is recorded as the edits that it makes.
        ("PreToolUse", "Bash") if command.starts_with("apply_patch") => return None,
        ("PreToolUse", "Bash") => Event::Drafted {
            conversation: string(&input["session_id"]),
            key: string(&input["tool_use_id"]),
            entry: Entry::Command { command, output: None },
        },
        (_, "apply_patch") => Event::Asked(Asked::new(key, edit(&command), Way::Keys)),
        _ => Event::Asked(Asked::of_tool(key, tool, arguments, Way::Keys)),
    })
}

fn edit(patch: &str) -> Subject {
    let headings =
        patch.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(" File: "));
    let path = headings.map(|(_, path)| path).collect::<Vec<_>>().join(", ");
    let diff =
        patch.trim().trim_start_matches("*** Begin Patch\n").trim_end_matches("*** End Patch");
    Subject::Edit { path, diff: diff.into() }
}

#[test]
fn the_approvals_are_those_that_codex_works_out() {
    let approvals = settings().pop().unwrap();
    for hash in ["8e73b7fa67450f376be910935cb77e95", "b9d3bc5c9e355f90b007d3cf2a973de5"] {
        assert!(approvals.contains(hash), "{approvals}");
    }
}
