//! Claude Code.

mod first_run;
mod hooks;
mod needs;
mod record;
mod rules;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use janus_protocol::{Environment, Outcome, Token};
use janus_screen::{Report, Reported, Row, Screen};
use serde_json::json;

use super::{
    Activity, Cli, Setup, Sight, Table, Timing, closed, config_folder, entries, file_in_any,
    lowest_box, outcome_in, read_json, team_server, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::menu::Menu;
use crate::record::{Batch, read_lines};
use crate::{Event, Hook, Moment, Needs, Places, SignIn};
use janus_protocol::Need;

/// A longer paste, or one of several lines, is marked for the model as not the user's own words.
const MAX_PASTE_CHARS: usize = 500;
/// The spinner in the title turns about once a second, so an older one is stale.
const SPINNER_LIFE: Duration = Duration::from_millis(1500);

const TURN_ENDINGS: [(&str, Outcome); 3] = [
    ("∷ Interrupted", Outcome::Interrupted),
    ("∷ API Error", Outcome::Error),
    ("❯", Outcome::Done),
];

const TABLE: Table = Table {
    name: "claude",
    token: Some(Token::Claude),
    install_command: Some("npm install -g @anthropic-ai/claude-code"),
    settings_variables: &[
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_SECURESTORAGE_CONFIG_DIR",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_MODEL",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "AWS_PROFILE",
        "AWS_REGION",
    ],
    credential_variables: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
    ],
    folder_variables: &["CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR"],
    markers: &[
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_EFFORT",
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_ENV_FILE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_PERSONS_COREDUMP_FILTER",
        "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
    ],
    project_files: "CLAUDE.md CLAUDE.local.md .mcp.json .claude/settings.json .claude/settings.local.json \
         .claude/CLAUDE.md .claude/agents \
         .claude/commands .claude/hooks .claude/output-styles .claude/rules .claude/skills",
    records: &[".claude/projects"],
    tells_of_new_folder: true,
    own_files: "/.claude.json* /.claude/* !/.claude/*.md !/.claude/*.sh !/.claude/*.py \
         !/.claude/keybindings.json !/.claude/agents !/.claude/commands !/.claude/hooks \
         !/.claude/output-styles !/.claude/plans !/.claude/rules !/.claude/skills \
         /.config/mimeapps.list /.local/share/applications/claude-code-url-handler.desktop \
         /.local/share/applications/mimeinfo.cache /.local/share/claude /.local/state/claude",
    temporary_files: "claude-*/fswatch-probe-* claude-*/*/*/tasks claude-*-cwd",
    restores: super::Restored::Prompt,
    ..Table::AGENT
};

pub struct Claude;

