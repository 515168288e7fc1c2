//! Codex.

mod hooks;
mod needs;
mod record;

use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::{Environment, Token};
use janus_screen::{Report, Screen};
use toml::Value;

use super::{
    Activity, Cli, Setup, Sight, Table, Timing, config_folder, entries, team_server, texts,
};
use crate::conversation::{self, Intake, Listed, Piece};
use crate::menu::Menu;
use crate::record::{Batch, read_lines};
use crate::{Event, Hook, Moment, Needs, Places, SignIn, storage};
use janus_protocol::Need;

/// The title is the one place where Codex names its conversation with no hook to approve. Being in
/// the tab's own terminal, it also cannot come from another Codex.
const TITLE: &str = r#"tui.terminal_title=["spinner","project","session-id"]"#;
/// It passes a server only the variables that are named.
const TAB_VARIABLES: [&str; 2] = [janus_protocol::TAB_SOCKET, janus_protocol::TAB_SECRET];
const DEFAULT_URL: &str = "https://api.openai.com/v1";
const MAX_ANCESTORS: usize = 100;
/// This much of an id tells conversations apart. The title cuts it short.
const MIN_ID_PREFIX: usize = 24;
/// Its spinner and the sparkles in its empty input box.
const BRAILLE: std::ops::RangeInclusive<char> = '\u{2800}'..='\u{28ff}';

const TABLE: Table = Table {
    name: "codex",
    token: Some(Token::Codex),
    has_metered_token: true,
    install_command: Some("npm install -g @openai/codex"),
    settings_variables: &["CODEX_HOME", "OPENAI_BASE_URL"],
    credential_variables: &["OPENAI_API_KEY", "CODEX_API_KEY"],
    folder_variables: &["CODEX_HOME"],
    markers: &[
        "CODEX_THREAD_ID",
        "CODEX_SESSION_ID",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "CODEX_CI",
        "CODEX_MANAGED_BY_NPM",
    ],
    project_files: "AGENTS.md AGENTS.override.md .agents/skills .codex/config.toml .codex/hooks.json \
         .codex/agents .codex/rules .codex/skills",
    records: &[".codex/sessions"],
    tells_of_new_folder: true,
    late_conversation: super::LateConversation::Always,
    own_files: "/.codex/* !/.codex/*.md !/.codex/*.sh !/.codex/*.py !/.codex/prompts !/.codex/rules \
         !/.codex/skills /.codex/skills/.system",
    // Enter would cut the reply short.
    queue_key: "\t",
    restores: super::Restored::Queue,
    own_answer_key: "Tab",
    recorded_requests: &[Need::Plan],
    ..Table::AGENT
};

pub struct Codex;

impl Cli for Codex {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        let mut settings = hooks::settings();
        settings.push(TITLE.into());
        settings.extend(
            setup
                .spec
                .effort
                .as_deref()
                .map(|effort| format!("model_reasoning_effort={}", Value::from(effort))),
        );
        if setup.is_trusted {
            let folder = Value::from(setup.project().to_string_lossy().as_ref());
            settings.push(format!("projects={{{folder}={{trust_level=\"trusted\"}}}}"));
        }

