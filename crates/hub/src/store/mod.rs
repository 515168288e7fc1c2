//! What must last, in SQLite. One thread does all the work, in the order that it was asked for.

mod documents;
mod feeds;
mod sends;

use std::path::Path;
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, ensure};
use janus_protocol::TabId;
use janus_protocol::client::ClosedTab;
use janus_protocol::link::Picture;
use janus_secrets::Mask;
use janus_sys::files;
use rusqlite::{Connection, OptionalExtension, params};
use tokio::sync::{Notify, oneshot};

use crate::record::Record;
pub use documents::Document;

/// The store's version is how many of these have run. A released one is never edited.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE tabs (
        id TEXT PRIMARY KEY,
        label TEXT NOT NULL,
        record TEXT NOT NULL,
        picture TEXT,
        closed TEXT,
        is_cleaned_up INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX tabs_by_label ON tabs (label);
    CREATE TABLE sends (
        id TEXT PRIMARY KEY,
        tab TEXT NOT NULL REFERENCES tabs,
        text TEXT NOT NULL,
        now INTEGER NOT NULL,
        is_masked INTEGER NOT NULL,
        unconfirmed TEXT
    );
    CREATE INDEX sends_by_tab ON sends (tab);
    CREATE TABLE feed (
        number INTEGER PRIMARY KEY,
        tab TEXT NOT NULL REFERENCES tabs,
        key TEXT NOT NULL,
        entry TEXT NOT NULL,
        revision INTEGER NOT NULL,
        UNIQUE (tab, key)
    );
    CREATE INDEX feed_by_tab ON feed (tab);
    CREATE INDEX feed_by_revision ON feed (tab, revision);
    CREATE INDEX feed_usage ON feed (tab) WHERE entry ->> 'kind' = 'usage';
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        owner TEXT NOT NULL,
        json TEXT NOT NULL
    );
    CREATE INDEX documents_by_kind ON documents (kind);
    CREATE INDEX documents_by_owner ON documents (kind, owner);
"];
const MAX_JOBS: usize = 4096;
const MAX_CLOSED_LISTED: u32 = 1000;

type Job = Box<dyn FnOnce(&Connection) + Send>;

