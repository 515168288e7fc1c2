//! What hosts and their links report, turned into events for the tabs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use janus_protocol::client::{Reply, Request};
use janus_protocol::link::SendOutcome;
use janus_protocol::link::calls::Greeting;
use janus_protocol::{Failure, HostId, LogEntry, SendId, State, Status, TabId, plain_line};
use tokio::time::timeout;

use super::driver::apply;
use super::{Event, Notice, Phase, Source, Tab, TabState, Tabs, feed, glance, queue, remove};
use crate::hosts::{HostClient, Link, Observer, Session};

/// A screen counts as at rest once its state has held this long.
const PICTURE_DELAY: Duration = Duration::from_secs(1);

impl Tabs {
    /// Returns the tab only if it is on that host, which is how a link is kept to its own tabs.
    fn hosted_by(&self, host: HostId, tab: TabId) -> Option<Arc<Tab>> {
        self.registry.get(tab).filter(|tab| tab.host() == host)
    }
}

impl Observer for Tabs {
    fn greeted(self: Arc<Self>, session: &Session, greeting: Greeting) {
        for tab in self.registry.on_host(session.id) {
            let placement = tab.placement();
            let lacks_workspace = tab.phase() != Phase::Launching
                && placement.workspace.is_some_and(|id| !greeting.workspaces.contains(&id));
            let event = match placement.address {
                Some(address) if lacks_workspace => Event::Close {
                    failure: Some(format!(
                        "The session ended on {}: remote.linger ran out, or someone stopped it \
                         there.",
                        address.host()
                    )),
                },
                _ => Event::Greeted { has_tab: greeting.tabs.contains(&tab.id) },
            };
            apply(&self, &tab, event);
        }
    }

    fn link_changed(self: Arc<Self>, session: &Session, link: &Link) {
        self.to_describe.notify_one();
        for tab in self.registry.on_host(session.id) {
            if let Link::Adopted(machine) = link {
                apply(&self, &tab, Event::AdoptedBy(machine.clone()));
            }
            // A local host may well be running, so nothing is concluded from failing to reach it.
            if let Link::Failed(reason) = link
                && (session.address.is_some() || tab.phase() == Phase::Launching)
            {
                apply(&self, &tab, Event::Close { failure: Some(reason.clone()) });
            }
            tab.change(|state| {
                state.link = link.clone();
                state.reported = None;
                state.refresh();
            });
            if !matches!(link, Link::Up(_)) {
                apply(&self, &tab, Event::LinkLost);
            }
        }
    }

    fn status(self: Arc<Self>, host: HostId, tab: TabId, mut status: Status) -> Result<()> {
        let Some(tab) = self.registry.get(tab) else { return Ok(()) };
        ensure!(tab.host() == host, "the host spoke of another's tab");
        if host == HostId::LOCAL {
            // What listens on a forward's port is the hub, and a grant would only take the port away.
            let is_forwarded = |port| {
                !self
                    .registry
                    .matching(|other| other.record.forwards.contains_key(&port))
                    .is_empty()
            };
            status.refused.retain(|each| each.address.is_some() || !is_forwarded(each.port));
        }
        let phase = tab.phase();
        if phase.is_active() || matches!(phase, Phase::Exited(_)) {
            observe(&self, &tab, status);
        }
        Ok(())
    }

    fn notice(self: Arc<Self>, host: HostId, tab: TabId, text: String) {
        if let Some(tab) = self.hosted_by(host, tab) {
            tab.amend(&self, |state| state.add_notice(Notice::FromMachine(plain_line(&text))));
        }
    }

    fn send_ended(self: Arc<Self>, host: HostId, tab: TabId, id: SendId, outcome: SendOutcome) {
        if let Some(tab) = self.hosted_by(host, tab) {
            queue::ended(&self, &tab, id, outcome);
        }
    }

