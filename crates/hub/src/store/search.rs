//! Finds text in the feeds of all tabs, through an index of their words.
//!
//! Triggers note which entries have changed. The index takes those in later and a few at a time, so
//! that a reply which grows is not indexed again for each word, and an upgrade need not wait.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_protocol::client::Found;
use janus_protocol::feed::{Entry, Match};
use janus_protocol::{Failure, plain_line};
use regex::{Regex, RegexBuilder};
use rusqlite::{Connection, params};

use super::Store;

const MAX_MATCHES: usize = 100;
const MAX_TEXT_BYTES: usize = 1000;
const INDEXING_DELAY: Duration = Duration::from_secs(3);
/// One batch keeps the store from its other work for a few milliseconds.
const BATCH_BYTES: usize = 512 << 10;
const BATCH_ENTRIES: u32 = 2000;
/// A shorter beginning would stand for too many words.
const MIN_PREFIX_CHARS: usize = 3;
const EXCERPT_BYTES_BEFORE: usize = 40;
const EXCERPT_BYTES: usize = 200;

const UNINDEXED: &str = "
    SELECT number, iif(entry ->> 'withdrawn', NULL, entry) FROM unindexed LEFT JOIN feed USING (number)
    ORDER BY number DESC LIMIT ?";
const MATCHES: &str = "
    SELECT tabs.id, tabs.label, tabs.closed_at IS NULL, feed.number, entry ->> 'kind', entry, key
    FROM words CROSS JOIN feed ON feed.number = words.rowid CROSS JOIN tabs ON tabs.id = feed.tab
    WHERE words MATCH ?1 AND (?2 IS NULL OR ?2 IN (tabs.label, tabs.id)) AND words.rowid BETWEEN ?3 AND ?4
    ORDER BY words.rowid DESC LIMIT ?5";
const SPAN: &str = "
    SELECT coalesce(min((SELECT min(number) FROM feed WHERE tab = tabs.id)), 0),
           coalesce(max((SELECT max(number) FROM feed WHERE tab = tabs.id)), 0)
    FROM tabs WHERE ?1 IN (label, id)";

/// These scripts put no spaces between words, so each of their letters is indexed as one.
static UNSPACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]").expect("it is valid")
});

impl Store {
    /// This never returns.
    pub async fn keep_indexing(&self) {
        loop {
            tokio::time::sleep(INDEXING_DELAY).await;
            self.update_index().await.unwrap_or_else(janus_sys::log);
            self.to_index.notified().await;
        }
    }

    async fn update_index(&self) -> Result<()> {
        while self.run(index_batch).await? {}
        Ok(())
    }

    /// Finds the entries that have these words in a row. The last may be the beginning of one.
    /// `tab` is an id, or a label that several tabs may have had.
    pub async fn search(&self, text: &str, tab: Option<String>) -> Result<Found> {
        ensure!(
            text.len() <= MAX_TEXT_BYTES,
            Failure::usage(format!("A search takes up to {MAX_TEXT_BYTES} bytes."))
        );
        let spaced = spaced(text);
        let words: Vec<_> = spaced
            .split(|each: char| !each.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let last = words.last().ok_or(Failure::usage("A search needs a letter or a digit."))?;
        let prefix = if last.chars().count() >= MIN_PREFIX_CHARS { "*" } else { "" };
        let phrase = format!("\"{}\"{prefix}", spaced.replace(['"', '\0'], " "));
        let place = RegexBuilder::new(&words.join(r"[\W_]*")).case_insensitive(true).build()?;
        self.update_index().await.context("The newest entries cannot be indexed")?;
        self.run(move |database| find(database, &phrase, tab, &place)).await
    }
}

fn spaced(text: &str) -> String {
    if text.is_ascii() { text.into() } else { UNSPACED.replace_all(text, " $0 ").into() }
}

fn text_of(json: &str) -> String {
    let Ok(mut entry) = serde_json::from_str::<Entry>(json) else { return String::new() };
    entry.texts().into_iter().map(std::mem::take).collect::<Vec<_>>().join("\n")
}

/// Returns whether there was anything to do.
fn index_batch(database: &Connection) -> Result<bool> {
    let transaction = database.unchecked_transaction()?;
    let mut query = database.prepare_cached(UNINDEXED)?;
    let (mut rows, mut batch, mut bytes) = (query.query([BATCH_ENTRIES])?, Vec::new(), 0);
    while bytes < BATCH_BYTES
        && let Some(row) = rows.next()?
    {
        let text = row.get_ref(1)?.as_str().map(text_of).unwrap_or_default();
        bytes += text.len();
        batch.push((row.get::<_, i64>(0)?, text));
    }
    drop(rows);
    let Some((lowest, _)) = batch.last() else { return Ok(false) };
    // The index takes rising numbers most cheaply.
    for (number, _) in batch.iter().rev() {
        database.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([number])?;
    }
    for (number, text) in batch.iter().rev().filter(|(_, text)| !text.is_empty()) {
        let mut insert =
            database.prepare_cached("INSERT INTO words (rowid, text) VALUES (?, ?)")?;
        insert.execute((number, spaced(text)))?;
    }
    database.execute("DELETE FROM unindexed WHERE number >= ?", [lowest])?;
    transaction.commit()?;
    Ok(true)
}

fn find(database: &Connection, phrase: &str, tab: Option<String>, place: &Regex) -> Result<Found> {
    let (first, last): (i64, i64) = match &tab {
        Some(tab) => database.query_row(SPAN, [tab], |row| row.try_into())?,
        None => (0, i64::MAX),
    };
    let mut query = database.prepare_cached(MATCHES)?;
    let rows =
        query.query_map(params![phrase, tab, first, last, MAX_MATCHES as u32 + 1], |row| {
            let (id, label, is_open, number, kind, json, key): (_, _, _, _, _, String, String) =
                row.try_into()?;
            let excerpt = excerpt(&text_of(&json), place);
            Ok((key, Match { id, label, is_open, number, kind, excerpt }))
        })?;
    let mut matches: Vec<_> = rows.collect::<Result<_, _>>()?;
    let is_cut = matches.len() > MAX_MATCHES;
    matches.truncate(MAX_MATCHES);
    // A tab that was reopened has its earlier conversation again, under a new id.
    let mut holders = HashMap::new();
    matches.retain(|(key, each)| {
        let holder = holders.entry((each.label.clone(), key.clone(), each.excerpt.clone()));
        *holder.or_insert_with(|| each.id.clone()) == each.id
    });
    let matches = matches.into_iter().map(|(_, each)| each).collect();
    Ok(Found { matches, is_cut })
}

fn excerpt(text: &str, place: &Regex) -> String {
    let begins_word =
        |at: &usize| !text[..*at].ends_with(|each: char| each.is_ascii_alphanumeric());
    let at = place.find_iter(text).map(|found| found.start()).find(begins_word).unwrap_or(0);
    let start = text.floor_char_boundary(at.saturating_sub(EXCERPT_BYTES_BEFORE));
    let end = text.ceil_char_boundary(start + EXCERPT_BYTES);
    let [before, after] = [start > 0, end < text.len()].map(|is_cut| if is_cut { "…" } else { "" });
    let words: Vec<_> = text[start..end].split_whitespace().collect();
    plain_line(&format!("{before}{}{after}", words.join(" ")))
}
