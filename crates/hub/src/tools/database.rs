//! SQLite databases by name. A query can reach its own database and no other file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::client::{Reply, check_label};
use janus_protocol::team::DatabaseOrder;
use janus_protocol::{Failure, shorten};
use janus_sys::{files, locked};
use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, OpenFlags};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Tools;
use super::{Kit, MAX_RESULT_BYTES};
use crate::control;
use crate::store::Document;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const STEPS_BETWEEN_CHECKS: i32 = 1000;
/// A page holds 4 KiB.
const MAX_PAGES: u32 = 64 << 10;
const MAX_VALUE_BYTES: i32 = 1 << 20;
const MAX_ROWS: usize = 1000;
/// Each row is padded to the widest, so a long cell is cut.
const MAX_CELL_BYTES: usize = 2 << 10;
const MAX_DATABASES: u32 = 100;
const PRAGMAS: [&str; 10] = [
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "foreign_key_list",
    "foreign_keys",
    "integrity_check",
    "user_version",
    "data_version",
];

#[derive(Serialize, Deserialize)]
struct Database {
    name: String,
    project: String,
}

impl Document for Database {
    const KIND: &str = "database";
}

/// `is_confined` keeps the asker to its project's databases.
pub async fn run(
    tools: &Tools,
    kit: &Kit,
    project: String,
    is_confined: bool,
    order: DatabaseOrder,
) -> Result<Reply> {
    let turn = tools.naming_databases.lock().await;
    let all = tools.tabs.store.documents::<Database>(None, MAX_DATABASES).await?;
    let seen = || all.iter().filter(|(_, database)| !is_confined || database.project == project);
    let find = |name: &str| {
        let found = seen().find(|(_, database)| database.name == name);
        found.map(|(number, _)| *number).with_context(|| {
            format!(
                "No database is called {name:?}. `db sqlite list` shows them, and \
                `db sqlite create {name}` makes it."
            )
        })
    };
    let file = |name: &str| {
        Ok::<PathBuf, anyhow::Error>(
            tools.tabs.home.folder("databases")?.join(format!("{name}.sqlite")),
        )
    };
    let text = match order {
        DatabaseOrder::List => {
            let databases: Vec<_> = seen().map(|(_, database)| database.name.clone()).collect();
            return control::table(&databases, &["DATABASE"], |name| {
                (vec![name.clone()], Vec::new())
            });
        }
        DatabaseOrder::Create { name } => {
            check_label(&name).map_err(Failure::usage)?;
            ensure!(
                all.len() < MAX_DATABASES as usize,
                "There are {MAX_DATABASES} databases already. Delete one."
            );
            ensure!(
                all.iter().all(|(_, other)| other.name != name),
                "The name {name} is taken. Choose another."
            );
            let created = files::private_file().write(true).create_new(true).open(file(&name)?);
            created.with_context(|| format!("Cannot make the database {name}"))?;
            tools
                .tabs
                .store
                .insert("", &Database { name: name.clone(), project: project.clone() })
                .await?;
            format!("Created {name}.")
        }
        DatabaseOrder::Delete { name } => {
            tools.tabs.store.remove(find(&name)?).await?;
            locked(&tools.kits).values().for_each(|kit| drop(locked(&kit.databases).remove(&name)));
            std::fs::remove_file(file(&name)?)?;
            format!("Deleted {name}.")
        }
        DatabaseOrder::Query { name, sql } => {
            find(&name)?;
            let known = locked(&kit.databases).get(&name).cloned();
            let connection = known.map_or_else(
                || open(&file(&name)?).map(|connection| Arc::new(Mutex::new(connection))),
                Ok,
            )?;
            locked(&kit.databases).insert(name, connection.clone());
            drop(turn);
            return tokio::task::spawn_blocking(move || {
                query(&mut *connection.try_lock().ok().context("The last query still runs.")?, &sql)
            })
            .await?;
        }
    };
    Ok(Reply::Text { text })
}

fn open(path: &Path) -> Result<Connection> {
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.execute_batch(&format!(
        "PRAGMA max_page_count = {MAX_PAGES}; PRAGMA temp.max_page_count = {MAX_PAGES}"
    ))?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // VACUUM INTO attaches too.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    connection.set_limit(Limit::SQLITE_LIMIT_COLUMN, 200)?;
    connection.authorizer(Some(|context: AuthContext| match context.action {
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. }
            if !PRAGMAS.contains(&pragma_name.to_lowercase().as_str()) =>
        {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }))?;
    Ok(connection)
}

