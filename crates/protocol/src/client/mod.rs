//! Messages between a client and the hub. A connection carries one call; hanging up cancels it.

mod info;
mod queries;
mod visit;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::link::Disposal;
use crate::program::{Program, SendOutcome};
use crate::rescue::Rescue;
use crate::team::{AcpReply, TeamRequest};
use crate::{Address, Environment, Grant, Secret, Size, State, Status, Token};
pub use info::*;
pub use queries::*;
pub use visit::*;

pub const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LABEL_CHARS: usize = 48;

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub secret: Secret,
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    #[serde(rename = "launch")]
    LaunchTab(LaunchTab),
    List(List),
    ListClosed,
    /// After the reply, terminal frames and [`ViewEvent`]s flow both ways.
    Attach {
        label: String,
        size: Size,
        typing: bool,
        /// Through sleep and wake, and at the tab's own size unless typing.
        stays: bool,
        /// The person may be looking elsewhere. [`Request::Attend`] says when they are not.
        #[serde(default)]
        is_aside: bool,
    },
    /// The person is at this tab for as long as the connection stays open.
    Attend {
        label: String,
    },
    /// After the reply, a [`Listing`] follows each change.
    Watch,
    /// A command as typed. `current` is the tab that a missing label or project stands for.
    Line {
        line: String,
        current: Option<String>,
        origin: Origin,
    },
    Complete(Complete),
    /// `joined_as` is the label under which the asking agent has joined.
    Team {
        request: TeamRequest,
        joined_as: Option<String>,
        current: Option<String>,
        origin: Origin,
    },
    /// Opens the same program with the same options, beside that tab.
    Duplicate {
        label: String,
        origin: Origin,
    },
    Send {
        label: String,
        text: String,
        now: bool,
    },
    Queue {
        label: String,
    },
    ClearQueue {
        label: String,
    },
    #[serde(rename = "transcript")]
    ReadTranscript(ReadTranscript),
    /// An agent CLI's hook sends this. The tab's host takes it; the hub never sees it.
    Hook {
        input: serde_json::Value,
    },
    Keys {
        label: String,
        keys: Vec<String>,
    },
    Wait {
        label: String,
        states: Vec<State>,
        text: Option<String>,
    },
    Screen {
        label: String,
        history: bool,
    },
    Capture {
        label: String,
    },
    Answer {
        label: String,
        choice: Choice,
        dialog: Option<u64>,
    },
    Interrupt {
        label: String,
    },
    Close {
        label: String,
    },
    #[serde(rename = "connections")]
    ListConnections(ListConnections),
    CloseConnection {
        name: String,
        label: Option<String>,
    },
    Sleep {
        label: String,
    },
    /// `environment` is the asking shell's. With `anyway`, a missing credential is no obstacle.
    Wake {
        label: String,
        anyway: bool,
        environment: Environment,
    },
    StopAll {
        address: Option<Address>,
    },
    Restore {
        environment: Environment,
    },
    Reconnect {
        address: Option<Address>,
        environment: Environment,
    },
    ListOutdated(ListOutdated),
    /// Moves the tabs of hosts that speak another protocol version to new hosts.
    Upgrade,
    /// Someone has started Janus on purpose, or has only replaced its hub.
    Begin {
        is_restart: bool,
    },
    /// Ends the hub alone.
    Exit,
    Stop {
        is_local: bool,
    },
    SetToken {
        token: Token,
        value: Secret,
        project: Option<Origin>,
    },
    Tokens {
        origin: Origin,
    },
    #[serde(rename = "link")]
    MakeLink(MakeLink),
    RevokeLinks,
    Grant {
        label: String,
        grant: Grant,
    },
    ListPorts {
        label: Option<String>,
    },
    /// `local` is the port on this machine.
    Forward {
        label: String,
        port: u16,
        local: u16,
    },
    OpenNavigator {
        label: String,
    },
    Diff {
        labels: Vec<String>,
        base: Option<String>,
        is_stat: bool,
    },
    /// `message` is for the commit of what is not committed.
    Fetch {
        label: String,
        message: Option<String>,
    },
    Push {
        label: String,
        reference: Option<String>,
    },
    /// Waits until these new tabs have copied their work, or ssh asks something.
    AwaitWork {
        labels: Vec<String>,
    },
    CloseSeveral {
        labels: Vec<String>,
        disposal: Disposal,
    },
    /// With no `address`, the tab comes to this machine.
    Move {
        label: String,
        address: Option<Address>,
        now: bool,
        origin: Origin,
    },
    LaunchOffshoot(LaunchOffshoot),
    /// Lists the conversations that this CLI has had in the origin's folder.
    ListConversations {
        harness: String,
        origin: Origin,
    },
    ListRescues(ListRescues),
    /// Notes what a rescue holds now. With no `contents`, nothing is left and the hub forgets it.
    UpdateRescue {
        name: String,
        contents: Option<Rescue>,
    },
    /// With no `address`, it takes over what other machines' hubs run on this one.
    Adopt {
        address: Option<Address>,
        origin: Origin,
    },
    /// This hub is to act for a command that uses the hub at `address`.
    Visit {
        address: Address,
        errand: Errand,
    },
    /// Another machine's hub asks this, for a project that is there.
    Courier {
        label: String,
        cargo: Cargo,
    },
    ListenForLinks(ListenForLinks),
    Rename {
        label: String,
        new_label: String,
    },
    Search(Search),
    ReadEvents(ReadEvents),
    ReadLastReply(ReadLastReply),
    FollowTranscript(FollowTranscript),
    AwaitStart(AwaitStart),
    ListNotices {
        label: Option<String>,
    },
    /// With no `notice`, it dismisses all that the tab has.
    Dismiss {
        label: String,
        notice: Option<String>,
    },
    /// `list` has printed these notices. Each pair is the id of a tab and that of its notice.
    MarkShown {
        notices: Vec<(String, String)>,
    },
    TestNotifications,
}

