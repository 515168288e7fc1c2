//! Brings the `/tmp` of isolated workspaces through an upgrade from the first version.
//!
//! That version gave each isolated tab a `/tmp` in memory, which ends with the tab's processes. An
//! open handle keeps such a folder alive, so it can be copied once nothing writes to it any more.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_home::Home;
use janus_protocol::HostId;
use janus_sys::{ProcessSet, disk, files};

use super::record::{self, Record};
use super::rescue::move_into;
use crate::isolation::own_tmp;

/// Folders that lie deeper are left out, so that the stack cannot overflow.
const MAX_DEPTH: usize = 256;

/// Each temporary folder that is held, with the clone that it belongs to.
pub struct OldTmp(Vec<(PathBuf, Dir)>);

impl OldTmp {
    /// Holds those of this host's running tabs. This blocks.
    pub fn hold(home: &Home, host: HostId) -> Self {
        let mut held = Vec::new();
        for (record, _) in Record::all(home) {
            if record.owner == host
                && record.is_isolated
                && let Ok(clone) = record::folder_of(home, &record.name)
            {
                let processes = ProcessSet::of_workspace(record.id).unsalted();
                let folders = private_tmp_folders(processes, &clone);
                held.extend(folders.into_iter().map(|folder| (clone.clone(), folder)));
            }
        }
        Self(held)
    }

    /// Copies them to where their workspaces have `/tmp` now, and replaces nothing. This blocks.
    pub fn save(self) -> Result<()> {
        let remaining = self.0.iter().filter(|(clone, _)| clone.exists());
        let results = remaining.map(|(clone, folder)| {
            save_folder(folder, &own_tmp(clone))
                .with_context(|| format!("Cannot keep the /tmp of {}", clone.display()))
        });
        // One failure must not keep the other folders from being saved.
        results.collect::<Vec<_>>().into_iter().collect()
    }
}

/// Returns each `/tmp` of these processes that is a file system of its own.
fn private_tmp_folders(processes: ProcessSet, clone: &Path) -> Vec<Dir> {
    let shared = [Path::new("/tmp"), clone].map(|path| device(&files::open_folder(path).ok()?));
    let mut seen = shared.to_vec();
    let mut folders = Vec::new();
    for pid in processes.members() {
        // Going by way of the root keeps a link named `tmp` from leading out of the isolation.
        let root = files::open_folder(format!("/proc/{pid}/root").as_ref());
        if let Some(folder) = root.ok().and_then(|root| root.open_dir("tmp").ok())
            && !seen.contains(&device(&folder))
        {
            seen.push(device(&folder));
            folders.push(folder);
        }
    }
    folders
}

fn save_folder(folder: &Dir, target: &Path) -> Result<()> {
    files::create_private_folder(target)?;
    let staging = tempfile::tempdir_in(target.with_file_name(""))?;
    let (staged, saved) = (files::open_folder(staging.path())?, files::open_folder(target)?);
    copy(folder, &staged, 0)?;
    for entry in staged.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = PathBuf::from(entry.file_name());
        move_into(&staged, &name, &saved, &name)?;
    }
    Ok(disk::sync_tree(target)?)
}

/// Copies folders and files that have content, but nothing that is mounted from elsewhere.
fn copy(from: &Dir, to: &Dir, depth: usize) -> io::Result<()> {
    for entry in from.entries()? {
        let entry = entry?;
        let (name, metadata) = (entry.file_name(), entry.metadata()?);
        if device_of(&metadata) != device(from) {
            continue;
        }
        if metadata.is_dir() && depth < MAX_DEPTH {
            to.create_dir(&name)?;
            copy(&entry.open_dir()?, &to.open_dir(&name)?, depth + 1)?;
        } else if metadata.is_file() && metadata.len() > 0 {
            let mut copy = to.create(&name)?;
            io::copy(&mut files::open_plain(from, &name)?, &mut copy)?;
            copy.set_permissions(metadata.permissions())?;
        }
    }
    Ok(())
}

fn device(folder: &Dir) -> Option<u64> {
    device_of(&folder.dir_metadata().ok()?)
}

#[cfg(unix)]
fn device_of(metadata: &cap_std::fs::Metadata) -> Option<u64> {
    Some(cap_std::fs::MetadataExt::dev(metadata))
}

#[cfg(not(unix))]
fn device_of(_: &cap_std::fs::Metadata) -> Option<u64> {
    None
}
