//! A tab's ACP agent, which its host runs.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use janus_protocol::client::{MAX_TEXT_BYTES, Reply};
use janus_protocol::link::calls::Acp;
use janus_protocol::link::{AcpSpec, Place};
use janus_protocol::team::AcpOrder;
use janus_protocol::{Environment, State};

use crate::tab::{Kind, Project, Source, Tab, Tabs};

/// A link that has only just dropped is usually back within this.
const LINK_PATIENCE: Duration = Duration::from_secs(10);

/// With no `environment`, the agent gets that of a login.
pub fn spec(
    tabs: &Tabs,
    place: Place,
    environment: Option<Environment>,
    machine: Option<&str>,
) -> Result<AcpSpec> {
    let command = tabs.home.settings()?.acp.command;
    let name = command
        .first()
        .and_then(|program| Path::new(program).file_stem())
        .unwrap_or_default()
        .to_string_lossy()
        .into();
    Ok(AcpSpec {
        name,
        command,
        machine: machine.unwrap_or("this machine").into(),
        place,
        environment,
        resume: None,
    })
}

async fn spec_for(tabs: &Tabs, tab: &Tab) -> Result<AcpSpec> {
    let (record, environment) = tab.read(|state| (state.record.clone(), state.environment.clone()));
    let surroundings = environment.clone().unwrap_or_else(|| tabs.home.daemon_environment());
    let place = match record.placement.workspace {
        Some(id) => {
            let tokens = Project::around(&record.project, &surroundings)
                .await
                .token_files(&tabs.home)
                .all()
                .await?;
            tabs.learn_secrets(&tokens, &surroundings);
            Place::Workspace {
                id,
                tokens,
                forwarded: !record.placement.is_local(),
                is_trusted: false,
            }
        }
        None => Place::Folder { path: record.placement.cwd.clone().unwrap_or(record.project) },
    };
    let machine = record.placement.address.as_ref().map(|address| address.host());
    Ok(AcpSpec {
        resume: record.acp_session,
        ..spec(tabs, place, environment.filter(|_| machine.is_none()), machine)?
    })
}

pub async fn run(tabs: &Tabs, tab: &Tab, order: AcpOrder) -> Result<Reply> {
    tab.ensure_program()?;
    ensure!(
        tab.read(|state| state.record.kind == Kind::Shell),
        "{tab} runs an agent of its own. `agent beside {tab}` opens a tab that takes acp."
    );
    // The agent works on while its link is down, and a reader waits for that.
    let is_reading = matches!(order, AcpOrder::Read { .. });
    let is_back =
        tab.until(|state| (state.shown.status.state != State::Reconnecting).then_some(()));
    let _ = tokio::time::timeout(LINK_PATIENCE, is_back).await;
    let (source, state) = tab
        .until(|state| {
            let is_due = state.shown.status.state == State::Provisioning
                && !matches!(state.shown.source, Source::SignIn(_))
                || is_reading && state.shown.status.state == State::Reconnecting;
            (!is_due || state.record.phase.is_closing())
                .then(|| (state.shown.source.clone(), state.shown.status.state))
        })
        .await;
    let is_reset = order == AcpOrder::Reset;
    let reply = match source {
        Source::Host(host) => {
            let mut spec = None;
            if let AcpOrder::Prompt(text) = &order {
                ensure!(
                    text.len() <= MAX_TEXT_BYTES,
                    "The prompt is over the limit of {} KiB.",
                    MAX_TEXT_BYTES >> 10
                );
                spec = Some(Box::new(spec_for(tabs, tab).await?));
            }
            host.call(Acp { tab: tab.id, order, spec }).await?
        }
        _ if is_reset && state.has_ended() => None,
        _ => bail!("{tab} is {state}, so its ACP agent is out of reach."),
    };
    if is_reset {
        tab.amend(tabs, |state| state.record.acp_session = None);
    }
    Ok(reply.map_or(Reply::Done, Reply::Acp))
}

pub async fn whole_reply(tabs: &Tabs, tab: &Tab, turn: u64) -> Result<String> {
    let mut text = String::new();
    while let Reply::Acp(part) = run(tabs, tab, AcpOrder::Read { turn, from: text.len() }).await? {
        text += &part.text;
        if let Some(end) = part.end {
            return end.map(|()| text).map_err(anyhow::Error::msg);
        }
    }
    Ok(text)
}