/// The last statement's rows are the result.
fn query(connection: &mut Connection, sql: &str) -> Result<Reply> {
    let deadline = Instant::now() + TIME_LIMIT;
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || Instant::now() > deadline))?;
    let run = || -> rusqlite::Result<_> {
        let (mut statements, mut result) = (Batch::new(connection, sql), None);
        while let Some(mut statement) = statements.next()? {
            let columns: Vec<String> = statement.column_names().map(Into::into).collect();
            let (mut rows, mut kept, mut bytes) = (statement.raw_query(), Vec::new(), 0);
            while let Some(row) =
                rows.next()?.filter(|_| kept.len() <= MAX_ROWS && bytes <= MAX_RESULT_BYTES)
            {
                kept.push(
                    (0..columns.len())
                        .map(|index| row.get_ref(index).map(value))
                        .collect::<Result<Vec<_>, _>>()?,
                );
                bytes += kept
                    .last()
                    .into_iter()
                    .flatten()
                    .map(|cell| cell.as_str().map_or(8, str::len))
                    .sum::<usize>();
            }
            result = Some((columns, kept, bytes > MAX_RESULT_BYTES))
                .filter(|(columns, ..)| !columns.is_empty());
        }
        Ok(result)
    };
    let before = connection.total_changes();
    let result = run();
    // Left open, it would take in later writes and lose them.
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK")?;
        ensure!(
            result.is_err(),
            "The transaction was rolled back. Put BEGIN and COMMIT in one query."
        );
    }
    match result {
        Ok(Some((columns, rows, is_heavy))) => Ok(table(&columns, rows, is_heavy)),
        Ok(None) => Ok(Reply::Listing {
            text: format!("Rows changed: {}.", connection.total_changes() - before),
            json: Value::Array(Vec::new()),
        }),
        Err(error) => match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => {
                bail!("The query ran for over {} s, and was stopped.", TIME_LIMIT.as_secs())
            }
            Some(ErrorCode::DiskFull) => bail!(
                "The disk is full, or the database has reached its limit of {} MiB.",
                MAX_PAGES >> 8
            ),
            Some(ErrorCode::AuthorizationForStatementDenied) => bail!(
                "That is not allowed: a query cannot reach other files, or change how SQLite runs."
            ),
            _ => bail!("SQLite says: {error}"),
        },
    }
}

fn value(cell: ValueRef) -> Value {
    match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => format!("({} bytes)", bytes.len()).into(),
    }
}

fn table(columns: &[String], mut rows: Vec<Vec<Value>>, is_heavy: bool) -> Reply {
    let is_cut = is_heavy || rows.len() > MAX_ROWS;
    rows.truncate(MAX_ROWS);
    let shown = |cell: &Value| {
        let mut text = cell.as_str().map_or(cell.to_string(), String::from);
        shorten(
            &mut text,
            MAX_CELL_BYTES.min(MAX_RESULT_BYTES * 4 / (rows.len() * columns.len())).max(8),
        );
        text
    };
    let cells = rows.iter().map(|row| (row.iter().map(shown).collect(), Vec::new())).collect();
    let headings: Vec<_> =
        columns.iter().map(|name| &name[..name.floor_char_boundary(60)]).collect();
    let text = janus_command::text::table(&headings, cells);
    if is_cut {
        return Reply::Report {
            done: vec![text],
            problems: vec![format!(
                "Only the first {} rows are shown. Narrow the query, or page with LIMIT and \
                 OFFSET.",
                rows.len()
            )],
        };
    }
    // A join may give several columns one name.
    let key = |(place, name): (usize, &String)| match columns[..place].contains(name) {
        true => format!("{name}:{}", place + 1),
        false => name.clone(),
    };
    let keys: Vec<_> = columns.iter().enumerate().map(key).collect();
    let objects =
        rows.into_iter().map(|row| Value::Object(Map::from_iter(keys.iter().cloned().zip(row))));
    Reply::Listing { text, json: objects.collect() }
}
