//! Each tab's record and last picture. A record is JSON, of which `RECENT` and `SOURCES` name fields.

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::link::Picture;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;

use super::pruning::MAX_CLOSED_TABS;
use super::{Key, Store, Write, parse_or_log};

const SAVE: &str = "
    INSERT INTO tabs (id, label, record, closed_at, is_cleaned_up, rescue)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6)
    ON CONFLICT DO UPDATE SET
        label = ?2, record = ?3, closed_at = ?4, is_cleaned_up = ?5, rescue = ?6,
        picture = iif(?4 IS NULL, picture, NULL),
        feed_bytes = iif(?5, (SELECT total(octet_length(entry)) FROM feed WHERE tab = ?1), 0)";
const RECENT: &str = "
    SELECT record ->> ? AS value FROM (SELECT rowid, record FROM tabs ORDER BY rowid DESC LIMIT 200)
    WHERE json_valid(record) AND value IS NOT NULL
        AND (record ->> '$.placement.clone' IS NOT NULL OR record ->> '$.placement.address' IS NULL)
    GROUP BY value ORDER BY max(rowid) DESC LIMIT 10";
const SOURCES: &str = "
    SELECT record ->> '$.placement.clone.source' AS source FROM tabs
    WHERE json_valid(record) AND record ->> 'project' = ?1 AND source IS NOT NULL
        AND instr(record ->> '$.placement.address' || ':', ?2 || ':') = 1
    GROUP BY source ORDER BY max(rowid) DESC LIMIT 5";

pub struct TabRow {
    pub id: TabId,
    pub label: String,
    pub record: String,
    pub standing: Standing,
}

/// What the store needs to know of a tab's life, to find and to prune its row.
pub enum Standing {
    Open,
    /// Its host may still have its processes or its workspace.
    Closing {
        since: Timestamp,
    },
    /// A row that names a rescue is never pruned.
    Closed {
        since: Timestamp,
        rescue: Option<String>,
    },
}

impl Store {
    pub fn save_tab(&self, row: TabRow) {
        self.save_tabs([row]);
    }

    /// After a crash the store has all of these rows, or none.
    pub fn save_tabs(&self, rows: impl IntoIterator<Item = TabRow>) {
        let write = |TabRow { id, label, record, standing }| {
            let (since, is_closed, rescue) = match standing {
                Standing::Open => (None, false, None),
                Standing::Closing { since } => (Some(since), false, None),
                Standing::Closed { since, rescue } => (Some(since), true, rescue),
            };
            let since = since.map(Timestamp::as_millisecond);
            Write::new(Some(Key::Record(id)), move |database| {
                let row = params![id.to_string(), label, record, since, is_closed, rescue];
                database.prepare_cached(SAVE)?.execute(row)
            })
        };
        self.worker.write(rows.into_iter().map(write).collect());
    }

    /// Returns the repositories that this project's latest tabs on that machine were made from.
    pub async fn sources_used(&self, project: String, destination: String) -> Result<Vec<String>> {
        self.run(move |database| {
            let mut query = database.prepare_cached(SOURCES)?;
            Ok(query
                .query_map([project, destination], |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Returns the records of the open and the closing tabs, oldest first. A record that cannot be
    /// read is an error that holds the tab's label.
    pub async fn unfinished_tabs<R>(&self) -> Result<Vec<Result<R, String>>>
    where
        R: DeserializeOwned + Send + 'static,
    {
        self.run(unfinished_tabs).await
    }

    /// Returns the records of the latest closed tabs, or of those with this label, oldest first.
    pub async fn closed_tabs<R>(&self, label: Option<String>) -> Result<Vec<R>>
    where
        R: DeserializeOwned + Send + 'static,
    {
        let sql =
            "SELECT record FROM tabs WHERE closed_at IS NOT NULL AND (?1 IS NULL OR ?1 IN (label, id))
                   ORDER BY closed_at DESC, rowid DESC LIMIT ?2";
        self.run(move |database| {
            oldest_first(database, sql, params![label, MAX_CLOSED_TABS as u32])
        })
        .await
    }

    /// Returns the records of all closed tabs that have a rescue, or this one, oldest first.
    pub async fn rescued_tabs<R>(&self, name: Option<String>) -> Result<Vec<R>>
    where
        R: DeserializeOwned + Send + 'static,
    {
        let sql = "SELECT record FROM tabs WHERE rescue IS NOT NULL AND (?1 IS NULL OR rescue = ?1)
                   ORDER BY closed_at DESC, rowid DESC";
        self.run(move |database| oldest_first(database, sql, [name])).await
    }

    /// Returns the values that the latest records have at this JSON path, the latest first. A launch
    /// that never got a workspace on its machine does not count.
    pub async fn recent(&self, path: &'static str) -> Result<Vec<String>> {
        self.run(move |database| {
            let mut query = database.prepare(RECENT)?;
            Ok(query.query_map([path], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Returns the newest tab, open or closed, that has this label or id.
    pub async fn latest_tab(&self, label: String) -> Result<Option<TabId>> {
        self.run(move |database| {
            let sql = "SELECT id FROM tabs WHERE label = ?1 OR id = ?1 ORDER BY rowid DESC LIMIT 1";
            let id: Option<String> =
                database.query_row(sql, [label], |row| row.get(0)).optional()?;
            Ok(id.map(TabId::try_from).transpose()?)
        })
        .await
    }

    pub fn save_picture(&self, id: TabId, picture: &Picture) {
        let json = serde_json::to_string(picture).unwrap_or_default();
        let sql = "UPDATE tabs SET picture = ?2 WHERE id = ?1 AND closed_at IS NULL";
        self.overwrite(Key::Picture(id), move |database| {
            database.execute(sql, params![id.to_string(), json])
        });
    }

    pub async fn picture(&self, id: TabId) -> Result<Option<Picture>> {
        self.run(move |database| {
            let sql = "SELECT picture FROM tabs WHERE id = ?";
            let json: Option<String> =
                database.query_row(sql, [id.to_string()], |row| row.get(0))?;
            Ok(json.and_then(|json| parse_or_log("a picture", &json)))
        })
        .await
    }
}

pub fn unfinished_tabs<R: DeserializeOwned>(
    database: &Connection,
) -> Result<Vec<Result<R, String>>> {
    let sql = "SELECT label, record FROM tabs WHERE NOT is_cleaned_up ORDER BY rowid";
    let mut query = database.prepare(sql)?;
    let rows = query.query_map([], |row| {
        let json = row.get_ref(1)?.as_str().unwrap_or_default();
        Ok(serde_json::from_str(json).ok().ok_or(row.get(0)?))
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// `sql` selects the newest first, so that it can have a limit.
fn oldest_first<R: DeserializeOwned>(
    database: &Connection,
    sql: &str,
    values: impl Params,
) -> Result<Vec<R>> {
    let mut query = database.prepare_cached(sql)?;
    let rows = query.query_map(values, |row| {
        Ok(parse_or_log("a closed tab", row.get_ref(0)?.as_str().unwrap_or_default()))
    })?;
    let records: Vec<Option<R>> = rows.collect::<Result<_, _>>()?;
    Ok(records.into_iter().flatten().rev().collect())
}
