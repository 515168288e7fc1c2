//! One module for each kind of program. Nothing outside them names an agent CLI.

mod claude;
mod other;
mod shell;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use janus_protocol::link::{HarnessSpec, Program};
use janus_protocol::{Environment, Outcome};
use janus_screen::{Report, Screen};

use crate::Moment;
use crate::menu::Menu;
use crate::watcher::Need;

/// Linux refuses one argument of 128 KiB.
const MAX_ARGUMENT_BYTES: usize = 100_000;

pub const KNOWN: [&dyn Cli; 1] = [&claude::Claude];

pub fn known_names() -> impl Iterator<Item = &'static str> {
    KNOWN.into_iter().map(Cli::name)
}

pub fn for_program(program: &Program) -> &'static dyn Cli {
    match program {
        Program::Shell => &shell::Shell,
        Program::Harness(spec) => {
            KNOWN.into_iter().find(|cli| cli.name() == spec.name).unwrap_or(&other::Other)
        }
    }
}

pub fn forget_workspace(folder: &Path, environment: &Environment) {
    KNOWN.iter().for_each(|cli| cli.forget_workspace(folder, environment));
}

/// A launch, for the program's module to complete.
pub struct Setup<'a> {
    pub spec: &'a HarnessSpec,
    pub folder: &'a Path,
    /// The repository that `folder` is a clone of, if it is a workspace.
    pub source: Option<&'a Path>,
    pub environment: Environment,
    /// The program and its arguments.
    pub command: Vec<String>,
    pub notices: Vec<String>,
}

impl Setup<'_> {
    fn option(&mut self, name: &str, value: Option<&str>) {
        self.command.extend(value.map(|value| format!("{name}={value}")));
    }

    fn refuse(&self, option: &str, value: &Option<String>) -> Result<()> {
        if value.is_some() {
            bail!("{} has no {option} that Janus can set. Leave it out.", self.spec.name);
        }
        Ok(())
    }
}

pub struct Timing {
    /// Since the last output.
    pub quiet: Duration,
    pub title_age: Duration,
    pub running: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activity {
    Working,
    Idle,
    Waiting(Need),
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
}

impl Sight {
    fn new(activity: Activity, signal: &'static str) -> Self {
        Self { activity, signal, ..Self::default() }
    }

    fn dialog(need: Need, menu: Menu) -> Self {
        Self { menu: Some(menu), ..Self::new(Activity::Waiting(need), "screen") }
    }
}

pub trait Cli: Sync {
    fn name(&self) -> &'static str;

    fn prepare(&self, setup: &mut Setup) -> Result<()>;

    /// Whether `prepare` can put this first prompt in the arguments. If not, it is sent.
    fn takes_prompt(&self, prompt: &str) -> bool {
        prompt.len() <= MAX_ARGUMENT_BYTES
    }

    /// Undoes what `prepare` left outside a workspace that has been deleted.
    fn forget_workspace(&self, _folder: &Path, _environment: &Environment) {}

    fn install_command(&self) -> Option<&'static str> {
        None
    }

    /// Variables that it sets for the programs it runs.
    fn markers(&self) -> &'static [&'static str] {
        &[]
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight;

    fn asks_for_trust(&self, _: &Report) -> bool {
        false
    }

    fn is_shell(&self) -> bool {
        false
    }

    /// Whether `look` can read the input box.
    fn has_input_box(&self) -> bool {
        true
    }

    /// The bracketed pastes that carry a message. The closing space keeps a final `@file` or `\`
    /// from changing what Enter does; the CLIs trim it.
    fn pastes(&self, text: &str) -> Vec<String> {
        vec![format!("{text} ")]
    }

    /// How long the input must stand still for Enter to count as a key of its own.
    fn enter_gap(&self) -> Duration {
        Duration::from_millis(150)
    }

    fn submit_key(&self, _is_in_turn: bool) -> &'static str {
        "\r"
    }

    /// How long it may look idle after Enter although a turn is about to begin.
    fn turn_grace(&self) -> Duration {
        Duration::from_secs(1)
    }
}

fn texts(screen: &Screen) -> Vec<String> {
    screen.rows().map(|row| row.text()).collect()
}
