//! Makes what was written last through a power cut. All of this blocks.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::platform;

/// Past this many files, it is quicker to sync their whole file system, where that can be done.
const MAX_SEPARATE_SYNCS: usize = 1000;
/// A file system commits the syncs that wait together in one step.
const SYNC_THREADS: usize = 8;

/// Makes the creations, renames and deletions in a folder last.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        // A folder cannot be synced there, and NTFS keeps such changes in order by itself.
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        // Some network file systems have no way to sync a folder.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other,
    }
}

/// Makes the name of `path` last.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    sync_folder(parent_of(path))
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    sync_parent(to)
}

/// Makes a file last, or a folder with all that is in it. A path that is missing is passed over.
pub fn sync_tree(root: &Path) -> io::Result<()> {
    sync_trees(&[root.into()])
}

/// Does that for several paths on one file system, at the cost of one.
pub fn sync_trees(roots: &[PathBuf]) -> io::Result<()> {
    let roots: Vec<_> = roots.iter().filter(|root| root.symlink_metadata().is_ok()).collect();
    let limit = if cfg!(target_os = "linux") { MAX_SEPARATE_SYNCS } else { usize::MAX };
    let entries: io::Result<Vec<_>> =
        roots.iter().flat_map(|root| walk(root)).take(limit).collect();
    let is_synced =
        entries.is_ok_and(|entries| entries.len() < limit && sync_each(&entries).is_ok());
    if !is_synced {
        // This also reaches files that cannot be opened, and reports a disk that fails.
        let plain = roots.iter().find(|root| !root.is_symlink());
        platform::sync_file_system(plain.map_or(parent_of(roots[0]), |root| root))?;
    }
    let parents: BTreeSet<_> = roots.iter().map(|root| parent_of(root)).collect();
    // On macOS this is the step that empties the drive's own cache.
    parents.into_iter().try_for_each(sync_folder)
}

fn sync_each(entries: &[(PathBuf, fs::Metadata)]) -> io::Result<()> {
    let sync_share = |share: &[(PathBuf, fs::Metadata)]| {
        share
            .iter()
            .filter(|(_, metadata)| metadata.is_file() || metadata.is_dir())
            .try_for_each(|(path, _)| platform::write_out(path))
    };
    std::thread::scope(|scope| {
        let shares = entries.chunks(entries.len().div_ceil(SYNC_THREADS).max(1));
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || sync_share(share))).collect();
        threads.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|_| Err(io::Error::other("a sync panicked")))
        })
    })
}

/// Returns the bytes in all the files below `root` that can be seen.
pub fn size_of_tree(root: &Path) -> u64 {
    let entries = walk(root).flatten();
    entries.filter(|(_, metadata)| metadata.is_file()).map(|(_, metadata)| metadata.len()).sum()
}

/// Returns whether the disk that holds `path` has next to no room left.
pub fn is_full(path: &Path) -> bool {
    const LEAST_ROOM_BYTES: u64 = 1 << 20;
    platform::free_bytes(path).is_some_and(|free| free < LEAST_ROOM_BYTES)
}

/// Yields `root` and all that is below it, without following links.
fn walk(root: &Path) -> impl Iterator<Item = io::Result<(PathBuf, fs::Metadata)>> {
    walkdir::WalkDir::new(root).follow_root_links(false).into_iter().map(|entry| {
        let entry = entry?;
        let metadata = entry.metadata()?;
        Ok((entry.into_path(), metadata))
    })
}
