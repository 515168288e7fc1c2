//! A tab's ACP agent, which its host runs.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use janus_protocol::client::{MAX_TEXT_BYTES, Reply};
use janus_protocol::link::{AcpSpec, HostReply, HostRequest, Place, Program};
use janus_protocol::team::AcpOrder;
use janus_protocol::{Environment, State};

use crate::Hub;
use crate::project::Project;
use crate::start::learn_secrets;
use crate::tab::{Body, Tab};

/// A link that has only just dropped is usually back within this.
const LINK_PATIENCE: Duration = Duration::from_secs(10);

/// With no environment, it gets a login's.
pub fn spec(
    hub: &Hub,
    place: Place,
    environment: Option<Environment>,
    machine: Option<&str>,
) -> Result<AcpSpec> {
    let command = hub.home.settings()?.acp.command;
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

async fn spec_for(hub: &Hub, tab: &Tab) -> Result<AcpSpec> {
    let (record, environment) = tab.read(|state| (state.record.clone(), state.environment.clone()));
    let surroundings = environment.clone().unwrap_or_else(|| hub.home.daemon_environment());
    let place = match tab.workspace {
        Some(id) => {
            let tokens = Project::around(&record.project, &surroundings)
                .await
                .token_files(&hub.home)
                .all()
                .await?;
            learn_secrets(hub, &tokens, &surroundings);
            Place::Workspace { id, tokens, forwarded: record.address.is_some(), is_trusted: false }
        }
        None => Place::Folder { path: record.cwd.unwrap_or(record.project) },
    };
    let machine = record.address.as_ref().map(|address| address.host());
    Ok(AcpSpec {
        resume: record.acp_session,
        ..spec(hub, place, environment.filter(|_| machine.is_none()), machine)?
    })
}

pub async fn run(hub: &Hub, tab: &Tab, order: AcpOrder) -> Result<Reply> {
    tab.ensure_program()?;
    ensure!(
        tab.read(|state| state.record.program == Program::Shell),
        "{} runs an agent of its own. `agent beside {0}` opens a tab that takes acp.",
        tab.label
    );
    // The agent works on while its link is down, and a reader waits for that.
    let is_reading = matches!(order, AcpOrder::Read { .. });
    let is_back = tab.until(|state| (state.status.state != State::Reconnecting).then_some(()));
    let _ = tokio::time::timeout(LINK_PATIENCE, is_back).await;
    let (body, state) = tab
        .until(|state| {
            let is_due = state.status.state == State::Provisioning
                && !matches!(state.body, Body::SignIn(_))
                || is_reading && state.status.state == State::Reconnecting;
            (!is_due || tab.closing.is_cancelled())
                .then(|| (state.body.clone(), state.status.state))
        })
        .await;
    let is_reset = order == AcpOrder::Reset;
    let reply = match body {
        Body::Hosted(host) => {
            let mut spec = None;
            if let AcpOrder::Prompt(text) = &order {
                ensure!(
                    text.len() <= MAX_TEXT_BYTES,
                    "The prompt is over the limit of {} KiB.",
                    MAX_TEXT_BYTES >> 10
                );
                spec = Some(Box::new(spec_for(hub, tab).await?));
            }
            host.request(HostRequest::Acp { tab: tab.id, order, spec }).await?
        }
        _ if is_reset && state.has_ended() => HostReply::Done,
        _ => bail!("{} is {state}, so its ACP agent is out of reach.", tab.label),
    };
    if is_reset {
        tab.amend(hub, |state| state.record.acp_session = None);
    }
    Ok(if let HostReply::Acp(reply) = reply { Reply::Acp(reply) } else { Reply::Done })
}

pub async fn whole_reply(hub: &Hub, tab: &Tab, turn: u64) -> Result<String> {
    let mut text = String::new();
    while let Reply::Acp(part) = run(hub, tab, AcpOrder::Read { turn, from: text.len() }).await? {
        text += &part.text;
        if let Some(end) = part.end {
            return end.map(|()| text).map_err(anyhow::Error::msg);
        }
    }
    Ok(text)
}
