//! The state in `.claude.json` that has no switch for one launch: folder trust and onboarding.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use janus_protocol::Environment;
use serde_json::{Map, Value, json};

use crate::cli::{Setup, config_folder, read_json};
use crate::storage;

const TRUSTED: &str = "hasTrustDialogAccepted";
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// A lock that is this old was left by a process that died.
const LOCK_STALE_AFTER: Duration = Duration::from_secs(60);
const LOCK_RECHECK: Duration = Duration::from_millis(20);

pub fn prepare(setup: &Setup) -> Result<()> {
    if !setup.has_token && !setup.is_trusted {
        return Ok(());
    }
    edit(&setup.environment, |state| {
        if setup.has_token {
            state.insert("hasCompletedOnboarding".into(), true.into());
        }
        if setup.is_trusted
            && let Value::Object(projects) = state.entry("projects").or_insert(json!({}))
            && let Value::Object(project) = projects.entry(key(setup.folder)).or_insert(json!({}))
        {
            project.insert(TRUSTED.into(), true.into());
        }
    })
}

pub fn is_trusted(folder: &Path, environment: &Environment) -> bool {
    let state = path(environment).and_then(|path| read_json(&path));
    state.is_some_and(|state| state["projects"][key(folder)][TRUSTED] == true)
}

pub fn path(environment: &Environment) -> Option<PathBuf> {
    Some(config_folder(environment, "CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
}

pub fn forget(folder: &Path, environment: &Environment) -> Result<()> {
    edit(environment, |state| {
        if let Some(Value::Object(projects)) = state.get_mut("projects") {
            projects.shift_remove(&key(folder));
        }
    })
}

/// What the file says of the user's other projects is no concern of a workspace.
pub fn without_projects(json: &str) -> String {
    let mut state: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
    state.shift_remove("projects");
    Value::Object(state).to_string()
}

fn key(folder: &Path) -> String {
    folder.to_string_lossy().into()
}

fn edit(environment: &Environment, change: impl Fn(&mut Map<String, Value>)) -> Result<()> {
    let path = path(environment).context("HOME is not set")?;
    let changed = || -> Result<_> {
        let before: Map<String, Value> = match storage::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Map::new(),
            json => serde_json::from_str(&json?)?,
        };
        let mut after = before.clone();
        change(&mut after);
        Ok((after != before).then_some(after))
    };
    let write = || -> Result<()> {
        if changed()?.is_some() {
            let _lock = Lock::take(path.with_added_extension("lock"))?;
            if let Some(state) = changed()? {
                storage::replace(&path, &serde_json::to_vec_pretty(&state)?)?;
            }
        }
        Ok(())
    };
    write().with_context(|| format!("cannot update {}", path.display()))
}

/// Claude Code guards the file with a folder beside it.
struct Lock(PathBuf);

impl Lock {
    fn take(path: PathBuf) -> Result<Self> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while let Err(error) = fs::create_dir(&path) {
            if error.kind() != ErrorKind::AlreadyExists || Instant::now() > deadline {
                bail!("cannot lock it: {error}");
            }
            let age = path.metadata().and_then(|lock| lock.modified()).map(|time| time.elapsed());
            if matches!(age, Ok(Ok(age)) if age > LOCK_STALE_AFTER) {
                let _ = fs::remove_dir(&path);
            }
            std::thread::sleep(LOCK_RECHECK);
        }
        Ok(Self(path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}
