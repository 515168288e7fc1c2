//! Files and folders that only their owner can read.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;

use crate::platform::make_writable;
pub use crate::platform::{create_private_folder, link_in, private_file, repoint_link};
/// Without links, and on Windows in the form that git and shells accept.
pub use dunce::canonicalize as real_path;

/// Replaces `path` in one step: after a power cut it is wholly old or wholly new.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension(format!("{}.new", std::process::id()));
    let _ = fs::remove_file(&draft);
    let mut file = private_file().write(true).create_new(true).open(&draft)?;
    let written = file
        .write_all(content)
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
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
