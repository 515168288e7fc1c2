//! The trash of one machine: what its navigators deleted or replaced, kept for [`TRASH_DAYS`].
//!
//! All that one change discards is a batch, the folder `JANUS_HOME/trash/<time>-<random>`.
//! It holds each item under its id, and an index of where they came from. The index is on the disk
//! before the first item moves and never changes, and an item is in the trash exactly while its
//! file is. So hosts and commands share the trash without a lock, and a crash needs no repair.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_home::Home;
use janus_protocol::files::{Obstacle, TRASH_DAYS, TrashCause, TrashId};
use janus_sys::files;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::copying::remove;
use super::moving::{move_to, sync_moves};
use super::place::Place;
use crate::results::names;

const FOLDER: &str = "trash";
const INDEX: &str = "index.json";
const LIFETIME: SignedDuration = SignedDuration::from_hours(24 * TRASH_DAYS as i64);

pub struct Trash {
    home: PathBuf,
}

/// Both paths are encoded as a navigator's are, so that any name fits in JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    root: String,
    path: String,
    pub cause: TrashCause,
}

pub struct Item {
    pub id: TrashId,
    /// Janus 0.1 kept no record of this.
    pub origin: Option<Origin>,
    pub deleted: Timestamp,
    pub is_folder: bool,
    /// Folders are not measured, since that could take minutes.
    pub bytes: Option<u64>,
    place: Place,
}

pub enum Restoration {
    Done { path: PathBuf },
    Blocked { obstacle: Obstacle, path: PathBuf },
}

/// The folder that receives what one change discards.
pub(super) struct Batch(Place);

impl Trash {
    pub fn of(home: &Home) -> Self {
        Self { home: home.path().into() }
    }

    /// Returns the items, newest first.
    pub fn items(&self) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for (batch, deleted) in self.batches()? {
            if !has_expired(deleted) {
                items.extend(batch.items(deleted)?);
            }
        }
        items.sort_by_cached_key(|item| (std::cmp::Reverse(item.deleted), item.original_path()));
        Ok(items)
    }

    /// Takes in what Janus 0.1 left, and deletes what has expired. This runs when the trash is used
    /// and when a tab ends, so an idle machine needs no timer.
    pub fn tidy(&self) {
        self.adopt_old_folders();
        for (batch, deleted) in self.batches().unwrap_or_default() {
            if has_expired(deleted) {
                remove(&batch.0).unwrap_or_else(janus_sys::log);
            }
        }
    }

    /// Janus 0.1 kept deleted files under random ids in `hosts/<id>/files/<tab>`, and removed them
    /// when the tab slept. Such a folder is a batch without an index.
    pub fn adopt_old_folders(&self) {
        for host in entries(&self.home.join("hosts")).unwrap_or_default() {
            for tab in entries(&host.path().join("files")).unwrap_or_default() {
                self.adopt(&tab.path()).unwrap_or_else(janus_sys::log);
            }
        }
    }

    fn adopt(&self, folder: &Path) -> Result<()> {
        if !entries(folder)?.iter().any(|entry| id_of(entry).is_some()) {
            return Ok(());
        }
        let batch = self.name_batch();
        files::create_private_folder(&self.home.join(FOLDER))?;
        fs::rename(folder, batch.full_path())
            .with_context(|| format!("Cannot move {} into the trash", folder.display()))?;
        batch.0.sync_with_ancestors()
    }

    /// Deletes everything for good, with whatever an interrupted move left behind.
    pub fn empty(&self) -> Result<()> {
        self.batches()?.iter().try_for_each(|(batch, _)| remove(&batch.0))
    }

    pub(super) fn begin_batch(&self, index: &HashMap<TrashId, Origin>) -> Result<Batch> {
        let batch = self.name_batch();
        let write = || {
            files::create_private_folder(&batch.full_path())?;
            files::replace(&batch.full_path().join(INDEX), &serde_json::to_vec(index)?)?;
            batch.0.sync_with_ancestors()
        };
        if let Err(error) = write() {
            batch.remove_if_empty();
            let folder = self.home.join(FOLDER);
            return Err(error.context(format!("Cannot write to the trash, {}", folder.display())));
        }
        Ok(batch)
    }

    fn name_batch(&self) -> Batch {
        let name = format!("{}-{}", Timestamp::now().as_millisecond(), TrashId::random());
        Batch(Place::new(&self.home, Path::new(FOLDER).join(name)))
    }

    fn batches(&self) -> Result<Vec<(Batch, Timestamp)>> {
        let batch = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let made = Timestamp::from_millisecond(name.split_once('-')?.0.parse().ok()?).ok()?;
            Some((Batch(Place::new(&self.home, Path::new(FOLDER).join(name))), made))
        };
        Ok(entries(&self.home.join(FOLDER))?.into_iter().filter_map(batch).collect())
    }
}

