//! The migration to format 2, in which a tab's record has a phase, and typed notices and rescues.
//!
//! It works on plain JSON, so that later changes to the hub's types cannot alter what it does.
//! Format 1 kept notices and rescues as sentences, and this is the only place that reads those.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::{Value, json};

const ADD_COLUMNS: &str = "
    ALTER TABLE tabs ADD COLUMN closed_at INTEGER;
    ALTER TABLE tabs ADD COLUMN rescue TEXT;
    ALTER TABLE tabs ADD COLUMN feed_bytes INTEGER NOT NULL DEFAULT 0;
    UPDATE tabs SET feed_bytes = (SELECT total(octet_length(entry)) FROM feed WHERE tab = tabs.id)
        WHERE is_cleaned_up;";
const FINISH: &str = "
    ALTER TABLE tabs DROP COLUMN closed;
    CREATE INDEX tabs_by_closing ON tabs (closed_at, is_cleaned_up, rescue, feed_bytes, id);
    CREATE INDEX tabs_by_rescue ON tabs (rescue) WHERE rescue IS NOT NULL;";
const UNCHANGED_FIELDS: [&str; 13] = [
    "id",
    "created",
    "project",
    "team",
    "role",
    "unattended",
    "acp_session",
    "variables",
    "credentials",
    "conversation",
    "bookmark",
    "tokens",
    "known",
];
const PLACEMENT_FIELDS: [&str; 6] =
    ["host", "address", "workspace", "clone", "cwd", "linger_seconds"];

struct Row {
    id: String,
    label: String,
    record: String,
    closed: Option<String>,
    is_cleaned_up: bool,
}

