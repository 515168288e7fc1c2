//! Puts a workspace on the disk, without making a launch wait for its checked-out files.
//!
//! Those files are most of a new workspace, and the only part that can be made again. So all the
//! rest is synced before a program starts, along with a mark that names the commit. The files are
//! synced a little later, and the mark goes. If the power is cut in between, the next host finds
//! the mark and checks out again whatever was lost, which would otherwise look like the agent's edits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use janus_sys::{disk, files, path_of};
use tokio::task::{block_in_place, spawn_blocking};

use super::{Workspace, folders_of};
use crate::isolation::janus_folder;

const MARK: &str = "unsynced";
/// A program has the machine to itself for this long while it starts.
const DELAY: Duration = Duration::from_secs(5);
/// The system writes a file out in pages, so one that was cut short ends at the edge of one.
const PAGE_BYTES: u64 = 4096;
const OBJECTS: &str = "objects";
const SCRATCH_INDEX: &str = ".git/janus-restoring";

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

    /// Checks out again the files that a power cut has taken, and touches none that was edited.
    pub(super) async fn restore_lost_files(&self) -> Result<()> {
        let (clone, mark) = (self.path(), mark_of(&self.claim.folder));
        let Some(made) = time_of_change(&mark) else { return Ok(()) };
        let commit = fs::read_to_string(&mark)?;
        ensure!(janus_git::is_object_id(&commit), "{} names no commit", mark.display());
        let git = self.git()?.without_syncing().with("GIT_LFS_SKIP_SMUDGE", "1");
        let changes = ["diff-index", "--name-only", "-z", "--diff-filter=DM", &commit, "--"];
        let changed = git.bytes_given(&changes, &[]).await?;
        let is_wanted =
            |name: &&[u8]| is_lost(&clone, &path_of(name[..name.len() - 1].into()), made);
        let lost: Vec<_> = block_in_place(|| {
            changed.split_inclusive(|&byte| byte == 0).filter(is_wanted).collect()
        });
        if !lost.is_empty() {
            // The agent may have staged something already, so its index is left alone.
            let scratch = git.with("GIT_INDEX_FILE", SCRATCH_INDEX);
            scratch.text(&["read-tree", &commit]).await?;
            let restore = ["checkout-index", "--force", "-z", "--stdin"];
            scratch.bytes_given(&restore, &lost.concat()).await?;
            files::open_folder(&clone)?.remove_file(SCRATCH_INDEX)?;
            git.find(&["update-index", "-q", "--unmerged", "--refresh"]).await?;
            block_in_place(|| self.sync())?;
        }
        Ok(())
    }

    /// Returns the folders that may have a store of objects in them.
    fn keepers_of_history(&self) -> [PathBuf; 2] {
        [self.claim.folder.join(".git"), janus_folder(&self.claim.folder)]
    }

    fn unwritable(&self) -> String {
        format!("Cannot write {} to the disk", self.claim.folder.display())
    }
}

fn mark_of(clone: &Path) -> PathBuf {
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

fn time_of_change(path: &Path) -> Option<SystemTime> {
    files::time_of_change(&path.symlink_metadata().ok()?)
}

/// `name` differs from the commit. Returns whether nothing that was done since `made` explains that.
fn is_lost(clone: &Path, name: &Path, made: SystemTime) -> bool {
    let is_untouched =
        |file: &fs::Metadata| files::time_of_change(file).is_some_and(|it| it < made);
    if let Ok(file) = clone.join(name).symlink_metadata() {
        // Some file systems keep the length, and have zeros in place of what was lost.
        let has_zeros = || fs::read(clone.join(name)).is_ok_and(|bytes| bytes.contains(&0));
        return file.is_file()
            && is_untouched(&file)
            && (file.len() % PAGE_BYTES == 0 || has_zeros());
    }
    // Deleting or renaming something changes the folder that it is in. The top one was synced.
    let above = name.ancestors().skip(1).filter(|folder| *folder != "");
    let folders: Vec<_> = above.filter_map(|it| clone.join(it).symlink_metadata().ok()).collect();
    !folders.is_empty() && folders.iter().all(|folder| folder.is_dir() && is_untouched(folder))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Returns a time after all the changes so far, and not after any later one.
    fn next_tick(folder: &Path) -> SystemTime {
        let now = || time_of_change(tempfile::NamedTempFile::new_in(folder).unwrap().path());
        let last = now();
        std::iter::repeat_with(now).find(|time| *time > last).flatten().unwrap()
    }

    #[test]
    fn only_what_nobody_has_touched_counts_as_lost() {
        let scratch = tempfile::tempdir().unwrap();
        let path = |name| scratch.path().join(name);
        for name in ["a/empty", "a/emptied", "b/deleted", "c/d/kept", "top"] {
            fs::create_dir_all(path(name).parent().unwrap()).unwrap();
            fs::write(path(name), if name == "a/empty" { "" } else { "text" }).unwrap();
        }
        fs::write(path("a/zeroed"), [0; 4]).unwrap();
        let made = next_tick(scratch.path());
        fs::write(path("a/emptied"), "").unwrap();
        fs::remove_file(path("b/deleted")).unwrap();
        fs::remove_file(path("top")).unwrap();
        fs::rename(path("c"), path("e")).unwrap();

        let is_lost = |name: &str| is_lost(scratch.path(), name.as_ref(), made);
        assert_eq!(["a/empty", "a/zeroed", "a/missing", "a/deep/missing"].map(is_lost), [true; 4]);
        let edited = ["a/emptied", "b/deleted", "top", "c/d/kept", "e/d/kept", "e/d/other"];
        assert_eq!(edited.map(is_lost), [false; 6]);
    }
}
