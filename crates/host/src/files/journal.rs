//! Changes to a tree, with undo and redo.
//!
//! Every change is a list of moves, and undoing it is the same moves backwards. What is new comes
//! out of the trash, and what is deleted or replaced goes into it. No move lands on anything.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cap_std::fs::Dir;
use janus_protocol::SendId;
use janus_protocol::files::{FileAnswer, Move};

use super::content::version_of;
use super::copying::{copy, move_by_copy};
use crate::results::names;

#[derive(Clone)]
struct Spot {
    root: Arc<Dir>,
    path: PathBuf,
    is_trash: bool,
}

struct Step {
    from: Spot,
    to: Spot,
    /// Of what last came out of the trash. It goes back only if it is still the same.
    fingerprint: Option<u64>,
}

#[derive(Default)]
pub struct Journal {
    done: Vec<Vec<Step>>,
    undone: Vec<Vec<Step>>,
}

impl Spot {
    fn at(root: &Arc<Dir>, path: &str) -> Result<Self> {
        let is_plain = path.split('/').all(|part| !["", ".", "..", ".git"].contains(&part));
        ensure!(is_plain, "{path:?} is not a name that can be used here.");
        Ok(Self { root: root.clone(), path: names::decode(path), is_trash: false })
    }

    fn in_trash(trash: &Arc<Dir>) -> Self {
        Self { root: trash.clone(), path: SendId::random().to_string().into(), is_trash: true }
    }

    fn exists(&self) -> bool {
        self.root.symlink_metadata(&self.path).is_ok()
    }

    fn to(self, to: Self) -> Step {
        Step { from: self, to, fingerprint: None }
    }

    /// Where it really is, whatever links lead to its folder.
    fn resolved(&self) -> Result<PathBuf> {
        let folder = self.root.canonicalize(Path::new(".").join(&self.path).with_file_name(""))?;
        Ok(Path::new(".").join(folder).join(self.path.file_name().unwrap_or_default()))
    }
}

impl Step {
    /// Afterwards the step leads back.
    fn take(&mut self) -> Result<()> {
        let Self { from, to, fingerprint: known } = self;
        ensure!(!to.exists(), "{} exists, and would be lost.", to.path.display());
        if to.is_trash
            && let Some(known) = *known
        {
            ensure!(
                fingerprint(&from.root, &from.path).ok() == Some(known),
                "{} has changed since.",
                from.path.display()
            );
        }
        let name = if from.is_trash { &to.path } else { &from.path }.display();
        let moved = match from.root.rename(&from.path, &to.root, &to.path) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                move_by_copy((&from.root, &from.path), (&to.root, &to.path))
            }
            moved => moved.map_err(Into::into),
        };
        moved.with_context(|| format!("Cannot move {name}"))?;
        *known = from.is_trash.then(|| fingerprint(&to.root, &to.path).unwrap_or_default());
        std::mem::swap(from, to);
        Ok(())
    }
}

/// All of the steps or none. Afterwards they lead back.
fn take_all(steps: &mut [Step]) -> Result<()> {
    for index in 0..steps.len() {
        if let Err(error) = steps[index].take() {
            for step in steps[..index].iter_mut().rev() {
                step.take().with_context(|| format!("{error:#} It could not all be put back"))?;
            }
            bail!("{}. Nothing was changed.", format!("{error:#}").trim_end_matches('.'));
        }
    }
    steps.reverse();
    Ok(())
}

impl Journal {
    fn record(&mut self, mut steps: Vec<Step>) -> Result<FileAnswer> {
        take_all(&mut steps)?;
        self.done.push(steps);
        self.undone.clear();
        Ok(FileAnswer::Done)
    }

    pub fn create(
        &mut self,
        root: &Arc<Dir>,
        trash: &Arc<Dir>,
        path: &str,
        is_folder: bool,
    ) -> Result<FileAnswer> {
        let (new, target) = (Spot::in_trash(trash), Spot::at(root, path)?);
        ensure!(!target.exists(), "{path} exists. Choose another name.");
        if is_folder { trash.create_dir(&new.path) } else { trash.write(&new.path, "") }?;
        self.record(vec![new.to(target)])
    }

    pub fn delete(
        &mut self,
        root: &Arc<Dir>,
        trash: &Arc<Dir>,
        paths: &[String],
    ) -> Result<FileAnswer> {
        let steps = paths.iter().map(|path| Ok(Spot::at(root, path)?.to(Spot::in_trash(trash))));
        self.record(steps.collect::<Result<_>>()?)
    }

    pub fn transfer(
        &mut self,
        [source, root, trash]: [&Arc<Dir>; 3],
        moves: &[Move],
        is_copy: bool,
        replaces: bool,
    ) -> Result<FileAnswer> {
        let (mut pairs, mut clashes, mut targets) = (Vec::new(), Vec::new(), HashSet::new());
        for each in moves {
            let (from, to) = (Spot::at(source, &each.from)?, Spot::at(root, &each.to)?);
            ensure!(
                targets.insert(&each.to),
                "Two of them would be called {}. Take them one at a time.",
                each.to
            );
            let (one, other) = (from.resolved()?, to.resolved()?);
            let is_nested = one != other && (one.starts_with(&other) || other.starts_with(&one));
            ensure!(
                !(is_nested && Arc::ptr_eq(source, root)),
                "{} cannot go into itself, or replace its own folder.",
                each.from
            );
            clashes.extend(to.exists().then(|| each.to.clone()));
            pairs.push((from, to));
        }
        if !replaces && !clashes.is_empty() {
            return Ok(FileAnswer::Clash { paths: clashes });
        }
        let mut steps = Vec::new();
        for (mut from, to) in pairs {
            if is_copy {
                let original = std::mem::replace(&mut from, Spot::in_trash(trash));
                copy((&original.root, &original.path), (trash, &from.path), false)
                    .with_context(|| format!("Cannot copy {}", original.path.display()))?;
            }
            steps.extend(to.exists().then(|| to.clone().to(Spot::in_trash(trash))));
            steps.push(from.to(to));
        }
        self.record(steps)
    }

    pub fn undo(&mut self) -> Result<FileAnswer> {
        retrace(&mut self.done, &mut self.undone).context("Cannot undo")
    }

    pub fn redo(&mut self) -> Result<FileAnswer> {
        retrace(&mut self.undone, &mut self.done).context("Cannot redo")
    }
}

fn retrace(from: &mut Vec<Vec<Step>>, to: &mut Vec<Vec<Step>>) -> Result<FileAnswer> {
    take_all(from.last_mut().context("there is nothing left.")?)?;
    to.extend(from.pop());
    Ok(FileAnswer::Done)
}

/// By content where that is cheap.
fn fingerprint(root: &Dir, path: &Path) -> Result<u64> {
    const MAX_READ_BYTES: u64 = 1 << 20;
    let (metadata, mut hasher) = (root.symlink_metadata(path)?, DefaultHasher::new());
    if metadata.is_dir() {
        let names = root.read_dir(path)?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        names.sort();
        for name in names {
            (&name, fingerprint(root, &path.join(&name))?).hash(&mut hasher);
        }
    } else if metadata.is_symlink() {
        root.read_link_contents(path)?.hash(&mut hasher);
    } else if metadata.is_file() && metadata.len() <= MAX_READ_BYTES {
        root.read(path)?.hash(&mut hasher);
    } else {
        version_of(&metadata).hash(&mut hasher);
    }
    Ok(hasher.finish())
}
