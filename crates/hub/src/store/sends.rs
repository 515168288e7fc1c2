//! Messages that wait in a queue, and those whose fate is unknown.

use anyhow::Result;
use janus_protocol::client::QueuedMessage;
use janus_protocol::{SendId, TabId};
use rusqlite::params;

use super::Store;

pub struct StoredSend {
    pub id: SendId,
    pub text: String,
    pub now: bool,
    /// The text held a token and is stored without it, so it cannot be typed as it was meant.
    pub is_masked: bool,
}

impl Store {
    pub async fn messages(&self, tab: TabId) -> Result<Vec<QueuedMessage>> {
        self.run(move |database| {
            let sql = "SELECT text, unconfirmed FROM sends WHERE tab = ? ORDER BY rowid";
            let mut query = database.prepare(sql)?;
            let messages = query.query_map([tab.to_string()], |row| {
                Ok(QueuedMessage { text: row.get(0)?, unconfirmed: row.get(1)? })
            })?;
            Ok(messages.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Returns the messages that have yet to be typed, in order.
    pub async fn queue(&self, tab: TabId) -> Result<Vec<StoredSend>> {
        self.run(move |database| {
            let sql = "SELECT id, text, now, is_masked FROM sends
                       WHERE tab = ? AND unconfirmed IS NULL ORDER BY rowid";
            let mut query = database.prepare_cached(sql)?;
            let sends = query.query_and_then([tab.to_string()], |row| -> Result<StoredSend> {
                let (id, text, now, is_masked): (String, _, _, _) = row.try_into()?;
                Ok(StoredSend { id: id.try_into()?, text, now, is_masked })
            })?;
            Ok(sends.filter_map(|send| send.map_err(janus_sys::log).ok()).collect())
        })
        .await
    }

    pub fn add_send(&self, tab: TabId, send: StoredSend) {
        let sql = "INSERT INTO sends (id, tab, now, is_masked, text) VALUES (?, ?, ?, ?, ?)";
        self.write(move |database| {
            let row =
                params![send.id.to_string(), tab.to_string(), send.now, send.is_masked, send.text];
            database.execute(sql, row)
        });
    }

    pub fn remove_send(&self, id: SendId) {
        let sql = "DELETE FROM sends WHERE id = ?";
        self.write(move |database| database.execute(sql, [id.to_string()]));
    }

    pub fn mark_unconfirmed(&self, id: SendId, reason: String) {
        let sql = "UPDATE sends SET unconfirmed = ?2 WHERE id = ?1";
        self.write(move |database| database.execute(sql, params![id.to_string(), reason]));
    }

    pub fn forget_unconfirmed(&self, tab: TabId) {
        let sql = "DELETE FROM sends WHERE tab = ? AND unconfirmed IS NOT NULL";
        self.write(move |database| database.execute(sql, [tab.to_string()]));
    }
}
