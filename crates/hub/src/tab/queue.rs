//! A tab's queue of messages. Each is stored before `send` returns, and leaves only with an
//! outcome.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use janus_protocol::client::Reply;
use janus_protocol::link::SendOutcome;
use janus_protocol::link::calls::{SendText, Withdraw};
use janus_protocol::{Failure, FailureCode, Hold, Reporter, SendId, State, Step};
use tokio::sync::oneshot;

use super::{Notice, Phase, Source, Tab, TabState, Tabs};
use crate::hosts::HostClient;
use crate::store::StoredSend;

const MAX_QUEUED: usize = 1000;
const MAX_QUEUED_BYTES: usize = 16 << 20;
const HELD_A_TOKEN: &str = "it held a token, and the hub restarted";

pub struct Queued {
    id: SendId,
    pub text: String,
    now: bool,
    /// A host has been given it, or may have been.
    pub(super) is_with_host: bool,
    /// It was taken back from a host, which may be given it again.
    is_recalled: bool,
    /// The sender waits here to hear what the host makes of it.
    sender: Option<oneshot::Sender<SendOutcome>>,
}

pub async fn send(tabs: &Tabs, tab: &Tab, text: &str, now: bool) -> Result<SendOutcome> {
    tab.ensure_program()?;
    tab.ensure_open()?;
    let text = janus_harness::check_text(text).map_err(Failure::usage)?;
    let (count, bytes) = tab.read(|state| {
        (state.queue.len(), state.queue.iter().map(|message| message.text.len()).sum::<usize>())
    });
    ensure!(
        count < MAX_QUEUED && bytes + text.len() <= MAX_QUEUED_BYTES,
        "The queue of {tab} is full, so this was not sent. Wait until it has been worked through."
    );
    let (id, masked, source) = (SendId::random(), tabs.mask.text(&text), tab.source());
    tabs.store.add_send(tab.id, StoredSend { id, now, is_masked: masked != text, text: masked });
    let (sender, outcome) = oneshot::channel();
    let message =
        Queued { id, text, now, is_with_host: false, is_recalled: false, sender: Some(sender) };
    tab.change(|state| state.queue.push_back(message));

    let stored = tabs.store.flush().await;
    match &stored {
        Ok(()) => tab.withdraw_notices(tabs, |notice| matches!(notice, Notice::NotStored(_))),
        Err(error) => tab.change(|state| state.add_notice(Notice::NotStored(format!("{error:#}")))),
    }
    if stored.is_ok() && tab.read(TabState::is_queue_held) {
        return Ok(Hold::Moving.into());
    }
    if matches!(source, Source::Host(_)) {
        tokio::select! {
            biased;
            outcome = outcome => if let Ok(outcome) = outcome {
                return Ok(outcome);
            },
            () = tab.leaves(&source) => {}
            () = tab.wait_for(TabState::is_queue_held) => {}
        }
    }
    // The link has dropped if a tab in these states did not answer.
    let state = match tab.state() {
        State::Working | State::Idle
            if tab.client().is_none_or(|host| host.ended.is_cancelled()) =>
        {
            State::Reconnecting
        }
        state => state,
    };
    let Err(error) = stored else { return Ok(Hold::NoHost(state).into()) };
    // A message that only this hub's memory holds would be lost with it, so it is not taken.
    if drop_those(tabs, tab, |message| message.id == id && !message.is_with_host) > 0 {
        bail!("{tab} is {state} and the message cannot be stored, so it was not sent: {error:#}");
    }
    Ok(Hold::NotStored(state, format!("{error:#}")).into())
}

/// Puts a message of Janus's own ahead of those that wait. No host may have any of those.
pub fn lead_with(tabs: &Tabs, tab: &Tab, text: String) {
    let id = SendId::random();
    tabs.store
        .add_send(tab.id, StoredSend { id, now: false, is_masked: false, text: text.clone() });
    let message =
        Queued { id, text, now: false, is_with_host: false, is_recalled: false, sender: None };
    tab.change(|state| state.queue.push_front(message));
}

