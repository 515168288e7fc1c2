//! What the store keeps of a tab.

use std::collections::BTreeMap;
use std::path::Path;

use janus_protocol::feed::{Bookmark, Usage};
use janus_protocol::link::{Program, WorkspaceInfo};
use janus_protocol::{Address, Environment, HostId, State, TabId, WorkspaceId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::resting::Rest;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Program,
    /// It uses a workspace and a session, and never has a process.
    Navigator,
    /// Stands for an agent that the user started outside Janus.
    Seat,
}

/// It holds no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub id: TabId,
    pub label: String,
    pub created: Timestamp,
    pub program: Program,
    pub project: String,
    pub host: HostId,
    pub address: Option<Address>,
    pub workspace: Option<WorkspaceId>,
    pub clone: Option<WorkspaceInfo>,
    pub cwd: Option<String>,
    pub has_started: bool,
    pub kind: Kind,
    /// The profile that seated it or the tab that it was opened beside. With none, its project's own team.
    pub team: Option<String>,
    pub role: Option<String>,
    /// How many messages it has sent since a person last addressed it.
    pub unattended: u32,
    pub acp_session: Option<String>,
    pub linger_seconds: u64,
    /// The few plain variables that a wake sets as the launch had them.
    pub variables: BTreeMap<String, String>,
    /// The names of the credentials that the program had.
    pub credentials: Vec<String>,
    /// Why no process runs, or is meant to.
    pub rest: Option<Rest>,
    pub conversation: Option<String>,
    pub bookmark: Bookmark,
    pub tokens: Option<Usage>,
    pub notices: Vec<String>,
    pub known: Known,
}

/// The last state that was known for sure. It outlasts a dropped link and the hub.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Known {
    pub state: State,
    pub since: Timestamp,
    pub unread: bool,
}

impl Record {
    /// Local, with no label yet.
    pub fn new(kind: Kind, project: String) -> Self {
        Self {
            id: TabId::random(),
            label: String::new(),
            created: Timestamp::now(),
            program: Program::Shell,
            cwd: Some(project.clone()),
            project,
            host: HostId::LOCAL,
            address: None,
            workspace: None,
            clone: None,
            has_started: false,
            kind,
            team: None,
            role: None,
            unattended: 0,
            acp_session: None,
            linger_seconds: 0,
            variables: BTreeMap::new(),
            credentials: Vec::new(),
            rest: None,
            conversation: None,
            bookmark: Bookmark::default(),
            tokens: None,
            notices: Vec::new(),
            known: Known::default(),
        }
    }

    /// In the other's workspace, session and team.
    pub fn beside(self, other: Self) -> Self {
        let Self { host, address, workspace, clone, cwd, linger_seconds, team, .. } = other;
        Self { host, address, workspace, clone, cwd, linger_seconds, team, ..self }
    }

    pub fn has_process(&self) -> bool {
        self.kind == Kind::Program
    }

    pub fn program_name(&self) -> &str {
        match &self.program {
            _ if self.kind == Kind::Navigator => "files",
            _ if self.kind == Kind::Seat => "joined",
            Program::Harness(spec) => &spec.name,
            Program::Shell => "shell",
        }
    }

    pub fn is_isolated(&self) -> bool {
        self.clone.as_ref().is_some_and(|clone| clone.is_isolated)
    }

    pub fn is_offline(&self) -> bool {
        self.clone.as_ref().is_some_and(|clone| clone.is_offline)
    }

    /// Whether Janus must limit what it asks. Any other tab runs as the user, so that would protect nothing.
    pub fn is_confined(&self) -> bool {
        self.address.is_some() || self.is_isolated()
    }

    /// Its launch is over.
    pub fn is_open(&self) -> bool {
        self.has_started || !self.has_process()
    }

    /// Without a key agent's socket that has gone since.
    pub fn kept_variables(&self) -> Environment {
        let kept = self
            .variables
            .iter()
            .filter(|(name, value)| *name != "SSH_AUTH_SOCK" || Path::new(value).exists());
        kept.map(|(name, value)| (name.into(), value.into())).collect()
    }

    pub fn recording_name(&self) -> String {
        format!("{}-{}-{}", self.created.strftime("%Y%m%d"), self.label, self.id.short())
    }
}
