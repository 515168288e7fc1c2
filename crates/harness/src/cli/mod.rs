//! One module for each kind of program. Nothing outside them knows how an agent CLI behaves.

mod claude;
mod codex;
mod command_names;
mod copilot;
mod gemini;
mod opencode;
mod other;
mod pi;
mod qwen;
mod shell;
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use janus_protocol::feed::Entry;
use janus_protocol::link::{HarnessSpec, Program};
use janus_protocol::{Environment, Outcome};
use janus_screen::{Report, Screen};
use serde_json::Value;

pub use command_names::{bare_name, is_in_name};
pub use table::{CommandList, LateConversation, Restored, Table, UnknownCommand};

use crate::conversation::{self, Intake, Listed, Piece};
use crate::json::string;
use crate::menu::Menu;
use crate::record::Batch;
use crate::{Event, Hook, Moment, Needs, Places, SignIn, storage};
use janus_protocol::Need;

/// Linux refuses one argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100_000;
const TURN_GRACE: Duration = Duration::from_secs(8);

pub const KNOWN: [&dyn Cli; 7] = [
    &claude::Claude,
    &codex::Codex,
    &opencode::OpenCode,
    &gemini::Gemini,
    &copilot::Copilot,
    &pi::Pi,
    &qwen::Qwen,
];

pub fn known_names() -> impl Iterator<Item = &'static str> {
    KNOWN.into_iter().map(Cli::name)
}

/// A CLI cannot resume a conversation that never had a prompt.
pub fn has_messages(cli: &dyn Cli, conversation: &str, environment: &Environment) -> Result<bool> {
    let Some(path) = cli.find_record(conversation, environment) else { return Ok(false) };
    let mut position = 0;
    loop {
        let batch = cli.read_record(&path, conversation, position)?;
        if !batch.updates.is_empty() || batch.position == position {
            return Ok(!batch.updates.is_empty());
        }
        position = batch.position;
    }
}

pub fn for_program(program: &Program) -> &'static dyn Cli {
    match program {
        Program::Shell => &shell::Shell,
        Program::Harness(spec) => {
            KNOWN.into_iter().find(|cli| cli.name() == spec.name).unwrap_or(&other::Other)
        }
    }
}

/// The CLI that an ACP agent's program is, or is an adapter for.
pub fn behind(program: &str) -> &'static dyn Cli {
    let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
    KNOWN
        .into_iter()
        .find(|cli| name.split(['-', '.']).next() == Some(cli.name()))
        .unwrap_or(&other::Other)
}

/// Returns the known CLI that a process with these arguments is.
pub fn started_as(words: &[String]) -> Option<&'static dyn Cli> {
    let mut names = words.iter().filter(|word| !word.starts_with('-'));
    let mut next = || Path::new(names.next()?).file_name()?.to_str();
    let name = next().and_then(|name| if name == "node" { next() } else { Some(name) })?;
    KNOWN.into_iter().find(|cli| cli.name() == name)
}

pub fn forget_workspace(folder: &Path, environment: &Environment) {
    KNOWN.iter().for_each(|cli| cli.forget_workspace(folder, environment));
}

/// When a listener begins to follow its program.
#[derive(Clone, Copy, PartialEq)]
pub enum Joining {
    AtStart,
    /// An earlier host has followed it until now.
    Midway,
}

/// Runs on a thread of its own and passes events on, until the callback returns false.
pub type Listener = Box<dyn FnOnce(&dyn Fn(Option<Event>) -> bool) + Send>;

/// The variable that holds the path of `janus` in a tab.
pub const PROGRAM_VARIABLE: &str = "JANUS_TAB_PROGRAM";

/// A launch, for the program's module to complete.
pub struct Setup<'a> {
    pub spec: &'a HarnessSpec,
    pub folder: &'a Path,
    /// A tab has these if it is in a workspace.
    pub places: Option<Places<'a>>,
    /// The workspace is a fresh clone of a repository that the user trusts in this CLI.
    pub is_trusted: bool,
    pub is_isolated: bool,
    /// Janus has put this CLI's token in the environment.
    pub has_token: bool,
    /// Some token of Janus's is in the environment.
    pub has_any_token: bool,
    /// Where the module may write files. It is deleted with the tab.
    pub scratch: &'a Path,
    /// The conversation to open again.
    pub resume: Option<&'a str>,
    /// The conversation's id, if the module knows it from the start.
    pub conversation: Option<String>,
    /// The loopback ports on which the listener calls the CLI.
    pub ports: Vec<u16>,
    pub environment: Environment,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub notices: Vec<String>,
}

