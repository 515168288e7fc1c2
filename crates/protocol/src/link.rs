//! Messages between the hub and a host. They are the same for the local host and a remote one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::client::{Choice, Reply, Request};
use crate::feed::{Bookmark, Update};
use crate::files::{FileAnswer, FileAsk, Root};
use crate::page::ImageKind;
pub use crate::rescue::{KeptFolder, Rescue};
use crate::team::{AcpOrder, AcpReply};
use crate::{Environment, Failure, SendId, Size, Status, TabId, Tokens, WorkspaceId};

pub const PING_INTERVAL: Duration = Duration::from_secs(2);
/// A remote host gives a silent link up before the hub does. So once a tab says `reconnecting`,
/// keys that are still stuck in the old link can no longer reach it.
pub const HOST_SILENCE_LIMIT: Duration = Duration::from_secs(12);
pub const HUB_SILENCE_LIMIT: Duration = Duration::from_secs(15);
/// How much numbered output may be in flight on a link, counted by [`crate::frame_cost`].
pub const LOG_WINDOW: usize = 64 << 10;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToHost {
    Request {
        id: u64,
        request: Box<HostRequest>,
    },
    /// Opens a terminal stream, with the scrollback from that row on. Only a typing viewer sets the size.
    View {
        stream: u32,
        tab: TabId,
        /// With none, the viewer takes the terminal's size, and is told it.
        size: Option<Size>,
        typing: bool,
        history_from: u64,
    },
    Resize {
        stream: u32,
        size: Size,
    },
    Credit {
        stream: u32,
        cost: usize,
    },
    Unview {
        stream: u32,
    },
    /// The tab's output before `offset` is on the hub's disk; `cost` returns to the link's window.
    Recorded {
        tab: TabId,
        offset: u64,
        cost: usize,
    },
    CallReply {
        call: u64,
        result: Box<Result<Reply, Failure>>,
    },
    Ping,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HostRequest {
    /// Makes this link the host's link. With no `linger_seconds`, the host waits for a hub for ever.
    Hello {
        linger_seconds: Option<u64>,
        machine: String,
    },
    Linger {
        seconds: Option<u64>,
    },
    /// Makes the workspace, or returns it if it exists.
    OpenWorkspace(WorkspaceSpec),
    /// Rescues and deletes a workspace whose tabs are closed.
    CloseWorkspace {
        id: WorkspaceId,
    },
    Start(Box<StartSpec>),
    /// A repeat of an id is answered with what became of the first.
    Send {
        tab: TabId,
        id: SendId,
        text: String,
        now: bool,
    },
    /// Takes these sends back, unless they have been typed.
    Withdraw {
        tab: TabId,
        ids: Vec<SendId>,
    },
    /// With `wait`, the reply comes once there is something past the bookmark.
    ReadFeed {
        tab: TabId,
        bookmark: Bookmark,
        wait: bool,
    },
    Keys {
        tab: TabId,
        keys: Vec<String>,
    },
    Answer {
        tab: TabId,
        dialog: u64,
        choice: Choice,
    },
    /// With `newer_than`, the reply waits until the screen has changed from that version.
    ReadScreen {
        tab: TabId,
        history: bool,
        newer_than: Option<u64>,
    },
    Picture {
        tab: TabId,
        history: bool,
    },
    Whereabouts {
        tab: TabId,
    },
    AppendImage(ImagePart),
    /// A prompt comes with a `spec`.
    Acp {
        tab: TabId,
        order: AcpOrder,
        spec: Option<Box<AcpSpec>>,
    },
    /// Asks an ACP agent that has no tab and no tools.
    Consult {
        id: TabId,
        spec: Box<AcpSpec>,
        prompt: String,
    },
    Dismiss {
        id: TabId,
    },
    Files {
        tab: TabId,
        root: Root,
        ask: FileAsk,
    },
    /// Bundles the tree's work, less these commits and all before them.
    Pack {
        tab: TabId,
        root: Root,
        id: SendId,
        known: Vec<String>,
    },
    ReadPack {
        tab: TabId,
        id: SendId,
        offset: u64,
    },
    /// Asked until the workspace's set-up command has ended. With no `environment`, it gets a login's.
    SetUp {
        id: WorkspaceId,
        environment: Option<Environment>,
    },
    /// Ends the tab's processes and keeps its terminal.
    End {
        tab: TabId,
    },
    Close {
        tab: TabId,
    },
    /// Exits, and leaves the workspaces for the next host with this id.
    Shutdown,
    /// For `janus hosts` on the host's own machine.
    Describe,
    /// Does now what would happen when the linger runs out.
    Expire,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HostReply {
    Done,
    Hello {
        tabs: Vec<TabId>,
        workspaces: Vec<WorkspaceId>,
    },
    Picture(Picture),
    Acp(AcpReply),
    Files {
        answer: FileAnswer,
    },
    /// With no size, the hub has the commit already.
    Packed {
        commit: String,
        size: u64,
        left_out: Vec<String>,
    },
    Part {
        base64: String,
    },
    SetUpOutput {
        text: String,
    },
    SetUpEnded {
        problem: Option<String>,
    },
    Whereabouts {
        folder: Option<String>,
        branch: Option<String>,
    },
    Image {
        path: String,
    },
    Description {
        is_linked: bool,
        tabs: usize,
    },
    Expired {
        rescues: Vec<Rescue>,
    },
    /// `set_up` is a command that is yet to run.
    Workspace {
        clone: WorkspaceInfo,
        notices: Vec<String>,
        set_up: Option<String>,
    },
    WorkspaceClosed(Rescue),
    /// `credentials` names the variables of that kind which the program was given.
    Started {
        notices: Vec<String>,
        credentials: Vec<String>,
    },
    Send {
        outcome: SendOutcome,
    },
    Withdrawn {
        ids: Vec<SendId>,
    },
    Feed {
        updates: Vec<Update>,
        bookmark: Bookmark,
    },
    Screen {
        text: String,
        version: u64,
    },
}

impl HostRequest {
    /// These keep their form in every version, so that after an upgrade a running host's tabs can
    /// be put to sleep and woken on the new binary.
    pub fn never_changes(&self) -> bool {
        matches!(
            self,
            Self::Hello { .. }
                | Self::End { .. }
                | Self::Close { .. }
                | Self::CloseWorkspace { .. }
                | Self::Shutdown
        )
    }
}

impl HostReply {
    pub const UNEXPECTED: &str = "The host's reply does not fit the request.";

    pub fn unexpected(&self) -> Failure {
        Failure::new(Self::UNEXPECTED)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromHost {
    Reply {
        id: u64,
        result: Result<HostReply, Failure>,
    },
    Status {
        tab: TabId,
        status: Status,
    },
    /// A send that was held has come to its end.
    SendEnded {
        tab: TabId,
        id: SendId,
        outcome: SendOutcome,
    },
    /// Keys that cost this much have reached the program.
    Credit {
        stream: u32,
        cost: usize,
    },
    /// What has been sent on the stream holds the scrollback up to this row.
    Scrolled {
        stream: u32,
        row: u64,
    },
    /// The output that follows on the stream is for this size.
    Sized {
        stream: u32,
        size: Size,
    },
    /// `janus` was run inside a tab.
    Call {
        call: u64,
        tab: TabId,
        /// By the tab's ACP agent.
        is_acp: bool,
        request: Box<Request>,
    },
    CallAbandoned {
        call: u64,
    },
    Pong,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum SendOutcome {
    Delivered,
    Queued {
        reason: String,
    },
    /// It may or may not have been submitted, and is never typed again unasked.
    Unconfirmed {
        reason: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspaceSpec {
    pub id: WorkspaceId,
    pub label: String,
    /// The repository to clone; with none, the first one above the login directory.
    pub source: Option<String>,
    /// A ref to start at, in place of that repository's HEAD.
    pub from: Option<String>,
    pub is_offline: bool,
    pub identity: GitIdentity,
    /// With none, git runs with the environment of a fresh login.
    pub environment: Option<Environment>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OpenedWorkspace {
    pub clone: WorkspaceInfo,
    pub notices: Vec<String>,
    /// The project's set-up command, if that has yet to run.
    pub set_up: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetUpStep {
    Output { text: String },
    Ended { problem: Option<String> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitIdentity {
    pub name: Option<String>,
    pub email: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceInfo {
    pub path: String,
    pub source: String,
    pub commit: String,
    /// Without credentials.
    pub origin: String,
    /// Where in `source` a rescue will put its refs.
    pub rescue_prefix: String,
    pub is_isolated: bool,
    pub is_offline: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartSpec {
    pub tab: TabId,
    pub label: String,
    pub program: Program,
    pub place: Place,
    /// With none, the environment of a fresh login.
    pub environment: Option<Environment>,
    pub size: Size,
    /// Lines to show in the terminal ahead of the host's notices.
    pub heading: Vec<String>,
    /// Milliseconds since the tab was opened.
    pub age: u64,
    pub wake: Option<Wake>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AcpSpec {
    pub name: String,
    pub command: Vec<String>,
    /// As the user knows it.
    pub machine: String,
    pub place: Place,
    /// With none, the environment of a fresh login.
    pub environment: Option<Environment>,
    /// The conversation to open again.
    pub resume: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImagePart {
    pub tab: TabId,
    /// The same for each part of one image.
    pub id: SendId,
    pub kind: ImageKind,
    pub base64: String,
}

/// What a later start has to agree on with the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wake {
    pub conversation: Option<String>,
    /// The conversation has had a prompt, so it is an error if its record is gone.
    pub has_messages: bool,
    /// Where a shell last was.
    pub folder: Option<String>,
    /// Set over the environment.
    pub variables: Environment,
    /// Variables that must be set.
    pub credentials: Vec<String>,
}

/// A screen at rest, as sequences that draw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub size: Size,
    pub sequences: String,
    /// The working directory of the tab's program.
    pub folder: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Place {
    Folder {
        path: String,
    },
    /// An empty folder. The program gets only its own CLI's token.
    Nowhere {
        tokens: Tokens,
    },
    /// `forwarded` is false when the tokens were read on the host's own machine.
    /// `is_trusted` says that the user trusts this repository in this CLI on the hub's machine.
    Workspace {
        id: WorkspaceId,
        tokens: Tokens,
        forwarded: bool,
        is_trusted: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Program {
    Shell,
    Harness(HarnessSpec),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HarnessSpec {
    pub name: String,
    /// From the settings. Empty means the usual command of the CLI called `name`.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub prompt: Option<String>,
    pub allow_all: bool,
}
