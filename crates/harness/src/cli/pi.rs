//! pi. It never asks for permission.

use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::Environment;
use janus_protocol::feed::{Change, Entry};
use janus_protocol::gauges::Gauges;
use serde_json::Value;

use super::{
    Activity, Cli, CommandList, Setup, Sight, Table, Timing, UnknownCommand, config_folder,
    conversation_in, entries, lowest_box, own_or_usual, progress_in, read_settings, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::diff::hunks;
use crate::json::{items, string, text};
use crate::record::{Batch, call, read_lines};
use crate::setback::Setback;
use crate::{Account, Event, Hook, Moment, Needs, Places, Shape, SignIn};

const EXTENSION: &str = include_str!("pi.mjs");
/// The spinner of a `!` command stands within this many rows of text above the input.
const COMMAND_FOOT_ROWS: usize = 2;

const TABLE: Table = Table {
    name: "pi",
    install_command: Some("npm install -g @earendil-works/pi-coding-agent"),
    settings_variables: &["PI_CODING_AGENT_DIR", "PI_OFFLINE"],
    credential_variables: &[
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "GEMINI_API_KEY",
        "OPENROUTER_API_KEY",
    ],
    folder_variables: &["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"],
    markers: &["PI_CODING_AGENT"],
    project_files: "AGENTS.md .pi/settings.json .pi/extensions .pi/prompts .pi/skills",
    records: &[".pi/agent/sessions"],
    own_files: "/.pi/agent/* !/.pi/agent/*.md !/.pi/agent/extensions !/.pi/agent/prompts !/.pi/agent/skills",
    temporary_files: "jiti pi-*.log",
    // This is Alt+Enter. Enter would steer the running turn.
    queue_key: "\x1b[13;3u",
    restores: super::Restored::Queue,
    command_list: CommandList::NotWhenPasted,
    unknown_command: UnknownCommand::GoesToModel,
    ..Table::AGENT
};

pub struct Pi;

impl Cli for Pi {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    /// It takes an option's value only as the next word.
    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let extension = setup.write("janus-tab.mjs", EXTENSION)?;
        let is_own = |word: &String| {
            ["--session", "--session-id", "--continue", "-c", "--resume", "-r"]
                .contains(&word.as_str())
        };
        if setup.resume.is_none() && !setup.command.iter().any(is_own) {
            setup.conversation = Some(uuid::Uuid::new_v4().to_string());
        }
        let options = [
            ("--extension", Some(extension)),
            ("--session-id", setup.conversation.clone()),
            ("--model", setup.spec.model.clone()),
            ("--thinking", setup.spec.effort.clone()),
        ];
        for (name, value) in options {
            setup.command.extend(value.into_iter().flat_map(|value| [name.into(), value]));
        }
        setup
            .command
            .extend(setup.spec.prompt.clone().into_iter().flat_map(|text| ["--".into(), text]));
        Ok(())
    }

    /// An argument that starts with `@` would name a file.
    fn takes_prompt(&self, prompt: &str) -> bool {
        prompt.len() <= super::MAX_ARGUMENT_BYTES && !prompt.starts_with('@')
    }

    fn needs(&self, places: &Places) -> Needs {
        let (mut needs, folder) = (Needs::default(), home(places.environment).unwrap_or_default());
        let linked =
            "AGENTS.md SYSTEM.md APPEND_SYSTEM.md bin extensions git npm prompts skills themes";
        needs.link(&folder, ".pi/agent", linked);
        let copied = "settings.json models.json mcp.json keybindings.json trust.json";
        needs.copy(&folder, ".pi/agent", copied, &|text| places.moved(text));
        let [models, servers] =
            ["models.json", "mcp.json"].map(|name| read_settings(&folder.join(name)));
        for settings in [&models, &servers] {
            needs.name(settings, None);
            needs.note_literals(settings);
        }
        needs.keep(&format!("PI_* {}", TABLE.credential_variables.join(" ")));
        let has_stored =
            read_settings(&folder.join("auth.json")).as_object().is_some_and(|all| !all.is_empty());
        let providers = || models["providers"].as_object().into_iter().flatten();
        needs.account = (has_stored.then(|| Account::Other("a stored sign-in".into())))
            .or(Account::in_variables(places.environment, TABLE.credential_variables))
            .or(providers().next().map(|(name, _)| Account::Other(format!("the provider {name}"))))
            .unwrap_or_default();
        let own = providers().filter_map(|(_, provider)| provider["baseUrl"].as_str());
        needs.providers = own_or_usual(own, &["api.anthropic.com", "api.openai.com"]);
        needs
    }

    /// A `key` may be a command that pi runs, so it never goes back to the user.
    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        let file = home(environment).unwrap_or_default().join("auth.json");
        vec![SignIn {
            expiry: "/expires",
            returned: "type access refresh accountId",
            ..SignIn::new(file, ".pi/agent/auth.json", Shape::Map)
        }]
    }

    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let ending = format!("_{conversation}.jsonl");
        let folders = entries(&home(environment)?.join("sessions")).into_iter();
        folders
            .flat_map(|folder| entries(&folder))
            .find(|path| path.to_string_lossy().ends_with(&ending))
    }

    fn intake(
        &self,
        pieces: &mut Vec<Piece>,
        folder: &Path,
        environment: &Environment,
    ) -> Option<Intake> {
        conversation::point_rows_at(pieces, folder);
        records_of(folder, environment).map(Intake::Folder)
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let records = entries(&records_of(folder, environment).unwrap_or_default());
        conversation::list(records, |record| {
            Some(conversation::stem(record)?.split_once('_')?.1.into())
        })
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, read_row)
    }

    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        if let Some(progress) = progress_in(&hook.input) {
            return vec![progress];
        }
        let gauges = Gauges { context_window: hook.input["window"].as_u64(), ..Gauges::default() };
        conversation_in(&hook).into_iter().chain([Event::Measured(gauges)]).collect()
    }

    /// It always reports its state, so the screen is asked only for the input. Its pickers stand
    /// between the same two edges, but have blank rows at both ends.
    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let rows = texts(moment.screen);
        let is_input = |&(top, bottom): &(usize, usize)| {
            bottom - top == 2
                || bottom - top > 2 && !(rows[top + 1].is_empty() && rows[bottom - 1].is_empty())
        };
        match lowest_box(&rows, |row| row.starts_with("──")).filter(is_input) {
            Some((top, bottom)) => {
                let input = Some(rows[top + 1..bottom].concat().trim().into());
                let is_running = rows[..top]
                    .iter()
                    .rev()
                    .filter(|row| !row.is_empty())
                    .take(COMMAND_FOOT_ROWS)
                    .any(|row| row.contains("Running... (escape"));
                let activity = if is_running { Activity::InCommand } else { Activity::Unclear };
                Sight { input, ..Sight::new(activity, "screen") }
            }
            None => Sight::new(Activity::Unknown, "screen"),
        }
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "PI_CODING_AGENT_DIR", ".pi/agent")
}

