//! Gemini CLI.

mod record;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::{Environment, Outcome, Token};
use serde_json::{Value, json};

use super::{
    Activity, Cli, Setup, Sight, Timing, add_session_hook, config_folder, entries, outcome_in,
    read_json, texts,
};
use crate::Moment;
use crate::menu::{Menu, is_rule};
use crate::record::{Batch, read_lines};
use crate::watcher::Need;

const DEFAULTS_VARIABLE: &str = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH";
const SYSTEM_FOLDERS: [&str; 3] =
    ["/etc/gemini-cli", "/Library/Application Support/GeminiCli", r"C:\ProgramData\gemini-cli"];
const HINTS: [&str; 3] =
    ["Type your message or @path", "Press 'Esc' for NORMAL", "Press 'i' for INSERT"];
const TURN_ENDINGS: [(&str, Outcome); 3] =
    [("ℹ Request cancelled", Outcome::Interrupted), ("✕ ", Outcome::Error), (" > ", Outcome::Done)];
/// Between the rule that closes the conversation and the input box lie up to this many rows.
const STATUS_ROWS: usize = 5;

pub struct Gemini;

impl Cli for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--effort", &setup.spec.effort)?;
        pass_defaults(setup)?;
        setup.choose_conversation();
        setup.command.extend(setup.is_trusted.then(|| "--skip-trust".into()));
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--prompt-interactive", setup.spec.prompt.as_deref());
        Ok(())
    }

    fn token(&self) -> Option<Token> {
        Some(Token::Gemini)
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

    /// A resumed conversation goes on in its first file, and leaves a stub with the same ending.
    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let ending = format!("-{}.jsonl", conversation.get(..8)?);
        let is_it = |path: &PathBuf| {
            let header = || BufReader::new(std::fs::File::open(path).ok()?).lines().next()?.ok();
            path.to_string_lossy().ends_with(&ending)
                && header().is_some_and(|header| header.contains(conversation))
        };
        let projects = entries(&home(environment)?.join("tmp")).into_iter();
        projects.flat_map(|project| entries(&project.join("chats"))).filter(is_it).min()
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, record::read_row)
    }

    fn install_command(&self) -> Option<&'static str> {
        Some("npm install -g @google/gemini-cli")
    }

    fn markers(&self) -> &'static [&'static str] {
        &[
            "GEMINI_CLI",
            "GEMINI_CLI_NO_RELAUNCH",
            "GEMINI_CLI_TRUST_WORKSPACE",
            "GEMINI_SESSION_ID",
            "GEMINI_PROJECT_DIR",
        ]
    }

    /// It draws its input box before it takes keys, and before its start-up dialogs.
    fn start_settle(&self) -> Duration {
        Duration::from_millis(800)
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let rows = texts(moment.screen);
        let title = moment.screen.title();
        let Some((input, rule)) = input_box(&rows) else {
            let last_text =
                rows.iter().rfind(|row| !row.is_empty()).map_or("", |row| row.trim_start());
            return match Menu::find(&rows)
                .filter(|menu| rows[menu.rows.0].trim_start().starts_with('│'))
            {
                // The answered trust dialog stays on the screen while the CLI starts again.
                _ if last_text.starts_with("Gemini CLI is restarting") => {
                    Sight::new(Activity::Starting, "screen")
                }
                Some(menu) => Sight::dialog(need_of(&menu), menu),
                None if title.starts_with('✦') => Sight::new(Activity::Working, "title"),
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        let spins = rows[rule.saturating_sub(1)]
            .trim_start()
            .starts_with(|each| ('\u{2800}'..='\u{28ff}').contains(&each));
        let sight = match title.chars().next() {
            Some('✦' | '⏲') => Sight::new(Activity::Working, "title"),
            _ if spins => Sight::new(Activity::Working, "screen"),
            Some('✋') => Sight::new(Activity::Unknown, "title"),
            Some('◇') => Sight::new(Activity::Idle, "title"),
            _ => Sight::new(Activity::Idle, "screen"),
        };
        Sight { input: Some(input), outcome: outcome_in(&rows[..rule], &TURN_ENDINGS), ..sight }
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    Some(config_folder(environment, "GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// System defaults rank below all the user's settings. Ours take the place of the machine's, so
/// they start from those.
fn pass_defaults(setup: &mut Setup) -> Result<()> {
    let named = setup.environment.text(DEFAULTS_VARIABLE).map(PathBuf::from).into_iter();
    let beside = setup
        .environment
        .text("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
        .map(|path| Path::new(path).with_file_name("system-defaults.json"));
    let usual = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join("system-defaults.json"));
    // In a tab that another tab launched, the variable names that tab's file.
    let is_ours = |path: &PathBuf| path.parent() == setup.scratch_file.parent();
    let mut defaults =
        match named.chain(beside).chain(usual).find(|path| path.exists() && !is_ours(path)) {
            Some(path) => read_json(&path)
                .with_context(|| format!("{} is not plain JSON.", path.display()))?,
            None => json!({}),
        };
    add_session_hook(&mut defaults)?;
    set_default(&mut defaults, &["hooksConfig", "notifications"], false.into());
    if setup.has_token {
        set_default(&mut defaults, &["security", "auth", "selectedType"], "gemini-api-key".into());
    }
    janus_sys::files::replace(setup.scratch_file, defaults.to_string().as_bytes())?;
    setup.environment.set(DEFAULTS_VARIABLE, setup.scratch_file);
    Ok(())
}

fn set_default(settings: &mut Value, path: &[&str], value: Value) {
    match (settings.as_object_mut(), path) {
        (Some(object), [last]) => drop(object.entry(*last).or_insert(value)),
        (Some(object), [first, rest @ ..]) => {
            set_default(object.entry(*first).or_insert(json!({})), rest, value)
        }
        _ => {}
    }
}

/// The box's text and the row of the rule above it. An earlier prompt is drawn just like the box,
/// but has no such rule.
fn input_box(rows: &[String]) -> Option<(String, usize)> {
    let is_edge = |row: &String| {
        row.starts_with("▄▄▄▄") || row.starts_with("▀▀▀▀") || row.starts_with("────")
    };
    let bottom = rows.iter().rposition(is_edge)?;
    let top = rows[..bottom].iter().rposition(is_edge)?;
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
    } else if menu.question.contains("authenticate") {
        Need::SignIn
    } else {
        Need::Dialog
    }
}
