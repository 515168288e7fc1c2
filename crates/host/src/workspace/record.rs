//! The proof that Janus made a folder: a record beside it, and a lock that its host holds.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use janus_home::Home;
use janus_protocol::client::check_label;
use janus_protocol::link::WorkspaceSpec;
use janus_protocol::{HostId, WorkspaceId};
use janus_sys::files;
use serde::{Deserialize, Serialize};

use super::clone::Source;

const FOLDER: &str = "workspaces";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: WorkspaceId,
    pub name: String,
    pub owner: HostId,
    pub source: String,
    pub commit: String,
    pub origin: String,
}

impl Record {
    pub fn new(spec: &WorkspaceSpec, owner: HostId, source: &Source) -> Result<Self> {
        check_label(&spec.label).map_err(|complaint| anyhow!(complaint))?;
        let name = format!("{}-{}", spec.label, spec.id.short());
        Ok(Self {
            id: spec.id,
            name,
            owner,
            source: source.root.clone(),
            commit: source.commit.clone(),
            origin: source.origin(),
        })
    }
}

pub struct Claim {
    pub record: Record,
    pub folder: PathBuf,
    _lock: File,
}

impl Claim {
    /// The record is written before the folder, so no folder is ever without one.
    pub fn create(home: &Home, record: Record) -> Result<Self> {
        let claim = Self::take(home, record)?;
        anyhow::ensure!(!claim.folder.exists(), "{} is in the way.", claim.folder.display());
        files::replace(&claim.beside("json"), &serde_json::to_vec_pretty(&claim.record)?)?;
        files::create_private_folder(&claim.folder)?;
        Ok(claim)
    }

    pub fn adopt(home: &Home, id: WorkspaceId) -> Result<Option<Self>> {
        let paths = fs::read_dir(home.path().join(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut records = paths
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| serde_json::from_slice::<Record>(&fs::read(path).ok()?).ok());
        records.find(|record| record.id == id).map(|record| Self::take(home, record)).transpose()
    }

    fn take(home: &Home, record: Record) -> Result<Self> {
        let folder = home.folder(FOLDER)?.canonicalize()?.join(&record.name);
        let lock = files::lock_file(&folder.with_added_extension("lock"))?;
        lock.try_lock().with_context(|| format!("Another host is using {}", folder.display()))?;
        Ok(Self { record, folder, _lock: lock })
    }

    pub fn beside(&self, extension: &str) -> PathBuf {
        self.folder.with_added_extension(extension)
    }

    /// After this Janus never touches the folder.
    pub fn release(&self) -> Result<()> {
        fs::remove_file(self.beside("json"))?;
        Ok(fs::remove_file(self.beside("lock"))?)
    }
}
