//! OpenCode's conversations, which are rows in one SQLite file. The position is a time of change.

use std::path::Path;

use anyhow::Result;
use janus_protocol::feed::Entry;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use crate::diff::{hunks, new_file_diff};
use crate::json::{string, text};
use crate::record::Batch;

const CHANGES: &str = "
    SELECT part.time_updated, part.id, part.data, message.data ->> 'role'
      FROM part JOIN message ON message.id = part.message_id
     WHERE part.session_id = ?1 AND part.time_updated > ?2
    UNION ALL
    SELECT time_updated, id, data, 'message' FROM message
     WHERE session_id = ?1 AND time_updated > ?2
     ORDER BY 1, 2";
/// A row is stamped a little before it can be seen, so the newest are read again next time.
const COMMIT_LAG_MILLISECONDS: i64 = 2000;

/// Moves the log's changes into the file. The log has checksums, so masking would void it.
pub fn checkpoint(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
        let database = Connection::open(path)?;
        database.query_row("PRAGMA wal_checkpoint(TRUNCATE)", (), |_| Ok(()))?;
    }
    Ok(())
}

pub fn open(path: &Path) -> Result<Connection> {
    anyhow::ensure!(path.is_file(), "{} is not a file", path.display());
    let mut flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    flags.set(OpenFlags::SQLITE_OPEN_NOFOLLOW, crate::storage::fence(path).is_some());
    let database = Connection::open_with_flags(path, flags)?;
    // A view in a table's place could compute for ever.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    Ok(database)
}

pub fn read(path: &Path, conversation: &str, position: u64) -> Result<Batch> {
    let database = open(path)?;
    let now = std::time::UNIX_EPOCH.elapsed()?.as_millis() as i64;
    let mut query = database.prepare(CHANGES)?;
    let mut rows = query.query((conversation, position as i64))?;
    let mut batch = Batch::at(position);
    while let Some(row) = rows.next()? {
        let changed: i64 = row.get(0)?;
        let is_settled = changed < now - COMMIT_LAG_MILLISECONDS;
        if batch.is_full() && changed as u64 > batch.position && batch.position > position {
            break;
        }
        if let Ok(data) = serde_json::from_slice(row.get_ref(2)?.as_bytes()?) {
            read_row(
                row.get(1)?,
                &data,
                &row.get::<_, Option<String>>(3)?.unwrap_or_default(),
                &mut batch,
            );
        }
        if is_settled {
            batch.position = changed as u64;
        }
    }
    // It counts nothing for a model whose prices it does not know.
    let sql = "SELECT total(cost) FROM session WHERE id = ?1 OR parent_id = ?1";
    let cost = database.query_row(sql, [conversation], |row| row.get(0));
    batch.gauges.cost_usd = cost.ok().filter(|&cost| cost > 0.0);
    // Until it has named a session, its title is the time at which that began.
    let sql = "SELECT title FROM session WHERE id = ? AND title NOT LIKE 'New session - %'";
    batch.gauges.title = database.query_row(sql, [conversation], |row| row.get(0)).ok();
    Ok(batch)
}

fn read_row(key: String, data: &Value, role: &str, batch: &mut Batch) {
    let state = &data["state"];
    match (role, data["type"].as_str()) {
        ("message", _) => {
            batch.note_model(&data["modelID"]);
            batch.count(
                &key,
                &data["tokens"],
                &["/input", "/cache/read", "/cache/write"],
                &["/output", "/reasoning"],
            );
            match data["error"]["name"].as_str() {
                Some("MessageAbortedError") => {
                    batch.put(key, Entry::Notice { text: "Interrupted".into() })
                }
                Some(_) => batch
                    .put(key, Entry::Notice { text: string(&data["error"]["data"]["message"]) }),
                None => {}
            }
        }
        (_, Some("text")) if data["synthetic"] == true => {}
        ("user", Some("text")) => batch.put(key, Entry::Prompt { text: text(&data["text"]) }),
        (_, Some("text")) => batch.put(key, Entry::Reply { text: text(&data["text"]) }),
        (_, Some("tool")) if state["status"] != "pending" => {
            batch.note_sub_agent(&state["metadata"]["sessionId"]);
            batch.put(key, tool_call(&string(&data["tool"]), state))
        }
        _ => {}
    }
}

fn tool_call(name: &str, state: &Value) -> Entry {
    let input = &state["input"];
    // Half of a secret could not be masked, so a running command's last line waits.
    let so_far =
        state["metadata"]["output"].as_str().and_then(|text| Some(text.rsplit_once('\n')?.0));
    let output = state["output"].as_str().or(state["error"].as_str()).or(so_far);
    let output = output.map(|output| output.trim_end().into());
    let diff = state["metadata"]["diff"]
        .as_str()
        .map(hunks)
        .or_else(|| input["content"].as_str().filter(|_| name == "write").map(new_file_diff));
    match diff.filter(|_| state["status"] == "completed") {
        Some(diff) => Entry::Edit { path: string(&input["filePath"]), diff },
        None if name == "bash" => Entry::Command { command: string(&input["command"]), output },
        None => Entry::Tool { name: name.into(), input: input.to_string(), output },
    }
}
