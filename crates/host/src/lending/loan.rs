//! One sign-in file, and a workspace's copy of it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use janus_harness::storage::FolderLock;
use janus_harness::{Entries, SignIn};
use janus_secrets::Mask;
use janus_sys::files;

use super::merge::{Seen, merge};
use super::store;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Some CLIs write in place. A file that cannot be read for longer than this is damaged.
const LONGEST_WRITE: Duration = Duration::from_secs(2);
const WRITE_LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub struct Loan {
    pub sign_in: SignIn,
    pub home: PathBuf,
    pub seen: Seen,
    /// This is when the copy last got a change from outside.
    pub updated: Option<Instant>,
}

/// Each is what its side held, and what it is to hold.
struct Outcome {
    inside: [Entries; 2],
    outside: [Entries; 2],
    seen: Seen,
}

impl Loan {
    pub fn copy(&self) -> PathBuf {
        self.home.join(self.sign_in.to)
    }

    /// Brings each side up to date with the other, and teaches the mask their tokens. This blocks.
    pub fn settle(&mut self, mask: &Mask) -> Result<()> {
        let Some(mut outcome) = self.compare()? else { return Ok(()) };
        let mut locks = Vec::new();
        if let Some(names) = self.sign_in.locks.filter(|_| outcome.has_changes()) {
            // A lock that is never let go must not keep a renewed token from the user.
            for file in [&self.sign_in.from, &self.copy()] {
                locks.push(FolderLock::take(
                    &file.with_file_name(names.writing),
                    WRITE_LOCK_PATIENCE,
                ));
            }
            let Some(newest) = self.compare()? else { return Ok(()) };
            outcome = newest;
        }
        outcome.inside[1].iter().for_each(|(key, entry)| mask.learn_in_json(key, entry));
        let (shape, to) = (self.sign_in.shape, Path::new(self.sign_in.to));
        if let Some(text) = shape.join(&outcome.outside[1]).filter(|_| differ(&outcome.outside)) {
            store::write(&self.sign_in, &text).with_context(|| {
                format!("cannot return a sign-in to {}", self.sign_in.from.display())
            })?;
        }
        if differ(&outcome.inside) {
            let home = files::open_folder(&self.home)?;
            let written = match shape.join(&outcome.inside[1]) {
                Some(text) => files::replace_in(&home, to, text.as_bytes()),
                None => home.remove_file(to),
            };
            // Nothing is lost by this, so it must not keep a workspace on a full disk from closing.
            if let Err(error) = written {
                janus_sys::log(format_args!("Cannot write {}: {error}", self.copy().display()));
                return Ok(());
            }
            self.updated = Some(Instant::now());
        }
        self.seen = outcome.seen;
        Ok(())
    }

    /// Returns nothing while either file is half written. The end of that write is a change too.
    fn compare(&self) -> Result<Option<Outcome>> {
        let Ok(home) = files::open_folder(&self.home) else { return Ok(None) };
        // A link or anything else that stands there is replaced.
        let own = files::read_in(&home, self.sign_in.to.as_ref(), MAX_FILE_BYTES).ok();
        let split = |text: &Option<String>| {
            text.as_ref().map_or(Some(Entries::new()), |text| self.sign_in.shape.split(text))
        };
        let (users, mut seen) = (store::read(&self.sign_in)?, self.seen.clone());
        let Some(was_inside) = split(&own) else { return Ok(None) };
        let was_outside = match split(&users) {
            Some(entries) => entries,
            None if was_inside.is_empty() || is_being_written(&self.sign_in.from) => {
                return Ok(None);
            }
            // A crash has emptied the user's file, and the copy can mend it.
            None if users.is_some_and(|text| text.trim().is_empty()) => {
                seen = Seen::default();
                Entries::new()
            }
            None => bail!(
                "{} is damaged, so no sign-in can go back to it. Mend or delete it",
                self.sign_in.from.display()
            ),
        };
        let (mut inside, mut outside) = (was_inside.clone(), was_outside.clone());
        merge(&self.sign_in, &mut seen, &mut inside, &mut outside);
        Ok(Some(Outcome { inside: [was_inside, inside], outside: [was_outside, outside], seen }))
    }

    /// Makes both folders, and removes what a crash left half written or anything else that is no
    /// copy.
    pub fn prepare(&self) -> Result<()> {
        files::create_private_folder(&self.sign_in.from.with_file_name(""))?;
        let (home, to) = (files::open_folder(&self.home)?, Path::new(self.sign_in.to));
        let is_debris = match files::read_in(&home, to, MAX_FILE_BYTES) {
            Ok(text) => {
                self.sign_in.shape.split(&text).is_none() && !is_being_written(&self.copy())
            }
            Err(_) => true,
        };
        if is_debris {
            let _ = home.remove_file(to);
        }
        Ok(home.create_dir_all(to.with_file_name(""))?)
    }
}

fn is_being_written(file: &Path) -> bool {
    let changed = file.metadata().and_then(|file| file.modified());
    changed.is_ok_and(|time| time.elapsed().unwrap_or_default() < LONGEST_WRITE)
}

impl Outcome {
    fn has_changes(&self) -> bool {
        differ(&self.inside) || differ(&self.outside)
    }
}

fn differ([before, after]: &[Entries; 2]) -> bool {
    before != after
}
