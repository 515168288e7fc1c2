//! Writes every tab's numbered output to a local asciicast file, on a thread of its own.

mod cast;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Result;
use janus_home::Recording;
use janus_protocol::LogEntry;
use janus_secrets::Mask;
use jiff::Timestamp;
use tokio::sync::oneshot;

use cast::Cast;

type Job = Box<dyn FnOnce(&mut Shelf) + Send>;

/// Its queue is bounded by each link's window.
pub struct Recorder {
    folder: PathBuf,
    jobs: mpsc::Sender<Job>,
}

struct Shelf {
    casts: HashMap<String, Cast>,
    mask: Mask,
    space: Space,
}

/// The folder and how full it is.
struct Space {
    folder: PathBuf,
    limits: Recording,
    /// Never less than the truth; unknown until the folder has been measured.
    used: Option<u64>,
}

impl Recorder {
    pub fn start(folder: PathBuf, mask: Mask) -> Result<Self> {
        let space = Space { folder: folder.clone(), limits: Recording::default(), used: None };
        let mut shelf = Shelf { casts: HashMap::new(), mask, space };
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::Builder::new()
            .name("recorder".into())
            .spawn(move || queue.into_iter().for_each(|job| job(&mut shelf)))?;
        Ok(Self { folder, jobs })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        cast::path(&self.folder, name)
    }

    fn run(&self, job: impl FnOnce(&mut Shelf) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
    }

    pub fn set_limits(&self, limits: Recording) {
        self.run(move |shelf| shelf.space.limits = limits);
    }

    /// `done` gets the offset that the host may forget up to, and a warning the first time a write
    /// fails.
    pub fn write(
        &self,
        name: String,
        created: Timestamp,
        entry: LogEntry,
        done: impl FnOnce(u64, Option<String>) + Send + 'static,
    ) {
        self.run(move |Shelf { casts, mask, space }| {
            let cast = casts.entry(name).or_insert_with_key(|name| {
                Cast::resume(&space.folder, name, created, mask.clone())
            });
            let (offset, warning) = cast.add(entry, space);
            done(offset, warning);
        });
    }

    /// Any later output is numbered from zero again. That holds as soon as this returns, and the
    /// future tells when the file is complete.
    pub fn finish(&self, name: String) -> impl Future<Output = ()> + use<> {
        let (done, finished) = oneshot::channel::<()>();
        self.run(move |shelf| {
            // One that the last hub wrote may need mending, and its bookmark must go too.
            let resume =
                || Cast::resume(&shelf.space.folder, &name, Timestamp::now(), shelf.mask.clone());
            shelf.casts.remove(&name).unwrap_or_else(resume).finish(&mut shelf.space);
            drop(done);
        });
        async { drop(finished.await) }
    }
}

impl Space {
    /// Deletes the recordings that were written to longest ago, until `bytes` more fit.
    fn reserve(&mut self, bytes: u64) {
        let limit = self.limits.total_limit;
        if self.used.is_none_or(|used| used + bytes > limit) {
            let mut files = recordings_in(&self.folder);
            let mut used: u64 = files.iter().map(|(_, length, _)| length).sum();
            files.sort();
            // A tenth is freed beyond the need, so that the folder is not measured at every write.
            let target = if used + bytes > limit { limit - limit / 10 } else { limit };
            for (_, length, path) in files {
                if used + bytes > target && fs::remove_file(path).is_ok() {
                    used -= length;
                }
            }
            self.used = Some(used);
        }
        self.used = self.used.map(|used| used + bytes);
    }
}

fn recordings_in(folder: &Path) -> Vec<(std::time::SystemTime, u64, PathBuf)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let casts = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cast"));
    casts
        .filter_map(|path| {
            path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len(), path)))
        })
        .collect()
}
