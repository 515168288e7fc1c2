//! What the hub can ask of a host. Each call's type names the type of its reply.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{
    AcpSpec, Adoption, Carried, CopySpec, Disposal, FoundSource, Kinship, Known, LeftBehind,
    OpenedWorkspace, Owner, Picture, Position, Program, Receiver, Rescue, Scope, SendOutcome,
    Sender, SetUpStep, SourceSearch, StartSpec, TabDescription, Unpacked, WorkFacts, WorkspaceSpec,
};
use crate::client::{ChangeSize, Choice, Welcome};
use crate::feed::{Bookmark, Update};
use crate::files::{FileAnswer, FileAsk, Root, SaveOutcome};
use crate::page::ImageKind;
use crate::team::{AcpOrder, AcpReply};
use crate::{Environment, Grant, HubId, MonitorId, OpenPort, SendId, TabId, Tokens, WorkspaceId};

pub trait HostCall: Into<HostRequest> {
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

/// Declares each call's struct, its variant of [`HostRequest`] and its reply.
macro_rules! calls {
    ($(
        $(#[doc = $doc:literal])*
        $tag:literal $name:ident { $($field:ident: $type:ty),* $(,)? } -> $reply:ty;
    )*) => {
        #[derive(Debug, Serialize, Deserialize)]
        #[serde(tag = "type")]
        pub enum HostRequest {
            $(#[serde(rename = $tag)] $name($name)),*
        }

        $(
            $(#[doc = $doc])*
            #[derive(Debug, Serialize, Deserialize)]
            pub struct $name {
                $(pub $field: $type),*
            }

            impl From<$name> for HostRequest {
                fn from(call: $name) -> Self {
                    Self::$name(call)
                }
            }

            impl HostCall for $name {
                type Reply = $reply;
            }
        )*
    };
}

calls! {
    /// Makes this link the host's link. With no `linger_seconds`, the host waits for ever for a
    /// hub that has gone. The first `hub` to greet a host owns it.
    "hello" Hello { linger_seconds: Option<u64>, machine: String, hub: Option<HubId> } -> Greeting;
    "linger" Linger { seconds: Option<u64> } -> Done;
    /// Makes the host exit, and leave its workspaces to the next host with its id. No reply comes.
    "shutdown" Shutdown {} -> Done;
    /// Serves `janus hosts` on the host's own machine.
    "describe" Describe {} -> Description;
    /// Does now what would happen when the linger runs out.
    "expire" Expire {} -> Expired;
    /// Has the host leave its programs to one that runs this `program`, and exit with no reply. It
    /// replies if it is that program, and fails if it goes on for another reason.
    "hand_over" HandOver { program: PathBuf } -> Done;

    /// Replaces what the host would tell a hub that adopts it.
    "entrust" Entrust { tabs: Vec<TabDescription> } -> Done;
    /// Gives this host a new owner.
    "take_over" TakeOver { owner: Owner } -> Vec<TabDescription>;
    /// Does that for each host in the account that has tabs, bar the one of the account's own hub.
    "adopt" AdoptAll { owner: Owner } -> Adoption;
    /// Returns the labels of other hubs' tabs in the account to which no hub is connected.
    "unattended" ListUnattended { hub: HubId } -> Vec<String>;

    /// Starts the account's own hub, and returns what a command needs in order to use it.
    "meet_hub" MeetHub {} -> Welcome;
    /// Connects the stream to that hub, and replies as soon as it has.
    "dial_hub" DialHub { door: Door } -> Done;

    /// Makes the workspace, or returns it if it exists.
    "open_workspace" OpenWorkspace { spec: WorkspaceSpec } -> OpenedWorkspace;
    /// Returns the next output of the workspace's set-up command, or its end. With no
    /// `environment`, the command gets that of a login.
    "set_up" SetUp { id: WorkspaceId, environment: Option<Environment> } -> SetUpStep;
    /// Rescues and deletes a workspace whose tabs are closed. A repeat gets the same reply. The
    /// `tokens` are masked in the conversations that are kept.
    "close_workspace" CloseWorkspace {
        id: WorkspaceId, tokens: Option<Tokens>, disposal: Option<Disposal>
    } -> WorkspaceClosed;
    /// Adds to the `allow` of the workspace's project, and says where it wrote that.
    "grant" AddGrant { id: WorkspaceId, grant: Grant } -> String;

    /// Finds the repository for a workspace that is to take a parcel, or else makes the `copy`.
    "find_source" FindSource { search: SourceSearch, copy: CopySpec } -> FoundSource;
    "describe_work" DescribeWork { sender: Sender } -> WorkFacts;
    /// Sends a parcel on the stream, less the `known` commits and all before them.
    "send_parcel" SendParcel {
        sender: Sender, scope: Scope, known: Known, conversations: Vec<Carried>
    } -> LeftBehind;
    /// Takes the parcel that comes on the stream, and replies once that is on the disk.
    "unpack" Unpack { receiver: Receiver } -> Unpacked;
    /// Lists commits that the workspace has, which a parcel need not hold.
    "known" ListKnown { id: WorkspaceId } -> Known;
    /// Fails if the program is missing. Says whether the machine has a sign-in for it.
    "check_program" CheckProgram { program: Program, environment: Option<Environment> } -> bool;

    "start" Start { spec: Box<StartSpec> } -> Started;
    /// Ends the tab's processes and keeps its terminal.
    "end" End { tab: TabId } -> Done;
    /// Ends the tab's processes and forgets the tab.
    "close" Close { tab: TabId } -> Done;

    /// A repeat of an id is answered with what became of the first.
    "send" SendText { tab: TabId, id: SendId, text: String, now: bool } -> Sent;
    /// Takes these sends back, and returns those that had not been typed.
    "withdraw" Withdraw { tab: TabId, ids: Vec<SendId> } -> Vec<SendId>;
    "keys" PressKeys { tab: TabId, keys: Vec<String> } -> Done;
    "answer" AnswerDialog { tab: TabId, dialog: u64, choice: Choice } -> Answered;
    "interrupt" Interrupt { tab: TabId } -> Done;
    /// With `wait`, the reply comes once there is something past the bookmark.
    "read_feed" ReadFeed { tab: TabId, bookmark: Bookmark, wait: bool } -> FeedPage;
    /// With `newer_than`, the reply waits until the screen has changed from that version.
    "read_screen" ReadScreen { tab: TabId, history: bool, newer_than: Option<u64> } -> ScreenText;
    "picture" TakePicture { tab: TabId, history: bool } -> Picture;
    /// Returns the commands that a shell has started and that still run.
    "jobs" ListJobs { tab: TabId, workspace: Option<WorkspaceId> } -> Vec<String>;
    "whereabouts" Locate { tab: TabId } -> Whereabouts;
    /// Returns whether commands that an agent has started still run.
    "detached_jobs" HasDetachedJobs { tab: TabId, workspace: Option<WorkspaceId> } -> bool;
    /// Returns whether the agent is idle, has no draft, and is not waiting out a limit.
    "at_rest" IsAtRest { tab: TabId } -> bool;
    /// Looks now at what the tab listens on.
    "ports" ListPorts { tab: TabId } -> Vec<OpenPort>;
    /// Connects the stream to a port of the tab's loopback, and replies as soon as it has. With
    /// `is_own`, one of the tab's processes must be what listens there.
    "dial" Dial { tab: TabId, port: u16, is_own: bool } -> Done;

    /// A prompt comes with a `spec`. Only a prompt and a read have a reply of their own.
    "acp" Acp { tab: TabId, order: AcpOrder, spec: Option<Box<AcpSpec>> } -> Option<AcpReply>;
    /// Asks an ACP agent that has no tab and no tools.
    "consult" Consult { id: MonitorId, spec: Box<AcpSpec>, prompt: String } -> AcpReply;
    "dismiss" Dismiss { id: MonitorId } -> Done;

    "files" Files { tab: TabId, root: Root, ask: FileAsk } -> FileAnswer;
    /// Sends the file on the stream, and returns its version.
    "read_file" ReadFile { root: Root, path: String } -> String;
    /// Replaces the file with what comes on the stream, unless it has left this version.
    "save_file" SaveFile { root: Root, path: String, version: Option<String> } -> SaveOutcome;
    /// Stores the image that comes on the stream, and returns its path.
    "paste_image" PasteImage { tab: TabId, kind: ImageKind } -> String;
    /// With no `base`, it shows the tree's own work.
    "diff" Diff { root: Root, base: Option<String>, is_stat: bool } -> FileAnswer;
    /// With `counts`, it also measures the tree's own work.
    "summarize" Summarize { root: Root, counts: bool } -> TreeSummary;
    /// Sends a git pack of the tree's work on the stream, less the project's landmarks and all
    /// before them. The stream is empty if nothing else is needed.
    "pack" Pack { root: Root, project: Kinship, message: Option<String> } -> Packed;
}

impl HostRequest {
    /// These calls and their replies keep their form in every version. After an upgrade they take
    /// the tabs off a running host of the old version, with their queues, transcripts and screens.
    pub fn never_changes(&self) -> bool {
        matches!(
            self,
            Self::Hello(_)
                | Self::Shutdown(_)
                | Self::Describe(_)
                | Self::Expire(_)
                | Self::HandOver(_)
                | Self::TakeOver(_)
                | Self::CloseWorkspace(_)
                | Self::End(_)
                | Self::Close(_)
                | Self::SendText(_)
                | Self::ReadFeed(_)
                | Self::TakePicture(_)
        )
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "done")]
pub struct Done {}

/// What the host has.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(tag = "type", rename = "hello")]
pub struct Greeting {
    pub tabs: Vec<TabId>,
    pub workspaces: Vec<WorkspaceId>,
    /// The host serves the hub of this machine instead, and tells nothing more.
    pub adopted_by: Option<String>,
}

/// A way in to a hub.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    /// The hub is started if none runs.
    Socket,
    SocketIfRunning,
    Port(u16),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Description {
    pub is_linked: bool,
    pub tabs: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Expired {
    pub rescues: Vec<Rescue>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "workspace_closed")]
pub struct WorkspaceClosed {
    #[serde(flatten)]
    pub rescue: Rescue,
    pub position: Option<Position>,
}

/// The note that names what a workspace lacks starts so. Each start's replaces the last.
pub const LEFT_OUT: &str = "left out: ";

#[derive(Debug, Serialize, Deserialize)]
pub struct Started {
    pub notices: Vec<String>,
    /// These are routine, and ask for nothing.
    pub notes: Vec<String>,
    /// The names of the credential variables that the program was given.
    pub credentials: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    /// The program takes no reason with a denial, so this is to be sent as a message.
    pub follow_up: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    pub outcome: SendOutcome,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FeedPage {
    pub updates: Vec<Update>,
    pub bookmark: Bookmark,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ScreenText {
    pub text: String,
    pub version: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Whereabouts {
    pub folder: Option<String>,
    pub branch: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Packed {
    pub commit: String,
    /// Whether Janus made the commit, of what was not committed.
    #[serde(default)]
    pub is_of_edits: bool,
    /// Whether the tree differs from where it started.
    pub has_changes: bool,
    /// The paths whose work the pack does not hold.
    pub left_out: Vec<String>,
}

/// The hub stores this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeSummary {
    pub branch: Option<String>,
    pub changes: Option<ChangeSize>,
}
