//! The lock on a workspace. Only its holder changes the record.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use janus_home::Home;
use janus_sys::{disk, files, locked};

use super::record::{self, Lease, Record, Stage};

/// How long to wait for a sweep that has the workspace in hand.
const WAITING_TRIES: usize = 200;
const WAITING_INTERVAL: Duration = Duration::from_millis(100);

pub struct Claim {
    pub record: Record,
    pub folder: PathBuf,
    /// This is held while the record's file changes, so that no write brings back an earlier stage.
    stage: Mutex<Stage>,
    _lock: File,
}

impl Claim {
    /// The record is written before the folder, so no folder is ever without one. This blocks.
    pub fn create(home: &Home, record: Record) -> Result<Self> {
        let claim = Self::lock(home, record)?;
        ensure!(!claim.folder.exists(), "{} is in the way.", claim.folder.display());
        let created =
            claim.write_record().and_then(|()| Ok(files::create_private_folder(&claim.folder)?));
        if let Err(error) = created {
            let _ = claim.forget();
            return Err(error.context(format!("Cannot create {}", claim.folder.display())));
        }
        Ok(claim)
    }

    /// Fails while another host holds it. `None` means that the other has deleted it since.
    pub fn take_over(home: &Home, record: Record) -> Result<Option<(Self, Duration)>> {
        let claim = Self::lock(home, record)?;
        let Some((record, silence)) = Record::named(home, &claim.record.name) else {
            claim.unlock();
            return Ok(None);
        };
        Ok(Some((Self { stage: record.stage.into(), record, ..claim }, silence)))
    }

    /// Takes it over as soon as another host lets go, unless that takes too long.
    pub async fn wait_for(home: &Home, record: &Record) -> Option<Self> {
        for _ in 0..WAITING_TRIES {
            match Self::take_over(home, record.clone()) {
                Ok(taken) => return taken.map(|(claim, _)| claim),
                Err(_) => tokio::time::sleep(WAITING_INTERVAL).await,
            }
        }
        None
    }

    /// Takes the lock without looking for the record's file.
    pub fn lock(home: &Home, record: Record) -> Result<Self> {
        let folder = record::folder_of(home, &record.name)?;
        let lock = files::lock_file(&folder.with_added_extension("lock"))?;
        lock.try_lock().with_context(|| format!("Another host is using {}", folder.display()))?;
        Ok(Self { stage: record.stage.into(), record, folder, _lock: lock })
    }

    pub fn write_record(&self) -> Result<()> {
        let json = serde_json::to_vec_pretty(&self.record)?;
        Ok(files::replace(&self.record_path(self.stage()), &json)?)
    }

    fn record_path(&self, stage: Stage) -> PathBuf {
        self.folder.with_added_extension(stage.extension())
    }

    pub fn stage(&self) -> Stage {
        *locked(&self.stage)
    }

    /// Returns once the new stage is on the disk. This blocks.
    pub fn advance(&self, next: Stage) -> Result<()> {
        let mut stage = locked(&self.stage);
        let path = self.record_path(next);
        let problem = || format!("cannot write {}", path.display());
        fs::rename(self.record_path(*stage), &path).with_context(problem)?;
        *stage = next;
        disk::sync_parent(&path).with_context(problem)
    }

    pub fn note_contact(&self, lease: &Lease) -> Result<()> {
        let stage = locked(&self.stage);
        if *stage != Stage::Ready {
            return Ok(());
        }
        let path = self.record_path(*stage);
        if Record::read(&path).is_some_and(|(record, _)| record.lease != *lease) {
            let record = Record { lease: lease.clone(), ..self.record.clone() };
            files::replace(&path, &serde_json::to_vec_pretty(&record)?)?;
        }
        Ok(File::options().write(true).open(path)?.set_modified(SystemTime::now())?)
    }

    /// Lets another process claim the workspace, even while this one still has a handle on it.
    pub fn unlock(&self) {
        let _ = fs::remove_file(self.folder.with_added_extension("lock"));
    }

    /// Deletes the record, once the folders have gone for good. This blocks.
    pub fn forget(&self) -> Result<()> {
        let removed = disk::sync_parent(&self.folder)
            .and_then(|()| fs::remove_file(self.record_path(self.stage())));
        self.unlock();
        Ok(removed?)
    }
}
