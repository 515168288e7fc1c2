//! Profiles: a team in a file. Each entry is a role, which one tab at a time holds.

mod file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::FutureExt;
use futures_util::future::{join_all, ready};
use janus_command::when;
use janus_protocol::Failure;
use janus_protocol::client::{Launch, Origin, Reply, check_label};
use janus_protocol::link::{HarnessSpec, Program};
use janus_sys::locked;

use file::{Entry, Type};

use super::{Teams, schedules};
use crate::control::launch::{self, Role};
use crate::control::wake::{self, Waker};
use crate::control::{Asker, table};
use crate::files;
use crate::tab::{Kind, Record, Tab, queue};

const MAX_FILE_BYTES: u64 = 1 << 20;

fn folder(project: &str) -> PathBuf {
    Path::new(project).join(".janus/profiles")
}

fn path(project: &str, name: &str) -> Result<PathBuf> {
    check_label(name).map_err(Failure::usage)?;
    Ok(folder(project).join(format!("{name}.json")))
}

fn read(teams: &Teams, project: &str, name: &str) -> Result<Vec<Entry>> {
    let path = path(project, name)?;
    ensure!(
        path.exists(),
        "There is no {}. `janus profile save {name}` writes one from the open tabs.",
        path.display()
    );
    file::read(
        &janus_home::read_text(&path, MAX_FILE_BYTES)?,
        &launch::harness_names(&teams.tabs.home),
    )
    .map_err(|problems| {
        anyhow!(
            problems
                .iter()
                .map(|problem| format!("{}:{problem}", path.display()))
                .collect::<Vec<_>>()
                .join("\n")
        )
    })
}

pub async fn validate(teams: &Teams, asker: &Asker, name: &str) -> Result<Reply> {
    let roles: Vec<_> =
        read(teams, &asker.project().await?, name)?.into_iter().map(|entry| entry.name).collect();
    Ok(Reply::Text { text: format!("{name} is valid. Its roles: {}.", roles.join(", ")) })
}

pub async fn list(asker: &Asker) -> Result<Reply> {
    let files = folder(&asker.project().await?).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
        .collect();
    names.sort();
    table(&names, &["PROFILE"], |name| (vec![name.clone()], Vec::new()))
}

struct Team<'a> {
    teams: &'a Teams,
    asker: &'a Asker,
    project: String,
    name: &'a str,
}

pub async fn launch(teams: &Teams, asker: &Asker, name: &str) -> Result<Reply> {
    let team = Team { teams, asker, project: asker.project().await?, name };
    let entries = read(teams, &team.project, name)?;
    let lock = locked(&teams.launching).entry(path(&team.project, name)?).or_default().clone();
    let turn = lock.lock().await;
    let mut outcomes = Vec::new();
    for entry in &entries {
        outcomes.push(match team.holder(&entry.name) {
            Some(tab) => team.keep(tab).left_future(),
            None => ready(team.open(entry).await).right_future(),
        });
    }
    // A wake may wait for a machine that is out of reach, which must hold up nothing else.
    drop(turn);
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for (entry, outcome) in entries.iter().zip(join_all(outcomes).await) {
        match outcome {
            Ok(outcome) => done.push(format!("{}: {outcome}", entry.name)),
            Err(error) => problems.push(format!("{}: {error:#}", entry.name)),
        }
    }
    Ok(Reply::Report { done, problems })
}

impl Team<'_> {
    fn holder(&self, role: &str) -> Option<Arc<Tab>> {
        let holds = |record: &Record| {
            record.project == self.project
                && (record.team.as_deref(), record.role.as_deref()) == (Some(self.name), Some(role))
        };
        self.teams
            .tabs
            .registry
            .open()
            .into_iter()
            .find(|tab| tab.read(|state| holds(&state.record)))
    }

    async fn keep(&self, tab: Arc<Tab>) -> Result<String> {
        if !tab.phase().is_at_rest() {
            return Ok("kept".into());
        }
        let waker = Waker { environment: self.asker.origin.environment.clone(), anyway: false };
        wake::wake(&self.teams.tabs, &tab, waker).await.map(|()| "woken".into())
    }

    async fn open(&self, entry: &Entry) -> Result<String> {
        let teams = self.teams;
        let beside = entry
            .r#in
            .as_ref()
            .map(|role| self.holder(role).with_context(|| format!("{role} has no tab to share.")))
            .transpose()?;
        let tab = match beside {
            Some(other) if entry.r#type == Type::Files && !other.placement().is_local() => {
                return Ok("passed over, as remote navigators are not restored".into());
            }
            Some(other) if entry.r#type == Type::Files => {
                other
                    .wait_for(|state| {
                        state.record.placement.cwd.is_some() || state.record.phase.is_closing()
                    })
                    .await;
                files::open_navigator(&teams.tabs, &other, Some(entry.name.clone()))?
            }
            _ => {
                let origin = Origin { folder: self.project.clone(), ..self.asker.origin.clone() };
                let role = Role { team: self.name.into(), name: entry.name.clone() };
                launch::launch(&teams.tabs, launch_of(entry, beside.as_deref()), origin, Some(role))
                    .await?
            }
        };
        for text in &entry.run {
            queue::send(&teams.tabs, &tab, text, false).await?;
        }
        for (name, when, text) in entry.schedule.iter().flat_map(|line| file::read_schedule(line)) {
            schedules::add(teams, self.asker, name, Some(&tab), when, &text).await?;
        }
        let sign_in = entry
            .remote
            .as_ref()
            .map(|_| format!("; if ssh asks anything, `janus attach {tab}` shows it"));
        Ok(format!("opened as {tab}{}", sign_in.unwrap_or_default()))
    }
}