impl Request {
    /// Returns whether it may wait for ever, so that its client asks the next hub if this one ends.
    pub fn is_a_wait(&self) -> bool {
        matches!(self, Self::Wait { .. } | Self::ReadEvents(_) | Self::FollowTranscript(_))
    }

    /// Returns whether a peer of that version has the request in this form.
    pub fn is_known_to(&self, version: u32) -> bool {
        match self {
            // These never change, so that an upgrade never strands a running hub.
            Self::List(_)
            | Self::Sleep { .. }
            | Self::Close { .. }
            | Self::Exit
            | Self::Stop { .. } => true,
            // These only gain what may be ignored, since a tab keeps its `janus` through an upgrade.
            Self::Hook { .. } | Self::Team { .. } => version >= crate::LASTING_SINCE,
            _ => version == crate::VERSION,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Launched(Launched),
    /// The result is this tab.
    Open {
        label: String,
        typing: bool,
    },
    /// The same as a table and as JSON.
    Listing {
        text: String,
        json: serde_json::Value,
    },
    Acp(AcpReply),
    Image {
        path: String,
        base64: String,
    },
    /// A tab's ACP agent has begun a turn, for the client to follow.
    Answering {
        label: String,
        turn: u64,
    },
    Completions(Completions),
    #[serde(rename = "tabs")]
    TabList(TabList),
    ClosedTabs(ClosedTabs),
    Sent {
        outcome: SendOutcome,
    },
    Queue {
        messages: Vec<QueuedMessage>,
    },
    Transcript(Transcript),
    State {
        state: State,
    },
    Text {
        text: String,
    },
    Path {
        path: String,
    },
    Closed {
        tabs: Vec<ClosedTab>,
    },
    /// What happened to each of several tabs. Any problem makes the command fail.
    Report {
        done: Vec<String>,
        problems: Vec<String>,
    },
    Connections(Connections),
    Tokens {
        tokens: Vec<TokenInfo>,
    },
    #[serde(rename = "link")]
    DashboardLink(DashboardLink),
    LinkPort(LinkPort),
    Found(Found),
    Events(Events),
    LastReply(LastReply),
    TranscriptChanges(TranscriptChanges),
    StartReport(StartReport),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ViewEvent {
    Resize {
        size: Size,
    },
    /// The program has ended, and this is the last frame.
    Ended {
        status: Box<Status>,
    },
    /// The tab is gone, and this is the last frame.
    Closed {
        tab: Box<ClosedTab>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub tabs: Vec<TabInfo>,
    /// Otherwise these are only the tabs that changed.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    pub label: Option<String>,
    pub address: Option<Address>,
    pub beside: Option<String>,
    pub from: Option<String>,
    pub workspace: bool,
    pub offline: bool,
    pub no_isolation: bool,
    /// The workspace starts as the launching project is now.
    pub here: bool,
    /// This conversation was begun outside Janus.
    pub resume: Option<String>,
    /// With `here`, this folder stands in for a project on another machine.
    pub stand_in: Option<String>,
}

impl Launch {
    /// Returns a launch in the asker's own folder, with no options.
    pub fn of(program: Program) -> Self {
        Self {
            program,
            label: None,
            address: None,
            beside: None,
            from: None,
            workspace: false,
            offline: false,
            no_isolation: false,
            here: false,
            resume: None,
            stand_in: None,
        }
    }
}

/// A new tab that goes on from another's conversation and work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Offshoot {
    /// With no `address`, it is on the same machine.
    Fork {
        label: String,
        new_label: Option<String>,
        address: Option<Address>,
        prompt: Option<String>,
    },
    /// The `label` may also be a closed tab's id.
    Reopen { label: String, address: Option<Address> },
}

/// The shell that a command was typed in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub folder: String,
    pub environment: Environment,
    pub size: Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Allow,
    Deny,
    /// A choice's number or text.
    Named(String),
    /// Denies, and tells the agent this reason.
    DenyBecause(String),
    /// These are the numbers of choices, from 1.
    Several(Vec<usize>),
    /// These are the person's own words.
    Text(String),
}

/// One element of `list --closed --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClosedTab {
    /// `harness transcript` takes it, once another tab has the label.
    pub id: String,
    pub label: String,
    pub program: String,
    pub address: Option<Address>,
    #[cfg_attr(test, ts(type = "string"))]
    pub closed: Timestamp,
    /// Why it closed, if nobody asked it to.
    pub failure: Option<String>,
    /// Where its work went, in sentences.
    pub rescue: Vec<String>,
    pub saved: Option<Saved>,
    #[serde(default)]
    pub can_reopen: bool,
    pub recording: Option<String>,
}

/// What was saved of a workspace: refs under `refs/janus/rescue/<name>/`, files, or the whole
/// folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Saved {
    pub name: String,
    /// The address that git uses for it on the hub's machine.
    pub repository: String,
    /// The one that the tab was launched from.
    pub project: String,
    /// It is unknown if the host closed the workspace by itself, with no hub to tell.
    #[cfg_attr(test, ts(type = "{ refs: Array<string> } | null"))]
    pub contents: Option<Rescue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QueuedMessage {
    pub text: String,
    /// Why it is not known whether this was submitted. Such a message is kept, and never retyped.
    pub unconfirmed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Connection {
    pub name: String,
    pub tabs: Vec<String>,
    pub closes_tabs: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenInfo {
    pub name: Token,
    pub source: Option<String>,
    pub problem: Option<String>,
}

/// Labels become parts of file names and git refs.
pub fn check_label(label: &str) -> Result<(), String> {
    if label == "all" {
        return Err("`all` means the whole team. Choose another label.".into());
    }
    let is_valid = label.starts_with(char::is_alphanumeric)
        && label.chars().all(|each| each.is_alphanumeric() || "-_.".contains(each))
        && label.chars().count() <= MAX_LABEL_CHARS
        && !label.contains("..");
    is_valid.then_some(()).ok_or_else(|| {
        format!(
            "Invalid label \"{}\". Use up to {MAX_LABEL_CHARS} letters, digits and - _ . and \
             start with a letter or digit.",
            crate::plain_line(label)
        )
    })
}
