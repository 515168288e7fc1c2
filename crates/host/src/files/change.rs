//! One change to a tree: a list of moves that are all made, or none.
//!
//! Nothing is overwritten or removed. What is new is moved in from a draft, and what is deleted or
//! replaced is moved to the trash.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use janus_protocol::files::{Move, TrashCause, TrashId};
use janus_protocol::unique_name;

use super::copying::{Purpose, copy, remove};
use super::failure::sentence;
use super::fingerprint::Fingerprint;
use super::moving::{ensure_free, move_to, sync_moves};
use super::place::Place;
use super::trash::{Batch, Origin, Trash};

pub struct Change(Vec<Step>);

enum Step {
    Move {
        from: Place,
        to: Place,
    },
    /// Moves a draft or an item of the trash into a tree. The cause is for the way back.
    Bring {
        from: Place,
        to: Place,
        cause: TrashCause,
    },
    /// Moves something to the trash, unless it no longer has the expected fingerprint.
    Discard {
        from: Place,
        cause: TrashCause,
        expected: Option<Fingerprint>,
    },
}

/// New files and copies are made here, and whatever was not moved into a tree is removed again.
pub struct Drafts<'a> {
    folder: &'a Path,
    made: Vec<Place>,
}

impl<'a> Drafts<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, made: Vec::new() }
    }

    fn add(&mut self) -> Result<Place> {
        janus_sys::files::create_private_folder(self.folder)
            .with_context(|| format!("Cannot create {}", self.folder.display()))?;
        let draft = Place::new(self.folder, unique_name());
        self.made.push(draft.clone());
        Ok(draft)
    }
}

impl Drop for Drafts<'_> {
    fn drop(&mut self) {
        for draft in &self.made {
            remove(draft).unwrap_or_else(janus_sys::log);
        }
    }
}

/// The checked sources and targets of a move or a copy.
pub struct Transfer(Vec<(Place, Place)>);

impl Transfer {
    pub fn plan(source: &Path, root: &Path, moves: &[Move]) -> Result<Self> {
        let mut pairs = Vec::new();
        let mut targets = HashSet::new();
        for each in moves {
            let (from, to) = (Place::named(source, &each.from)?, Place::named(root, &each.to)?);
            ensure!(
                targets.insert(&each.to),
                "Two of them would be called {}. Take them one at a time.",
                each.to
            );
            let one = from.resolved().with_context(|| format!("Cannot find {}", each.from))?;
            let other = to.resolved().with_context(|| format!("Cannot make {}", each.to))?;
            let is_nested = one != other && (one.starts_with(&other) || other.starts_with(&one));
            ensure!(!is_nested, "{} cannot go into itself, or replace its own folder.", each.from);
            pairs.push((from, to));
        }
        Ok(Self(pairs))
    }

    /// Returns the targets that exist, given the moves that this was planned from.
    pub fn clashes(&self, moves: &[Move]) -> Vec<String> {
        let taken = self.0.iter().zip(moves).filter(|((_, to), _)| to.exists());
        taken.map(|(_, each)| each.to.clone()).collect()
    }

    pub fn by_moving(self) -> Change {
        let mut steps = Vec::new();
        for (from, to) in self.0 {
            steps.extend(make_way(&to));
            steps.push(Step::Move { from, to });
        }
        Change(steps)
    }

    pub fn by_copying(self, drafts: &mut Drafts) -> Result<Change> {
        let mut steps = Vec::new();
        for (original, to) in self.0 {
            let from = drafts.add()?;
            copy(&original, &from, Purpose::Duplicate)
                .with_context(|| format!("Cannot copy {}", original.path.display()))?;
            steps.extend(make_way(&to));
            steps.push(Step::Bring { from, to, cause: TrashCause::Undone });
        }
        Ok(Change(steps))
    }
}

fn make_way(target: &Place) -> Option<Step> {
    let cause = TrashCause::Replaced;
    target.exists().then(|| Step::Discard { from: target.clone(), cause, expected: None })
}

impl Change {
    /// Folders that lead to the path are made too, and one undo removes them with it.
    pub fn create(root: &Path, path: &str, is_folder: bool, drafts: &mut Drafts) -> Result<Self> {
        let wanted = Place::named(root, path)?;
        ensure!(!wanted.exists(), "{path} exists. Choose another name.");
        let to = wanted.outermost_missing();
        let from = drafts.add()?;
        let mut inner = from.clone();
        inner.path.extend(wanted.path.strip_prefix(&to.path)?);
        let folder = from.open_root()?;
        let made = if is_folder {
            folder.create_dir_all(&inner.path)
        } else {
            folder.create_dir_all(inner.folder().path).and_then(|()| folder.write(&inner.path, ""))
        };
        made.with_context(|| format!("Cannot create {path}"))?;
        Ok(Self(vec![Step::Bring { from, to, cause: TrashCause::Undone }]))
    }

