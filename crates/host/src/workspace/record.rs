//! The proof that Janus made a folder: a record beside it, and a lock that its host holds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use janus_home::Home;
use janus_protocol::client::check_label;
use janus_protocol::link::WorkspaceSpec;
use janus_protocol::{HostId, WorkspaceId};
use janus_sys::files;
use serde::{Deserialize, Serialize};

use super::clone::Source;

const FOLDER: &str = "workspaces";

/// On what terms the host goes on without a hub.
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
    pub commit: String,
    pub origin: String,
    /// Fixed when it is made: what ran in isolation is not to be trusted outside it later.
    pub is_isolated: bool,
    pub is_offline: bool,
    #[serde(flatten)]
    pub lease: Lease,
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
        Ok(Self {
            id: spec.id,
            name,
            owner,
            source: source.root.clone(),
            commit: source.commit.clone(),
            origin: source.origin(),
            is_isolated,
            is_offline: spec.is_offline,
            lease,
        })
    }

    /// Each with how long ago its last contact was.
    pub fn all(home: &Home) -> Vec<(Self, Duration)> {
        let paths = fs::read_dir(home.path().join(FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        paths
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| Self::read(&path))
            .collect()
    }

    fn read(path: &Path) -> Option<(Self, Duration)> {
        let record: Self = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        let silence = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (path.file_stem()? == record.name.as_str()).then_some((record, silence))
    }

    pub fn has_expired(&self, silence: Duration) -> bool {
        self.lease.linger_seconds.is_some_and(|linger| silence > Duration::from_secs(linger))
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
        let claim = Self::lock(home, record)?;
        ensure!(!claim.folder.exists(), "{} is in the way.", claim.folder.display());
        files::replace(&claim.beside("json"), &serde_json::to_vec_pretty(&claim.record)?)?;
        files::create_private_folder(&claim.folder)?;
        Ok(claim)
    }

    /// Fails while another host holds it. `None` means that the other has deleted it since.
    pub fn take_over(home: &Home, record: Record) -> Result<Option<(Self, Duration)>> {
        let claim = Self::lock(home, record)?;
        let Some((record, silence)) = Record::read(&claim.beside("json")) else {
            fs::remove_file(claim.beside("lock"))?;
            return Ok(None);
        };
        Ok(Some((Self { record, ..claim }, silence)))
    }

    fn lock(home: &Home, record: Record) -> Result<Self> {
        let folder = files::real_path(home.folder(FOLDER)?)?.join(&record.name);
        let lock = files::lock_file(&folder.with_added_extension("lock"))?;
        lock.try_lock().with_context(|| format!("Another host is using {}", folder.display()))?;
        Ok(Self { record, folder, _lock: lock })
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.folder.with_added_extension(extension)
    }

    pub fn note_contact(&self, lease: &Lease) -> Result<()> {
        let path = self.beside("json");
        if Record::read(&path).is_some_and(|(record, _)| record.lease != *lease) {
            files::replace(
                &path,
                &serde_json::to_vec_pretty(&Record {
                    lease: lease.clone(),
                    ..self.record.clone()
                })?,
            )?;
        }
        Ok(File::options().write(true).open(path)?.set_modified(SystemTime::now())?)
    }

    /// After this Janus never touches the folder.
    pub fn release(&self) -> Result<()> {
        fs::remove_file(self.beside("json"))?;
        Ok(fs::remove_file(self.beside("lock"))?)
    }
}
