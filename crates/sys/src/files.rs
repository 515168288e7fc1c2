//! Files and folders that only their owner can read.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};

use anyhow::Context;
use cap_std::fs::DirEntry;

use crate::platform::make_writable;
pub use crate::platform::{
    create_private_folder, is_executable, link_in, make_executable, make_writable_in, private_file,
    repoint_link,
};
/// Without links, and on Windows in the form that git and shells accept.
pub use dunce::canonicalize as real_path;

pub const DRAFT: &str = ".janus-draft";
/// Deleting a file mostly waits for the disk, which can do several at once.
const DELETING_THREADS: usize = 8;
const FILES_PER_BATCH: usize = 128;
/// What lies deeper is left to one thread.
const MAX_DELETING_DEPTH: usize = 64;

/// Replaces `path` in one step, and returns once that is on the disk. After a power cut the file is
/// wholly old or wholly new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // Two threads that shared a draft could each put the other's in place half written.
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
    let draft = path.with_added_extension(format!("{}-{number}.new", std::process::id()));
    let _ = fs::remove_file(&draft);
    let mut file = private_file().write(true).create_new(true).open(&draft)?;
    let written = file
        .write_all(content)
        .and_then(|()| file.sync_all())
        .and_then(|()| crate::disk::rename(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
}

/// Makes a file that Janus can always write again hold this. It does not wait for the disk.
pub fn refresh(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == content) {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist(path).map(drop)?)
}

/// No path that is opened through the handle leads out of the folder.
pub fn open_folder(folder: &Path) -> anyhow::Result<cap_std::fs::Dir> {
    cap_std::fs::Dir::open_ambient_dir(folder, cap_std::ambient_authority())
        .with_context(|| format!("Cannot open {}", folder.display()))
}

/// Opens for reading, by a path that cannot lead out of the folder. Not even a pipe makes it wait.
pub fn open_at_once(folder: &cap_std::fs::Dir, path: impl AsRef<Path>) -> io::Result<File> {
    let mut options = cap_std::fs::OpenOptions::new();
    crate::platform::without_waiting(options.read(true));
    Ok(folder.open_with(path, &options)?.into_std())
}

/// The same, for a regular file only.
pub fn open_plain(folder: &cap_std::fs::Dir, path: impl AsRef<Path>) -> io::Result<File> {
    let file = open_at_once(folder, path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Reads a regular file of text by a path that cannot lead out of the folder.
pub fn read_in(folder: &cap_std::fs::Dir, path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut text = String::new();
    let length = open_plain(folder, path)?.take(max_bytes).read_to_string(&mut text)?;
    if length as u64 == max_bytes { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}

/// Writes a file whole or not at all, by a path that cannot lead out of the folder. Its draft lies
/// at the top, under a name that begins with [`DRAFT`]. It does not wait for the disk.
pub fn replace_in(folder: &cap_std::fs::Dir, path: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(above) = path.parent() {
        folder.create_dir_all(above)?;
    }
    let draft = format!("{DRAFT}.{}", janus_protocol::SendId::random());
    let mut file =
        folder.open_with(&draft, cap_std::fs::OpenOptions::new().write(true).create_new(true))?;
    let written = file.write_all(content).and_then(|()| folder.rename(&draft, folder, path));
    if written.is_err() {
        let _ = folder.remove_file(&draft);
    }
    written
}

/// Returns text that stays the same for a file, and differs for any copy of it.
pub fn birthmark(path: &Path) -> io::Result<String> {
    let file = path.metadata()?;
    let born = file.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Ok(format!("{} {}", crate::platform::file_number(&file), born.unwrap_or_default().as_nanos()))
}

/// Returns when the file or its attributes last changed. No program can set that time, and Windows
/// does not tell it.
pub fn time_of_change(file: &fs::Metadata) -> Option<std::time::SystemTime> {
    crate::platform::time_of_change(file)
}

pub fn append(path: &Path) -> io::Result<File> {
    private_file().append(true).create(true).open(path)
}

/// Opens a file that exists to be locked.
pub fn lock_file(path: &Path) -> io::Result<File> {
    let mut options: OpenOptions = private_file();
    options.write(true).create(true).truncate(false).open(path)
}

/// Deletes a tree, read-only folders included. Links are removed, never followed.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            unlock_folders(path)?;
            fs::remove_dir_all(path)
        }
        other => other,
    }
}

/// Does as `remove_tree` does, but sooner, and tells `on_files` of each batch of files that goes.
pub fn remove_large_tree(path: &Path, on_files: &(dyn Fn(u64) + Sync)) -> io::Result<()> {
    if !path.is_symlink()
        && let Ok(folder) = open_folder(path)
    {
        let (batches, queue) = mpsc::sync_channel::<Vec<DirEntry>>(DELETING_THREADS);
        let queue = Mutex::new(queue);
        let next_batch = || crate::locked(&queue).recv().ok();
        std::thread::scope(|scope| {
            for _ in 0..DELETING_THREADS {
                scope.spawn(|| {
                    while let Some(batch) = next_batch() {
                        let removed = batch.iter().filter(|file| file.remove_file().is_ok());
                        on_files(removed.count() as u64);
                    }
                });
            }
            send_files(&folder, MAX_DELETING_DEPTH, &batches);
            drop(batches);
        });
    }
    // This takes the folders, and reports why any file has stayed.
    remove_tree(path)
}

fn send_files(folder: &cap_std::fs::Dir, depth: usize, batches: &mpsc::SyncSender<Vec<DirEntry>>) {
    let mut batch = Vec::new();
    for entry in folder.entries().into_iter().flatten().flatten() {
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            batch.push(entry);
        } else if depth > 0
            && let Ok(inner) = entry.open_dir()
        {
            send_files(&inner, depth - 1, batches);
        }
        if batch.len() == FILES_PER_BATCH {
            let _ = batches.send(std::mem::take(&mut batch));
        }
    }
    let _ = batches.send(batch);
}

fn unlock_folders(folder: &Path) -> io::Result<()> {
    make_writable(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            unlock_folders(&entry.path())?;
        }
    }
    Ok(())
}

/// Returns the permissions of owner, group and others, or the usual ones where there are none.
pub fn mode_of(metadata: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o777;
    #[cfg(not(unix))]
    return if metadata.permissions().readonly() { 0o444 } else { 0o644 };
}

/// Sets no more than those permissions, whatever else `mode` holds.
pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777);
    #[cfg(not(unix))]
    let permissions = {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        permissions
    };
    file.set_permissions(permissions)
}

/// Returns whether the file belongs to this account.
pub fn is_own(path: &Path) -> bool {
    #[cfg(unix)]
    let is_ours = |file: fs::Metadata| {
        std::os::unix::fs::MetadataExt::uid(&file) == rustix::process::geteuid().as_raw()
    };
    #[cfg(not(unix))]
    let is_ours = |_| false;
    path.symlink_metadata().is_ok_and(is_ours)
}
