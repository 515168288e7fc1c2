//! Gemini CLI.

mod hooks;
mod needs;
mod record;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use base64::prelude::*;
use janus_protocol::{Environment, Outcome, Token};

use super::{
    Activity, Cli, CommandList, Setup, Sight, TURN_GRACE, Table, Timing, UnknownCommand,
    config_folder, entries, file_in_any, lowest_box, outcome_in, read_json, team_server, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::menu::{Menu, is_rule};
use crate::record::{Batch, read_lines};
use crate::{Event, Hook, Moment, Needs, Places, SignIn, storage};
use janus_protocol::Need;

const OBSERVER: &str = include_str!("observer.mjs");
const HINTS: [&str; 3] =
    ["Type your message or @path", "Press 'Esc' for NORMAL", "Press 'i' for INSERT"];
const TURN_ENDINGS: [(&str, Outcome); 3] =
    [("ℹ Request cancelled", Outcome::Interrupted), ("✕ ", Outcome::Error), (" > ", Outcome::Done)];
/// Between the rule that closes the conversation and the input box lie up to this many rows.
const STATUS_ROWS: usize = 5;

const QUEUE_HEADING: &str = "Queued (press ↑ to edit):";
const QUEUE_ROWS: usize = 7;

const LONGEST_LAYOUT: Duration = Duration::from_secs(300);
const MAX_HEADER_BYTES: u64 = 1 << 20;

const TABLE: Table = Table {
    name: "gemini",
    token: Some(Token::Gemini),
    has_metered_token: true,
    install_command: Some("npm install -g @google/gemini-cli"),
    settings_variables: &[
        "GEMINI_CLI_HOME",
        "GEMINI_MODEL",
        "GOOGLE_GEMINI_BASE_URL",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
        "GOOGLE_GENAI_USE_VERTEXAI",
    ],
    credential_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    folder_variables: &["GEMINI_CLI_HOME", "GEMINI_CLI_TRUSTED_FOLDERS_PATH"],
    markers: &[
        "GEMINI_CLI",
        "GEMINI_CLI_NO_RELAUNCH",
        "GEMINI_CLI_TRUST_WORKSPACE",
        "GEMINI_SESSION_ID",
        "GEMINI_PROJECT_DIR",
    ],
    project_files: "GEMINI.md .geminiignore .agents/skills .gemini/settings.json .gemini/agents \
         .gemini/commands .gemini/policies .gemini/skills",
    records: &[".gemini/tmp"],
    own_files: "/.gemini/* !/.gemini/*.md !/.gemini/*.sh !/.gemini/*.py !/.gemini/agents \
         !/.gemini/commands !/.gemini/extensions !/.gemini/policies !/.gemini/skills",
    temporary_files: "gemini-client-error-*.json",
    drops_early_keys: true,
    late_conversation: super::LateConversation::OnResume,
    // It draws its input box before its start-up dialogs.
    start_settle: Duration::from_millis(800),
    runs_pasted_commands: false,
    command_list: CommandList::BelowInput,
    unknown_command: UnknownCommand::GoesToModel,
    aliases: &[
        ("exit", "quit"),
        ("?", "help"),
        ("new", "clear"),
        ("compact", "compress"),
        ("usage", "stats"),
    ],
    ..Table::AGENT
};

pub struct Gemini;

impl Cli for Gemini {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--effort", &setup.spec.effort)?;
        load_observer(&mut setup.environment);
        let (command, argument) = team_server()?;
        let extension = serde_json::json!({"name": "janus-tab", "version": "1", "mcpServers": {"janus": {"command": command, "args": [argument]}}});
        setup.write("gemini-extension.json", &extension.to_string())?;
        setup.environment.set("JANUS_TAB_GEMINI_EXTENSION", setup.scratch);
        if setup.has_token {
            for name in ["GEMINI_CLI_AUTH_OVERRIDE", "JANUS_TAB_GEMINI_AUTH"] {
                setup.environment.set(name, "gemini-api-key");
            }
        }
        setup.choose_conversation();
        setup.command.extend(setup.is_trusted.then(|| "--skip-trust".into()));
        setup.option("--model", setup.spec.model.as_deref());
        Ok(())
    }

    /// One in the arguments runs behind the trust dialog, and then a second time.
    fn takes_prompt(&self, _: &str) -> bool {
        false
    }

    /// The rule for the nearest folder counts.
    fn trusts(&self, folder: &Path, environment: &Environment) -> Option<bool> {
        let file = environment.text("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map(PathBuf::from);
        let rules =
            read_json(&file.or_else(|| Some(home(environment)?.join("trustedFolders.json")))?)?;
        let applying = rules.as_object()?.iter().filter(|(path, rule)| {
            let path = Path::new(path);
            folder.starts_with(if *rule == "TRUST_PARENT" {
                path.parent().unwrap_or(path)
            } else {
                path
            })
        });
        applying.max_by_key(|(path, _)| path.len()).map(|(_, rule)| rule != "DO_NOT_TRUST")
    }

    fn needs(&self, places: &Places) -> Needs {
        needs::gather(places)
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        needs::sign_ins(environment)
    }

    fn memory(&self, project: &Path, environment: &Environment) -> Option<PathBuf> {
        Some(needs::project_folder(project, environment)?.join("memory"))
    }

    /// A resumed conversation goes on in its first file, and leaves a stub with the same ending.
    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let ending = format!("-{}.jsonl", conversation.get(..8)?);
        let is_it = |path: &PathBuf| {
            let header = || {
                BufReader::new(storage::open(path).ok()?.take(MAX_HEADER_BYTES))
                    .lines()
                    .next()?
                    .ok()
            };
            path.to_string_lossy().ends_with(&ending)
                && header().is_some_and(|header| header.contains(conversation))
        };
        let projects = entries(&home(environment)?.join("tmp")).into_iter();
        projects.flat_map(|project| entries(&project.join("chats"))).filter(is_it).min()
    }

    /// It lies in a folder that is named after its parent's conversation.
    fn find_sub_record(&self, parent: &Path, id: &str, _: &Environment) -> Option<PathBuf> {
        file_in_any(parent.parent()?, &format!("{id}.jsonl"))
    }

    /// It adopts a project's folder that names the project in this way.
    fn intake(
        &self,
        pieces: &mut Vec<Piece>,
        folder: &Path,
        environment: &Environment,
    ) -> Option<Intake> {
        for piece in pieces.iter_mut() {
            piece.name = Path::new("chats").join(&piece.name);
        }
        pieces.push(Piece { name: ".project_root".into(), content: folder.to_str()?.into() });
        needs::project_folder(folder, environment).map(Intake::Folder)
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let own = needs::project_folder(folder, environment).unwrap_or_default();
        conversation::list(entries(&own.join("chats")), |record| {
            Some(conversation::first_row(record)?["sessionId"].as_str()?.into())
        })
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, record::read_row)
    }

    /// It lays the prompt out first, looking idle. For 28 kB that took 11 s on a crowded core.
    fn turn_grace(&self, prompt: &str) -> Duration {
        (TURN_GRACE + Duration::from_millis(2 * prompt.len() as u64)).min(LONGEST_LAYOUT)
    }

    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        hooks::read(hook).into_iter().collect()
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let rows = texts(moment.screen);
        let title = moment.screen.title();
        let Some((input, rule)) = input_box(&rows) else {
            let is_over = |menu: &Menu| {
                rows[menu.rows.1..].iter().any(|row| row.starts_with(" Gemini CLI is restarting"))
            };
            return match Menu::find(&rows)
                .filter(|menu| rows[menu.rows.0].trim_start().starts_with('│'))
            {
                // The answered trust dialog stays on the screen while the CLI starts again.
                Some(menu) if is_over(&menu) => Sight::new(Activity::Starting, "screen"),
                Some(menu) => Sight::dialog(need_of(&menu), menu),
                None if title.starts_with('✦') => Sight::new(Activity::Working, "title"),
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        let spins = rows[rule.saturating_sub(1)]
            .trim_start()
            .starts_with(|each| ('\u{2800}'..='\u{28ff}').contains(&each));
        // Until its MCP servers are up it holds prompts itself, and would join the next to them.
        let holds_prompt = rows[rule.saturating_sub(QUEUE_ROWS)..rule]
            .iter()
            .any(|row| row.trim() == QUEUE_HEADING);
        let sight = match title.chars().next() {
            Some('✦' | '⏲') => Sight::new(Activity::Working, "title"),
            _ if spins || holds_prompt => Sight::new(Activity::Working, "screen"),
            Some('✋') => Sight::new(Activity::Unknown, "title"),
            Some('◇') => Sight::new(Activity::Idle, "title"),
            _ => Sight::new(Activity::Idle, "screen"),
        };
        let outcome = outcome_in(&rows[..rule], &TURN_ENDINGS);
        Sight { input: Some(input), outcome, holds_prompt, ..sight }
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    Some(config_folder(environment, "GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// Hooks would name each conversation, but the only way to pass one for a single launch is a
/// system settings file, which Gemini CLI accepts from root alone.
fn load_observer(environment: &mut Environment) {
    let import =
        format!("--import=data:text/javascript;base64,{}", BASE64_STANDARD.encode(OBSERVER));
    let own =
        environment.text("NODE_OPTIONS").map(|options| format!("{options} ")).unwrap_or_default();
    environment.set("NODE_OPTIONS", own + &import);
}

/// The box's text and the row of the rule above it. An earlier prompt is drawn just like the box,
/// but has no such rule.
fn input_box(rows: &[String]) -> Option<(String, usize)> {
    let is_edge = |row: &String| {
        row.starts_with("▄▄▄▄") || row.starts_with("▀▀▀▀") || row.starts_with("────")
    };
    let (top, bottom) = lowest_box(rows, is_edge)?;
    let rule =
        (top.saturating_sub(STATUS_ROWS)..=top).find(|&row| rows[row].starts_with("────"))?;
    let text = rows[top + 1..bottom].concat();
    let mark = text.trim_start().chars().next().filter(|mark| ">*!".contains(*mark))?;
    let text = text.trim().trim_start_matches(['>', '*']).trim_start();
    let is_hint = mark != '!' && HINTS.iter().any(|hint| text.starts_with(hint));
    let is_covered = rows[bottom + 1..].iter().any(|row| is_rule(row));
    (!is_covered).then(|| (if is_hint { String::new() } else { text.into() }, rule))
}

fn need_of(menu: &Menu) -> Need {
    if menu.choices[0].starts_with("Trust folder") {
        Need::Trust
    } else if menu.question.starts_with("Answer Questions") {
        Need::Question
    } else if menu.choices[0].starts_with("Allow once") {
        Need::Permission
    } else if menu.choices[0].starts_with("Yes, automatically") {
        Need::Plan
    } else if menu.question.contains("authenticate") {
        Need::SignIn
    } else {
        Need::Dialog
    }
}