/// Takes the messages that have not been typed back from the host, and keeps them in the queue.
pub async fn recall(tab: &Tab) -> Result<()> {
    let ids = with_host(tab);
    let Some(host) = tab.client().filter(|_| !ids.is_empty()) else { return Ok(()) };
    let withdrawn = host.call(Withdraw { tab: tab.id, ids }).await?;
    tab.change(|state| {
        for message in state.queue.iter_mut().filter(|message| withdrawn.contains(&message.id)) {
            (message.is_with_host, message.is_recalled) = (false, true);
        }
    });
    Ok(())
}

/// Sends a message, and returns what became of it in words.
pub async fn send_and_tell(tabs: &Tabs, tab: &Tab, text: &str) -> Result<String> {
    match send(tabs, tab, text, false).await? {
        SendOutcome::Unconfirmed { reason } => bail!("unconfirmed: {reason}"),
        SendOutcome::Refused { reason } => bail!("refused: {reason}."),
        outcome => Ok(janus_command::text::reply(Reply::Sent { outcome }, false)?.0),
    }
}

/// Gives the host each message in turn, until the link ends. It ignores those that it already has.
pub(super) async fn forward(tab: &Tab, host: &HostClient) {
    let mut replies = FuturesUnordered::new();
    let mut offering = Box::pin(offer_next(tab, host, HashSet::new()));
    while !host.ended.is_cancelled() {
        tokio::select! {
            Some(()) = replies.next() => {}
            (offered, reply) = &mut offering => {
                replies.extend(reply);
                offering.set(offer_next(tab, host, offered));
            }
        }
    }
}

/// Waits for a message that is not among `offered`, and puts it on the link. Returns what has
/// been offered now, and the work of passing the host's reply to the message's sender.
async fn offer_next<'a>(
    tab: &'a Tab,
    host: &'a HostClient,
    offered: HashSet<SendId>,
) -> (HashSet<SendId>, Option<impl Future<Output = ()> + 'a>) {
    let call = tab
        .until(|state| {
            let is_due = |message: &&Queued| message.is_recalled || !offered.contains(&message.id);
            let next = state.queue.iter().find(is_due).filter(|_| !state.is_queue_held())?;
            Some(SendText { tab: tab.id, id: next.id, text: next.text.clone(), now: next.now })
        })
        .await;
    let id = call.id;
    let offered = tab.read(|state| {
        let queued = state.queue.iter().map(|message| message.id);
        queued.filter(|other| *other == id || offered.contains(other)).collect()
    });
    let sending =
        tab.with_progress(Step::Sending, async |progress| host.begin(call, progress).await);
    // A long message can be cleared while it is on its way, and then never arrives.
    let begun = tokio::select! {
        biased;
        () = tab.wait_for(|state| state.queue.iter().all(|message| message.id != id)) => None,
        begun = sending => begun.ok(),
    };
    let Some(pending) = begun else {
        tab.change(|state| {
            state.queue.iter_mut().for_each(|message| message.is_recalled &= message.id != id)
        });
        return (offered, None);
    };
    let sender = tab.change(|state| {
        let message = state.queue.iter_mut().find(|message| message.id == id)?;
        (message.is_with_host, message.is_recalled) = (true, false);
        message.sender.take()
    });
    let pass_on = async move {
        if let (Ok(sent), Some(sender)) = (pending.reply().await, sender) {
            let _ = sender.send(sent.outcome);
        }
    };
    (offered, Some(pass_on))
}

/// The host has typed the message, or cannot say whether it has.
pub(super) fn ended(tabs: &Tabs, tab: &Tab, id: SendId, outcome: SendOutcome) {
    if tab.read(|state| state.queue.iter().all(|message| message.id != id)) {
        return;
    }
    tab.change(|state| state.queue.retain(|message| message.id != id));
    tab.stir();
    match outcome {
        SendOutcome::Unconfirmed { reason } => mark_unconfirmed(tabs, tab, id, &reason),
        _ => tabs.store.remove_send(id),
    }
}

fn mark_unconfirmed(tabs: &Tabs, tab: &Tab, id: SendId, reason: &str) {
    tabs.store.mark_unconfirmed(id, tabs.mask.text(reason));
    tab.amend(tabs, |state| state.add_notice(Notice::Unconfirmed(reason.into())));
}