    pub fn delete(root: &Path, paths: &[String]) -> Result<Self> {
        let mut steps = Vec::new();
        for path in paths {
            let from = Place::named(root, path)?;
            steps.push(Step::Discard { from, cause: TrashCause::Deleted, expected: None });
        }
        Ok(Self(steps))
    }

    /// When some files of one deletion have left the trash, an undo still brings back the others.
    pub fn leave_out_restored(&mut self) {
        let is_deletion = self.0.iter().all(|step| matches!(step, Step::Bring { .. }));
        if is_deletion && self.0.iter().any(|step| step.source().exists()) {
            self.0.retain(|step| step.source().exists());
        }
    }

    /// Makes the change, and returns the one that leads back.
    pub fn make(&self, trash: &Trash) -> Result<Self> {
        let ids: Vec<_> = self.0.iter().map(|_| TrashId::random()).collect();
        let batch = self.begin_batch(trash, &ids).map_err(nothing_was_changed)?;
        let mut targets = Vec::new();
        for (step, &id) in self.0.iter().zip(&ids) {
            targets.push(match step {
                Step::Move { to, .. } | Step::Bring { to, .. } => to.clone(),
                Step::Discard { .. } => batch.as_ref().context("no batch was begun")?.place_of(id),
            });
        }
        let way_back = self.take_steps(&targets);
        sync_moves(targets.iter().chain(self.0.iter().map(Step::source)));
        if let Some(batch) = batch {
            batch.remove_if_empty();
        }
        way_back
    }

    /// Records where each discarded thing comes from, before any of them moves.
    fn begin_batch(&self, trash: &Trash, ids: &[TrashId]) -> Result<Option<Batch>> {
        let mut index = HashMap::new();
        for (step, &id) in self.0.iter().zip(ids) {
            if let Step::Discard { from, cause, .. } = step {
                index.insert(id, Origin::new(from, *cause));
            }
        }
        if index.is_empty() {
            return Ok(None);
        }
        trash.begin_batch(&index).map(Some)
    }

    fn take_steps(&self, targets: &[Place]) -> Result<Self> {
        let mut way_back = Vec::new();
        for (taken, (step, target)) in self.0.iter().zip(targets).enumerate() {
            match step.take(target) {
                Ok(back) => way_back.push(back),
                Err(error) => {
                    for (step, target) in self.0[..taken].iter().zip(targets).rev() {
                        move_to(target, step.source()).with_context(|| {
                            format!("{} It could not all be put back", sentence(&error))
                        })?;
                    }
                    return Err(nothing_was_changed(error));
                }
            }
        }
        way_back.reverse();
        Ok(Self(way_back))
    }
}

impl Step {
    fn source(&self) -> &Place {
        match self {
            Self::Move { from, .. } | Self::Bring { from, .. } | Self::Discard { from, .. } => from,
        }
    }

    /// Returns the step that leads back.
    fn take(&self, target: &Place) -> Result<Self> {
        ensure_free(target)?;
        let (here, there) = (self.source().clone(), target.clone());
        match *self {
            Self::Move { .. } => {
                move_to(&here, &there)
                    .with_context(|| format!("Cannot move {}", here.path.display()))?;
                Ok(Self::Move { from: there, to: here })
            }
            Self::Bring { cause, .. } => {
                let name = there.path.display();
                ensure!(here.exists(), "{name} is no longer in the trash.");
                move_to(&here, &there).with_context(|| format!("Cannot make {name}"))?;
                let expected = Fingerprint::of(&there).ok();
                Ok(Self::Discard { from: there, cause, expected })
            }
            Self::Discard { cause, expected, .. } => {
                let name = here.path.display();
                let is_as_expected = expected.is_none() || Fingerprint::of(&here).ok() == expected;
                ensure!(is_as_expected, "{name} has changed since.");
                move_to(&here, &there)
                    .with_context(|| format!("Cannot move {name} to the trash"))?;
                Ok(Self::Bring { from: there, to: here, cause })
            }
        }
    }
}

fn nothing_was_changed(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{} Nothing was changed.", sentence(&error))
}
