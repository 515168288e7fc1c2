//! What must last, in SQLite.

mod documents;
mod feeds;
mod format_2;
mod migrations;
mod pruning;
mod search;
mod sends;
mod tabs;
mod worker;

use std::path::Path;

use anyhow::{Context, Result};
use rusqlite::{Connection, OpenFlags};

pub use documents::Document;
pub use sends::StoredSend;
pub use tabs::{Standing, TabRow};
use worker::{Key, Worker, Write};

pub const FILE: &str = "store.sqlite";

pub struct Store {
    worker: Worker,
    /// Entries have changed, which the search index has yet to see.
    to_index: tokio::sync::Notify,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let database =
            migrations::open(path).with_context(|| format!("Cannot use {}", path.display()))?;
        Ok(Self { worker: Worker::start(database, path)?, to_index: Default::default() })
    }

    /// Returns once all that was written before is on disk, or has failed to get there for now.
    pub fn flush(&self) -> impl Future<Output = Result<()>> + use<> {
        self.worker.flush()
    }

    /// Returns once no write is waiting for the disk to have room.
    pub async fn is_caught_up(&self) {
        self.worker.is_caught_up().await;
    }

    /// Runs a query, or a change whose failure the caller reports. It is queued when this returns.
    fn run<T: Send + 'static, J>(&self, job: J) -> impl Future<Output = Result<T>> + use<T, J>
    where
        J: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        self.worker.run(job)
    }

    /// Makes a change that records what has happened, and so is tried until it succeeds.
    fn write(&self, job: impl Fn(&Connection) -> rusqlite::Result<usize> + Send + 'static) {
        self.worker.write(vec![Write::new(None, job)]);
    }

    /// Does the same, in place of any change with this key that is still waiting.
    fn overwrite(
        &self,
        key: Key,
        job: impl Fn(&Connection) -> rusqlite::Result<usize> + Send + 'static,
    ) {
        self.worker.write(vec![Write::new(Some(key), job)]);
    }
}

/// Returns the labels of the open tabs whose records cannot be read. It changes nothing, so it can
/// be used beside a running hub.
pub fn unreadable_tabs<R: serde::de::DeserializeOwned>(path: &Path) -> Result<Vec<String>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if !migrations::is_current(&database)? {
        return Ok(Vec::new());
    }
    Ok(tabs::unfinished_tabs::<R>(&database)?.into_iter().filter_map(Result::err).collect())
}

/// One row that cannot be read must not keep the hub from the others, so it is only logged.
fn parse_or_log<T: serde::de::DeserializeOwned>(what: &str, json: &str) -> Option<T> {
    let complain = |error: &serde_json::Error| {
        janus_sys::log(format!("store: {what} cannot be read, at column {}", error.column()));
    };
    serde_json::from_str(json).inspect_err(complain).ok()
}
