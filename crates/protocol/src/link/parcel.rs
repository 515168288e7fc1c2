//! What the hub says about a parcel, by which work goes from one host to another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::{Environment, WorkspaceId};

/// These are commits that a receiver has, by the path of their repository. The top's is empty.
pub type Known = BTreeMap<String, Vec<String>>;

/// Where the work is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Sender {
    /// This is a folder of the user's own, which is only read.
    Checkout {
        path: String,
    },
    Workspace {
        id: WorkspaceId,
    },
    /// This is what was rescued of the workspace with that name, which began at `base`.
    Closed {
        name: String,
        source: String,
        base: String,
        position: Option<Box<Position>>,
    },
}

/// How much of the work travels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// This is the current branch, the tags and `origin/*`, with no files.
    History,
    /// This is one ref, else the current branch, as `local/<branch>`, and `origin/*`.
    Branch(Option<String>),
    /// This is all that `git status` and `git log` show, and the files that `copy` names.
    Work,
    /// This adds a checkout's stashes, and all that closing a workspace would rescue.
    Everything,
    /// Only conversations travel.
    Nothing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Receiver {
    Workspace {
        id: WorkspaceId,
    },
    /// It has had this parcel before its set-up command ran, and keeps the files which that made.
    SetUpWorkspace {
        id: WorkspaceId,
    },
    /// This is the copy of a project that Janus keeps under that name.
    Copy {
        name: String,
    },
}

/// A conversation that travels with the work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Carried {
    pub program: Program,
    pub id: String,
    /// This differs from `id` for a fork.
    pub new_id: String,
    /// It has had a prompt, so it is an error if its record is gone.
    pub has_messages: bool,
    /// These say where a CLI that is not isolated keeps its records.
    pub variables: Environment,
}

/// Where a workspace stood when it was closed. Its rescue has only what was safe nowhere else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// These are the trees of the files and of the index.
    pub work: Option<String>,
    pub staged: Option<String>,
    /// A rescue's `home` and `tmp` also hold these paths of the clone.
    pub ambiguous: Vec<String>,
    /// A merge or a rebase was under way.
    pub was_unfinished: bool,
    /// The branch tracked this ref of the origin.
    #[serde(default)]
    pub upstream: Option<String>,
    /// This is the text of the workspace's note of the branches that it may push to again.
    #[serde(default)]
    pub created_refs: Option<String>,
}

/// What tells a copy of a project from any other repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kinship {
    pub origin: Option<String>,
    pub landmarks: Vec<String>,
}

/// Where a machine is to look for its copy of a project.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceSearch {
    /// With none, it is the first repository above the login directory.
    pub path: Option<String>,
    /// With no `path`, these are tried if that is none of the project's. The latest is first.
    pub remembered: Vec<String>,
    /// With none, any repository will do.
    pub kinship: Option<Kinship>,
}

/// The copy that Janus keeps of a project on a machine that has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopySpec {
    pub name: String,
    pub origin: Option<String>,
    pub uses_sha256: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FoundSource {
    pub root: String,
    pub kind: SourceKind,
    pub known: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Related,
    Unrelated,
    KeptByJanus,
}

/// How a workspace that takes a parcel begins.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beginning {
    /// What differs from this commit counts as the workspace's work.
    pub base: String,
    pub head: String,
    /// The workspace may add to this branch at the origin.
    pub branch: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WorkFacts {
    pub beginning: Beginning,
    pub subfolder: Option<String>,
    pub kinship: Kinship,
}

/// Each is a thing that did not travel, in words.
pub type LeftBehind = Vec<String>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Unpacked {
    pub left_behind: LeftBehind,
    /// Programs start in this folder.
    pub folder: String,
}

/// What is to become of the work that only a closing workspace holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Disposal {
    #[default]
    Rescue,
    Discard,
    /// The work has been copied, so it is discarded unless it has changed since.
    DiscardIfUnchanged,
}