fn with_host(tab: &Tab) -> Vec<SendId> {
    tab.read(|state| {
        state
            .queue
            .iter()
            .filter(|message| message.is_with_host)
            .map(|message| message.id)
            .collect()
    })
}

/// The host may have typed messages while no hub listened, and naming them again makes it say so.
/// The tab's program has been ended, so nothing is typed now and the texts need not travel.
pub(super) async fn collect_outcomes(tabs: &Tabs, tab: &Tab, host: &HostClient) -> Result<()> {
    let mut offers = Vec::new();
    for id in with_host(tab) {
        let call = SendText { tab: tab.id, id, text: String::new(), now: false };
        offers.push(host.begin(call, &Reporter::silent()).await?);
    }
    for offer in offers {
        match offer.reply().await {
            Err(failure) if failure.code == FailureCode::Disconnected => return Err(failure.into()),
            Err(_) => give_up(tabs, tab),
            Ok(_) => {}
        }
    }
    // The host has now said of each that it was not typed.
    tab.change(take_back);
    Ok(())
}

/// The host was lost with these in hand, so whether it typed them cannot be known.
pub(super) fn give_up(tabs: &Tabs, tab: &Tab) {
    for id in with_host(tab) {
        ended(tabs, tab, id, SendOutcome::Unconfirmed { reason: "its host was lost".into() });
    }
}

/// Another hub has the tab. What waited here stays readable, and is never sent.
pub(super) fn withhold_all(tabs: &Tabs, tab: &Tab) {
    for id in tab.read(|state| Vec::from_iter(state.queue.iter().map(|message| message.id))) {
        ended(tabs, tab, id, SendOutcome::Unconfirmed { reason: "its tab was adopted".into() });
    }
}

/// The host types nothing more, so the messages wait for the next start.
pub(super) fn take_back(state: &mut TabState) {
    for message in &mut state.queue {
        message.is_with_host = false;
    }
}

/// Reads the queue that the last hub left.
pub(super) async fn load(tabs: &Tabs, tab: &Tab) -> Result<()> {
    let is_with_host = !matches!(tab.phase(), Phase::Ended(_) | Phase::Launching);
    for StoredSend { id, text, now, is_masked } in tabs.store.queue(tab.id).await? {
        if is_masked {
            mark_unconfirmed(tabs, tab, id, HELD_A_TOKEN);
        } else {
            tab.change(|state| {
                state.queue.push_back(Queued {
                    id,
                    text,
                    now,
                    is_with_host,
                    is_recalled: false,
                    sender: None,
                })
            });
        }
    }
    Ok(())
}

/// Drops the waiting messages and the unconfirmed ones. Fails if some are past taking back.
pub async fn clear(tabs: &Tabs, tab: &Tab) -> Result<()> {
    drop_those(tabs, tab, |message| !message.is_with_host);
    let asked = with_host(tab);
    if let Some(host) = tab.client().filter(|_| !asked.is_empty()) {
        let withdrawn = host.call(Withdraw { tab: tab.id, ids: asked.clone() }).await?;
        drop_those(tabs, tab, |message| {
            asked.contains(&message.id) && withdrawn.contains(&message.id)
        });
    }
    tabs.store.forget_unconfirmed(tab.id);
    let left = tab.amend(tabs, |state| {
        state.record.notices.retain(|notice| !matches!(notice, Notice::Unconfirmed(_)));
        state.queue.iter().filter(|message| asked.contains(&message.id)).count()
    });
    tabs.store.flush().await?;
    ensure!(
        left == 0,
        "{left} of the messages could not be taken back: they are being typed, or their host is \
         out of reach."
    );
    Ok(())
}

/// Takes messages out of the queue and the store, and returns how many those were.
fn drop_those(tabs: &Tabs, tab: &Tab, is_dropped: impl Fn(&Queued) -> bool) -> usize {
    tab.change(|state| {
        let count = state.queue.len();
        for message in state.queue.iter().filter(|message| is_dropped(message)) {
            tabs.store.remove_send(message.id);
        }
        state.queue.retain(|message| !is_dropped(message));
        count - state.queue.len()
    })
}
