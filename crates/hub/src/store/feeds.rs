//! The entries of each tab's feed.

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::feed::{Change, Entry, Update, Usage};
use rusqlite::{Connection, params};

use super::Store;

const PAGE_BYTES: usize = 1 << 20;

impl Store {
    /// Returns the tab's token total if that may have changed.
    pub fn update_feed(
        &self,
        tab: TabId,
        updates: Vec<Update>,
    ) -> impl Future<Output = Result<Option<Usage>>> + use<> {
        self.run(move |database| {
            let (tab, step) = (tab.to_string(), database.unchecked_transaction()?);
            let mut has_usage = false;
            for Update { key, change } in updates {
                has_usage |= matches!(change, Change::Put(Entry::Usage(_)));
                let (sql, value) = match change {
                    Change::Put(entry) => (
                        "INSERT INTO feed (tab, key, entry) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET entry = ?3 WHERE entry != ?3",
                        serde_json::to_string(&entry)?,
                    ),
                    Change::Output(output) => {
                        ("UPDATE feed SET entry = json_set(entry, '$.output', ?3) WHERE tab = ?1 AND key = ?2 AND entry ->> 'kind' != 'usage'", output)
                    }
                };
                step.prepare_cached(sql)?.execute([&tab, &key, &value])?;
            }
            step.commit()?;
            has_usage.then(|| total(database, &tab)).transpose()
        })
    }

    /// Whether any entry came from this conversation.
    pub async fn has_conversation(&self, tab: TabId, conversation: &str) -> Result<bool> {
        let row = [tab.to_string(), conversation.into()];
        let sql = "SELECT EXISTS (SELECT 1 FROM feed WHERE tab = ?1 AND key > ?2 || ':' AND key < ?2 || ';')";
        self.run(move |database| Ok(database.query_row(sql, row, |row| row.get(0))?)).await
    }

    /// The entries after number `after`, and the last one's number if more follow.
    pub async fn feed_page(&self, tab: TabId, after: i64) -> Result<(Vec<Entry>, Option<i64>)> {
        self.run(move |database| {
            let mut query = database.prepare(
                "SELECT number, entry FROM feed WHERE tab = ? AND number > ? ORDER BY number",
            )?;
            let mut rows = query.query(params![tab.to_string(), after])?;
            let (mut entries, mut bytes) = (Vec::new(), 0);
            while let Some(row) = rows.next()? {
                let json = row.get_ref(1)?.as_str()?;
                entries.push(serde_json::from_str(json)?);
                bytes += json.len();
                if bytes >= PAGE_BYTES {
                    return Ok((entries, Some(row.get(0)?)));
                }
            }
            Ok((entries, None))
        })
        .await
    }
}

fn total(database: &Connection, tab: &str) -> Result<Usage> {
    let sql = "SELECT total(entry ->> 'input'), total(entry ->> 'output') FROM feed WHERE tab = ? AND entry ->> 'kind' = 'usage'";
    let (input, output): (f64, f64) = database.query_row(sql, [tab], |row| row.try_into())?;
    Ok(Usage { input: input as u64, output: output as u64 })
}
