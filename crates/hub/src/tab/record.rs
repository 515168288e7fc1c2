//! What the store keeps of a tab. A change to the JSON of these types needs a migration.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use janus_protocol::feed::{Bookmark, Usage};
use janus_protocol::files::Root;
use janus_protocol::link::calls::TreeSummary;
use janus_protocol::link::{Disposal, Habits, HarnessSpec, Program, WorkspaceInfo};
use janus_protocol::{Address, Environment, HostId, State, TabId, TabKind, WorkspaceId};
use janus_secrets::Mask;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::notice_board::Mark;
use super::{Closure, Notice, Phase};
use crate::store::{Standing, TabRow};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: TabId,
    pub label: String,
    pub created: Timestamp,
    pub kind: Kind,
    pub phase: Phase,
    pub placement: Placement,
    /// The repository, else the folder, that the tab was launched from.
    pub project: String,
    /// If `project` is a linked worktree, this is the main one.
    #[serde(default)]
    pub main_worktree: Option<String>,
    /// The profile that opened the tab or its neighbour. With none, it is in its project's own
    /// team.
    pub team: Option<String>,
    pub role: Option<String>,
    /// How many messages it has sent since a person last addressed it.
    pub unattended: u32,
    pub acp_session: Option<String>,
    /// The few plain variables that a wake sets as the launch had them.
    pub variables: BTreeMap<String, String>,
    /// The names of the credentials that the program had.
    pub credentials: Vec<String>,
    pub conversation: Option<String>,
    pub bookmark: Bookmark,
    pub tokens: Option<Usage>,
    pub notices: Vec<Notice>,
    pub known: Known,
    /// The name of the tab's recording, which stays if the label changes.
    pub recording: String,
    /// This is set when the tab begins to close.
    pub closure: Option<Closure>,
    /// This holds if the tab is the last to leave its workspace.
    #[serde(default)]
    pub disposal: Disposal,
    /// Each key is a port of this machine, and its value the tab's port that it leads to.
    #[serde(default)]
    pub forwards: BTreeMap<u16, u16>,
    /// The keys are the ids of notices.
    #[serde(default)]
    pub notice_marks: BTreeMap<String, Mark>,
    #[serde(default)]
    pub tree: TreeSummary,
    /// It went to sleep for being idle, and not because anyone asked.
    #[serde(default)]
    pub is_dozing: bool,
    /// The person has been called for the request with this id.
    #[serde(default)]
    pub called_for: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Shell,
    Harness(Harness),
    /// It uses a workspace and a session, and never has a process.
    Navigator,
    /// It stands for an agent that the user started outside Janus.
    Joined,
    /// It holds a session or a workspace while work travels, and a person hardly ever sees it.
    Stopover,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harness {
    pub name: String,
    /// This is not stored if it holds a secret. A wake then reads it from the settings again.
    pub invocation: Option<Invocation>,
    #[serde(default)]
    pub extra_args: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub allow_all: bool,
}

/// What the settings said about a harness when the tab was launched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub command: Vec<String>,
    pub args: Vec<String>,
    #[serde(default)]
    pub habits: Box<Habits>,
}

/// Where a tab is. Tabs that were opened beside each other have the same placement.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub host: HostId,
    pub address: Option<Address>,
    pub linger_seconds: u64,
    pub workspace: Option<WorkspaceId>,
    /// The host has been asked for the workspace, so it may hold some of that.
    pub is_requested: bool,
    /// This is known once the workspace has been made.
    pub clone: Option<WorkspaceInfo>,
    pub cwd: Option<String>,
}

/// The last state that was known for sure. It outlasts a dropped link and the hub.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Known {
    pub state: State,
    pub since: Timestamp,
    pub unread: bool,
    /// Its host last said that it worked or had a request open. `state` cannot tell this, since a
    /// tab also waits when ssh asks something.
    #[serde(default)]
    pub is_in_turn: bool,
}

impl Record {
    /// The label is given when the tab is registered.
    pub fn new(kind: Kind, project: String, placement: Placement) -> Self {
        Self {
            id: TabId::random(),
            label: String::new(),
            created: Timestamp::now(),
            phase: if kind.has_program() { Phase::Launching } else { Phase::Passive },
            kind,
            placement,
            project,
            main_worktree: None,
            team: None,
            role: None,
            unattended: 0,
            acp_session: None,
            variables: BTreeMap::new(),
            credentials: Vec::new(),
            conversation: None,
            bookmark: Bookmark::default(),
            tokens: None,
            notices: Vec::new(),
            known: Known::default(),
            recording: String::new(),
            closure: None,
            disposal: Disposal::Rescue,
            forwards: BTreeMap::new(),
            notice_marks: BTreeMap::new(),
            tree: TreeSummary::default(),
            is_dozing: false,
            called_for: None,
        }
    }

    pub fn labelled(self, label: String) -> Self {
        let recording = format!("{}-{label}-{}", self.created.strftime("%Y%m%d"), self.id.short());
        Self { label, recording, ..self }
    }

    /// Returns where work is fetched to: the project, or its main worktree once the user has removed
    /// a linked one.
    pub fn fetch_target(&self) -> &str {
        let is_gone = !Path::new(&self.project).exists();
        self.main_worktree.as_ref().filter(|_| is_gone).unwrap_or(&self.project)
    }

