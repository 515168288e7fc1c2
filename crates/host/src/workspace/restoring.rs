//! Checks out again the files that a power cut took from a new workspace. Left alone, they would
//! look like the agent's edits.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use janus_sys::{disk, files, path_of};
use tokio::task::block_in_place;

use super::Workspace;
use super::durability::{mark_of, time_of_change};

/// The system writes a file out in pages, so it is whole pages that get lost.
const PAGE_BYTES: usize = 4096;
/// This folder stays in the clone until a restoration has succeeded.
const SCRATCH: &str = ".git/janus-restoring";

impl Workspace {
    pub(super) fn was_being_restored(&self) -> bool {
        self.claim.folder.join(SCRATCH).exists()
    }

    /// Touches no file that was edited. A failure loses no work, so it holds nothing up.
    pub(super) async fn restore_lost_files(&self) {
        let mark = mark_of(&self.claim.folder);
        let Some(made) = time_of_change(&mark) else { return };
        let restored = self.restore(&mark, made).await;
        let context = || format!("cannot restore what a power cut took from {}", self.name());
        restored.with_context(context).unwrap_or_else(janus_sys::log);
    }

    async fn restore(&self, mark: &Path, made: SystemTime) -> Result<()> {
        let commit = fs::read_to_string(mark)?;
        if commit.is_empty() {
            return block_in_place(|| self.sync());
        }
        ensure!(janus_git::is_object_id(&commit), "{} names no commit", mark.display());
        let (clone, tree) = (self.path(), files::open_folder(&self.claim.folder)?);
        let _ = tree.remove_dir_all(SCRATCH);
        tree.create_dir(SCRATCH)?;

        // The agent's index may hold its work, or may have been lost too.
        let git = self.git()?.without_syncing().with("GIT_LFS_SKIP_SMUDGE", "1");
        let scratch = git.with("GIT_INDEX_FILE", format!("{SCRATCH}/index"));
        scratch.text(&["read-tree", &commit]).await?;
        let committed = scratch.bytes_given(&["ls-files", "-z"], &[]).await?;
        let tagged = git.bytes_given(&["ls-files", "-t", "-z"], &[]).await.unwrap_or_default();
        let sparse: HashSet<_> = lines(&tagged).filter_map(|it| it.strip_prefix(b"S ")).collect();
        let is_suspect =
            |line: &&[u8]| !sparse.contains(line) && may_be_lost(&clone, &name_in(line), made);
        let suspects: Vec<_> = block_in_place(|| lines(&committed).filter(is_suspect).collect());

        let originals = format!("{SCRATCH}/files/");
        let check_out = ["checkout-index", "--prefix", &originals, "-z", "--stdin"];
        scratch.bytes_given(&check_out, &suspects.concat()).await?;
        block_in_place(|| {
            disk::sync_tree(&clone.join(SCRATCH))?;
            suspects.iter().map(|line| name_in(line)).try_for_each(|name| {
                put_back(&tree, &Path::new(&originals).join(&name), &name)
                    .with_context(|| name.display().to_string())
            })
        })?;
        tree.remove_dir_all(SCRATCH)?;
        block_in_place(|| self.sync())?;
        git.find(&["update-index", "-q", "--unmerged", "--refresh"]).await.map(drop)
    }
}

/// Each line keeps the zero that ends it.
fn lines(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split_inclusive(|&byte| byte == 0)
}

fn name_in(line: &[u8]) -> PathBuf {
    path_of(line[..line.len() - 1].into())
}

/// Returns whether `name` looks damaged, although nothing has been done to it since `made`.
fn may_be_lost(clone: &Path, name: &Path, made: SystemTime) -> bool {
    let is_untouched =
        |file: &fs::Metadata| files::time_of_change(file).is_some_and(|it| it < made);
    let above = name.ancestors().skip(1).filter(|folder| *folder != "");
    let folders: Vec<_> = above.filter_map(|it| clone.join(it).symlink_metadata().ok()).collect();
    if !folders.iter().all(fs::Metadata::is_dir) {
        return false;
    }
    let has_gap = |bytes: Vec<u8>| {
        bytes.len().is_multiple_of(PAGE_BYTES) || bytes.chunks(PAGE_BYTES).any(is_blank)
    };
    match clone.join(name).symlink_metadata() {
        Ok(file) if file.is_file() && is_untouched(&file) => {
            fs::read(clone.join(name)).is_ok_and(has_gap)
        }
        Ok(_) => false,
        // Deleting or renaming something changes the folder that it is in. The top one was synced.
        Err(_) => !folders.is_empty() && folders.iter().all(is_untouched),
    }
}

/// Some file systems keep a file's length, and have zeros in place of what was lost.
fn is_blank(page: &[u8]) -> bool {
    page.iter().all(|&byte| byte == 0)
}

fn is_remnant(present: &[u8], original: &[u8]) -> bool {
    let mut pages = present.chunks(PAGE_BYTES).zip(original.chunks(PAGE_BYTES));
    present != original
        && present.len() <= original.len()
        && pages.all(|(page, original)| page == original || is_blank(page))
}

/// A file keeps its time when its folder is renamed, so one that looks untouched may be another.
fn put_back(tree: &Dir, original: &Path, name: &Path) -> io::Result<()> {
    let is_lost = match tree.symlink_metadata(name) {
        Ok(_) if !tree.symlink_metadata(original)?.is_file() => false,
        Ok(_) => is_remnant(&tree.read(name)?, &tree.read(original)?),
        Err(_) => true,
    };
    if is_lost {
        name.parent().map_or(Ok(()), |folder| tree.create_dir_all(folder))?;
        tree.rename(original, tree, name)?;
    }
    Ok(())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    /// Returns a time after all the changes so far, and not after any later one.
    fn next_tick(folder: &Path) -> SystemTime {
        let now = || time_of_change(tempfile::NamedTempFile::new_in(folder).unwrap().path());
        let last = now();
        std::iter::repeat_with(now).find(|time| *time > last).flatten().unwrap()
    }

    #[test]
    fn only_what_nobody_has_touched_may_be_lost() {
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
        std::os::unix::fs::symlink("a", path("link")).unwrap();

        let may_be_lost = |name: &str| may_be_lost(scratch.path(), name.as_ref(), made);
        let lost = ["a/empty", "a/zeroed", "a/missing", "a/deep/missing"];
        assert_eq!(lost.map(may_be_lost), [true; 4]);
        let edited =
            ["a/emptied", "b/deleted", "top", "c/d/kept", "e/d/kept", "e/d/other", "link/empty"];
        assert_eq!(edited.map(may_be_lost), [false; 7]);
    }

    #[test]
    fn a_remnant_has_nothing_that_the_original_lacks() {
        let pages =
            |bytes: &[u8]| bytes.iter().flat_map(|&it| [it; PAGE_BYTES]).collect::<Vec<_>>();
        let is_remnant = |present: &[u8]| is_remnant(&pages(present), &pages(b"abc"));
        assert_eq!([&b""[..], b"ab", b"a\0c", b"\0\0\0"].map(is_remnant), [true; 4]);
        assert_eq!([&b"abc"[..], b"x", b"a\0x", b"abc\0"].map(is_remnant), [false; 4]);
    }
}
