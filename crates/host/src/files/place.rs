//! Where a file or folder is: a root, and a path that cannot lead out of it.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cap_std::fs::Dir;
use janus_sys::files::open_folder;

use crate::results::names;

/// The root is opened for each use. A handle that was kept would follow a workspace that is being
/// deleted, and an undo could then move a file into it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub root: PathBuf,
    pub path: PathBuf,
}

impl Place {
    pub fn new(root: impl Into<PathBuf>, path: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), path: path.into() }
    }

    /// Checks a path that came from a navigator.
    pub fn named(root: &Path, path: &str) -> Result<Self> {
        let is_plain = path.split('/').all(|part| !["", ".", "..", ".git"].contains(&part));
        ensure!(is_plain, "{path:?} is not a name that can be used here.");
        Ok(Self::new(root, names::decode(path)))
    }

    pub fn open_root(&self) -> Result<Dir> {
        open_folder(&self.root)
    }

    pub fn exists(&self) -> bool {
        self.open_root().is_ok_and(|root| root.symlink_metadata(&self.path).is_ok())
    }

    pub fn folder(&self) -> Self {
        Self::new(&self.root, Path::new(".").join(&self.path).with_file_name(""))
    }

    /// Returns the first folder on the way here that does not exist, or else this place.
    pub fn outermost_missing(&self) -> Self {
        let folders = self.path.ancestors().skip(1).filter(|path| !path.as_os_str().is_empty());
        let missing = folders.map(|path| Self::new(&self.root, path)).take_while(|up| !up.exists());
        missing.last().unwrap_or_else(|| self.clone())
    }

    /// Returns the full path, whatever links lead to its folder.
    pub fn resolved(&self) -> Result<PathBuf> {
        let folder = self.open_root()?.canonicalize(self.folder().path)?;
        Ok(self.root.join(folder).join(self.path.file_name().unwrap_or_default()))
    }

    /// Waits until the names in this folder, and in those that lead to it, are on the disk.
    pub fn sync_with_ancestors(&self) -> Result<()> {
        let root = self.open_root()?;
        for folder in self.path.ancestors() {
            sync_folder(&root, folder)?;
        }
        Ok(())
    }
}

/// Waits until the names in a folder are on the disk, where the file system offers that.
pub fn sync_folder(root: &Dir, folder: &Path) -> io::Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    match root.open(Path::new(".").join(folder))?.sync_all() {
        Err(error) if is_not_offered(&error) => Ok(()),
        synced => synced,
    }
}

fn is_not_offered(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported)
}