impl Setup<'_> {
    /// Returns the top of the clone, or else the tab's folder.
    fn project(&self) -> &Path {
        self.places.map_or(self.folder, |places| places.clone)
    }

    fn option(&mut self, name: &str, value: Option<&str>) {
        self.command.extend(value.map(|value| format!("{name}={value}")));
    }

    /// Writes a file that goes with the tab, and returns its path.
    fn write(&self, name: &str, content: &str) -> Result<String> {
        let path = self.scratch.join(name);
        janus_sys::files::replace(&path, content.as_bytes())?;
        Ok(path.display().to_string())
    }

    /// For a CLI with `--resume` and `--session-id`. The user's own arguments may pick one instead.
    fn choose_conversation(&mut self) {
        let names = ["--resume", "-r", "--continue", "-c", "--session-id"];
        let is_chosen = self
            .command
            .iter()
            .any(|word| names.contains(&word.split('=').next().unwrap_or_default()));
        if self.resume.is_some() {
            self.option("--resume", self.resume);
        } else if !is_chosen {
            let id = uuid::Uuid::new_v4().to_string();
            self.option("--session-id", Some(&id));
            self.conversation = Some(id);
        }
    }

    fn refuse(&self, option: &str, value: &Option<String>) -> Result<()> {
        if value.is_some() {
            bail!("{} has no {option} that Janus can set. Leave it out.", self.spec.name);
        }
        Ok(())
    }
}

pub struct Timing<'a> {
    /// Since the last output.
    pub quiet: Duration,
    pub title_age: Duration,
    pub running: Duration,
    /// The cursor's line when the program was first idle, and whether it read whole lines then.
    pub first_prompt: Option<(&'a str, bool)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activity {
    Working,
    /// It runs a person's `!` command, which it does not report as work.
    InCommand,
    Idle,
    Waiting(Need),
    Starting,
    /// In passing, so the state stays as it is.
    #[default]
    Unclear,
    /// A screen that the module does not know. If it stays, a person is needed.
    Unknown,
}

/// What a module makes of the screen.
#[derive(Default)]
pub struct Sight {
    pub activity: Activity,
    pub signal: &'static str,
    pub menu: Option<Menu>,
    pub input: Option<String>,
    /// How the last turn ended, if that shows.
    pub outcome: Option<Outcome>,
    /// It shows no conversation, and the next prompt begins one.
    pub is_at_home: bool,
    /// It has queued a prompt of its own, and will look idle between dropping that and beginning on
    /// it.
    pub holds_prompt: bool,
}

impl Sight {
    pub(crate) fn new(activity: Activity, signal: &'static str) -> Self {
        Self { activity, signal, ..Self::default() }
    }

    fn dialog(need: Need, menu: Menu) -> Self {
        Self { menu: Some(menu), ..Self::new(Activity::Waiting(need), "screen") }
    }
}

pub trait Cli: Sync {
    fn table(&self) -> &'static Table;

    fn name(&self) -> &'static str {
        self.table().name
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()>;

    /// Returns what follows the events of a program that was prepared with these ports and variables.
    fn listener(&self, _ports: &[u16], _: &Environment, _: Joining) -> Option<Listener> {
        None
    }

    /// Whether `prepare` can put this first prompt in the arguments. If not, it is sent.
    fn takes_prompt(&self, prompt: &str) -> bool {
        prompt.len() <= MAX_ARGUMENT_BYTES
    }

    /// Undoes what `prepare` left outside a workspace that has been deleted.
    fn forget_workspace(&self, _folder: &Path, _environment: &Environment) {}

    /// What it needs of the user's set-up. This blocks.
    fn needs(&self, _places: &Places) -> Needs {
        Needs::default()
    }

    fn sign_ins(&self, _environment: &Environment) -> Vec<SignIn> {
        Vec::new()
    }

    /// The folder of Markdown files in which it keeps what it learns about this project.
    fn memory(&self, _project: &Path, _environment: &Environment) -> Option<PathBuf> {
        None
    }