fn launch_of(entry: &Entry, beside: Option<&Tab>) -> Launch {
    let program = entry.tool.clone().map_or(Program::Shell, |name| {
        Program::Harness(HarnessSpec {
            name,
            model: entry.model.clone(),
            effort: entry.effort.clone(),
            allow_all: entry.yes,
            ..HarnessSpec::default()
        })
    });
    let (beside, workspace) =
        (beside.map(|tab| tab.label()), entry.workspace || entry.offline || entry.remote.is_some());
    Launch {
        address: entry.remote.clone(),
        beside,
        workspace,
        offline: entry.offline,
        ..Launch::of(program)
    }
}

/// Saves the team of that name if it has tabs, else all the project's tabs. The roles' first
/// messages are kept from the old file.
pub async fn save(teams: &Teams, asker: &Asker, name: &str, replaces: bool) -> Result<Reply> {
    let project = asker.project().await?;
    let path = path(&project, name)?;
    ensure!(replaces || !path.exists(), "{} exists. Add --force to replace it.", path.display());
    let old = path.exists().then(|| read(teams, &project, name)).transpose();
    let old = old
        .context("Mend or delete the old file, whose first messages would be lost")?
        .unwrap_or_default();
    let mut records: Vec<_> = teams.tabs.registry.open().iter().map(|tab| tab.record()).collect();
    records.retain(|record| {
        record.project == project
            && record.kind != Kind::Joined
            && (record.kind != Kind::Navigator || record.placement.address.is_none())
    });
    let is_a_team = records.iter().any(|record| record.team.as_deref() == Some(name));
    records.retain(|record| !is_a_team || record.team.as_deref() == Some(name));
    let role =
        |record: &Record| record.role.clone().filter(|_| is_a_team).unwrap_or(record.label.clone());
    let (schedules, mut entries) = (schedules::all(teams).await?, Vec::new());
    for (index, record) in records.iter().enumerate() {
        let shares = |other: &&Record| {
            other.kind.has_program()
                && other.placement.cwd == record.placement.cwd
                && other.placement.workspace == record.placement.workspace
        };
        let shared = records[..index]
            .iter()
            .find(shares)
            .filter(|_| record.placement.workspace.is_some() || record.kind == Kind::Navigator);
        let mut entry = Entry { name: role(record), r#in: shared.map(role), ..Entry::default() };
        if record.kind == Kind::Navigator {
            entries.extend(shared.map(|_| Entry { r#type: Type::Files, ..entry }));
            continue;
        } else if shared.is_none() {
            (entry.remote, entry.workspace) = (
                record.placement.address.clone(),
                record.placement.workspace.is_some() && record.placement.address.is_none(),
            );
            entry.offline = record.placement.is_offline();
        }
        if let Kind::Harness(spec) = record.kind.clone() {
            (entry.r#type, entry.tool, entry.model, entry.effort, entry.yes) =
                (Type::Harness, Some(spec.name), spec.model, spec.effort, spec.allow_all);
        }
        entry.run = old
            .iter()
            .find(|old| old.name == entry.name)
            .map(|old| old.run.clone())
            .unwrap_or_default();
        let own = schedules.iter().filter(|(_, schedule)| schedule.tab == Some(record.id));
        entry.schedule = own
            .map(|(_, schedule)| {
                format!("{} {} {}", schedule.name, when::spell(schedule.when), schedule.text)
            })
            .collect();
        entries.push(entry);
    }
    ensure!(!entries.is_empty(), "No tab of {project} is open, so there is nothing to save.");
    std::fs::create_dir_all(folder(&project))?;
    janus_sys::files::replace(&path, file::write(&entries)?.as_bytes())
        .with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(Reply::Path { path: path.display().to_string() })
}
