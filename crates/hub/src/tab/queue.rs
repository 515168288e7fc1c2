//! A tab's queue of messages. Each is stored before `send` returns, and leaves only with an outcome.

use std::sync::Arc;

use anyhow::{Result, ensure};
use janus_protocol::link::{HostReply, HostRequest, SendOutcome};
use janus_protocol::{Failure, FailureCode, SendId, State};

use crate::Hub;
use crate::link::HostClient;
use crate::tab::{Body, Tab};

pub const UNCONFIRMED: &str = "send: a message is unconfirmed: ";
const MAX_QUEUED: usize = 1000;
const MAX_QUEUED_BYTES: usize = 16 << 20;

pub struct Queued {
    pub id: SendId,
    pub text: String,
    pub now: bool,
    /// A host has been given it, or may have been.
    pub is_with_host: bool,
}

impl Queued {
    fn request(&mut self, tab: &Tab) -> HostRequest {
        self.is_with_host = true;
        HostRequest::Send { tab: tab.id, id: self.id, text: self.text.clone(), now: self.now }
    }
}

pub async fn send(hub: &Hub, tab: &Tab, text: &str, now: bool) -> Result<SendOutcome> {
    tab.ensure_program()?;
    let text = janus_harness::check_text(text).map_err(Failure::usage)?;
    let mut message = Queued { id: SendId::random(), text, now, is_with_host: false };
    let (stored, forwarded) = tab.change(|state| {
        ensure!(
            !tab.closing.is_cancelled(),
            "{}",
            state.failure.clone().unwrap_or(format!("{} is closing.", tab.label))
        );
        let bytes: usize =
            state.queue.iter().chain([&message]).map(|queued| queued.text.len()).sum();
        ensure!(
            state.queue.len() < MAX_QUEUED && bytes <= MAX_QUEUED_BYTES,
            "The queue of {} is full, so this was not sent. Wait until it has been worked through.",
            tab.label
        );
        let stored = hub.store.add_send(tab.id, &message, &hub.mask);
        let forwarded = match &state.body {
            Body::Hosted(host) => Some(host.request(message.request(tab))),
            _ => None,
        };
        state.queue.push_back(message);
        Ok((stored, forwarded))
    })?;
    if let Err(error) = stored.await {
        tab.change(|state| {
            state.add_notice(format!("store: messages would not survive a restart: {error:#}"))
        });
    }
    if let Some(forwarded) = forwarded
        && let Ok(HostReply::Send { outcome }) = forwarded.await
    {
        return Ok(outcome);
    }
    let state = tab.read(|state| state.status.state);
    let is_stale = matches!(state, State::Working | State::Idle);
    Ok(SendOutcome::Queued {
        reason: if is_stale { State::Reconnecting } else { state }.to_string(),
    })
}

/// The tab runs behind this link. The host ignores the messages that it already has.
pub fn connect(hub: &Arc<Hub>, tab: &Arc<Tab>, host: &HostClient) {
    let body = Body::Hosted(host.clone());
    if tab.body() != body {
        tab.change(|state| {
            state.queue.iter_mut().for_each(|message| drop(host.request(message.request(tab))));
            state.body = body;
        });
        crate::feed::follow(hub, tab, host);
    }
}

pub fn ended(hub: &Hub, tab: &Tab, id: SendId, outcome: &SendOutcome) {
    if !tab.read(|state| state.queue.iter().any(|message| message.id == id)) {
        return;
    }
    tab.change(|state| state.queue.retain(|message| message.id != id));
    match outcome {
        SendOutcome::Unconfirmed { reason } => {
            hub.store.keep_send(id, hub.mask.text(reason));
            tab.amend(hub, |state| {
                state.add_notice(format!(
                    "{UNCONFIRMED}{reason}. `janus queue {}` has its text",
                    tab.label
                ))
            });
        }
        _ => hub.store.remove_send(id),
    }
}

/// Before an ended tab leaves its host. The host may have typed messages while no hub listened;
/// offering them again makes it say so.
pub async fn collect_outcomes(hub: &Hub, tab: &Tab, host: &HostClient) -> Result<()> {
    let offers: Vec<_> = tab.change(|state| {
        state
            .queue
            .iter_mut()
            .filter(|message| message.is_with_host)
            .map(|message| host.request(message.request(tab)))
            .collect()
    });
    for offer in offers {
        match offer.await {
            Err(failure) if failure.code == FailureCode::Disconnected => return Err(failure.into()),
            Err(_) => give_up(hub, tab),
            Ok(_) => {}
        }
    }
    Ok(())
}

/// The host was lost with these in hand, so whether it typed them cannot be known.
pub fn give_up(hub: &Hub, tab: &Tab) {
    let ids: Vec<_> = tab.read(|state| {
        state
            .queue
            .iter()
            .filter(|message| message.is_with_host)
            .map(|message| message.id)
            .collect()
    });
    let outcome = SendOutcome::Unconfirmed { reason: "its host was lost".into() };
    ids.into_iter().for_each(|id| ended(hub, tab, id, &outcome));
}

/// Drops the waiting messages and the unconfirmed ones. Fails if some are past taking back.
pub async fn clear(hub: &Hub, tab: &Tab) -> Result<()> {
    let queued = |wanted: fn(&Queued) -> bool| {
        tab.read(|state| {
            state
                .queue
                .iter()
                .filter(|message| wanted(message))
                .map(|message| message.id)
                .collect::<Vec<_>>()
        })
    };
    let (all, mut cleared) = (queued(|_| true), queued(|message| !message.is_with_host));
    if let Body::Hosted(host) = tab.body()
        && let HostReply::Withdrawn { ids } =
            host.request(HostRequest::Withdraw { tab: tab.id, ids: all.clone() }).await?
    {
        cleared.extend(ids.into_iter().filter(|id| all.contains(id)));
    }
    cleared.iter().for_each(|&id| hub.store.remove_send(id));
    hub.store.forget_unconfirmed(tab.id);
    let left = tab.amend(hub, |state| {
        state.record.notices.retain(|notice| !notice.starts_with(UNCONFIRMED));
        state.queue.retain(|message| !cleared.contains(&message.id));
        state.queue.iter().filter(|message| all.contains(&message.id)).count()
    });
    hub.store.flush().await?;
    ensure!(
        left == 0,
        "{left} of the messages could not be taken back: they are being typed, or their host is out of reach."
    );
    Ok(())
}

/// Returns what became of it, in words.
pub async fn send_and_tell(hub: &Hub, tab: &Tab, text: &str) -> Result<String> {
    match send(hub, tab, text, false).await? {
        SendOutcome::Unconfirmed { reason } => anyhow::bail!("unconfirmed: {reason}"),
        outcome => {
            Ok(janus_command::text::reply(janus_protocol::client::Reply::Sent { outcome }, false)?
                .0)
        }
    }
}
