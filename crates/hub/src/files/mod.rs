//! A tab's tree, by way of its host: navigators, its changes, and bringing its work home.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use janus_git::Git;
use janus_protocol::client::Reply;
use janus_protocol::files::{FileAnswer, FileAsk, PART_BYTES, Root};
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{SendId, State, Status, TabId};

use crate::launch::Seating;
use crate::link::HostClient;
use crate::pane::Pane;
use crate::project::Project;
use crate::record::{Kind, Record};
use crate::tab::{Body, Tab, TabState};
use crate::{Hub, recovery};

const NAVIGATOR: &str = "This is a file navigator. `janus` opens the dashboard, which shows it.";
const MAX_KNOWN_COMMITS: &str = "--count=200";

fn folder_of(tab: &Tab) -> Result<String> {
    tab.read(|state| state.record.cwd.clone())
        .with_context(|| format!("{} has no workspace yet.", tab.label))
}

async fn reach(hub: &Arc<Hub>, tab: &Tab) -> Result<(HostClient, Root)> {
    let path = folder_of(tab)?;
    let host = recovery::session_of(hub, tab).reach().await;
    let host = host.with_context(|| {
        format!("The link to {} is down. Try again once it is back.", tab.label)
    })?;
    Ok((host, tab.workspace.map_or(Root::Folder { path }, |id| Root::Workspace { id })))
}

pub async fn ask(hub: &Arc<Hub>, tab: &Tab, mut ask: FileAsk) -> Result<FileAnswer> {
    if let FileAsk::Transfer { source, .. } = &mut ask
        && let Some(label) = source.take()
    {
        let other = hub.registry.find(&label)?;
        let machine = |tab: &Tab| {
            tab.read(|state| {
                state.record.address.as_ref().map(|address| address.destination().to_owned())
            })
        };
        ensure!(
            machine(&other) == machine(tab),
            "Moves and pastes stay on one machine, and {label} is on another."
        );
        *source =
            Some(folder_of(&other)?).filter(|folder| folder_of(tab).ok().as_ref() != Some(folder));
    }
    let (host, root) = reach(hub, tab).await?;
    match host.request(HostRequest::Files { tab: tab.id, root, ask }).await? {
        HostReply::Files { answer } => Ok(answer),
        other => bail!(other.unexpected()),
    }
}

/// A navigator is a tab with no process. So it is listed, and keeps its workspace and session.
pub fn open_navigator(hub: &Hub, beside: &Tab, seating: Option<Seating>) -> Result<Arc<Tab>> {
    folder_of(beside)?;
    let shared = beside.read(|state| state.record.clone());
    let record = Record {
        variables: shared.variables.clone(),
        ..Record::new(Kind::Navigator, shared.project.clone())
    };
    let record = Record { role: seating.map(|seating| seating.role), ..record.beside(shared) };
    let tab = hub.registry.add(None, "files", |label| {
        ensure!(!beside.closing.is_cancelled(), "{} is closing.", beside.label);
        Ok(Tab::without_process(Record { label, ..record }, Pane::saying(NAVIGATOR)))
    })?;
    tab.amend(hub, |_| ());
    Ok(tab)
}

pub fn show_navigator(state: &mut TabState) {
    state.set_status(Status { state: State::Idle, ..Status::default() });
    state.body = Body::Still(Pane::saying(NAVIGATOR));
}

pub async fn diff(hub: &Arc<Hub>, tab: &Tab) -> Result<Reply> {
    let FileAnswer::Changes { diff, is_cut } = ask(hub, tab, FileAsk::Changes).await? else {
        bail!(HostReply::UNEXPECTED)
    };
    let problem =
        format!("The diff was cut at 2 MiB. `janus fetch {}` brings all of it.", tab.label);
    Ok(Reply::Report {
        done: vec![diff],
        problems: is_cut.then_some(problem).into_iter().collect(),
    })
}

pub async fn fetch(hub: &Arc<Hub>, tab: &Tab) -> Result<Reply> {
    let (folder, environment) =
        tab.read(|state| (state.record.project.clone(), state.environment.clone()));
    let git =
        Project::around(&folder, &environment.unwrap_or_else(janus_sys::own_environment)).await.git;
    let git = git.with_context(|| format!("{} was launched from {folder}, which is no git repository, so there is nowhere to fetch into.", tab.label))?;
    let tips = git
        .text(&[
            "for-each-ref",
            MAX_KNOWN_COMMITS,
            "--sort=-committerdate",
            "--format=%(objectname)",
        ])
        .await?;
    let ((host, root), id) = (reach(hub, tab).await?, SendId::random());
    let known = tips.lines().map(String::from).collect();
    let reply = host.request(HostRequest::Pack { tab: tab.id, root, id, known }).await?;
    let HostReply::Packed { commit, size, left_out } = reply else { bail!(reply.unexpected()) };
    ensure!(
        commit.len() >= 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "The host named no commit."
    );
    if size > 0 {
        receive(hub, &host, &git, tab.id, id, size).await?;
    }
    // Unbundling does not check that all which the commit needs has come.
    git.text(&["rev-list", "--objects", "--quiet", &commit, "--not", "--all"]).await?;
    let landed = git.land(&tab.label, &tab.id.to_string(), &commit).await?;
    let problems = left_out.iter().map(|name| format!("The work inside {name} did not come: it is a repository of its own, or unreadable. Push it from the tab."));
    Ok(Reply::Report { done: vec![landed], problems: problems.collect() })
}

async fn receive(
    hub: &Hub,
    host: &HostClient,
    git: &Git,
    tab: TabId,
    id: SendId,
    size: u64,
) -> Result<()> {
    let mut bundle = tempfile::NamedTempFile::with_prefix_in("bundle-", hub.home.hub())?;
    for offset in (0..size).step_by(PART_BYTES) {
        match host.request(HostRequest::ReadPack { tab, id, offset }).await? {
            HostReply::Part { base64 } => bundle.write_all(&BASE64_STANDARD.decode(base64)?)?,
            other => bail!(other.unexpected()),
        }
    }
    git.text(&["bundle", "unbundle", &bundle.path().display().to_string()]).await.map(drop)
}
