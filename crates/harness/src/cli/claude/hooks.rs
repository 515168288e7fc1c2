//! The hooks by which Claude Code tells of its conversation, its requests and its usage.

use anyhow::{Context, Result};
use janus_protocol::Outcome;
use janus_protocol::gauges::{Gauges, Limit};
use serde_json::{Value, json};

use super::rules;
use crate::cli::{Setup, config_folder, conversation_in, hook_command, read_json, read_settings};
use crate::json::{items, string, time_at};
use crate::request::{Asked, Verdict, Way};
use crate::{Event, Hook};

/// Each has the seconds that it may take. A request may wait for a person for days, while the
/// screen waits for the hook that is told of a reply.
const EVENTS: [(&str, u64); 5] = [
    ("SessionStart", 60),
    ("PermissionRequest", 2_000_000),
    ("MessageDisplay", 2),
    ("Stop", 60),
    ("StopFailure", 60),
];
const LIMITS: [(&str, u64); 2] = [("five_hour", 300), ("seven_day", 10_080)];

/// Only the last `--settings` counts, so the user's own is folded into ours.
pub fn pass_settings(setup: &mut Setup) -> Result<()> {
    let mut words = setup
        .command
        .windows(2)
        .filter(|pair| pair[0] == "--settings")
        .map(|pair| pair[1].as_str());
    let own = words
        .next_back()
        .or_else(|| setup.command.iter().find_map(|word| word.strip_prefix("--settings=")));
    let mut settings = match own {
        Some(own) => serde_json::from_str(own).ok().or_else(|| read_json(&setup.folder.join(own))),
        None => Some(json!({})),
    }
    .context("The --settings in claude's args is neither JSON nor a JSON file.")?;
    for (event, seconds) in EVENTS {
        let hook = json!({"type": "command", "command": hook_command(), "timeout": seconds});
        let hooks = settings
            .as_object_mut()
            .and_then(|settings| settings.entry("hooks").or_insert(json!({})).as_object_mut());
        let list = hooks.and_then(|hooks| hooks.entry(event).or_insert(json!([])).as_array_mut());
        list.context("The hooks in claude's --settings are not in the usual form.")?
            .push(json!({"hooks": [hook]}));
    }
    listen_to_status_line(&mut settings, setup);
    if let Some(places) = &setup.places {
        rules::add_restrictions(&mut settings, places);
    }
    let file = setup.write("settings.json", &settings.to_string())?;
    setup.option("--settings", Some(&file));
    Ok(())
}

/// Only a status line is told the cost and the limits. Adding one would change the screen, so the
/// input of the user's own is read on its way there.
fn listen_to_status_line(settings: &mut Value, setup: &Setup) {
    let user =
        config_folder(&setup.environment, "CLAUDE_CONFIG_DIR", ".claude").unwrap_or_default();
    let files = [
        setup.folder.join(".claude/settings.local.json"),
        setup.folder.join(".claude/settings.json"),
        user.join("settings.json"),
    ];
    let all = [settings.clone()].into_iter().chain(files.iter().map(|file| read_settings(file)));
    let Some(mut line) =
        all.map(|mut each| each.get_mut("statusLine").map(Value::take)).find_map(|line| line)
    else {
        return;
    };
    if let Some(command) = line["command"].as_str() {
        line["command"] = format!("{} --pass | (\n{command}\n)", hook_command()).into();
        settings["statusLine"] = line;
    }
}

pub fn read(hook: Hook) -> Vec<Event> {
    let input = &hook.input;
    let is_sub_agent = input["agent_id"].is_string();
    match input["hook_event_name"].as_str() {
        Some("SessionStart") => conversation_in(&hook).into_iter().collect(),
        // A sub-agent in the background shows no dialog until this hook has ended.
        Some("PermissionRequest") if is_sub_agent => {
            vec![Event::Asked(request(janus_protocol::unique_name(), input, Way::Keys))]
        }
        Some("PermissionRequest") => vec![Event::Asked(asked(hook))],
        Some("MessageDisplay") if is_sub_agent => Vec::new(),
        Some("MessageDisplay") if input["index"] == 0 => {
            vec![Event::Saying(string(&input["delta"]))]
        }
        Some("MessageDisplay") => vec![Event::SayingMore(string(&input["delta"]))],
        Some("StopFailure") => vec![Event::TurnEnded(Outcome::Error)],
        Some("Stop") => {
            let task = |task: &Value| {
                let command = task.get("command").unwrap_or(&task["description"]);
                (string(&task["id"]), string(command))
            };
            let tasks = items(&input["background_tasks"]).map(task).collect();
            vec![Event::Background(tasks), Event::Measured(gauges(input))]
        }
        _ => vec![Event::Measured(gauges(input))],
    }
}

