//! The life of each tab: it starts, runs in a task of its own, and is ended with all it started.

mod arrival;
pub mod jobs;
mod launch;

pub use launch::check_program;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use janus_protocol::link::calls::Started;
use janus_protocol::link::{FromHost, StartSpec};
use janus_protocol::{State, Status, TabId};
use janus_sys::{ProcessSet, locked};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::link::Responder;
use crate::program::Host;
use crate::terminal::{Order, Process, Terminal};

const MAILBOX_ORDERS: usize = 256;

#[derive(Clone)]
struct Handle {
    mailbox: mpsc::Sender<Order>,
    /// Ends the processes. The terminal stays until `closing`, which implies this.
    ending: CancellationToken,
    closing: CancellationToken,
    /// Set once the processes have ended, or could not be. Closes when the tab is gone.
    ended: watch::Receiver<Option<Result<(), String>>>,
}

#[derive(Default)]
pub struct Tabs(Mutex<HashMap<TabId, Handle>>);

impl Tabs {
    pub fn ids(&self) -> Vec<TabId> {
        locked(&self.0).keys().copied().collect()
    }

    fn handle(&self, tab: TabId) -> Option<Handle> {
        locked(&self.0).get(&tab).cloned()
    }

    pub async fn order(&self, tab: TabId, order: Order) {
        if let Some(handle) = self.handle(tab) {
            let _ = handle.mailbox.send(order).await;
        }
    }

    pub fn start(
        self: &Arc<Self>,
        host: Arc<Host>,
        spec: StartSpec,
        responder: Responder<Started>,
    ) {
        let mut tabs = locked(&self.0);
        if tabs.contains_key(&spec.tab) {
            return responder.fail("The tab is already running.");
        }
        let (mailbox, orders) = mpsc::channel(MAILBOX_ORDERS);
        let (report, ended) = watch::channel(None);
        let (tab, closing) = (spec.tab, CancellationToken::new());
        let handle = Handle { mailbox, ending: closing.child_token(), closing, ended };
        tabs.insert(tab, handle.clone());
        let tabs = self.clone();
        tokio::spawn(async move {
            let failure = match handle
                .ending
                .run_until_cancelled(Box::pin(launch::launch(&host, spec, handle.mailbox.clone())))
                .await
            {
                Some(Ok((process, socket))) => {
                    let (notices, credentials) =
                        (process.notices.clone(), process.credentials.clone());
                    responder.reply(Ok(Started { notices, credentials }));
                    tokio::select! {
                        never = socket.serve(host.clone()) => match never {},
                        () = live(&host, tab, process, orders, &handle, &report) => {}
                    }
                    None
                }
                Some(Err(error)) => Some((responder, error)),
                None => {
                    // The launch was called off, perhaps just after its program had started.
                    Self::end_leftovers(&host, tab).await.unwrap_or_else(janus_sys::log);
                    None
                }
            };
            host.logs.retire(tab).await;
            locked(&tabs.0).remove(&tab);
            // Only now, so that the hub may try again at once.
            if let Some((responder, error)) = failure {
                if responder.is_orphaned() {
                    // A later link was told that this tab is here, and waits to hear of it.
                    let status = Status::new(State::Offline, format!("{error:#}"));
                    host.uplink.tell(&FromHost::Status { tab, status: status.into() });
                }
                responder.reply(Err(error.into()));
            }
        });
    }

    /// Ends what remains of a tab that this host does not have. A host that crashed may have left
    /// its processes running.
    pub async fn end_leftovers(host: &Host, tab: TabId) -> Result<()> {
        for workspace in host.workspaces.ids().into_iter().map(Some).chain([None]) {
            ProcessSet::of_tab(tab, workspace).end(None).await?;
        }
        Ok(())
    }

    pub fn end(&self, tab: TabId) -> impl Future<Output = Result<()>> + use<> {
        let handle = self.handle(tab).inspect(|handle| handle.ending.cancel());
        async {
            let Some(mut handle) = handle else { return Ok(()) };
            let ended =
                handle.ended.wait_for(Option::is_some).await.ok().and_then(|ended| ended.clone());
            ended.unwrap_or(Ok(())).map_err(|complaint| anyhow!(complaint))
        }
    }

    pub fn close(&self, tab: TabId) -> impl Future<Output = Result<()>> + use<> {
        let (handle, ended) =
            (self.handle(tab).inspect(|handle| handle.closing.cancel()), self.end(tab));
        async {
            if let Some(mut handle) = handle {
                while handle.ended.changed().await.is_ok() {}
            }
            ended.await
        }
    }

    pub async fn close_all(&self) {
        let closings: Vec<_> = self.ids().into_iter().map(|tab| self.close(tab)).collect();
        for closing in closings {
            closing.await.unwrap_or_else(janus_sys::log);
        }
    }
}

async fn live(
    host: &Arc<Host>,
    tab: TabId,
    process: Process,
    orders: mpsc::Receiver<Order>,
    handle: &Handle,
    report: &watch::Sender<Option<Result<(), String>>>,
) {
    let processes = process.processes;
    let terminal = Box::new(Terminal::new(host.clone(), tab, process, orders));
    let (mut leader, finished) = (terminal.leader(), terminal.finished.clone());
    let mut running = tokio::spawn(terminal.run());
    let has_failed = handle.ending.run_until_cancelled(&mut running).await.is_some();
    if has_failed {
        let status = Status::new(State::Offline, "its terminal failed; the host's log says how");
        host.uplink.tell(&FromHost::Status { tab, status: status.into() });
    }
    let _ = handle.mailbox.send(Order::Halt).await;
    // The terminal goes on reading meanwhile, so that no program blocks on its last words.
    let pid = *leader.borrow();
    let ended = processes.end(pid).await;
    if ended.is_ok() {
        let _ = leader.wait_for(Option::is_none).await;
    }
    report.send_replace(Some(ended.map_err(|error| format!("{error:#}"))));
    if !has_failed {
        handle.closing.cancelled().await;
        finished.cancel();
        let _ = running.await;
    }
}
