//! Messages that wait in a queue, and those whose fate is unknown.

use std::collections::VecDeque;

use anyhow::Result;
use janus_protocol::client::QueuedMessage;
use janus_protocol::{SendId, TabId};
use janus_secrets::Mask;

use super::Store;
use crate::sends::Queued;

impl Store {
    pub async fn messages(&self, tab: TabId) -> Result<Vec<QueuedMessage>> {
        self.run(move |database| {
            let mut query = database
                .prepare("SELECT text, unconfirmed FROM sends WHERE tab = ? ORDER BY rowid")?;
            query
                .query_and_then([tab.to_string()], |row| {
                    Ok(QueuedMessage { text: row.get(0)?, unconfirmed: row.get(1)? })
                })?
                .collect()
        })
        .await
    }

    pub fn forget_unconfirmed(&self, tab: TabId) {
        self.write(move |database| {
            database.execute(
                "DELETE FROM sends WHERE tab = ? AND unconfirmed IS NOT NULL",
                [tab.to_string()],
            )
        });
    }

    pub fn add_send(
        &self,
        tab: TabId,
        message: &Queued,
        mask: &Mask,
    ) -> impl Future<Output = Result<()>> + use<> {
        let text = mask.text(&message.text);
        let row =
            (message.id.to_string(), tab.to_string(), message.now, text != message.text, text);
        self.run(move |database| {
            database.execute(
                "INSERT INTO sends (id, tab, now, is_masked, text) VALUES (?, ?, ?, ?, ?)",
                row,
            )?;
            Ok(())
        })
    }

    pub fn remove_send(&self, id: SendId) {
        self.write(move |database| {
            database.execute("DELETE FROM sends WHERE id = ?", [id.to_string()])
        });
    }

    pub fn keep_send(&self, id: SendId, reason: String) {
        self.write(move |database| {
            database.execute(
                "UPDATE sends SET unconfirmed = ?2 WHERE id = ?1",
                [id.to_string(), reason],
            )
        });
    }

    /// A message that held a token was stored without it, and cannot be typed as it was meant.
    /// Also returns whether there was such a message.
    pub async fn queue(&self, tab: TabId) -> Result<(VecDeque<Queued>, bool)> {
        self.run(move |database| {
            let tab = [tab.to_string()];
            let given_up = database.execute(
                "UPDATE sends SET unconfirmed = 'it held a token, and the hub restarted' WHERE tab = ? AND is_masked AND unconfirmed IS NULL",
                tab.clone(),
            )?;
            let mut query = database.prepare("SELECT id, text, now FROM sends WHERE tab = ? AND unconfirmed IS NULL ORDER BY rowid")?;
            let read = |row: &rusqlite::Row| Ok(Queued { id: row.get::<_, String>(0)?.try_into()?, text: row.get(1)?, now: row.get(2)?, is_with_host: true });
            Ok((query.query_and_then(tab, read)?.collect::<Result<_>>()?, given_up > 0))
        })
        .await
    }
}
