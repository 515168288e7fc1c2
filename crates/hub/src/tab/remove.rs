//! Tabs whose process has ended: put to sleep, stopped, exited or lost.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{State, Status};
use serde::{Deserialize, Serialize};

use crate::link::HostClient;
use crate::pane::Pane;
use crate::tab::{Body, Tab};
use crate::{Hub, feed, recovery, sends};

/// A reboot ends the agents first, and systemd gives the rest up to 90 seconds to follow.
const SHUTDOWN_WINDOW: Duration = Duration::from_secs(120);
/// A screen counts as at rest once its state has held this long.
const PICTURE_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rest {
    pub state: State,
    pub reason: Option<String>,
    /// It may have ended with its machine, so `restore` brings it back.
    pub is_sudden: bool,
    /// It exited with status 0.
    pub was_clean: bool,
    /// The host no longer has it. Until then a sleep or a stop is only intended.
    pub is_complete: bool,
}

impl Rest {
    pub fn is_asked_for(&self) -> bool {
        self.state != State::Offline
    }
}

pub fn is_restorable(tab: &Tab) -> bool {
    tab.read(|state| {
        // While the link that saw it exit is still up, its machine has plainly not gone down.
        let was_witnessed =
            state.exit_witness.as_ref().is_some_and(|link| !link.ended.is_cancelled());
        state
            .record
            .rest
            .as_ref()
            .is_some_and(|rest| rest.state == State::Stopped || rest.is_sudden && !was_witnessed)
    })
}

/// Ends the process and keeps the rest. If the host is out of reach, that happens at the next contact.
pub async fn rest(hub: &Arc<Hub>, tab: &Arc<Tab>, wanted: State) -> Result<()> {
    let (hub, tab) = (hub.clone(), tab.clone());
    // On its own, because the caller may be the very tab that this ends.
    let resting = tokio::spawn(async move {
        let _turn = tab.lifecycle.lock().await;
        tab.ensure_program()?;
        ensure!(
            tab.read(|state| state.record.has_started),
            "{} has not started yet. Wait for it, or close it.",
            tab.label
        );
        let is_complete = tab.amend(&hub, |state| {
            let is_complete = state.record.rest.as_ref().is_some_and(|rest| rest.is_complete);
            let rest = Rest {
                state: wanted,
                reason: None,
                is_sudden: false,
                was_clean: false,
                is_complete,
            };
            if is_complete {
                state.show_rest(&rest);
            }
            state.record.rest = Some(rest);
            is_complete
        });
        if !is_complete {
            let host = recovery::session_of(&hub, &tab).reach().await;
            complete(
                &hub,
                &tab,
                &host.with_context(|| {
                    format!(
                        "{} is out of reach. It will be {wanted} at the next contact.",
                        tab.label
                    )
                })?,
            )
            .await?;
        }
        hub.store.flush().await
    });
    resting.await?
}

/// Takes the tab off its host. The caller holds the tab's lifecycle.
pub async fn complete(hub: &Hub, tab: &Tab, host: &HostClient) -> Result<()> {
    // Before the end, while the program still shows its screen and has a working directory.
    keep_picture(hub, tab, host, true).await;
    end_and_close(hub, tab, host).await?;
    tab.amend(hub, |state| {
        state.queue.iter_mut().for_each(|message| message.is_with_host = false);
        if let Some(rest) = state.record.rest.take() {
            state.show_rest(&rest);
            state.record.rest = Some(Rest { is_complete: true, ..rest });
        }
    });
    Ok(())
}

/// A CLI writes the last of its record as it ends, so that is read between the two steps.
pub async fn end_and_close(hub: &Hub, tab: &Tab, host: &HostClient) -> Result<()> {
    host.request(HostRequest::End { tab: tab.id }).await.ok();
    sends::collect_outcomes(hub, tab, host).await?;
    feed::catch_up(hub, tab, host).await;
    host.request(HostRequest::Close { tab: tab.id }).await?;
    Ok(())
}

/// The host has just been greeted, and says whether it has the tab.
pub fn reconcile(hub: &Arc<Hub>, tab: &Arc<Tab>, host: &HostClient, is_there: bool) {
    let rest = tab.read(|state| state.record.rest.clone());
    match rest {
        Some(rest) if is_there && rest.is_asked_for() && !rest.is_complete => {
            let (hub, tab, host) = (hub.clone(), tab.clone(), host.clone());
            tokio::spawn(async move {
                let _turn = tab.lifecycle.lock().await;
                if tab
                    .read(|state| state.record.rest.as_ref().is_some_and(|rest| !rest.is_complete))
                {
                    let _ = complete(&hub, &tab, &host).await;
                }
            });
        }
        // Its machine has stayed up since it exited.
        Some(rest) if is_there && !rest.is_complete => tab.amend(hub, |state| {
            let was_seen = state.exit_witness.is_some();
            state.record.rest =
                Some(Rest { is_sudden: rest.is_sudden && !was_seen && !rest.was_clean, ..rest });
        }),
        _ if is_there => {}
        Some(rest) if rest.is_complete => {}
        _ => lose(hub, tab, "lost when its machine or host went down"),
    }
}

