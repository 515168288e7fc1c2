//! `config.yaml`. It is read anew for each launch, so a change needs no restart.

mod editing;
mod errors;
mod granting;
mod layout;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use janus_protocol::{Destination, Failure, FailureCode, PushRule};
use serde::{Deserialize, Deserializer};

pub use editing::Setting;
use values::{
    Checked, DAY, destinations, duration, idle_time, origin, recording_limit, scrollback, section,
    topic,
};

const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "section")]
    pub terminal: Terminal,
    #[serde(deserialize_with = "section")]
    pub remote: Remote,
    #[serde(deserialize_with = "section")]
    pub recording: Recording,
    #[serde(deserialize_with = "section")]
    pub workspace: Workspace,
    #[serde(deserialize_with = "section")]
    pub restore: Restore,
    #[serde(deserialize_with = "section")]
    pub harnesses: BTreeMap<String, Harness>,
    #[serde(deserialize_with = "section")]
    pub dashboard: Dashboard,
    #[serde(deserialize_with = "section")]
    pub acp: Acp,
    #[serde(deserialize_with = "section")]
    pub browser: Browser,
    #[serde(deserialize_with = "section")]
    pub sleep: Sleep,
    #[serde(deserialize_with = "section")]
    pub notify: Notify,
    /// The key is the path of the repository that workspaces are cloned from.
    #[serde(deserialize_with = "section")]
    pub projects: BTreeMap<String, Option<Project>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Project {
    pub copy: Vec<String>,
    pub setup: Option<String>,
    #[serde(deserialize_with = "section")]
    pub allow: Grants,
}

/// What a project's isolated workspaces may reach beyond the usual.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub variables: Vec<String>,
    pub sockets: Vec<String>,
    pub key_agent: bool,
    #[serde(deserialize_with = "destinations")]
    pub ports: Vec<Destination>,
    /// Its workspaces get no network of their own, unless they are offline.
    pub machine_network: bool,
    #[serde(deserialize_with = "push_rule")]
    pub push: PushRule,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dashboard {
    /// Where a proxy or tunnel offers the dashboard, spelt as a browser spells an origin.
    #[serde(deserialize_with = "origin")]
    pub origin: Option<String>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sleep {
    /// An agent that has been idle for this long goes to sleep.
    #[serde(deserialize_with = "idle_time")]
    pub after: Option<Duration>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// This is the address of a topic, which is also its password.
    #[serde(deserialize_with = "topic")]
    pub ntfy: Option<String>,
    #[serde(deserialize_with = "section")]
    pub command: Vec<String>,
    /// A notification may hold the request or the reply.
    pub text: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terminal {
    pub driver: Driver,
    #[serde(deserialize_with = "scrollback")]
    pub scrollback: usize,
    pub predict: Predict,
}

/// Whether keys show before a slow link has echoed them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Predict {
    Auto,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Driver {
    Builtin,
    Tmux,
    None,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Remote {
    #[serde(deserialize_with = "duration")]
    pub linger: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    #[serde(deserialize_with = "recording_limit")]
    pub tab_limit: u64,
    #[serde(deserialize_with = "recording_limit")]
    pub total_limit: u64,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workspace {
    pub isolation: bool,
    /// Uses no more of Landlock than this, to try what an older kernel gives.
    pub landlock_abi: Option<u32>,
    pub start: WorkspaceStart,
}

/// What a new workspace begins as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceStart {
    /// It is as the repository on its own machine is.
    #[default]
    Host,
    /// It is as the launching project is.
    Here,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Restore {
    pub on_start: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Harness {
    pub command: Vec<String>,
    pub args: Vec<String>,
    /// A wake adds these arguments.
    pub resume: Vec<String>,
    /// These are regular expressions for the program's screen.
    pub working: Option<String>,
    pub waiting: Option<String>,
}

impl Driver {
    pub const NAMES: [&str; 4] = ["builtin", "conpty", "tmux", "none"];

    pub fn ensure_some(self) -> Result<(), Failure> {
        if self == Self::None { Err(Self::missing("terminal.driver is none")) } else { Ok(()) }
    }

    pub fn missing(cause: impl std::fmt::Display) -> Failure {
        Failure::with_code(
            FailureCode::NoTerminal,
            format!(
                "no_terminal: {cause}. On the machine that runs the tab, \
                 `janus setup --driver builtin` chooses the driver that needs nothing installed."
            ),
        )
    }
}

impl<'de> Deserialize<'de> for Driver {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Checked {
            expected: "a driver: builtin, conpty, tmux or none",
            parse: |text| match text.to_ascii_lowercase().as_str() {
                "builtin" | "conpty" => Some(Self::Builtin),
                "tmux" => Some(Self::Tmux),
                "none" => Some(Self::None),
                _ => None,
            },
        })
    }
}

impl<'de> Deserialize<'de> for Predict {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Checked {
            expected: "auto or never",
            parse: |text| match text.to_ascii_lowercase().as_str() {
                "auto" | "on" | "" => Some(Self::Auto),
                "never" | "off" => Some(Self::Never),
                _ => None,
            },
        })
    }
}

fn push_rule<'de, D: Deserializer<'de>>(input: D) -> Result<PushRule, D::Error> {
    input.deserialize_any(Checked { expected: "own, all or none", parse: PushRule::named })
}

impl Default for Terminal {
    fn default() -> Self {
        Self { driver: Driver::Builtin, scrollback: 10_000, predict: Predict::Auto }
    }
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Acp {
    pub command: Vec<String>,
    /// The least time between two batches for one monitor.
    #[serde(deserialize_with = "duration")]
    pub monitor_interval: Duration,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Browser {
    /// Loopback and private hosts, with or without a port, that remote and isolated tabs may open.
    pub allow: Vec<String>,
}

impl Default for Acp {
    fn default() -> Self {
        Self {
            command: vec!["opencode".into(), "acp".into()],
            monitor_interval: Duration::from_secs(60),
        }
    }
}

impl Default for Remote {
    fn default() -> Self {
        Self { linger: DAY * 7 }
    }
}

impl Default for Recording {
    fn default() -> Self {
        Self { tab_limit: 64 << 20, total_limit: 2 << 30 }
    }
}

impl Default for Workspace {
    fn default() -> Self {
        Self { isolation: true, landlock_abi: None, start: WorkspaceStart::Host }
    }
}

impl Settings {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        if !path.try_exists().unwrap_or(true) {
            return Ok(Self::default());
        }
        Self::parse(&crate::read_text(path, MAX_FILE_BYTES)?)
            .with_context(|| format!("Cannot use {}", path.display()))
    }

    pub fn project(&self, root: &Path) -> Project {
        self.key_of(root).and_then(|key| self.projects[key].clone()).unwrap_or_default()
    }

    /// Returns how the file spells the project's path.
    fn key_of(&self, root: &Path) -> Option<&String> {
        let home = std::env::home_dir().unwrap_or_default();
        self.projects.keys().find(|path| {
            janus_sys::files::real_path(crate::in_home(&home, path)).is_ok_and(|path| path == root)
        })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let settings: Option<Self> =
            serde_saphyr::from_str(text).map_err(|error| anyhow!(errors::explain(&error, text)))?;
        Ok(settings.unwrap_or_default())
    }
}