pub struct Store {
    jobs: mpsc::SyncSender<Job>,
    /// Signalled when a write that nobody waits for has failed.
    pub write_failed: Arc<Notify>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let database = open(path).with_context(|| format!("Cannot use {}", path.display()))?;
        let (sender, jobs) = mpsc::sync_channel::<Job>(MAX_JOBS);
        std::thread::Builder::new()
            .name("store".into())
            .spawn(move || jobs.into_iter().for_each(|job| job(&database)))?;
        Ok(Self { jobs: sender, write_failed: Arc::default() })
    }

    /// The job is queued when this returns, whether or not anyone waits for it.
    fn run<T: Send + 'static, J>(&self, job: J) -> impl Future<Output = Result<T>> + use<T, J>
    where
        J: FnOnce(&Connection) -> Result<T> + Send + 'static,
    {
        let (sender, result) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |database| {
            if let Err(Err(error)) = sender.send(job(database)) {
                janus_sys::log(error.context("store"));
            }
        }));
        async { result.await.context("The store has failed")? }
    }

    fn write(&self, job: impl FnOnce(&Connection) -> rusqlite::Result<usize> + Send + 'static) {
        let failed = self.write_failed.clone();
        drop(self.run(move |database| Ok(job(database).inspect_err(|_| failed.notify_one())?)));
    }

    pub async fn flush(&self) -> Result<()> {
        self.run(|_| Ok(())).await
    }

    pub fn save_tab(&self, record: &Record, mask: &Mask) {
        let (id, label) = (record.id.to_string(), record.label.clone());
        let json = mask.text(&serde_json::to_string(record).unwrap_or_default());
        self.write(move |database| {
            let sql = "INSERT INTO tabs (id, label, record) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3";
            database.execute(sql, [id, label, json])
        });
    }

    pub fn close_tab(&self, id: TabId, closed: &ClosedTab, is_cleaned_up: bool) {
        let json = serde_json::to_string(closed).unwrap_or_default();
        self.write(move |database| {
            database.execute(
                "UPDATE tabs SET picture = NULL, closed = ?2, is_cleaned_up = ?3 WHERE id = ?1",
                params![id.to_string(), json, is_cleaned_up],
            )
        });
    }

    /// The open tabs, and the closed ones that a host may still run.
    pub async fn unfinished_tabs(&self) -> Result<Vec<(Record, bool)>> {
        self.run(|database| {
            let mut query = database.prepare(
                "SELECT record, closed IS NOT NULL FROM tabs WHERE NOT is_cleaned_up ORDER BY rowid",
            )?;
            query
                .query_and_then([], |row| {
                    Ok((serde_json::from_str(row.get_ref(0)?.as_str()?)?, row.get(1)?))
                })?
                .collect()
        })
        .await
    }

    /// Oldest first.
    pub async fn closed_tabs(&self, label: Option<String>) -> Result<Vec<ClosedTab>> {
        self.run(move |database| {
            let mut query = database.prepare(
                "SELECT closed FROM tabs WHERE closed IS NOT NULL AND (?1 IS NULL OR label = ?1) ORDER BY rowid DESC LIMIT ?2",
            )?;
            let rows = query.query_and_then(params![label, MAX_CLOSED_LISTED], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?));
            let mut tabs = rows?.collect::<Result<Vec<ClosedTab>>>()?;
            tabs.sort_by_key(|tab| tab.closed);
            Ok(tabs)
        })
        .await
    }

    pub async fn update_rescue(
        &self,
        name: String,
        contents: janus_protocol::link::Rescue,
    ) -> Result<()> {
        let sql = "UPDATE tabs SET closed = json_set(closed, '$.saved.contents', json(?2)) WHERE closed ->> '$.saved.name' = ?1";
        let row = [name, serde_json::to_string(&contents)?];
        self.run(move |database| Ok(database.execute(sql, row).map(drop)?)).await
    }

    pub async fn forget_rescue(&self, name: String) -> Result<()> {
        let sql = "UPDATE tabs SET closed = json_set(closed, '$.saved', NULL, '$.rescue', json((
                SELECT json_group_array(value) FROM json_each(closed, '$.rescue')
                WHERE value NOT LIKE '%refs/janus/rescue/%' AND value NOT LIKE 'Work that existed only%'
            ))) WHERE closed ->> '$.saved.name' = ?";
        self.run(move |database| Ok(database.execute(sql, [name]).map(drop)?)).await
    }

    /// The values that a field of the tabs' records has had, the latest first.
    pub async fn recent(&self, field: &'static str) -> Result<Vec<String>> {
        self.run(move |database| {
            let mut query = database.prepare(
                "SELECT record ->> ? AS value FROM (SELECT rowid, record FROM tabs ORDER BY rowid DESC LIMIT 200)
                 WHERE value IS NOT NULL GROUP BY value ORDER BY max(rowid) DESC LIMIT 10",
            )?;
            Ok(query.query_map([field], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
        .await
    }

    pub fn save_picture(&self, id: TabId, picture: &Picture) {
        let row = [id.to_string(), serde_json::to_string(picture).unwrap_or_default()];
        self.write(|database| database.execute("UPDATE tabs SET picture = ?2 WHERE id = ?1", row));
    }

    pub async fn picture(&self, id: TabId) -> Result<Option<Picture>> {
        self.run(move |database| {
            let json: Option<String> = database.query_row(
                "SELECT picture FROM tabs WHERE id = ?",
                [id.to_string()],
                |row| row.get(0),
            )?;
            Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
        })
        .await
    }

    pub async fn latest_tab(&self, label: String) -> Result<Option<TabId>> {
        self.run(move |database| {
            let sql = "SELECT id FROM tabs WHERE label = ?1 OR id = ?1 ORDER BY rowid DESC LIMIT 1";
            let id: Option<String> =
                database.query_row(sql, [label], |row| row.get(0)).optional()?;
            Ok(id.map(TabId::try_from).transpose()?)
        })
        .await
    }
}

fn open(path: &Path) -> Result<Connection> {
    // SQLite gives its side files the mode of this one.
    files::lock_file(path)?;
    let mut database = Connection::open(path)?;
    let version: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        version as usize <= MIGRATIONS.len(),
        "it has format version {version}, and this janus knows up to {}. It was left as it is. Update janus.",
        MIGRATIONS.len()
    );
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
    )?;
    for (number, migration) in (1..).zip(MIGRATIONS).skip(version as usize) {
        let step = database.transaction()?;
        step.execute_batch(migration)?;
        step.pragma_update(None, "user_version", number)?;
        step.commit()?;
    }
    Ok(database)
}