    /// Returns the kept variables, without a key agent's socket that has gone since.
    pub fn kept_variables(&self) -> Environment {
        let kept = self
            .variables
            .iter()
            .filter(|(name, value)| *name != "SSH_AUTH_SOCK" || Path::new(value).exists());
        kept.map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// Returns the command that adopts the tab.
    pub fn way_back(&self) -> String {
        let place = self.placement.machine().map(|machine| format!(" on {machine}"));
        format!("janus adopt{}", place.unwrap_or_default())
    }

    /// Free text is masked. A name or a path is kept, since masking would corrupt it, and a setting
    /// that holds a secret is left out, since a wake can find it again.
    pub fn without_secrets(&self, mask: &Mask) -> Self {
        let holds_secret = |text: &String| mask.text(text) != *text;
        let mut stored = self.clone();
        stored.variables.retain(|_, value| !holds_secret(value));
        if let Kind::Harness(harness) = &mut stored.kind {
            harness.invocation.take_if(|it| it.command.iter().chain(&it.args).any(holds_secret));
        }
        let notices = stored.notices.iter_mut().filter_map(Notice::text_mut);
        let exit = stored.phase.exit_mut().map(|exit| &mut exit.how);
        let closure = stored.closure.iter_mut().flat_map(Closure::texts_mut);
        for text in notices.chain(exit).chain(closure) {
            *text = mask.text(text);
        }
        stored
    }

    pub fn to_row(&self, mask: &Mask) -> TabRow {
        let standing = match &self.closure {
            None => Standing::Open,
            Some(closure) if self.phase == Phase::Closed => {
                Standing::Closed { since: closure.at, rescue: self.rescue_name() }
            }
            Some(closure) => Standing::Closing { since: closure.at },
        };
        let record = serde_json::to_string(&self.without_secrets(mask)).unwrap_or_default();
        TabRow { id: self.id, label: self.label.clone(), record, standing }
    }
}

impl Kind {
    pub fn of(program: &Program) -> Self {
        let Program::Harness(spec) = program.clone() else { return Self::Shell };
        let HarnessSpec {
            name,
            command,
            args,
            extra_args,
            model,
            effort,
            allow_all,
            habits,
            prompt: _,
        } = spec;
        let invocation = Some(Invocation { command, args, habits });
        Self::Harness(Harness { name, invocation, extra_args, model, effort, allow_all })
    }

    /// Returns what the tab runs, without the first prompt.
    pub fn program(&self) -> Option<Program> {
        match self.clone() {
            Self::Shell => Some(Program::Shell),
            Self::Harness(Harness { name, invocation, extra_args, model, effort, allow_all }) => {
                let Invocation { command, args, habits } = invocation.unwrap_or_default();
                let spec = HarnessSpec {
                    name,
                    command,
                    args,
                    extra_args,
                    model,
                    effort,
                    allow_all,
                    habits,
                    prompt: None,
                };
                Some(Program::Harness(spec))
            }
            Self::Navigator | Self::Joined | Self::Stopover => None,
        }
    }

    pub fn has_program(&self) -> bool {
        matches!(self, Self::Shell | Self::Harness(_))
    }

    pub fn program_name(&self) -> &str {
        match self {
            Self::Shell => "shell",
            Self::Harness(harness) => &harness.name,
            Self::Navigator => "files",
            Self::Joined => "joined",
            Self::Stopover => "ssh",
        }
    }

    pub fn public(&self) -> TabKind {
        match self {
            Self::Shell | Self::Stopover => TabKind::Agent,
            Self::Harness(_) => TabKind::Harness,
            Self::Navigator => TabKind::Files,
            Self::Joined => TabKind::Joined,
        }
    }
}

impl Placement {
    /// A folder on this machine, with no workspace.
    pub fn in_folder(folder: String) -> Self {
        Self {
            host: HostId::LOCAL,
            address: None,
            linger_seconds: 0,
            workspace: None,
            is_requested: false,
            clone: None,
            cwd: Some(folder),
        }
    }

    /// Returns a place on that machine, with no workspace yet.
    pub fn on(address: Option<Address>, linger: Duration) -> Self {
        Self {
            host: if address.is_some() { HostId::random() } else { HostId::LOCAL },
            address,
            linger_seconds: linger.as_secs(),
            cwd: None,
            ..Self::in_folder(String::new())
        }
    }

    /// Returns the tab's tree as its host knows it, once there is one.
    pub fn root(&self) -> Option<Root> {
        let path = self.cwd.clone()?;
        Some(self.workspace.map_or(Root::Folder { path }, |id| Root::Workspace { id }))
    }

    pub fn is_local(&self) -> bool {
        self.address.is_none()
    }

    /// Returns the ssh destination of the tab's machine, unless that is this one.
    pub fn machine(&self) -> Option<&str> {
        self.address.as_ref().map(Address::destination)
    }

    pub fn is_isolated(&self) -> bool {
        self.clone.as_ref().is_some_and(|clone| clone.is_isolated)
    }

    pub fn is_offline(&self) -> bool {
        self.clone.as_ref().is_some_and(|clone| clone.is_offline)
    }

    /// Returns whether Janus must limit what the tab asks. Any other tab runs as the user, so a
    /// limit would protect nothing.
    pub fn is_confined(&self) -> bool {
        !self.is_local() || self.is_isolated()
    }
}
