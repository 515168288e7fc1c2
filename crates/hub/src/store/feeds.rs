//! The entries of each tab's feed.

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::feed::{Change, Entry, NumberedEntry, Update, Usage};
use rusqlite::{Connection, OptionalExtension, params};

use super::{Store, parse_or_log};

const LATEST_REVISION: &str = "SELECT coalesce(max(revision), 0) FROM feed WHERE tab = ?";
// Beside its own fields, a stored entry may be marked as `growing` or as `withdrawn`.
const PUT: &str = "
    INSERT INTO feed (tab, key, entry, revision) VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET entry = ?3, revision = ?4
    WHERE entry != ?3 AND entry ->> 'withdrawn' IS NULL";
const DRAFT: &str = "
    INSERT INTO feed (tab, key, entry, revision) VALUES (?1, ?2, json_set(?3, '$.growing', 1), ?4)
    ON CONFLICT DO UPDATE SET entry = excluded.entry, revision = ?4
    WHERE entry ->> 'withdrawn' IS NULL
        AND (entry ->> 'growing' OR length(entry) < length(?3) AND entry ->> 'output' IS NULL)";
const SET_OUTPUT: &str = "
    UPDATE feed SET entry = json_remove(json_set(entry, '$.output', ?3), '$.growing'), revision = ?4
    WHERE tab = ?1 AND key = ?2 AND entry ->> 'kind' != 'usage'";
/// The reply that is being written has this key.
const SAYING_KEY: &str = "saying";
/// A hook can be late, so that the finished reply is here already.
const SAYING: &str = "
    INSERT INTO feed (tab, key, entry, revision)
    SELECT ?1, ?2, json_object('kind', 'reply', 'text', ?3), ?4 WHERE NOT EXISTS (
        SELECT 1 FROM (SELECT entry FROM feed WHERE tab = ?1 ORDER BY revision DESC LIMIT 12)
        WHERE entry ->> 'kind' = 'reply' AND entry ->> 'withdrawn' IS NULL
          AND instr(entry ->> 'text', ?3) = 1)
    ON CONFLICT DO UPDATE SET entry = excluded.entry, revision = ?4";
const REKEY: &str = "UPDATE OR IGNORE feed SET key = ?3 WHERE tab = ?1 AND key = ?2";
const WITHDRAW: &str = "
    UPDATE feed SET entry = json_set(entry, '$.withdrawn', 1), revision = ?3
    WHERE tab = ?1 AND key = ?2";
/// The tokens were used all the same.
const REWOUND_KEYS: &str = "
    SELECT key FROM feed WHERE tab = ?1 AND entry ->> 'kind' != 'usage'
        AND number >= (SELECT number FROM feed WHERE tab = ?1 AND key = ?2)";
const PAGE_BYTES: usize = 1 << 20;

impl Store {
    pub fn update_feed(&self, tab: TabId, updates: Vec<Update>) {
        let tab = tab.to_string();
        self.write(move |database| {
            let revision = database.query_row(LATEST_REVISION, [&tab], |row| row.get(0))?;
            let mut writer = Writer { database, tab: &tab, revision };
            updates.iter().try_for_each(|update| writer.apply(update))?;
            Ok(updates.len())
        });
        self.to_index.notify_one();
    }

    /// Returns the sum of the tab's usage entries.
    pub async fn total_usage(&self, tab: TabId) -> Result<Usage> {
        let sql = "SELECT total(entry ->> 'input'), total(entry ->> 'output') FROM feed
                   WHERE tab = ? AND entry ->> 'kind' = 'usage'";
        self.run(move |database| {
            let (input, output): (f64, f64) =
                database.query_row(sql, [tab.to_string()], |row| row.try_into())?;
            Ok(Usage { input: input as u64, output: output as u64 })
        })
        .await
    }

    pub async fn latest_revision(&self, tab: TabId) -> Result<i64> {
        self.run(move |database| {
            Ok(database.query_row(LATEST_REVISION, [tab.to_string()], |row| row.get(0))?)
        })
        .await
    }

