//! Tells whether a workspace has changed since a parcel was made of it, or filled it.

use std::path::Path;

use anyhow::Result;
use janus_sys::files;
use walkdir::{DirEntry, WalkDir};

use super::Workspace;
use crate::isolation::janus_folder;

/// This file's time of change is on the same clock as those of the work.
const MARK: &str = "copied";

impl Workspace {
    pub fn note_copy(&self) -> Result<()> {
        let folder = janus_folder(&self.claim.folder);
        files::create_private_folder(&folder)?;
        // The file is empty, so that this works on a full disk.
        Ok(std::fs::File::create(folder.join(MARK)).map(drop)?)
    }

    /// This blocks. What cannot be told counts as a change.
    pub(super) fn has_changed_since_copy(&self) -> bool {
        let clone = &self.claim.folder;
        let Ok(copied) = janus_folder(clone).join(MARK).metadata().and_then(|mark| mark.modified())
        else {
            return true;
        };
        let may_be_work = |entry: &DirEntry| {
            let is_gits_own = entry.path().parent().is_some_and(|folder| folder.ends_with(".git"));
            let name = Path::new(entry.file_name());
            name != "node_modules" && (!is_gits_own || name == "refs")
        };
        let mut entries = WalkDir::new(clone).into_iter().filter_entry(may_be_work);
        entries.any(|entry| {
            let Ok(entry) = entry else { return true };
            let changed = entry.metadata().ok().and_then(|file| file.modified().ok());
            !entry.file_type().is_dir() && changed.is_none_or(|changed| changed > copied)
        })
    }
}
