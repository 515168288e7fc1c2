//! What the hub tells a host about the workspaces and programs that it wants, and what it learns.

use serde::{Deserialize, Serialize};

use super::{Beginning, SourceKind, SourceSearch};
use crate::program::Program;
use crate::{Environment, Size, TabId, Tokens, WorkspaceId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkspaceSpec {
    pub id: WorkspaceId,
    pub label: String,
    pub source: SourceSearch,
    /// With this, a parcel is to follow.
    pub beginning: Option<Beginning>,
    /// A ref to start at, in place of that repository's HEAD.
    pub from: Option<String>,
    /// Programs start in this folder of the clone, if it has one of that name.
    pub subfolder: Option<String>,
    pub is_offline: bool,
    /// The person asked for no isolation, whatever the machine's settings say.
    pub is_unisolated: bool,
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
    pub branch: Option<String>,
    pub source_kind: SourceKind,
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
    /// The address has no credentials in it.
    pub origin: String,
    /// Where in `source` a rescue will put its refs.
    pub rescue_prefix: String,
    pub is_isolated: bool,
    pub is_offline: bool,
}

impl WorkspaceInfo {
    pub fn rescue_name(&self) -> &str {
        self.rescue_prefix.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
    }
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
    /// The name that the user knows the machine by.
    pub machine: String,
    pub place: Place,
    /// With none, the environment of a fresh login.
    pub environment: Option<Environment>,
    /// The conversation to open again.
    pub resume: Option<String>,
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