    /// Returns whether any entry came from this conversation.
    pub async fn has_conversation(&self, tab: TabId, conversation: &str) -> Result<bool> {
        let row = [tab.to_string(), conversation.into()];
        let sql = "SELECT EXISTS (SELECT 1 FROM feed
                   WHERE tab = ?1 AND key > ?2 || ':' AND key < ?2 || ';')";
        self.run(move |database| Ok(database.query_row(sql, row, |row| row.get(0))?)).await
    }

    /// Returns the entries after number `after`, and the last one's number if more follow.
    pub async fn feed_page(&self, tab: TabId, after: i64) -> Result<(Vec<Entry>, Option<i64>)> {
        let (page, more) = self.run(move |database| page(database, tab, "number", after)).await?;
        let more = page.last().filter(|_| more).map(|(number, _)| *number);
        Ok((page.into_iter().filter_map(|(_, numbered)| numbered.entry).collect(), more))
    }

    /// Returns a page of the entries that were added or changed after a revision, and the revision
    /// of the last of them.
    pub async fn feed_changes(&self, tab: TabId, after: i64) -> Result<(Vec<NumberedEntry>, i64)> {
        let (page, _) = self.run(move |database| page(database, tab, "revision", after)).await?;
        let revision = page.last().map_or(after, |(revision, _)| *revision);
        Ok((page.into_iter().map(|(_, numbered)| numbered).collect(), revision))
    }

    /// With no `conversation`, it is the first of all.
    pub async fn first_prompt(
        &self,
        tab: TabId,
        conversation: Option<String>,
    ) -> Result<Option<String>> {
        let sql = "
            SELECT entry ->> 'text' FROM (
                SELECT entry FROM feed WHERE tab = ?1 AND number >= iif(?2 IS NULL, 0, (
                    SELECT min(+number) FROM feed
                    WHERE tab = ?1 AND key > ?2 || ':' AND key < ?2 || ';'))
                ORDER BY number LIMIT 100)
            WHERE entry ->> 'kind' = 'prompt' AND entry ->> 'withdrawn' IS NULL LIMIT 1";
        self.run(move |database| {
            let mut query = database.prepare_cached(sql)?;
            Ok(query.query_row((tab.to_string(), conversation), |row| row.get(0)).optional()?)
        })
        .await
    }

    /// Returns the last thing that the agent did or said after the last prompt, and the last thing
    /// that it said then. Only the newest entries are looked at.
    pub async fn last_step_and_reply(&self, tab: TabId) -> Result<[Option<Entry>; 2]> {
        let sql =
            "SELECT entry FROM (SELECT entry FROM feed WHERE tab = ? ORDER BY number DESC LIMIT 30)
                   WHERE entry ->> 'withdrawn' IS NULL";
        self.run(move |database| {
            let mut query = database.prepare_cached(sql)?;
            let (mut rows, mut step) = (query.query([tab.to_string()])?, None);
            while let Some(row) = rows.next()? {
                match parse_or_log("a transcript's entry", row.get_ref(0)?.as_str()?) {
                    Some(Entry::Prompt { .. }) => break,
                    Some(reply @ Entry::Reply { .. }) => {
                        return Ok([step.or(Some(reply.clone())), Some(reply)]);
                    }
                    Some(
                        call @ (Entry::Command { .. } | Entry::Edit { .. } | Entry::Tool { .. }),
                    ) => {
                        step.get_or_insert(call);
                    }
                    _ => {}
                }
            }
            Ok([step, None])
        })
        .await
    }

    /// The text is empty unless a reply came after the last prompt.
    pub async fn last_reply(&self, tab: TabId) -> Result<String> {
        let sql = "SELECT iif(entry ->> 'kind' = 'reply', entry ->> 'text', '') FROM feed
                   WHERE tab = ? AND entry ->> 'kind' IN ('prompt', 'reply')
                       AND entry ->> 'withdrawn' IS NULL
                   ORDER BY number DESC LIMIT 1";
        self.run(move |database| {
            Ok(database
                .query_row(sql, [tab.to_string()], |row| row.get(0))
                .optional()?
                .unwrap_or_default())
        })
        .await
    }
}

/// Gives each changed row a revision of its own, since a page may end after any of them.
struct Writer<'a> {
    database: &'a Connection,
    tab: &'a str,
    revision: i64,
}

impl Writer<'_> {
    fn apply(&mut self, Update { key, change }: &Update) -> rusqlite::Result<()> {
        let json = |entry| serde_json::to_string(entry).unwrap_or_default();
        match change {
            Change::Put(entry) => {
                self.end_saying(key, entry)?;
                self.write(PUT, key, &json(entry))
            }
            Change::Draft(entry) => self.write(DRAFT, key, &json(entry)),
            Change::Output(output) => self.write(SET_OUTPUT, key, output),
            Change::Saying(text) if text.is_empty() => Ok(()),
            Change::Saying(text) => self.write(SAYING, SAYING_KEY, text),
            Change::Rewind => {
                let mut query = self.database.prepare(REWOUND_KEYS)?;
                let keys = query.query_map([self.tab, key], |row| row.get(0))?;
                keys.collect::<Result<Vec<String>, _>>()?
                    .iter()
                    .try_for_each(|key| self.withdraw(key))
            }
        }
    }

    /// A reply takes the place of what was being said. A prompt shows that the CLI did not keep it.
    fn end_saying(&mut self, key: &str, entry: &Entry) -> rusqlite::Result<()> {
        let rekey =
            |key: &str| self.database.prepare_cached(REKEY)?.execute([self.tab, SAYING_KEY, key]);
        match entry {
            Entry::Reply { .. } => rekey(key).map(drop),
            Entry::Prompt { .. } => {
                let unkept = format!("{SAYING_KEY}-{}", self.revision);
                rekey(&unkept)?;
                self.withdraw(&unkept)
            }
            _ => Ok(()),
        }
    }

    fn write(&mut self, sql: &str, key: &str, value: &str) -> rusqlite::Result<()> {
        self.revision += 1;
        let row = params![self.tab, key, value, self.revision];
        self.database.prepare_cached(sql)?.execute(row).map(drop)
    }

    fn withdraw(&mut self, key: &str) -> rusqlite::Result<()> {
        self.revision += 1;
        let row = params![self.tab, key, self.revision];
        self.database.prepare_cached(WITHDRAW)?.execute(row).map(drop)
    }
}

/// Each entry comes with its value in `column`. Also returns whether the page is full.
fn page(
    database: &Connection,
    tab: TabId,
    column: &'static str,
    after: i64,
) -> Result<(Vec<(i64, NumberedEntry)>, bool)> {
    let mut query = database.prepare(&format!(
        "SELECT {column}, number, iif(entry ->> 'withdrawn', 'null', entry) FROM feed
         WHERE tab = ? AND {column} > ? ORDER BY {column}"
    ))?;
    let mut rows = query.query(params![tab.to_string(), after])?;
    let (mut entries, mut bytes) = (Vec::new(), 0);
    while bytes < PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let json = row.get_ref(2)?.as_str()?;
        if let Some(entry) = parse_or_log("a transcript's entry", json) {
            entries.push((row.get(0)?, NumberedEntry { number: row.get(1)?, entry }));
            bytes += json.len();
        }
    }
    Ok((entries, bytes >= PAGE_BYTES))
}