    fn output(
        self: Arc<Self>,
        host: HostId,
        tab: TabId,
        entry: LogEntry,
        recorded: Box<dyn FnOnce(u64) + Send>,
    ) {
        let Some(tab) = self.hosted_by(host, tab) else { return recorded(entry.end()) };
        let (name, created) =
            tab.read(|state| (state.record.recording.clone(), state.record.created));
        let tabs = self.clone();
        self.recorder.write(name, created, entry, move |offset, warning| {
            recorded(offset);
            if let Some(warning) = warning {
                tab.amend(&tabs, |state| state.add_notice(Notice::NotRecorded(warning)));
            }
        });
    }

    fn call(
        self: Arc<Self>,
        host: HostId,
        tab: TabId,
        is_acp: bool,
        request: Request,
    ) -> BoxFuture<'static, Result<Reply, Failure>> {
        match (self.hosted_by(host, tab), self.call_handler.get()) {
            (Some(tab), Some(answer)) => answer(tab, is_acp, request),
            _ => async { Err(Failure::new("This tab is not open on its hub.")) }.boxed(),
        }
    }
}

/// The host's first status can come before or after its reply that the program has started. It is
/// taken again here, since an exit counts only for a tab that is running.
pub(super) fn note_start(tabs: &Arc<Tabs>, tab: &Arc<Tab>) {
    let status = tab.read(|state| {
        let starting = || Status {
            conversation: state.record.conversation.clone(),
            ..state.shown.status.clone()
        };
        state.reported.clone().unwrap_or_else(starting)
    });
    observe(tabs, tab, status);
}

fn observe(tabs: &Arc<Tabs>, tab: &Arc<Tab>, status: Status) {
    let Link::Up(host) = tab.read(|state| state.link.clone()) else { return };
    let (before, is_first) = tab.read(|state| (state.state(), state.reported.is_none()));
    let must_store = tab.change(|state| {
        let record = &mut state.record;
        let known = (record.conversation.clone(), record.acp_session.clone());
        // While it starts, the host may not know the conversation yet.
        if status.conversation.is_some() || status.state == State::Idle {
            record.conversation.clone_from(&status.conversation);
        }
        if let Some(session) = status.acp.as_ref().and_then(|agent| agent.session.clone()) {
            record.acp_session = Some(session);
        }
        let has_news = known != (record.conversation.clone(), record.acp_session.clone());
        record.known.is_in_turn = status.state == State::Working || status.request.is_some();
        state.reported = Some(status.clone());
        state.refresh();
        has_news || status.state != before
    });
    if must_store {
        tab.amend(tabs, |_| ());
    }
    if is_first {
        tokio::spawn(serve_while_hosted(tabs.clone(), tab.clone(), host.clone()));
    }
    if status.state == State::Offline {
        let (how, was_seen) = (status.reason.unwrap_or_default(), before != State::Reconnecting);
        apply(tabs, tab, Event::Exited { how, status: status.exit_status, was_seen });
    }
    if status.state != before
        && matches!(status.state, State::Idle | State::Waiting | State::Offline)
    {
        tokio::spawn(keep_picture_at_rest(tabs.clone(), tab.clone(), host));
    }
}

/// Passes the tab's messages to its host and follows its feed, while this link carries the tab.
async fn serve_while_hosted(tabs: Arc<Tabs>, tab: Arc<Tab>, host: HostClient) {
    let source = Source::Host(host.clone());
    let has_left =
        |state: &TabState| state.shown.source != source || state.record.phase == Phase::Closed;
    let exchange =
        async { tokio::join!(queue::forward(&tab, &host), feed::follow(&tabs, &tab, &host)) };
    tokio::select! {
        biased;
        () = tab.wait_for(has_left) => {}
        _ = exchange => {}
        () = glance::follow_tree(&tabs, &tab, &host) => {}
    }
}

async fn keep_picture_at_rest(tabs: Arc<Tabs>, tab: Arc<Tab>, host: HostClient) {
    let entries = tab.read(|state| state.shown.entries);
    let has_moved_on = tab.wait_for(|state| state.shown.entries != entries);
    // A tab that is being ended already has its picture, from before its program cleared the
    // screen.
    if timeout(PICTURE_DELAY, has_moved_on).await.is_err()
        && tab.client().as_ref() == Some(&host)
        && matches!(tab.phase(), Phase::Running | Phase::Exited(_))
    {
        remove::keep_picture(&tabs, &tab, &host, false).await;
    }
}