/// Reads a row of `sessions/<folder>/<time>_<id>.jsonl`.
fn read_row(row: &Value, batch: &mut Batch) {
    let (key, message) = (string(&row["id"]), &row["message"]);
    let said = text(&message["content"]);
    match message["role"].as_str().unwrap_or_default() {
        "user" => batch.put(key, Entry::Prompt { text: said }),
        "assistant" => read_reply(&key, message, batch),
        "toolResult" => {
            let patch = message["details"]["patch"].as_str().map(|patch| {
                let path =
                    patch.lines().find_map(|line| line.strip_prefix("+++ ")).unwrap_or_default();
                Change::Put(Entry::Edit { path: path.into(), diff: hunks(patch) })
            });
            batch.change(string(&message["toolCallId"]), patch.unwrap_or(Change::Output(said)));
        }
        "bashExecution" => {
            let output = Some(text(&message["output"]));
            batch.put(key, Entry::Command { command: string(&message["command"]), output });
        }
        _ => {}
    }
}

fn read_reply(key: &str, message: &Value, batch: &mut Batch) {
    batch.put(key, Entry::Reply { text: text(&message["content"]) });
    for each in items(&message["content"]).filter(|part| part["type"] == "toolCall") {
        batch.put(string(&each["id"]), call(&each["name"], "bash", &each["arguments"]));
    }
    batch.note_model(&message["model"]);
    batch.count(key, &message["usage"], &["/input", "/cacheRead", "/cacheWrite"], &["/output"]);
    batch.added_cost += message["usage"]["cost"]["total"].as_f64().unwrap_or_default();
    let (key, error) = (format!("{key}:end"), string(&message["errorMessage"]));
    match message["stopReason"].as_str() {
        Some("aborted") => batch.put(key, Entry::Notice { text: "Interrupted".into() }),
        Some("error") => batch.fail(key, Setback::of_text(error)),
        _ => {}
    }
}

fn records_of(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let name = folder.to_str()?.trim_start_matches(['/', '\\']).replace(['/', '\\', ':'], "-");
    Some(home(environment)?.join(format!("sessions/--{name}--")))
}
