//! The proof that Janus made a folder: a record beside it, whose extension gives its stage.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use janus_home::Home;
use janus_protocol::client::check_label;
use janus_protocol::link::{Beginning, WorkspaceSpec};
use janus_protocol::{HostId, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::Source;

pub const FOLDER: &str = "workspaces";

/// How far a workspace has come. A change of stage is a rename of the record, so it is one step,
/// it works on a full disk, and an older Janus sees only the workspaces that are ready.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    /// Nothing of the user's has run in it, so a host that finds it abandoned deletes it.
    Making,
    /// It may hold work, and is never deleted from this stage.
    #[default]
    Ready,
    /// Its rescue failed. Only `rescue retry` and `rescue drop` touch it.
    Kept,
    /// Its work is safe on the disk, or was dropped. It may be half deleted, so it is never read.
    Rescued,
}

impl Stage {
    const ALL: [Self; 4] = [Self::Making, Self::Ready, Self::Kept, Self::Rescued];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Making => "making",
            Self::Ready => "json",
            Self::Kept => "kept",
            Self::Rescued => "rescued",
        }
    }

    pub fn may_be_deleted(self) -> bool {
        matches!(self, Self::Making | Self::Rescued)
    }
}

/// The terms on which the host goes on without a hub.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    /// `None` is for ever.
    pub linger_seconds: Option<u64>,
    /// The name of the hub's machine.
    pub machine: String,
}

/// Its file's time of change is the time of the last contact with the hub.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: WorkspaceId,
    pub name: String,
    pub owner: HostId,
    pub source: String,
    /// If `source` is a linked worktree, this is the main one.
    #[serde(default)]
    pub main_worktree: Option<String>,
    pub commit: String,
    /// The workspace started on this branch.
    #[serde(default)]
    pub branch: Option<String>,
    /// Programs start in this folder of the clone, while it has one of that name.
    #[serde(default)]
    pub subfolder: Option<String>,
    pub origin: String,
    /// This never changes, since what ran in isolation is not to be trusted outside it later.
    pub is_isolated: bool,
    pub is_offline: bool,
    /// The person asked for no isolation, and needs no notice of that.
    #[serde(default)]
    pub is_unisolated: bool,
    /// The first versions did not note which sign-ins they had lent to a workspace.
    #[serde(default)]
    pub has_ledger: bool,
    #[serde(flatten)]
    pub lease: Lease,
    /// The stage that it had when it was read. A `Claim` knows the present one.
    #[serde(skip)]
    pub stage: Stage,
}

impl Record {
    pub fn new(
        spec: &WorkspaceSpec,
        owner: HostId,
        source: &Source,
        is_isolated: bool,
        lease: Lease,
    ) -> Result<Self> {
        check_label(&spec.label).map_err(|complaint| anyhow!(complaint))?;
        let name = format!("{}-{}", spec.label, spec.id.short());
        let (commit, branch) = match spec.beginning.clone() {
            Some(Beginning { base, branch, .. }) => (base, branch),
            None => (source.commit.clone(), source.branch.clone()),
        };
        ensure!(janus_git::is_object_id(&commit), "{commit:?} is no commit.");
        Ok(Self {
            id: spec.id,
            name,
            owner,
            source: source.root.clone(),
            main_worktree: source.main_worktree.clone(),
            commit,
            branch,
            subfolder: spec.subfolder.clone().filter(|path| is_below(path)),
            origin: source.origin(),
            is_unisolated: spec.is_unisolated,
            has_ledger: true,
            is_isolated,
            is_offline: spec.is_offline,
            lease,
            stage: Stage::Making,
        })
    }

    /// Returns the records that hosts look after, each with the time since its last contact.
    pub fn all(home: &Home) -> Vec<(Self, Duration)> {
        Self::in_any_stage(home).filter(|(record, _)| record.stage != Stage::Kept).collect()
    }

    pub fn with_id(home: &Home, id: WorkspaceId) -> Option<Self> {
        Self::in_any_stage(home).map(|(record, _)| record).find(|record| record.id == id)
    }

    fn in_any_stage(home: &Home) -> impl Iterator<Item = (Self, Duration)> {
        let entries = fs::read_dir(home.path().join(FOLDER)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::read(&entry.path()))
    }

    /// Returns the record of this name in whatever stage, and the time since its last contact.
    pub fn named(home: &Home, name: &str) -> Option<(Self, Duration)> {
        let folder = home.path().join(FOLDER).join(name);
        Stage::ALL
            .iter()
            .find_map(|stage| Self::read(&folder.with_added_extension(stage.extension())))
    }

    pub fn read(path: &Path) -> Option<(Self, Duration)> {
        let extension = path.extension()?;
        let stage = Stage::ALL.into_iter().find(|stage| stage.extension() == extension)?;
        let record: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        let silence = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (path.file_stem()? == record.name.as_str()).then_some((Self { stage, ..record }, silence))
    }

    /// Returns the source, or its main worktree once the user has removed a linked one.
    pub fn repository(&self) -> &str {
        let is_gone = !Path::new(&self.source).exists();
        self.main_worktree.as_ref().filter(|_| is_gone).unwrap_or(&self.source)
    }

    pub fn has_expired(&self, silence: Duration) -> bool {
        self.lease.linger_seconds.is_some_and(|linger| silence > Duration::from_secs(linger))
    }
}

fn is_below(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Returns where the workspace of this name is, or would be.
pub fn folder_of(home: &Home, name: &str) -> Result<PathBuf> {
    Ok(janus_sys::files::real_path(home.folder(FOLDER)?)?.join(name))
}
