//! Messages between a client and the hub. A connection carries one call; hanging up cancels it.

mod arguments;
mod info;
mod queries;
mod replies;
mod visit;

use serde::{Deserialize, Serialize};

use crate::link::Disposal;
use crate::rescue::Rescue;
use crate::team::TeamRequest;
use crate::{Address, Environment, Grant, Secret, Size, State, Token};
pub use arguments::*;
pub use info::*;
pub use queries::*;
pub use replies::*;
pub use visit::*;

pub const MAX_TEXT_BYTES: usize = 1 << 20;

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
    /// Waits until this port of the hub's machine is no forward.
    AwaitForwardEnd {
        local: u16,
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
