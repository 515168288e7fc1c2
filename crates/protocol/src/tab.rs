//! What clients, the hub and hosts all say about a tab.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Destination, Dialog, NetworkState, OpenPort};

/// Of a reason, a notice or a path that a host gives.
pub const MAX_LINE_BYTES: usize = 2 << 10;
const MAX_BACKGROUND: usize = 20;
const MAX_PORTS: usize = 64;
const MAX_PROGRAM_BYTES: usize = 64;

/// A terminal's size, always within what the screen model can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "UncheckedSize")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Size {
    columns: u16,
    rows: u16,
}

#[derive(Deserialize)]
struct UncheckedSize {
    columns: u16,
    rows: u16,
}

impl Size {
    pub fn new(columns: u16, rows: u16) -> Self {
        Self { columns: columns.clamp(8, 1000), rows: rows.clamp(2, 500) }
    }

    pub fn columns(self) -> u16 {
        self.columns
    }

    pub fn rows(self) -> u16 {
        self.rows
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::new(120, 40)
    }
}

impl From<UncheckedSize> for Size {
    fn from(size: UncheckedSize) -> Self {
        Self::new(size.columns, size.rows)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum State {
    #[default]
    Provisioning,
    Working,
    Idle,
    Waiting,
    Reconnecting,
    Asleep,
    Stopped,
    Offline,
    /// Another machine's hub has taken the tab over.
    Adopted,
}

impl State {
    pub const ALL: [Self; 9] = [
        Self::Provisioning,
        Self::Working,
        Self::Idle,
        Self::Waiting,
        Self::Reconnecting,
        Self::Asleep,
        Self::Stopped,
        Self::Offline,
        Self::Adopted,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Provisioning => "provisioning",
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Waiting => "waiting",
            Self::Reconnecting => "reconnecting",
            Self::Asleep => "asleep",
            Self::Stopped => "stopped",
            Self::Offline => "offline",
            Self::Adopted => "adopted",
        }
    }

    /// Whether no process runs for this hub, and none will until someone asks.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Asleep | Self::Stopped | Self::Offline | Self::Adopted)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum TabKind {
    /// The tab runs an agent CLI.
    Harness,
    /// The tab runs a shell.
    Agent,
    /// The tab is a file navigator.
    Files,
    /// The tab stands for an agent that was started outside Janus.
    Joined,
}

/// How the last turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Outcome {
    Done,
    Error,
    Interrupted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Status {
    pub state: State,
    pub reason: Option<String>,
    /// The evidence that decided the state.
    pub signal: Option<String>,
    pub outcome: Option<Outcome>,
    pub pid: Option<u32>,
    /// Only a program that ended by itself, and not by a signal, has one.
    pub exit_status: Option<i32>,
    pub conversation: Option<String>,
    pub request: Option<Dialog>,
    /// A host adds this for its hub, if the request holds a secret that the host knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(skip))]
    pub masked_request: Option<Box<Dialog>>,
    /// This says why the first queued message has not been typed.
    pub held: Option<String>,
    /// These commands run on after the turn. It is unknown for most programs.
    pub background: Option<Vec<String>>,
    pub acp: Option<AcpStatus>,
    #[serde(default)]
    pub ports: Vec<OpenPort>,
    /// Its workspace has asked for these, and a grant would open them.
    #[serde(default)]
    #[cfg_attr(test, ts(type = "Array<string>"))]
    pub refused: Vec<Destination>,
    /// It is known while its host has the tab.
    pub network: Option<NetworkState>,
}

/// A tab's ACP agent, while it runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AcpStatus {
    pub name: String,
    pub session: Option<String>,
    pub is_in_turn: bool,
}

impl Status {
    pub fn new(state: State, reason: impl Into<String>) -> Self {
        Self { state, reason: Some(reason.into()), ..Self::default() }
    }

    /// Cuts long texts, so that no host can make a listing too large to send.
    pub fn shorten(&mut self) {
        [&mut self.reason, &mut self.signal, &mut self.held, &mut self.conversation]
            .into_iter()
            .flatten()
            .for_each(|text| shorten(text, MAX_LINE_BYTES));
        if let Some(AcpStatus { name, session, .. }) = &mut self.acp {
            session.iter_mut().chain([name]).for_each(|text| shorten(text, MAX_LINE_BYTES));
        }
        self.request.iter_mut().chain(self.masked_request.as_deref_mut()).for_each(Dialog::shorten);
        self.refused.truncate(MAX_PORTS);
        self.ports.truncate(MAX_PORTS);
        for port in &mut self.ports {
            shorten(&mut port.program, MAX_PROGRAM_BYTES);
            port.url = None;
        }
        if let Some(commands) = &mut self.background {
            commands.truncate(MAX_BACKGROUND);
            commands.iter_mut().for_each(|command| shorten(command, MAX_LINE_BYTES));
        }
    }
}

/// Makes text from a user, an agent or another machine safe to print on one line of a terminal.
pub fn plain_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn shorten(text: &mut String, bytes: usize) {
    if text.len() > bytes {
        *text = format!("{}…", &text[..text.floor_char_boundary(bytes)]);
    }
}