/// The host is gone, and with it the knowledge of what it had typed.
pub fn lose(hub: &Hub, tab: &Tab, reason: &str) {
    if tab.read(|state| state.record.rest.is_none() || !state.status.state.has_ended()) {
        sends::give_up(hub, tab);
    }
    tab.amend(hub, |state| {
        state.queue.iter_mut().for_each(|message| message.is_with_host = false);
        let lost = Rest {
            state: State::Offline,
            reason: Some(reason.into()),
            is_sudden: true,
            was_clean: false,
            is_complete: true,
        };
        let rest = state.record.rest.take().map_or(lost, |rest| Rest { is_complete: true, ..rest });
        state.show_rest(&rest);
        state.record.rest = Some(rest);
    });
}

/// Takes a status from the tab's host.
pub fn observe(hub: &Arc<Hub>, tab: &Arc<Tab>, host: &HostClient, status: Status) {
    let (before, record) = tab.read(|state| (state.status.state, state.record.clone()));
    if record.rest.as_ref().is_some_and(|rest| rest.is_asked_for() || rest.is_complete) {
        return;
    }
    // The status can overtake the reply that says the tab runs. Whoever sees it may type at once.
    sends::connect(hub, tab, host);
    // While it starts, the host may not know the conversation yet.
    if record.conversation != status.conversation
        && (status.conversation.is_some() || status.state == State::Idle)
    {
        tab.amend(hub, |state| state.record.conversation.clone_from(&status.conversation));
    }
    if let Some(session) = status
        .acp
        .as_ref()
        .and_then(|agent| agent.session.as_ref())
        .filter(|&session| record.acp_session.as_ref() != Some(session))
    {
        tab.amend(hub, |state| state.record.acp_session = Some(session.clone()));
    }
    if status.state == State::Offline && record.rest.is_none() {
        exited(hub, tab, host, &status, before == State::Reconnecting);
    }
    let has_come_to_rest = status.state != before
        && matches!(status.state, State::Idle | State::Waiting | State::Offline);
    let is_new_state = status.state != before;
    let entries = tab.change(|state| {
        state.set_status(status);
        state.entries
    });
    if is_new_state {
        tab.amend(hub, |_| ());
    }
    if has_come_to_rest {
        let (hub, tab, host) = (hub.clone(), tab.clone(), host.clone());
        tokio::spawn(async move {
            let moved_on = tab.until(|state| (state.entries != entries).then_some(()));
            if tokio::time::timeout(PICTURE_DELAY, moved_on).await.is_err()
                && tab.body() == Body::Hosted(host.clone())
                // One that is being ended has its picture, from before it cleared its screen.
                && tab.read(|state| !state.record.rest.as_ref().is_some_and(Rest::is_asked_for))
            {
                keep_picture(&hub, &tab, &host, false).await;
            }
        });
    }
}

/// Whether the exit was the start of a shutdown shows only afterwards, so it counts as sudden
/// until the machine has stayed up.
fn exited(hub: &Arc<Hub>, tab: &Arc<Tab>, host: &HostClient, status: &Status, was_unseen: bool) {
    let was_clean = status.exit_status == Some(0);
    let is_sudden = !was_unseen || !was_clean;
    tab.amend(hub, |state| {
        state.record.rest = Some(Rest {
            state: State::Offline,
            reason: status.reason.clone(),
            is_sudden,
            was_clean,
            is_complete: false,
        });
        state.exit_witness = (!was_unseen).then(|| host.clone());
    });
    let (hub, tab, host) = (hub.clone(), tab.clone(), host.clone());
    tokio::spawn(async move {
        if !was_unseen
            && host.ended.run_until_cancelled(tokio::time::sleep(SHUTDOWN_WINDOW)).await.is_some()
        {
            settle_exit(&hub, &tab);
        }
    });
}

/// The machine has outlived the tab's exit, so that was no sudden stop.
pub fn settle_exit(hub: &Hub, tab: &Tab) {
    if tab.read(|state| state.exit_witness.as_ref().is_some_and(|link| !link.ended.is_cancelled()))
    {
        tab.amend(hub, |state| {
            state.record.rest.iter_mut().for_each(|rest| rest.is_sudden = false)
        });
    }
}

async fn keep_picture(hub: &Hub, tab: &Tab, host: &HostClient, history: bool) {
    if let Ok(HostReply::Picture(mut picture)) =
        host.request(HostRequest::Picture { tab: tab.id, history }).await
    {
        picture.sequences = Pane::of(Some(&picture))
            .read(|screen| screen.picture(history, |text| hub.mask.text(text)));
        tab.change(|state| {
            picture.folder =
                picture.folder.take().or(state.picture.take().and_then(|earlier| earlier.folder));
            hub.store.save_picture(tab.id, &picture);
            state.picture = Some(picture);
        });
    }
}