impl Batch {
    pub(super) fn place_of(&self, id: TrashId) -> Place {
        Place::new(&self.0.root, self.0.path.join(id.to_string()))
    }

    /// Only the change that began the batch may call this, since another could be filling it.
    pub(super) fn remove_if_empty(&self) {
        let is_empty = entries(&self.full_path())
            .is_ok_and(|entries| entries.iter().all(|entry| id_of(entry).is_none()));
        if is_empty {
            remove(&self.0).unwrap_or_else(janus_sys::log);
        }
    }

    fn full_path(&self) -> PathBuf {
        self.0.root.join(&self.0.path)
    }

    /// Without a readable index the items are still listed, so that they can be restored by id.
    fn items(&self, deleted: Timestamp) -> Result<Vec<Item>> {
        let index = fs::read(self.full_path().join(INDEX)).unwrap_or_default();
        let mut origins: HashMap<TrashId, Origin> =
            serde_json::from_slice(&index).unwrap_or_default();
        let mut items = Vec::new();
        for entry in entries(&self.full_path())? {
            let (Some(id), Ok(metadata)) = (id_of(&entry), entry.metadata()) else { continue };
            items.push(Item {
                id,
                origin: origins.remove(&id),
                deleted,
                is_folder: metadata.is_dir(),
                bytes: metadata.is_file().then_some(metadata.len()),
                place: self.place_of(id),
            });
        }
        Ok(items)
    }
}

impl Origin {
    pub(super) fn new(place: &Place, cause: TrashCause) -> Self {
        let encode = |path: &Path| names::encode(path.as_os_str().as_encoded_bytes());
        Self { root: encode(&place.root), path: encode(&place.path), cause }
    }

    fn place(&self) -> Place {
        Place::new(names::decode(&self.root), names::decode(&self.path))
    }
}

impl Item {
    pub fn original_path(&self) -> Option<PathBuf> {
        let place = self.origin.as_ref()?.place();
        Some(place.root.join(place.path))
    }

    /// Returns where it is now.
    pub fn stored_path(&self) -> PathBuf {
        self.place.root.join(&self.place.path)
    }

    pub fn expires(&self) -> Timestamp {
        self.deleted.checked_add(LIFETIME).unwrap_or(Timestamp::MAX)
    }

    /// Puts it back by way of the root that it left, so that no link made since leads it outside.
    pub fn restore(&self) -> Result<Restoration> {
        let origin = self.origin.as_ref().with_context(|| {
            format!("Its name is not known. Give it one: janus trash restore {} <path>", self.id)
        })?;
        self.restore_at(&origin.place())
    }

    /// Restores it to a path that a person typed, or into the folder that the path names.
    pub fn restore_to(&self, path: &Path) -> Result<Restoration> {
        let mut path = std::path::absolute(path)?;
        if path.is_dir() {
            let original = self.original_path().unwrap_or_else(|| self.stored_path());
            path.extend(original.file_name());
        }
        let (folder, name) =
            path.parent().zip(path.file_name()).context("The path must end in a name.")?;
        fs::create_dir_all(folder)
            .with_context(|| format!("Cannot create {}", folder.display()))?;
        self.restore_at(&Place::new(folder, name))
    }

    pub(super) fn restore_at(&self, target: &Place) -> Result<Restoration> {
        let path = target.root.join(&target.path);
        if target.exists() {
            return Ok(Restoration::Blocked { obstacle: Obstacle::NameTaken, path });
        }
        if !path.parent().is_some_and(Path::is_dir) {
            return Ok(Restoration::Blocked { obstacle: Obstacle::FolderGone, path });
        }
        move_to(&self.place, target)
            .with_context(|| format!("Cannot restore {}", path.display()))?;
        sync_moves([target, &self.place]);
        Ok(Restoration::Done { path })
    }

    pub fn delete_for_good(&self) -> Result<()> {
        remove(&self.place)
            .with_context(|| format!("Cannot delete {}", self.stored_path().display()))
    }
}

fn has_expired(deleted: Timestamp) -> bool {
    Timestamp::now().duration_since(deleted) > LIFETIME
}

fn id_of(entry: &fs::DirEntry) -> Option<TrashId> {
    let name = entry.file_name().into_string().ok()?;
    TrashId::try_from(name.clone()).ok().filter(|id| id.to_string() == name)
}

/// A folder that is not there has no entries. Another process may have just removed it.
fn entries(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder).and_then(Iterator::collect) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries.with_context(|| format!("Cannot read {}", folder.display())),
    }
}
