//! A tab's queue of messages. Each is stored before `send` returns, and leaves only with an outcome.

use anyhow::{Result, ensure};
use janus_protocol::link::{HostReply, HostRequest, SendOutcome};
use janus_protocol::{Failure, SendId, State};

use crate::Hub;
use crate::link::HostClient;
use crate::tab::{Body, Tab};

const MAX_QUEUED: usize = 1000;
const MAX_QUEUED_BYTES: usize = 16 << 20;

pub struct Queued {
    pub id: SendId,
    pub text: String,
    pub now: bool,
}

impl Queued {
    fn request(&self, tab: &Tab) -> HostRequest {
        HostRequest::Send { tab: tab.id, id: self.id, text: self.text.clone(), now: self.now }
    }
}

pub async fn send(hub: &Hub, tab: &Tab, text: &str, now: bool) -> Result<SendOutcome> {
    let message = Queued {
        id: SendId::random(),
        text: janus_harness::check_text(text).map_err(Failure::usage)?,
        now,
    };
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
pub fn connect(tab: &Tab, host: &HostClient) {
    let body = Body::Hosted(host.clone());
    if tab.body() != body {
        tab.change(|state| {
            state.queue.iter().for_each(|message| drop(host.request(message.request(tab))));
            state.body = body;
        });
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
                state.add_notice(format!("send: a message is unconfirmed: {reason}"))
            });
        }
        _ => hub.store.remove_send(id),
    }
}
