//! Copying and removing a file or a whole folder. Links are copied as links.

use std::ffi::OsStr;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use cap_std::fs::{Dir, OpenOptions};
use janus_sys::files::open_plain;

use super::place::{Place, sync_folder};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The original stays, and the copy is a new file.
    Duplicate,
    /// The original is about to go, so the copy keeps its times and is written through to the disk.
    Move,
}

struct Copier<'a> {
    source: Dir,
    target: Dir,
    purpose: Purpose,
    /// Meeting this name in the source means that the copy is being made inside its own original.
    copy_name: Option<&'a OsStr>,
}

/// The copy must have a random name. Whatever a failure leaves half made is removed.
pub fn copy(from: &Place, to: &Place, purpose: Purpose) -> Result<()> {
    let copier = Copier {
        source: from.open_root()?,
        target: to.open_root()?,
        purpose,
        copy_name: to.path.file_name(),
    };
    let copied = copier.copy(&from.path, &to.path);
    if copied.is_err() {
        remove(to).unwrap_or_else(janus_sys::log);
    }
    copied
}

impl Copier<'_> {
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let metadata = self.source.symlink_metadata(from)?;
        if metadata.is_symlink() {
            self.copy_link(from, to)
        } else if metadata.is_dir() {
            self.copy_folder(from, to)?;
            Ok(self.target.set_permissions(to, metadata.permissions())?)
        } else {
            ensure!(metadata.is_file(), "{} is not a regular file", from.display());
            self.copy_file(from, to)
        }
    }

    #[cfg(unix)]
    fn copy_link(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(self.target.symlink_contents(self.source.read_link_contents(from)?, to)?)
    }

    /// Leaving the link out would lose it when the original is removed.
    #[cfg(not(unix))]
    fn copy_link(&self, from: &Path, _: &Path) -> Result<()> {
        anyhow::bail!("{} is a link, which Janus cannot copy on this system", from.display())
    }

    fn copy_folder(&self, from: &Path, to: &Path) -> Result<()> {
        self.target.create_dir(to)?;
        for entry in self.source.read_dir(from)? {
            let name = entry?.file_name();
            ensure!(self.copy_name != Some(&name), "it holds the folder that the copy is made in");
            self.copy(&from.join(&name), &to.join(&name))?;
        }
        if self.purpose == Purpose::Move {
            sync_folder(&self.target, to)?;
        }
        Ok(())
    }

    fn copy_file(&self, from: &Path, to: &Path) -> Result<()> {
        let mut original = open_plain(&self.source, from)?;
        let metadata = original.metadata()?;
        let mut copy =
            self.target.open_with(to, OpenOptions::new().write(true).create_new(true))?.into_std();
        copy.set_permissions(metadata.permissions())?;
        io::copy(&mut original, &mut copy)?;
        if self.purpose == Purpose::Move {
            copy.set_modified(metadata.modified()?)?;
            copy.sync_all()?;
        }
        Ok(())
    }
}

/// Removes it for good, read-only folders included. What is not there counts as removed.
pub fn remove(place: &Place) -> Result<()> {
    match remove_within(&place.open_root()?, &place.path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => Ok(removed?),
    }
}

fn remove_within(root: &Dir, path: &Path) -> io::Result<()> {
    let metadata = root.symlink_metadata(path)?;
    if !metadata.is_dir() {
        return root.remove_file(path);
    }
    let mut permissions = metadata.permissions();
    if permissions.readonly() {
        permissions.set_readonly(false);
        root.set_permissions(path, permissions)?;
    }
    for entry in root.read_dir(path)? {
        remove_within(root, &path.join(entry?.file_name()))?;
    }
    root.remove_dir(path)
}
