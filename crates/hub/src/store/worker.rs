//! The one thread that does all the store's work, in the order that it was asked for.
//!
//! Writes that come together share a transaction. If the disk is full they wait, in order, and are
//! tried again. So the store always holds a state that the hub was once in.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use janus_protocol::TabId;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::{oneshot, watch};

const MAX_QUEUED_JOBS: usize = 4096;
const MAX_BATCH: usize = 512;
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// Names a thing of which only the latest version needs to be written.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Record(TabId),
    Picture(TabId),
    Pruning,
}

type Change = dyn Fn(&Connection) -> rusqlite::Result<usize> + Send;

pub struct Write {
    key: Option<Key>,
    job: Box<Change>,
}

impl Write {
    pub fn new(
        key: Option<Key>,
        job: impl Fn(&Connection) -> rusqlite::Result<usize> + Send + 'static,
    ) -> Self {
        Self { key, job: Box::new(job) }
    }
}

enum Job {
    /// These share a transaction.
    Write(Vec<Write>),
    Flush(oneshot::Sender<Result<()>>),
    Run(Box<dyn FnOnce(&Connection) + Send>),
}

pub struct Worker {
    jobs: mpsc::SyncSender<Job>,
    /// Why writes are waiting, if any are.
    problem: watch::Receiver<Option<String>>,
}

impl Worker {
    pub fn start(database: Connection, path: &Path) -> Result<Self> {
        let (jobs, queue) = mpsc::sync_channel(MAX_QUEUED_JOBS);
        let (report, problem) = watch::channel(None);
        let path = path.display().to_string();
        let backlog = Backlog { database, path, writes: Vec::new(), flushes: Vec::new(), report };
        std::thread::Builder::new().name("store".into()).spawn(move || backlog.serve(&queue))?;
        Ok(Self { jobs, problem })
    }

    pub fn write(&self, writes: Vec<Write>) {
        let _ = self.jobs.send(Job::Write(writes));
    }

    pub fn flush(&self) -> impl Future<Output = Result<()>> + use<> {
        let (sender, result) = oneshot::channel();
        let _ = self.jobs.send(Job::Flush(sender));
        async { result.await.context("The store has failed")? }
    }

    pub fn run<T: Send + 'static, J>(&self, job: J) -> impl Future<Output = Result<T>> + use<T, J>
    where
        J: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let run = move |database: &Connection| drop(sender.send(job(database)));
        let _ = self.jobs.send(Job::Run(Box::new(run)));
        async { result.await.context("The store has failed")? }
    }

    pub async fn is_caught_up(&self) {
        let _ = self.problem.clone().wait_for(Option::is_none).await;
    }
}

struct Backlog {
    database: Connection,
    path: String,
    writes: Vec<Write>,
    flushes: Vec<oneshot::Sender<Result<()>>>,
    report: watch::Sender<Option<String>>,
}

impl Backlog {
    fn serve(mut self, queue: &mpsc::Receiver<Job>) {
        loop {
            let patience = if self.writes.is_empty() { Duration::MAX } else { RETRY_INTERVAL };
            let first = match queue.recv_timeout(patience) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            for job in first.into_iter().chain(queue.try_iter().take(MAX_BATCH)) {
                match job {
                    Job::Write(writes) => writes.into_iter().for_each(|write| self.add(write)),
                    Job::Flush(sender) => self.flushes.push(sender),
                    Job::Run(run) => {
                        self.settle();
                        run(&self.database);
                    }
                }
            }
            self.settle();
        }
    }

    fn add(&mut self, write: Write) {
        let is_replaced = |earlier: &&mut Write| write.key.is_some() && earlier.key == write.key;
        match self.writes.iter_mut().find(is_replaced) {
            Some(earlier) => *earlier = write,
            None => self.writes.push(write),
        }
    }

    /// Tries the waiting writes, and tells those who asked how that went.
    fn settle(&mut self) {
        let problem =
            self.commit().err().map(|error| format!("Cannot write {}: {error}", self.path));
        if problem.is_none() {
            self.writes.clear();
        }
        for flush in self.flushes.drain(..) {
            let _ = flush.send(problem.clone().map_or(Ok(()), |problem| Err(anyhow!(problem))));
        }
        if *self.report.borrow() != problem {
            janus_sys::log(problem.as_deref().unwrap_or("store: all that waited is written"));
            self.report.send_replace(problem);
        }
    }

    fn commit(&mut self) -> rusqlite::Result<()> {
        if self.writes.is_empty() {
            return Ok(());
        }
        let transaction = self.database.transaction()?;
        for write in &self.writes {
            match (write.job)(&transaction) {
                Err(error) if may_pass(&error) => return Err(error),
                // Trying again would not mend this one, and it would hold up all the others.
                Err(error) => janus_sys::log(format!("store: {error}")),
                Ok(_) => {}
            }
        }
        transaction.commit()
    }
}

fn may_pass(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(
            ErrorCode::DiskFull
                | ErrorCode::SystemIoFailure
                | ErrorCode::CannotOpen
                | ErrorCode::ReadOnly
                | ErrorCode::OutOfMemory
                | ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseLocked
        )
    )
}
