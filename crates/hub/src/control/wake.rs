//! Opens a resting tab's program again: the same conversation, the same options, one process.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::link::{Program, Wake};
use janus_protocol::{Environment, Failure, FailureCode, State};

use crate::project::Project;
use crate::resting::{self, Rest};
use crate::start::{Start, learn_secrets};
use crate::tab::Tab;
use crate::{Hub, recovery};

const WAKE_NOTICE: &str = "wake: ";

/// Waking a tab that runs does nothing. `asker` may supply credentials that a login lacks.
pub async fn wake(hub: &Arc<Hub>, tab: &Arc<Tab>, anyway: bool, asker: Environment) -> Result<()> {
    let (hub, tab) = (hub.clone(), tab.clone());
    // On its own, so that a caller who leaves cannot leave it half done.
    let waking = tokio::spawn(async move {
        let _turn = tab.lifecycle.lock().await;
        if tab.read(|state| state.record.rest.is_none()) {
            return Ok(());
        }
        let woken = tab.closing.run_until_cancelled(start_again(&hub, &tab, anyway, asker)).await;
        let woken = woken.with_context(|| format!("{} is closing.", tab.label))?;
        tab.amend(&hub, |state| {
            state.record.notices.retain(|notice| {
                !notice.starts_with(WAKE_NOTICE) && notice != recovery::DOWNTIME_NOTICE
            });
            woken
                .as_ref()
                .err()
                .into_iter()
                .for_each(|error| state.add_notice(format!("{WAKE_NOTICE}{error:#}")));
        });
        woken
    });
    waking.await?
}

async fn start_again(
    hub: &Arc<Hub>,
    tab: &Arc<Tab>,
    anyway: bool,
    asker: Environment,
) -> Result<()> {
    let session = recovery::session_of(hub, tab);
    let host = session.reach().await.with_context(|| {
        format!("{} is out of reach. `janus reconnect` tries its link now.", tab.label)
    })?;
    if tab.read(|state| state.record.rest.as_ref().is_some_and(|rest| !rest.is_complete)) {
        resting::complete(hub, tab, &host).await?;
    }
    let start = plan(hub, tab, anyway, asker).await?;
    hub.recorder.finish(tab.read(|state| state.record.recording_name())).await;
    ensure_sole_user(hub, tab)?;
    // Stored first: a hub that dies now must find a running tab, or a lost one, and never a sleeping one.
    let rest = tab.amend(hub, |state| {
        state.enter(State::Provisioning, "waking");
        state.exit_witness = None;
        state.record.rest.take()
    });
    let _ = hub.store.flush().await;
    let Err(error) = start.run(hub, tab, &session).await else { return Ok(()) };
    let failure = Failure::from(error);
    // After a dropped link the next greeting tells whether it started.
    if let Some(rest) = rest.filter(|_| failure.code != FailureCode::Disconnected) {
        tab.amend(hub, |state| {
            state.show_rest(&rest);
            state.record.rest = Some(Rest { is_complete: true, ..rest });
        });
    }
    bail!(failure)
}

async fn plan(hub: &Hub, tab: &Tab, anyway: bool, asker: Environment) -> Result<Start> {
    let (record, environment, picture) =
        tab.read(|state| (state.record.clone(), state.environment.clone(), state.picture.clone()));
    let surroundings = environment.clone().unwrap_or_else(|| hub.home.daemon_environment());
    let project = Project::around(&record.project, &surroundings).await;
    let tokens = if tab.workspace.is_some() {
        project.token_files(&hub.home).all().await?
    } else {
        Default::default()
    };
    learn_secrets(hub, &tokens, &asker);
    let mut variables = Environment::default();
    if record.address.is_none() && environment.is_none() {
        variables = record.kept_variables();
        variables
            .overlay(&asker.only(|name| record.credentials.iter().any(|needed| needed == name)));
    }
    let has_messages = match &record.conversation {
        Some(conversation) => hub.store.has_conversation(tab.id, conversation).await?,
        None => false,
    };
    let mut program = record.program;
    if let Program::Harness(spec) = &mut program {
        spec.prompt = None;
    }
    let wake = Wake {
        conversation: record.conversation,
        has_messages,
        folder: picture
            .as_ref()
            .and_then(|picture| picture.folder.clone())
            .filter(|_| program == Program::Shell),
        variables,
        credentials: if anyway { Vec::new() } else { record.credentials },
    };
    Ok(Start {
        from: None,
        is_offline: false,
        program,
        project,
        tokens,
        environment,
        size: picture.map(|picture| picture.size).unwrap_or_default(),
        wake: Some(wake),
    })
}

/// Another tab can have taken the conversation up, through its CLI's own resume.
fn ensure_sole_user(hub: &Hub, tab: &Tab) -> Result<()> {
    let conversation = tab.read(|state| state.record.conversation.clone());
    for other in
        hub.registry.tabs().iter().filter(|other| other.id != tab.id && conversation.is_some())
    {
        let has_it = other
            .read(|state| state.record.rest.is_none() && state.record.conversation == conversation);
        ensure!(
            !has_it,
            "The conversation is open in {}. Close that tab, or put it to sleep.",
            other.label
        );
    }
    Ok(())
}
