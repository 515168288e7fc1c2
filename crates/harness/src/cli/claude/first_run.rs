//! The state in `.claude.json` that has no switch for one launch: a project's trust and
//! servers, and onboarding.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::Environment;
use serde_json::{Map, Value, json};

use super::needs;
use crate::cli::{Setup, config_folder, read_json};
use crate::storage::{self, FolderLock};
use crate::{Places, SignIn};

const TRUSTED: &str = "hasTrustDialogAccepted";
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// These are the parts of a project's entry that are its set-up, and not its history.
const SET_UP: &str = "mcpServers disabledMcpServers enabledMcpServers disabledMcpjsonServers \
    enabledMcpjsonServers enableAllProjectMcpServers mcpContextUris \
    hasClaudeMdExternalIncludesApproved hasClaudeMdExternalIncludesWarningShown";

pub fn prepare(setup: &Setup) -> Result<()> {
    let mut wanted = setup.places.as_ref().map(set_up_of_source).unwrap_or_default();
    if setup.is_trusted {
        wanted.insert(TRUSTED.into(), true.into());
    }
    // A sign-in that was made in another workspace went through its first run there.
    let is_lent = |sign_in: &SignIn| setup.is_isolated && sign_in.from.exists();
    let is_signed_in = setup.has_token || needs::sign_ins(&setup.environment).iter().any(is_lent);
    if !is_signed_in && wanted.is_empty() {
        return Ok(());
    }
    edit(&setup.environment, |state| {
        if is_signed_in {
            state.insert("hasCompletedOnboarding".into(), true.into());
        }
        if !wanted.is_empty()
            && let Value::Object(projects) = state.entry("projects").or_insert(json!({}))
            && let Value::Object(project) =
                projects.entry(key(setup.project())).or_insert(json!({}))
        {
            for (name, value) in wanted.clone() {
                match (project.get_mut(&name), value) {
                    (Some(Value::Object(own)), Value::Object(more)) => own.extend(more),
                    (_, value) => drop(project.insert(name, value)),
                }
            }
        }
    })
}

/// Returns what the user has set up for the repository that the clone came from.
pub fn set_up_of_source(places: &Places) -> Map<String, Value> {
    let state = path(places.environment).and_then(|path| read_json(&path)).unwrap_or_default();
    let project = &state["projects"][key(places.source)];
    let is_set = |value: &Value| ![json!(null), json!(false), json!([]), json!({})].contains(value);
    let parts = SET_UP.split_whitespace().filter(|name| is_set(&project[name]));
    parts.map(|name| (name.into(), project[name].clone())).collect()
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
            let _lock = FolderLock::take(&path.with_added_extension("lock"), LOCK_TIMEOUT)?;
            if let Some(state) = changed()? {
                storage::replace(&path, &serde_json::to_vec_pretty(&state)?)?;
            }
        }
        Ok(())
    };
    write().with_context(|| format!("cannot update {}", path.display()))
}
