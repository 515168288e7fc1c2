//! One conversation out of OpenCode's database, in the form that `opencode import` reads. The
//! database itself must not travel, since it holds other conversations and sign-ins.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use regex::Regex;
use serde_json::{Value, json};

use super::record;
use crate::conversation::Listed;

/// Patching an empty object leaves out the columns that are null.
const SESSION: &str = "
    SELECT json_patch('{}', json_object(
        'id', id, 'slug', slug, 'projectID', project_id, 'directory', directory, 'title', title,
        'version', version, 'agent', agent, 'model', json(model), 'revert', json(revert),
        'time', json_object('created', time_created, 'updated', time_updated)))
      FROM session WHERE id = ?";
const MESSAGES: &str = "
    SELECT id, json_set(data, '$.id', id, '$.sessionID', session_id) FROM message
     WHERE session_id = ? ORDER BY time_created, id";
const PARTS: &str = "
    SELECT json_set(data, '$.id', id, '$.sessionID', session_id, '$.messageID', message_id)
      FROM part WHERE message_id = ? ORDER BY id";
const IN_FOLDER: &str =
    "SELECT id, time_updated FROM session WHERE directory = ? AND parent_id IS NULL";

/// The start of such an id gives its order, and the end is random.
static PART_ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""((?:msg|prt)_[0-9A-Za-z]{20})[0-9A-Za-z]{6}""#).expect("the pattern is valid")
});
const RANDOM_CHARS: usize = 6;

pub fn session(path: &Path, id: &str) -> Result<Value> {
    let database = record::open(path)?;
    let parse = |json: String| serde_json::from_str::<Value>(&json);
    let info = parse(database.query_row(SESSION, [id], |row| row.get(0))?)?;
    let (mut messages, mut parts_of) = (Vec::new(), database.prepare(PARTS)?);
    for row in database.prepare(MESSAGES)?.query_map([id], |row| row.try_into())? {
        let (id, message): (String, String) = row?;
        let parts = parts_of.query_map([id], |row| row.get(0))?;
        let parts: Vec<_> = parts.map(|part| Ok(parse(part?)?)).collect::<Result<_>>()?;
        messages.push(json!({"info": parse(message)?, "parts": parts}));
    }
    Ok(json!({"info": info, "messages": messages}))
}

/// An import passes over each message whose id the database has already.
pub fn renew_ids(text: &str, conversation: &str) -> String {
    let ending = &conversation[conversation.len().saturating_sub(RANDOM_CHARS)..];
    PART_ID.replace_all(text, format!("\"${{1}}{ending}\"")).into()
}

pub fn list(path: &Path, folder: &Path) -> Result<Vec<Listed>> {
    let database = record::open(path)?;
    let mut query = database.prepare(IN_FOLDER)?;
    let rows = query.query_map([folder.to_string_lossy()], |row| {
        let changed = UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(1)?.unsigned_abs());
        Ok(Listed { id: row.get(0)?, changed })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}
