//! Puts a workspace on the disk, without making a launch wait for its checked-out files.
//!
//! Those files are most of a new workspace, and the only part that can be made again. So all the
//! rest is synced before a program starts, along with a mark that names the commit. The files are
//! synced a little later, and the mark goes. If the power is cut in between, the next host finds
//! the mark and restores what was lost.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result};
use janus_sys::{disk, files};
use tokio::task::spawn_blocking;

use super::{Workspace, folders_of};
use crate::isolation::janus_folder;

const MARK: &str = "unsynced";
/// A program has the machine to itself for this long while it starts.
const DELAY: Duration = Duration::from_secs(5);
const OBJECTS: &str = "objects";

impl Workspace {
    /// Syncs the history, which is large and does not change while the rest is made.
    pub(super) async fn sync_history(&self) -> Result<()> {
        let stores = self.keepers_of_history().map(|folder| folder.join(OBJECTS));
        spawn_blocking(move || disk::sync_trees(&stores)).await?.with_context(|| self.unwritable())
    }

    /// Syncs all but the history and the files of `commit`, and has those files synced later.
    /// `additions` are the other paths in the clone that were written. This blocks.
    pub(super) fn sync_new(&self, commit: &str, additions: &[PathBuf]) -> Result<()> {
        let [clone, home, tmp, _] = self.folders();
        let mut trees = vec![home, tmp];
        trees.extend(additions.iter().map(|path| clone.join(path)));
        for folder in self.keepers_of_history() {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            trees.extend(entries.filter(|it| it.file_name() != OBJECTS).map(|it| it.path()));
        }
        disk::sync_trees(&trees).with_context(|| self.unwritable())?;
        let above = additions.iter().flat_map(|path| path.ancestors().skip(2));
        let folders: BTreeSet<_> = above.chain([Path::new("")]).map(|it| clone.join(it)).collect();
        for folder in folders.into_iter().filter(|folder| folder.is_dir()) {
            disk::sync_folder(&folder).with_context(|| self.unwritable())?;
        }

        files::replace(&mark_of(&clone), commit.as_bytes()).with_context(|| self.unwritable())?;
        // Git writes the index last. A coarse clock may not tell its time from an agent's first edit.
        let checked_out = time_of_change(&clone.join(".git/index"));
        match checked_out.is_some_and(|time| Some(time) < time_of_change(&mark_of(&clone))) {
            true => self.sync_soon(),
            false => self.sync()?,
        }
        Ok(())
    }

    /// Returns once all of the workspace is on the disk. This blocks.
    pub fn sync(&self) -> Result<()> {
        sync_whole(&self.claim.folder).with_context(|| self.unwritable())
    }

    /// Syncs the checked-out files now, unless that has been done.
    pub async fn sync_checkout(&self) -> Result<()> {
        let clone = self.path();
        spawn_blocking(move || sync_if_marked(&clone)).await?.with_context(|| self.unwritable())
    }

    /// Does nothing unless the checked-out files have yet to be synced.
    pub(super) fn sync_soon(&self) {
        let clone = self.path();
        if !mark_of(&clone).exists() {
            return;
        }
        tokio::spawn(async move {
            tokio::time::sleep(DELAY).await;
            // A host that exits does not wait for a plain thread.
            std::thread::spawn(move || {
                // The workspace may have been synced or deleted meanwhile.
                if let Err(error) = sync_if_marked(&clone)
                    && mark_of(&clone).exists()
                {
                    janus_sys::log(format!("cannot sync {}: {error}", clone.display()));
                }
            });
        });
    }

    /// Returns the folders that may have a store of objects in them.
    fn keepers_of_history(&self) -> [PathBuf; 2] {
        [self.claim.folder.join(".git"), janus_folder(&self.claim.folder)]
    }

    fn unwritable(&self) -> String {
        format!("Cannot write {} to the disk", self.claim.folder.display())
    }
}

pub(super) fn mark_of(clone: &Path) -> PathBuf {
    janus_folder(clone).join(MARK)
}

fn sync_if_marked(clone: &Path) -> io::Result<()> {
    if mark_of(clone).exists() { sync_whole(clone) } else { Ok(()) }
}

fn sync_whole(clone: &Path) -> io::Result<()> {
    disk::sync_trees(&folders_of(clone))?;
    // A mark that stays, or comes back, costs the next host only a look.
    let _ = fs::remove_file(mark_of(clone));
    Ok(())
}

pub(super) fn time_of_change(path: &Path) -> Option<SystemTime> {
    files::time_of_change(&path.symlink_metadata().ok()?)
}
