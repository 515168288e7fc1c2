//! Profiles: a team in a file. Each entry is a role, which one tab at a time holds.

mod file;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use janus_command::when;
use janus_protocol::client::{Launch, Origin, Reply, check_label};
use janus_protocol::link::{HarnessSpec, Program};
use janus_protocol::{Failure, HostId};

use crate::errands::{self, Asker};
use crate::launch::{self, Seating};
use crate::record::{Kind, Record};
use crate::tab::Tab;
use crate::{Hub, results, schedules, sends, suggestions, waking};
use file::{Entry, Type};

const MAX_FILE_BYTES: u64 = 1 << 20;

fn folder(project: &str) -> PathBuf {
    Path::new(project).join(".janus/profiles")
}

fn path(project: &str, name: &str) -> Result<PathBuf> {
    check_label(name).map_err(Failure::usage)?;
    Ok(folder(project).join(format!("{name}.json")))
}

fn read(hub: &Hub, project: &str, name: &str) -> Result<Vec<Entry>> {
    let path = path(project, name)?;
    ensure!(
        path.exists(),
        "There is no {}. `janus profile save {name}` writes one from the open tabs.",
        path.display()
    );
    file::read(&janus_home::read_text(&path, MAX_FILE_BYTES)?, &suggestions::harnesses(hub))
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

pub async fn validate(hub: &Hub, asker: &Asker, name: &str) -> Result<Reply> {
    let roles: Vec<_> =
        read(hub, &asker.project().await?, name)?.into_iter().map(|entry| entry.name).collect();
    Ok(Reply::Text { text: format!("{name} is valid. Its roles: {}.", roles.join(", ")) })
}

pub async fn list(asker: &Asker) -> Result<Reply> {
    let files = folder(&asker.project().await?).read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = files
        .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
        .collect();
    names.sort();
    errands::listing(&names, &["PROFILE"], |name| (vec![name.clone()], Vec::new()))
}

struct Team<'a> {
    hub: &'a Arc<Hub>,
    asker: &'a Asker,
    project: String,
    name: &'a str,
}

pub async fn launch(hub: &Arc<Hub>, asker: &Asker, name: &str) -> Result<Reply> {
    let team = Team { hub, asker, project: asker.project().await?, name };
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    let _turn = hub.turns.seating.lock().await;
    for entry in read(hub, &team.project, name)? {
        match team.seat(&entry).await {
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
        self.hub
            .registry
            .tabs()
            .into_iter()
            .find(|tab| !tab.closing.is_cancelled() && tab.read(|state| holds(&state.record)))
    }

    async fn seat(&self, entry: &Entry) -> Result<String> {
        let (hub, environment) = (self.hub, self.asker.origin.environment.clone());
        match self.holder(&entry.name) {
            Some(tab) if tab.read(|state| state.record.rest.is_some()) => {
                return waking::wake(hub, &tab, false, environment).await.map(|()| "woken".into());
            }
            Some(_) => return Ok("kept".into()),
            None => {}
        }
        let beside = entry
            .r#in
            .as_ref()
            .map(|role| self.holder(role).with_context(|| format!("{role} has no tab to share.")))
            .transpose()?;
        let seating = Seating { team: self.name.into(), role: entry.name.clone() };
        let tab = match beside {
            Some(other) if entry.r#type == Type::Files && other.host != HostId::LOCAL => {
                return Ok("passed over, as remote navigators are not restored".into());
            }
            Some(other) if entry.r#type == Type::Files => {
                other
                    .closing
                    .run_until_cancelled(other.until(|state| state.record.cwd.as_ref().map(|_| ())))
                    .await;
                results::open_navigator(hub, &other, Some(seating))?
            }
            _ => {
                let origin = Origin { folder: self.project.clone(), ..self.asker.origin.clone() };
                launch::launch(hub, launch_of(entry, beside.as_deref()), origin, Some(seating))
                    .await?
            }
        };
        for text in &entry.run {
            sends::send(hub, &tab, text, false).await?;
        }
        for (name, when, text) in entry.schedule.iter().flat_map(|line| file::read_schedule(line)) {
            schedules::add(hub, self.asker, name, Some(&tab), when, &text).await?;
        }
        let sign_in = entry
            .remote
            .as_ref()
            .map(|_| format!("; if ssh asks anything, `janus attach {}` shows it", tab.label));
        Ok(format!("opened as {}{}", tab.label, sign_in.unwrap_or_default()))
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
    let (beside, workspace) = (
        beside.map(|tab| tab.label.clone()),
        entry.workspace || entry.offline || entry.remote.is_some(),
    );
    Launch {
        program,
        label: None,
        address: entry.remote.clone(),
        beside,
        from: None,
        workspace,
        offline: entry.offline,
    }
}

/// The team of that name if it has tabs, else all of the project's. First messages are kept from the old file.
pub async fn save(hub: &Hub, asker: &Asker, name: &str, replaces: bool) -> Result<Reply> {
    let project = asker.project().await?;
    let path = path(&project, name)?;
    ensure!(replaces || !path.exists(), "{} exists. Add --force to replace it.", path.display());
    let old = path.exists().then(|| read(hub, &project, name)).transpose();
    let old = old
        .context("Mend or delete the old file, whose first messages would be lost")?
        .unwrap_or_default();
    let mut records: Vec<_> =
        hub.registry.tabs().iter().map(|tab| tab.read(|state| state.record.clone())).collect();
    records.retain(|record| {
        record.project == project
            && record.kind != Kind::Seat
            && (record.kind != Kind::Navigator || record.address.is_none())
    });
    let is_a_team = records.iter().any(|record| record.team.as_deref() == Some(name));
    records.retain(|record| !is_a_team || record.team.as_deref() == Some(name));
    let role =
        |record: &Record| record.role.clone().filter(|_| is_a_team).unwrap_or(record.label.clone());
    let (schedules, mut entries) = (schedules::all(hub).await?, Vec::new());
    for (index, record) in records.iter().enumerate() {
        let shares = |other: &&Record| {
            other.kind == Kind::Program
                && other.cwd == record.cwd
                && other.workspace == record.workspace
        };
        let shared = records[..index]
            .iter()
            .find(shares)
            .filter(|_| record.workspace.is_some() || record.kind == Kind::Navigator);
        let mut entry = Entry { name: role(record), r#in: shared.map(role), ..Entry::default() };
        if record.kind == Kind::Navigator {
            entries.extend(shared.map(|_| Entry { r#type: Type::Files, ..entry }));
            continue;
        } else if shared.is_none() {
            (entry.remote, entry.workspace) =
                (record.address.clone(), record.workspace.is_some() && record.address.is_none());
            entry.offline = record.is_offline();
        }
        if let Program::Harness(spec) = record.program.clone() {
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
