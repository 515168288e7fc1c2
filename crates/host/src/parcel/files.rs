//! Puts files into a parcel and takes them out, always through a handle that no path can leave.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_sys::files;

use super::wire::{Area, Item, Reader, Writer, encode};
use crate::results::names;

pub const PRIVATE_MODE: u32 = 0o600;

impl Writer {
    /// Adds the file, link or folder at `from` as `to`. One that has gone is passed over.
    pub async fn tree(&mut self, root: &Dir, from: &Path, area: Area, to: &Path) -> Result<()> {
        let mut waiting = vec![(PathBuf::from(from), PathBuf::from(to))];
        while let Some((from, to)) = waiting.pop() {
            let names = self.entry(root, &from, area, encode(&to)).await;
            let names = names.with_context(|| format!("Cannot send {}", to.display()))?;
            waiting.extend(names.iter().map(|name| (from.join(name), to.join(name))));
        }
        Ok(())
    }

    /// Adds a file with this content, which only its owner is to read.
    pub async fn private_file(&mut self, area: Area, path: String, content: &[u8]) -> Result<()> {
        self.item(&Item::File { area, path, mode: PRIVATE_MODE }).await?;
        self.content(content).await
    }

    /// Returns the names in it, if it is a folder.
    async fn entry(
        &mut self,
        root: &Dir,
        from: &Path,
        area: Area,
        path: String,
    ) -> Result<Vec<PathBuf>> {
        let metadata = match root.symlink_metadata(from) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            metadata => metadata?,
        };
        if metadata.is_dir() {
            self.item(&Item::Folder { area, path }).await?;
            return root.read_dir(from)?.map(|entry| Ok(entry?.file_name().into())).collect();
        } else if metadata.is_symlink() {
            let target = root.read_link_contents(from)?;
            let target = names::encode(target.as_os_str().as_encoded_bytes());
            self.item(&Item::Link { area, path, target }).await?;
        } else if metadata.is_file() {
            let file = files::open_plain(root, from)?;
            self.item(&Item::File { area, path, mode: files::mode_of(&file.metadata()?) }).await?;
            self.content(tokio::fs::File::from_std(file)).await?;
        }
        Ok(Vec::new())
    }
}

pub async fn write(root: &Dir, path: &Path, mode: u32, reader: &mut Reader) -> Result<()> {
    make_room(root, path)?;
    let file =
        root.open_with(path, cap_std::fs::OpenOptions::new().write(true).create_new(true))?;
    let file = file.into_std();
    files::set_mode(&file, mode)?;
    reader.content(tokio::fs::File::from_std(file)).await
}

pub fn link(root: &Dir, path: &Path, target: &str) -> Result<()> {
    make_room(root, path)?;
    Ok(files::link_in(root, path, &names::decode(target))?)
}

pub fn make_folder(root: &Dir, path: &Path) -> Result<()> {
    if root.symlink_metadata(path).is_ok_and(|present| !present.is_dir()) {
        root.remove_file(path)?;
    }
    Ok(root.create_dir_all(path)?)
}

/// Folders that this leaves empty go too, as they do for git.
pub fn delete(root: &Dir, path: &Path) -> Result<()> {
    remove(root, path)?;
    let _ = path.ancestors().skip(1).try_for_each(|folder| root.remove_dir(folder));
    Ok(())
}

fn make_room(root: &Dir, path: &Path) -> Result<()> {
    root.create_dir_all(Path::new(".").join(path).with_file_name(""))?;
    remove(root, path)
}

fn remove(root: &Dir, path: &Path) -> Result<()> {
    match root.symlink_metadata(path) {
        Ok(present) if present.is_dir() => Ok(root.remove_dir_all(path)?),
        Ok(_) => Ok(root.remove_file(path)?),
        Err(_) => Ok(()),
    }
}