impl Cli for Claude {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        if let Err(error) = first_run::prepare(setup) {
            setup.notices.push(format!("Claude Code may ask its first-run questions: {error:#}"));
        }
        hooks::pass_settings(setup)?;
        if let Some(folder) =
            setup.environment.text("TMPDIR").filter(|_| setup.is_isolated).map(String::from)
        {
            setup.environment.set("CLAUDE_CODE_TMPDIR", folder);
        }
        let (command, argument) = team_server()?;
        setup.option(
            "--mcp-config",
            Some(
                &json!({"mcpServers": {"janus": {"command": command, "args": [argument], "alwaysLoad": true}}})
                    .to_string(),
            ),
        );
        setup.choose_conversation();
        setup.option("--model", setup.spec.model.as_deref());
        setup.option("--effort", setup.spec.effort.as_deref());
        if let Some(prompt) = setup.spec.prompt.clone() {
            setup.command.extend(["--".into(), prompt]);
        }
        Ok(())
    }

    fn forget_workspace(&self, folder: &Path, environment: &Environment) {
        let _ = first_run::forget(folder, environment);
    }

    fn trusts(&self, folder: &Path, environment: &Environment) -> Option<bool> {
        first_run::is_trusted(folder, environment).then_some(true)
    }

    fn needs(&self, places: &Places) -> Needs {
        needs::gather(places)
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        needs::sign_ins(environment)
    }

    fn memory(&self, project: &Path, environment: &Environment) -> Option<PathBuf> {
        needs::memory(project, environment)
    }

    /// A file for each running process, which one that was killed leaves behind.
    fn holds_open(&self, conversation: &str, environment: &Environment) -> bool {
        let folder = config_folder(environment, "CLAUDE_CONFIG_DIR", ".claude")
            .unwrap_or_default()
            .join("sessions");
        let mut sessions = entries(&folder).into_iter().filter_map(|path| read_json(&path));
        sessions.any(|session| {
            let folder = session["pid"].as_u64().and_then(|pid| janus_sys::folder_of(pid as u32));
            session["sessionId"] == conversation
                && folder.is_some()
                && folder.as_deref() == session["cwd"].as_str()
        })
    }

    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let projects = config_folder(environment, "CLAUDE_CONFIG_DIR", ".claude")?.join("projects");
        file_in_any(&projects, &format!("{conversation}.jsonl"))
    }

    fn find_sub_record(&self, parent: &Path, id: &str, _: &Environment) -> Option<PathBuf> {
        Some(parent.with_extension("").join(format!("subagents/agent-{id}.jsonl")))
    }

    fn intake(
        &self,
        _: &mut Vec<Piece>,
        folder: &Path,
        environment: &Environment,
    ) -> Option<Intake> {
        needs::project_folder(folder, environment).map(Intake::Folder)
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        let records = entries(&needs::project_folder(folder, environment).unwrap_or_default());
        conversation::list(records, conversation::stem)
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, record::read_row)
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight {
        let rows = rows_without_panel(moment.screen);
        let Some((input, footer)) = input_box(moment.screen, &rows) else {
            return match Menu::find(&rows).filter(|menu| !is_earlier_talk(menu, &rows)) {
                Some(menu) => Sight::dialog(need_of(&menu), menu),
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        let spins =
            moment.screen.title().starts_with(['◐', '◑']) && timing.title_age < SPINNER_LIFE;
        let sight = if spins {
            Sight::new(Activity::Working, "title")
        } else if footer.iter().any(|row| row.contains("esc to interrupt")) {
            Sight::new(Activity::Working, "screen")
        } else if footer.iter().any(|row| row.contains("Not logged in")) {
            Sight::new(Activity::Waiting(Need::SignIn), "screen")
        } else {
            Sight::new(Activity::Idle, "screen")
        };
        let above = &rows[..rows.iter().rposition(|row| row.starts_with('❯')).unwrap_or(0)];
        Sight { input: Some(input), outcome: outcome_in(above, &TURN_ENDINGS), ..sight }
    }

    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        hooks::read(hook)
    }

    fn is_in_background(&self, report: &Report) -> bool {
        let says_so = report.message.as_ref().is_some_and(|text| text.ends_with("still running"));
        says_so && report.id.is_empty() && report.state == Reported::Working
    }

    fn asks_for_trust(&self, report: &Report) -> bool {
        report.message.as_deref() == Some("trust this folder")
    }

    fn pastes(&self, text: &str) -> Vec<String> {
        let text = closed(text);
        let lines = text.split_inclusive('\n').map(|line| line.chars().collect::<Vec<_>>());
        lines
            .flat_map(|line| {
                line.chunks(MAX_PASTE_CHARS).map(String::from_iter).collect::<Vec<_>>()
            })
            .collect()
    }
}

/// In a wide window, a panel of changed files opens to the right of the conversation and its
/// dialogs.
fn rows_without_panel(screen: &Screen) -> Vec<String> {
    let dividers = |row: Row, columns: usize| row.before(columns).text().matches('│').count();
    let (top, width) = (screen.row(0), usize::from(screen.size().columns()));
    if !top.text().ends_with('✕') || dividers(top, width) == 0 {
        return texts(screen);
    }
    let columns: Vec<_> = (0..width).collect();
    let edge = columns.partition_point(|column| dividers(top, column + 1) < dividers(top, width));
    let cut = |row: Row| match dividers(row, edge + 1) > dividers(row, edge) {
        true => row.before(edge).text(),
        false => row.text(),
    };
    screen.rows().map(cut).collect()
}

/// The text between the two lowest rules, if it starts with the prompt mark, and the rows below.
/// A reply cannot pass for the box, since replies are indented.
fn input_box<'a>(screen: &Screen, rows: &'a [String]) -> Option<(String, &'a [String])> {
    let (top, bottom) = lowest_box(rows, |row| row.starts_with("───"))?;
    let text: String = (top + 1..bottom).map(|row| screen.row(row).text_without_hints()).collect();
    // A long text scrolls the mark out of the box.
    let is_box = rows[top + 1].starts_with(['❯', '!']) || rows[top].starts_with("─── ↑");
    // This hint is not drawn as faint as the others are.
    let is_hint = rows[top + 1].contains("Press up to edit queued messages");
    let text = if is_hint { "" } else { text.trim_start_matches('❯').trim() };
    is_box.then(|| (text.into(), &rows[bottom + 1..]))
}

/// Prompts, replies and tool calls have marks as choices do, and a dialog with no choices may stand
/// below them.
fn is_earlier_talk(menu: &Menu, rows: &[String]) -> bool {
    let from_first = &rows[menu.rows.0..];
    let is_prompt = from_first[0].strip_prefix("❯ ").is_some_and(|text| !text.starts_with("1. "));
    from_first[0].starts_with('●')
        || is_prompt && from_first.iter().any(|row| row.starts_with("───"))
}

fn need_of(menu: &Menu) -> Need {
    if menu.question.contains("Trust this folder?") {
        Need::Trust
    } else if menu.question.contains("login method") {
        Need::SignIn
    } else if menu.question.starts_with("Ask ·") {
        Need::Question
    } else if menu.question.lines().last().is_some_and(|line| line.starts_with("Do you want to")) {
        Need::Permission
    } else if menu.question.contains("Would you like to proceed?") {
        Need::Plan
    } else {
        Need::Dialog
    }
}
