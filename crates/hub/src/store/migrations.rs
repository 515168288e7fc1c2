//! Opens the store, and brings one of an earlier format up to date.

use std::path::Path;

use anyhow::{Result, ensure};
use janus_sys::files;
use rusqlite::Connection;

use super::format_2;

/// The store's format is the number of these that have run. A released one is never edited.
const MIGRATIONS: [fn(&Connection) -> Result<()>; 3] = [
    |database| Ok(database.execute_batch(include_str!("format_1.sql"))?),
    format_2::migrate,
    |database| Ok(database.execute_batch(include_str!("format_3.sql"))?),
];

pub fn open(path: &Path) -> Result<Connection> {
    // SQLite gives its side files the mode of this one.
    files::lock_file(path)?;
    let mut database = Connection::open(path)?;
    let format = format_of(&database)?;
    // On macOS only a full sync reaches the disk. Other systems ignore that setting.
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608;",
    )?;
    for (number, migrate) in (1..).zip(MIGRATIONS).skip(format as usize) {
        let step = database.transaction()?;
        migrate(&step)?;
        step.pragma_update(None, "user_version", number)?;
        step.commit()?;
    }
    Ok(database)
}

pub fn is_current(database: &Connection) -> Result<bool> {
    Ok(format_of(database)? as usize == MIGRATIONS.len())
}

/// Fails if the store is from a newer Janus.
fn format_of(database: &Connection) -> Result<u32> {
    let format: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        format as usize <= MIGRATIONS.len(),
        "it has format version {format}, and this janus knows up to {}. It was left as it is. \
         Update janus.",
        MIGRATIONS.len()
    );
    Ok(format)
}