    /// Readies the conversations that were moved to this folder for being changed byte by byte.
    fn settle_records(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// As an ACP agent, it is to have none of its own tools.
    fn disarm(&self, _environment: &mut Environment) -> Result<()> {
        anyhow::bail!(
            "A monitor must have no tools, and Janus can turn off only OpenCode's. Set acp.command to [opencode, acp]."
        )
    }

    /// Whether it has marked the conversation as open in a process that still runs.
    fn holds_open(&self, _conversation: &str, _environment: &Environment) -> bool {
        false
    }

    /// What the user has told this CLI about the folder, if anything.
    fn trusts(&self, _folder: &Path, _environment: &Environment) -> Option<bool> {
        None
    }

    /// The conversation that this window title names.
    fn conversation_in_title(&self, _title: &str, _environment: &Environment) -> Option<Event> {
        None
    }

    fn find_record(&self, _conversation: &str, _environment: &Environment) -> Option<PathBuf> {
        None
    }

    /// Returns all that another machine needs to go on with the conversation in this record.
    fn export(&self, record: &Path, id: &str, _environment: &Environment) -> Result<Vec<Piece>> {
        conversation::beside(record, id)
    }

    /// Readies exported pieces for a start in this folder, and says how it takes them.
    fn intake(&self, _pieces: &mut Vec<Piece>, _folder: &Path, _: &Environment) -> Option<Intake> {
        None
    }

    /// Renews the ids of a copy's parts, if they must differ from those of the original.
    fn renew_ids(&self, text: String, _conversation: &str) -> String {
        text
    }

    /// Lists the conversations that it had in this folder.
    fn conversations(&self, _folder: &Path, _environment: &Environment) -> Vec<Listed> {
        Vec::new()
    }

    /// Returns the record of a sub-agent of the conversation in `parent`.
    fn find_sub_record(
        &self,
        _parent: &Path,
        id: &str,
        environment: &Environment,
    ) -> Option<PathBuf> {
        self.find_record(id, environment)
    }

    fn read_record(&self, _path: &Path, _conversation: &str, position: u64) -> Result<Batch> {
        Ok(Batch::at(position))
    }

    /// Reads what one of its hooks was given.
    fn read_hook(&self, hook: Hook) -> Vec<Event> {
        conversation_in(&hook).into_iter().collect()
    }

    /// Whether this report of work is only about tasks that run on after the turn.
    fn is_in_background(&self, _: &Report) -> bool {
        false
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight;

    fn asks_for_trust(&self, _: &Report) -> bool {
        false
    }

    /// The bracketed pastes that carry a message.
    fn pastes(&self, text: &str) -> Vec<String> {
        vec![closed(text)]
    }

    /// How long it may look idle after Enter although a turn is about to begin.
    fn turn_grace(&self, _prompt: &str) -> Duration {
        TURN_GRACE
    }
}

/// A closing space keeps a final `@file` or `\` from changing what Enter does, and the CLIs trim it.
/// After a command's name, it would close the list that shows which command Enter runs.
fn closed(text: &str) -> String {
    format!("{text}{}", if bare_name(text).is_some() { "" } else { " " })
}

fn conversation_in(hook: &Hook) -> Option<Event> {
    let id = hook.input["session_id"].as_str().filter(|id| crate::is_conversation_id(id))?;
    Some(Event::Conversation(Some(id.into())))
}

/// Reads what Janus's own script in a CLI tells of a reply or a command that has not ended.
fn progress_in(input: &Value) -> Option<Event> {
    if let Some(text) = input["saying"].as_str() {
        return Some(Event::Saying(text.into()));
    }
    let running = input.get("running")?;
    // Half of a secret could not be masked, so the last line waits.
    let output =
        string(&running["output"]).rsplit_once('\n').map(|(lines, _)| lines.trim_end().into());
    Some(Event::Drafted {
        conversation: string(&input["session_id"]),
        key: string(&running["id"]),
        entry: Entry::Command { command: string(&running["command"]), output },
    })
}

/// A shell runs this as a CLI's hook.
fn hook_command() -> String {
    format!("\"${PROGRAM_VARIABLE}\" hook")
}

/// The program and argument that serve a tab's team and messages over MCP.
fn team_server() -> Result<(String, &'static str)> {
    Ok((janus_sys::daemon::own_program()?.display().to_string(), "mcp"))
}

/// Returns the rows of the lowest edge and of the one above it, which may enclose an input box.
fn lowest_box(rows: &[String], is_edge: impl Fn(&String) -> bool) -> Option<(usize, usize)> {
    let bottom = rows.iter().rposition(&is_edge)?;
    Some((rows[..bottom].iter().rposition(&is_edge)?, bottom))
}

/// Returns the first file of this name in any of the folders in `parent`.
fn file_in_any(parent: &Path, name: &str) -> Option<PathBuf> {
    entries(parent).into_iter().map(|folder| folder.join(name)).find(|path| path.exists())
}

fn texts(screen: &Screen) -> Vec<String> {
    screen.rows().map(|row| row.text()).collect()
}

/// The folder that `variable` names, else `default` in the home.
fn config_folder(environment: &Environment, variable: &str, default: &str) -> Option<PathBuf> {
    environment
        .text(variable)
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(environment.text("HOME")?).join(default)))
}

/// The addresses that the user has set, else the usual ones.
fn own_or_usual<'a>(own: impl IntoIterator<Item = &'a str>, usual: &[&str]) -> Vec<String> {
    let own: Vec<_> = own.into_iter().map(String::from).collect();
    if own.is_empty() { usual.iter().map(|host| format!("https://{host}")).collect() } else { own }
}

/// The last names first, which for dated ones is the newest.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort_by(|one, other| other.cmp(one));
    paths
}

fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_str(storage::read(path).ok()?.trim_start_matches('\u{feff}')).ok()
}

fn read_settings(path: &Path) -> Value {
    crate::needs::parse_settings(&storage::read(path).unwrap_or_default())
}

/// How the turn ended, by the lowest of these rows that says.
fn outcome_in(rows: &[String], signs: &[(&str, Outcome)]) -> Option<Outcome> {
    rows.iter().rev().find_map(|row| {
        signs.iter().find(|(start, _)| row.starts_with(start)).map(|&(_, outcome)| outcome)
    })
}
