//! Keeps the store within its limits, by forgetting the tabs that closed longest ago.

use rusqlite::Connection;

use super::{Key, Store};

pub const MAX_CLOSED_TABS: usize = 1000;
/// The transcripts of all closed tabs together stay under this.
const MAX_CLOSED_FEED_BYTES: i64 = 1 << 30;

impl Store {
    pub fn prune(&self) {
        self.overwrite(Key::Pruning, |database| {
            prune(database, MAX_CLOSED_TABS, MAX_CLOSED_FEED_BYTES)
        });
        self.to_index.notify_one();
    }
}

/// Returns how many transcripts went. A tab that has a rescue loses only its transcript and its
/// messages, because its row is how that rescue is found.
fn prune(database: &Connection, max_tabs: usize, max_feed_bytes: i64) -> rusqlite::Result<usize> {
    let sql = "SELECT id, rescue IS NOT NULL, feed_bytes FROM tabs
               WHERE closed_at IS NOT NULL AND is_cleaned_up ORDER BY closed_at DESC";
    let closed: Vec<(String, bool, i64)> = database
        .prepare_cached(sql)?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let (mut feed_total, mut pruned) = (0, 0);
    for (newer, (id, has_rescue, feed_bytes)) in closed.into_iter().enumerate() {
        feed_total += feed_bytes;
        let is_too_old = newer >= max_tabs;
        let execute = |sql| database.prepare_cached(sql)?.execute([&id]);
        if feed_bytes > 0 && (is_too_old || newer > 0 && feed_total > max_feed_bytes) {
            execute("DELETE FROM feed WHERE tab = ?")?;
            execute("UPDATE tabs SET feed_bytes = 0 WHERE id = ?")?;
            pruned += 1;
        }
        if is_too_old {
            execute("DELETE FROM sends WHERE tab = ?")?;
            execute("DELETE FROM documents WHERE kind = 'message' AND owner = ?")?;
        }
        if is_too_old && !has_rescue {
            execute("DELETE FROM feed WHERE tab = ?")?;
            execute("DELETE FROM tabs WHERE id = ?")?;
        }
    }
    Ok(pruned)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each tab has a rescue or none, and a transcript of 10 bytes. The first closed longest ago.
    fn store_with(rescues: &[Option<&str>]) -> (Connection, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let database = crate::store::migrations::open(&folder.path().join("store")).unwrap();
        for (id, rescue) in (0..).zip(rescues) {
            let sql =
                "INSERT INTO tabs (id, label, record, closed_at, is_cleaned_up, rescue, feed_bytes)
                       VALUES (?1, 'a', '{}', ?1, TRUE, ?2, 10)";
            database.execute(sql, (id, rescue)).unwrap();
            let sql = "INSERT INTO feed (tab, key, entry, revision) VALUES (?, 'k', '{}', 1)";
            database.execute(sql, [id]).unwrap();
        }
        (database, folder)
    }

    fn tabs_and_transcripts(database: &Connection) -> (String, String) {
        let sql = "SELECT (SELECT group_concat(id ORDER BY id) FROM tabs),
                          (SELECT group_concat(tab ORDER BY tab) FROM feed)";
        database.query_row(sql, [], |row| row.try_into()).unwrap()
    }

    #[test]
    fn the_oldest_tabs_go_unless_they_have_a_rescue() {
        let (database, _folder) = store_with(&[None, Some("work"), None, None, None]);
        prune(&database, 2, 1000).unwrap();
        assert_eq!(tabs_and_transcripts(&database), ("1,3,4".into(), "3,4".into()));
    }

    #[test]
    fn the_oldest_transcripts_go_when_they_are_too_large_together() {
        let (database, _folder) = store_with(&[None, None, None]);
        prune(&database, 10, 25).unwrap();
        assert_eq!(tabs_and_transcripts(&database), ("0,1,2".into(), "1,2".into()));
    }
}