fn gauges(input: &Value) -> Gauges {
    let limit = |&(name, minutes): &(&str, u64)| {
        let window = &input["rate_limits"][name];
        let used_percent = window["used_percentage"].as_f64()?;
        Some(Limit { minutes, used_percent, resets_at: time_at(&window["resets_at"]) })
    };
    let limits: Vec<_> = LIMITS.iter().filter_map(limit).collect();
    Gauges {
        context_window: input["context_window"]["context_window_size"].as_u64(),
        cost_usd: input["cost"]["total_cost_usd"].as_f64(),
        limits: Some(limits).filter(|limits| !limits.is_empty()),
        ..Gauges::default()
    }
}

fn asked(Hook { key, input, respond }: Hook) -> Asked {
    let (tool_input, offers) =
        (input["tool_input"].clone(), input["permission_suggestions"].clone());
    let always = Some(items(&offers).map(describe_offer).collect::<Vec<_>>().join(", and "));
    let reply = move |verdict| {
        let mut input = tool_input;
        let decision = match verdict {
            Verdict::Allow => json!({"behavior": "allow", "updatedInput": input}),
            Verdict::Always => {
                json!({"behavior": "allow", "updatedInput": input, "updatedPermissions": offers})
            }
            Verdict::Deny(None) => {
                json!({"behavior": "deny", "message": "The user denied this.", "interrupt": true})
            }
            Verdict::Deny(Some(reason)) => {
                json!({"behavior": "deny", "message": format!("The user denied this: {reason}")})
            }
            Verdict::Answers(answers) => {
                let questions = items(&input["questions"]).map(|each| string(&each["question"]));
                let answers = answers.iter().map(|answer| Value::from(answer.join(", ")));
                input["answers"] = Value::Object(questions.zip(answers).collect());
                json!({"behavior": "allow", "updatedInput": input})
            }
        };
        let output = json!({"hookEventName": "PermissionRequest", "decision": decision});
        respond(json!({"hookSpecificOutput": output}).to_string());
    };
    let always = always.filter(|what| !what.is_empty()).map(|what| format!("Always allow {what}"));
    Asked { always, ..request(key, &input, Way::Hook(Box::new(reply))) }
}

fn request(key: String, input: &Value, way: Way) -> Asked {
    let mut asked = Asked::of_tool(key, &string(&input["tool_name"]), &input["tool_input"], way);
    asked.notes.extend(input["agent_type"].as_str().map(|agent| format!("for its {agent} agent")));
    asked
}

/// Says what one of Claude Code's suggested permissions would allow, and for how long.
fn describe_offer(offer: &Value) -> String {
    let rule = |rule: &Value| match rule["ruleContent"].as_str() {
        Some(content) => format!("{}({content})", string(&rule["toolName"])),
        None => string(&rule["toolName"]),
    };
    let what = match offer["type"].as_str() {
        Some("addRules") => items(&offer["rules"]).map(rule).collect::<Vec<_>>().join(", "),
        Some("addDirectories") => {
            let folders: Vec<_> = items(&offer["directories"]).map(string).collect();
            format!("access to {}", folders.join(", "))
        }
        Some("setMode") if offer["mode"] == "acceptEdits" => "edits".into(),
        _ => offer.to_string(),
    };
    match offer["destination"].as_str() {
        Some("session") => format!("{what} in this session"),
        Some("userSettings") => format!("{what} in every project"),
        _ => format!("{what} in this project"),
    }
}
