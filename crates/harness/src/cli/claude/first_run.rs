//! The state in `.claude.json` that has no switch for one launch: folder trust and onboarding.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use janus_protocol::Environment;
use serde_json::{Map, Value, json};

use crate::cli::{Setup, config_folder, read_json};

const TRUSTED: &str = "hasTrustDialogAccepted";
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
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

fn path(environment: &Environment) -> Option<PathBuf> {
    Some(config_folder(environment, "CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
}

pub fn forget(folder: &Path, environment: &Environment) -> Result<()> {
    edit(environment, |state| {
        if let Some(Value::Object(projects)) = state.get_mut("projects") {
            projects.shift_remove(&key(folder));
        }
    })
}

fn key(folder: &Path) -> String {
    folder.to_string_lossy().into()
}

fn edit(environment: &Environment, change: impl Fn(&mut Map<String, Value>)) -> Result<()> {
    let path = path(environment).context("HOME is not set")?;
    let changed = || -> Result<_> {
        let before: Map<String, Value> = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Map::new(),
            json => serde_json::from_slice(&json?)?,
        };
        let mut after = before.clone();
        change(&mut after);
        Ok((after != before).then_some(after))
    };
    let write = || -> Result<()> {
        if changed()?.is_some() {
            let _lock = Lock::take(path.with_added_extension("lock"))?;
            if let Some(state) = changed()? {
                // The file may be a link into the user's dotfiles.
                let target = fs::canonicalize(&path).unwrap_or(path.clone());
                janus_sys::files::replace(&target, &serde_json::to_vec_pretty(&state)?)?;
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