        let (command, argument) = team_server()?;
        let (command, variables) = (Value::from(command), Value::from(TAB_VARIABLES.to_vec()));
        settings.push(format!(
            "mcp_servers.janus={{command={command},args=[\"{argument}\"],env_vars={variables}}}"
        ));
        // That feature writes the whole environment to a file.
        settings.extend(setup.has_any_token.then(|| "features.shell_snapshot=false".into()));
        let own = configuration(&setup.environment).unwrap_or_default();
        if setup.has_token
            && own.get("model_provider").is_none_or(|provider| provider.as_str() == Some("openai"))
        {
            // The built-in provider ignores the variable, and signing in would write the key to
            // disk.
            let url = own
                .get("openai_base_url")
                .and_then(Value::as_str)
                .or(setup.environment.text("OPENAI_BASE_URL"));
            let url = Value::from(url.unwrap_or(DEFAULT_URL));
            settings.push("model_provider=\"janus\"".into());
            settings.push(format!("model_providers.janus={{name=\"OpenAI\",base_url={url},env_key=\"OPENAI_API_KEY\"}}"));
        } else if setup.resume.is_some() {
            // A conversation that began with a token names this provider, and needs it to exist.
            settings
                .push("model_providers.janus={name=\"OpenAI\",requires_openai_auth=true}".into());
        }
        // A shared daemon would run this tab with another's environment, and outlive it.
        if !setup.command.iter().any(|word| word == "--no-daemon") {
            setup.command.push("--no-daemon".into());
        }
        settings.iter().for_each(|setting| setup.option("--config", Some(setting)));
        setup.option("--model", setup.spec.model.as_deref());
        if let Some(id) = setup.resume {
            setup.option("--cd", setup.folder.to_str());
            setup.command.extend(["resume".into(), id.into()]);
        } else if let Some(prompt) = setup.spec.prompt.clone() {
            setup.command.extend(["--".into(), prompt]);
        }
        Ok(())
    }

    fn trusts(&self, folder: &Path, environment: &Environment) -> Option<bool> {
        let level = configuration(environment)?
            .get("projects")?
            .get(folder.to_str()?)?
            .get("trust_level")?
            .clone();
        Some(level.as_str() == Some("trusted"))
    }

    fn conversation_in_title(&self, title: &str, environment: &Environment) -> Option<Event> {
        let prefix = title.rsplit(' ').next()?.trim_end_matches(['.', '…']);
        if prefix.len() < MIN_ID_PREFIX {
            return None;
        }
        let locks = entries(&home(environment)?.join("thread-writer-locks"));
        let id = locks
            .iter()
            .filter_map(|lock| lock.file_stem()?.to_str())
            .find(|id| id.starts_with(prefix))?;
        Some(Event::Conversation(Some(id.into())))
    }

    fn needs(&self, places: &Places) -> Needs {
        needs::gather(places)
    }

    fn sign_ins(&self, environment: &Environment) -> Vec<SignIn> {
        needs::sign_ins(environment)
    }

    fn holds_open(&self, conversation: &str, environment: &Environment) -> bool {
        let lock = home(environment)
            .unwrap_or_default()
            .join(format!("thread-writer-locks/{conversation}.lock"));
        storage::open(&lock).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    fn find_record(&self, conversation: &str, environment: &Environment) -> Option<PathBuf> {
        let ending = format!("-{conversation}.jsonl");
        records(environment).find(|path| path.to_string_lossy().ends_with(&ending))
    }

    /// A fork's record holds nothing of what came before, so its ancestors travel with it.
    fn export(&self, record: &Path, _: &str, environment: &Environment) -> Result<Vec<Piece>> {
        let parent = |record: &PathBuf| {
            let row = conversation::first_row(record)?;
            self.find_record(row["payload"]["history_base"]["thread_id"].as_str()?, environment)
        };
        let chain = std::iter::successors(Some(record.into()), parent).take(MAX_ANCESTORS);
        conversation::read_all(&home(environment).unwrap_or_default().join("sessions"), chain)
    }

    fn intake(&self, _: &mut Vec<Piece>, _: &Path, environment: &Environment) -> Option<Intake> {
        Some(Intake::Folder(home(environment)?.join("sessions")))
    }

    fn conversations(&self, folder: &Path, environment: &Environment) -> Vec<Listed> {
        conversation::list(records(environment), |record| {
            let about = &conversation::first_row(record)?["payload"];
            let is_own = about["cwd"].as_str() == folder.to_str() && about["source"].is_string();
            is_own.then(|| crate::json::string(&about["id"]))
        })
    }

    fn read_record(&self, path: &Path, _: &str, position: u64) -> Result<Batch> {
        read_lines(path, position, record::read_row)
    }

    fn look(&self, moment: &Moment, _: &Timing) -> Sight {
        let rows = texts(moment.screen);
        let Some(input) = input_box(moment.screen, &rows) else {
            // Without a numbered mark, `›` is only an earlier prompt.
            return match Menu::find(&rows).filter(|menu| rows[menu.rows.0].contains("1. ")) {
                Some(mut menu) => {
                    // A question's descriptions stand in a column beside its choices.
                    menu.choices
                        .iter_mut()
                        .for_each(|choice| *choice = choice.replacen("  ", "\n", 1));
                    Sight::dialog(need_of(&menu), menu)
                }
                None => Sight::new(Activity::Unknown, "screen"),
            };
        };
        // Codex always reports, so the screen decides only before its first report, when it is not
        // ready.
        Sight { input: Some(input), ..Sight::new(Activity::Unclear, "screen") }
    }

    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        hooks::read(hook).into_iter().collect()
    }

    fn asks_for_trust(&self, report: &Report) -> bool {
        report.id.starts_with("startup/")
    }
}

fn home(environment: &Environment) -> Option<PathBuf> {
    config_folder(environment, "CODEX_HOME", ".codex")
}

fn configuration(environment: &Environment) -> Option<toml::Table> {
    storage::read(&home(environment)?.join("config.toml")).ok()?.parse().ok()
}

/// The box is where the cursor shows: from the nearest prompt mark above it.
fn input_box(screen: &Screen, rows: &[String]) -> Option<String> {
    let cursor = Some(screen.cursor().row).filter(|_| screen.shows_cursor())?;
    let top = rows[..=cursor].iter().rposition(|row| row.starts_with(['›', '!']))?;
    let text: String = (top..=cursor).map(|row| screen.row(row).text_without_hints()).collect();
    Some(text.replace(|each| BRAILLE.contains(&each), "").trim_start_matches('›').trim().into())
}

fn need_of(menu: &Menu) -> Need {
    if menu.choices[0].starts_with("Sign in") {
        Need::SignIn
    } else if menu.choices[0].starts_with("Trust") {
        Need::Trust
    } else if menu.choices[0].starts_with("Yes, implement") {
        Need::Plan
    } else {
        Need::Dialog
    }
}

/// Returns the records of all conversations, the newest first.
fn records(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let years = entries(&home(environment).unwrap_or_default().join("sessions")).into_iter();
    let days = years.flat_map(|year| entries(&year)).flat_map(|month| entries(&month));
    days.flat_map(|day| entries(&day))
}