pub fn migrate(database: &Connection) -> Result<()> {
    database.execute_batch(ADD_COLUMNS)?;
    let rows: Vec<Row> = database
        .prepare("SELECT id, label, record, closed, is_cleaned_up FROM tabs")?
        .query_map([], |row| {
            let (id, label, record, closed, is_cleaned_up) = row.try_into()?;
            Ok(Row { id, label, record, closed, is_cleaned_up })
        })?
        .collect::<Result<_, _>>()?;
    for row in rows {
        // A row that cannot be read keeps all its text, for a person to look at.
        let record =
            convert(&row).unwrap_or_else(|_| json!({"format_1": row.record, "closed": row.closed}));
        let closure = &record["closure"];
        let closed_at = time(&closure["at"]).map(Timestamp::as_millisecond);
        let has_rescue =
            ["rescued", "left_to_host"].map(Value::from).contains(&closure["work"]["state"]);
        let prefix = record["placement"]["clone"]["rescue_prefix"].as_str().filter(|_| has_rescue);
        let rescue = prefix.and_then(|prefix| prefix.trim_end_matches('/').rsplit('/').next());
        database.execute(
            "UPDATE tabs SET record = ?2, closed_at = ?3, rescue = ?4 WHERE id = ?1",
            params![row.id, record.to_string(), closed_at, rescue],
        )?;
    }
    Ok(database.execute_batch(FINISH)?)
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn convert(row: &Row) -> Result<Value> {
    let old: Value = serde_json::from_str(&row.record)?;
    let copy =
        |fields: &[&str]| Value::from_iter(fields.iter().map(|&name| (name, old[name].clone())));
    let created = time(&old["created"]).context("no time")?.strftime("%Y%m%d").to_string();
    let mut record = copy(&UNCHANGED_FIELDS);
    // Format 1 masked the whole record, but not the label's own column.
    record["label"] = row.label.as_str().into();
    record["recording"] =
        format!("{created}-{}-{}", row.label, row.id.get(..8).context("no id")?).into();
    record["placement"] = copy(&PLACEMENT_FIELDS);
    record["placement"]["is_requested"] = (!old["clone"].is_null()).into();
    record["kind"] = kind(&old);
    record["notices"] = texts(&old["notices"]).map(notice).collect();
    record["phase"] = match &row.closed {
        None => phase(&old),
        Some(_) if row.is_cleaned_up => json!("closed"),
        Some(_) => json!({"closing": "removing"}),
    };
    if let Some(closed) = &row.closed {
        record["closure"] =
            closure(&serde_json::from_str(closed)?, &old["clone"], row.is_cleaned_up);
    }
    Ok(record)
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn kind(old: &Value) -> Value {
    let program = &old["program"];
    match (old["kind"].as_str(), program["type"].as_str()) {
        (Some("navigator"), _) => json!("navigator"),
        (Some("seat"), _) => json!("joined"),
        (_, Some("shell")) => json!("shell"),
        _ => json!({"harness": {
            "name": program["name"],
            "invocation": {"command": program["command"], "args": program["args"]},
            "model": program["model"],
            "effort": program["effort"],
            "allow_all": program["allow_all"],
        }}),
    }
}

fn phase(old: &Value) -> Value {
    let rest = &old["rest"];
    if old["kind"] != "program" {
        return json!("passive");
    } else if old["has_started"] != true {
        return json!("launching");
    } else if rest.is_null() {
        return json!("running");
    }
    let cause = match (rest["is_sudden"] == true, rest["was_clean"] == true) {
        (false, _) => "own",
        (true, true) => "unsure",
        (true, false) => "sudden",
    };
    let how = rest["reason"].as_str().unwrap_or_default();
    let status =
        how.strip_prefix("exited with status ").and_then(|status| status.parse::<i32>().ok());
    let exit = json!({"how": how, "status": status, "cause": cause});
    match (rest["state"] == "offline", rest["is_complete"] == true) {
        (true, true) => json!({"ended": {"exited": exit}}),
        (true, false) => json!({"exited": exit}),
        (false, true) => json!({"ended": rest["state"]}),
        (false, false) => json!({"ending": rest["state"]}),
    }
}

fn notice(text: &str) -> Value {
    if let Some(problem) = text.strip_prefix("wake: ") {
        json!({"wake_failed": problem})
    } else if let Some(reason) = text.strip_prefix("send: a message is unconfirmed: ") {
        json!({"unconfirmed": reason.split(". `janus queue").next()})
    } else if text.starts_with("restore: Janus was down") {
        json!("down_too_long")
    } else {
        json!({"text": text})
    }
}

fn closure(closed: &Value, clone: &Value, is_cleaned_up: bool) -> Value {
    // A path on another machine was written with that machine's name ahead of it.
    let destination = closed["address"].as_str().and_then(|address| address.split(':').next());
    let machine = destination.map(|destination| format!("{destination}:")).unwrap_or_default();
    let path = |place: &str| place.strip_prefix(&machine).unwrap_or(place).to_owned();
    let between = |line: &str, start: &str, end: &str| {
        Some(line.strip_prefix(start)?.strip_suffix(end)?.to_owned())
    };

    let (mut source, mut refs, mut ignored_files, mut kept) = (None, Vec::new(), None, None);
    let (mut notes, mut state) = (Vec::new(), "none");
    for line in texts(&closed["rescue"]) {
        if let Some(place) =
            between(line, "Work that existed only in the workspace is saved in ", ":")
        {
            source = Some(path(&place));
        } else if line.starts_with("  refs/") {
            refs.push(line.trim_start());
        } else if let Some(place) =
            between(line, "Files that git ignores or filters were moved to ", ".")
        {
            ignored_files = Some(path(&place));
        } else if let Some(middle) =
            between(line, "The workspace was kept at ", ". Delete it when you are done with it.")
            && let Some((place, reason)) = middle.split_once(", because ")
        {
            kept = Some(json!({"path": path(place), "reason": reason}));
        } else if line.starts_with("Any work is rescued under ") {
            state = "left_to_host";
        } else if !["To bring it here: ", "To make it a branch: ", "The link is down. "]
            .iter()
            .any(|start| line.starts_with(start))
        {
            notes.push(line);
        }
    }
    let work = if !is_cleaned_up {
        json!({"state": "pending"})
    } else if !refs.is_empty() || ignored_files.is_some() || kept.is_some() {
        let source = source.map_or(clone["source"].clone(), Value::from);
        json!({
            "state": "rescued", "source": source, "refs": refs, "ignored_files": ignored_files,
            "kept": kept,
        })
    } else {
        json!({"state": state})
    };
    json!({
        "at": closed["closed"],
        "failure": closed["failure"],
        "has_run": !closed["recording"].is_null(),
        "notes": notes,
        "work": work,
        "is_hidden": false,
    })
}
