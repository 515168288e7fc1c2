//! The trash as a navigator sees it: only what came from under its own root.

use std::path::Path;

use anyhow::{Context, Result};
use janus_protocol::files::{FileAnswer, TRASH_DAYS, TrashId, TrashItem};

use super::place::Place;
use super::trash::{Item, Restoration, Trash};
use crate::results::names;

/// This many of the longest paths still fit in one reply.
const MAX_LISTED: usize = 1000;

pub fn list(trash: &Trash, root: &Path) -> Result<FileAnswer> {
    let all = trash.items()?;
    let mut own = all.iter().filter_map(|item| describe(item, root));
    let items = own.by_ref().take(MAX_LISTED).collect();
    Ok(FileAnswer::Trash { items, more: own.count(), days: TRASH_DAYS })
}

pub fn restore(trash: &Trash, root: &Path, id: TrashId, to: Option<String>) -> Result<FileAnswer> {
    let (item, original) = find(trash, root, id)?;
    let target = Place::named(root, to.as_deref().unwrap_or(&original))?;
    if let Some(to) = to {
        let made = target.open_root()?.create_dir_all(target.folder().path);
        made.with_context(|| format!("Cannot create the folder for {to}"))?;
    }
    Ok(match item.restore_at(&target)? {
        Restoration::Done { .. } => FileAnswer::Done,
        Restoration::Blocked { obstacle, .. } => FileAnswer::NotRestored { obstacle },
    })
}

pub fn delete_for_good(trash: &Trash, root: &Path, id: TrashId) -> Result<FileAnswer> {
    let (item, _) = find(trash, root, id)?;
    item.delete_for_good()?;
    Ok(FileAnswer::Done)
}

/// Returns the item with the path that it had under the root.
fn find(trash: &Trash, root: &Path, id: TrashId) -> Result<(Item, String)> {
    let item = trash.items()?.into_iter().find(|item| item.id == id);
    let path = item.as_ref().and_then(|item| path_under(item, root));
    item.zip(path).context("It is no longer in the trash.")
}

fn describe(item: &Item, root: &Path) -> Option<TrashItem> {
    Some(TrashItem {
        id: item.id,
        path: path_under(item, root)?,
        is_folder: item.is_folder,
        cause: item.origin.as_ref()?.cause,
        deleted: item.deleted,
    })
}

fn path_under(item: &Item, root: &Path) -> Option<String> {
    let original = item.original_path()?;
    let parts = original.strip_prefix(root).ok()?.iter();
    let parts: Vec<_> = parts.map(|part| names::encode(part.as_encoded_bytes())).collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}
