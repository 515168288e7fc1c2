//! The life of each tab: it starts, runs in a task of its own, and is ended with all it started.

mod arrival;
pub mod jobs;
mod launch;
mod note;
mod take_over;

pub use launch::check_program;
pub use take_over::{check, take_over};

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use janus_protocol::link::calls::Started;
use janus_protocol::link::{FromHost, StartSpec};
use janus_protocol::{State, Status, TabId};
use janus_sys::{ProcessSet, locked};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::driver::Viewing;
use crate::link::Responder;
use crate::program::{Host, TabSocket};
use crate::terminal::{Order, Process, Terminal};

const MAILBOX_ORDERS: usize = 256;

type Mailbox = (mpsc::Sender<Order>, mpsc::Receiver<Order>);
type Report = watch::Sender<Option<Result<(), String>>>;

#[derive(Clone)]
struct Handle {
    mailbox: mpsc::Sender<Order>,
    /// Ends the processes. The terminal stays until `closing`, which implies this.
    ending: CancellationToken,
    closing: CancellationToken,
    /// Set once the processes have ended, or could not be. Closes when the tab is gone.
    ended: watch::Receiver<Option<Result<(), String>>>,
}

/// The other side of a handle, which the tab's own task has.
struct Life {
    handle: Handle,
    orders: mpsc::Receiver<Order>,
    report: Report,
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

    /// Has every terminal obey an order of its own.
    pub async fn order_all(&self, mut order: impl FnMut() -> Order) {
        for tab in self.ids() {
            self.order(tab, order()).await;
        }
    }

    /// Returns `None` if the tab is here already.
    fn enter(&self, tab: TabId, (mailbox, orders): Mailbox) -> Option<Life> {
        let mut tabs = locked(&self.0);
        let Entry::Vacant(place) = tabs.entry(tab) else { return None };
        let ((report, ended), closing) = (watch::channel(None), CancellationToken::new());
        let handle = Handle { mailbox, ending: closing.child_token(), closing, ended };
        Some(Life { handle: place.insert(handle).clone(), orders, report })
    }

    async fn leave(&self, host: &Host, tab: TabId) {
        host.logs.retire(tab).await;
        locked(&self.0).remove(&tab);
    }

    pub fn start(
        self: &Arc<Self>,
        host: Arc<Host>,
        spec: StartSpec,
        responder: Responder<Started>,
    ) {
        let (tabs, tab) = (self.clone(), spec.tab);
        let Some(life) = self.enter(tab, mpsc::channel(MAILBOX_ORDERS)) else {
            return responder.fail("The tab is already running.");
        };
        tokio::spawn(async move {
            let launching = Box::pin(launch::launch(&host, spec, life.handle.mailbox.clone()));
            let error = match life.handle.ending.run_until_cancelled(launching).await {
                Some(Ok((process, socket, started))) => {
                    responder.reply(Ok(started));
                    let _report = life.live(&host, process, socket).await;
                    return tabs.leave(&host, tab).await;
                }
                Some(Err(error)) => error,
                None => anyhow!("The tab's terminal has ended."),
            };
            // The program may have started just before.
            Self::end_leftovers(&host, tab).await.unwrap_or_else(janus_sys::log);
            // This comes first, so that the hub may try again at once.
            tabs.leave(&host, tab).await;
            if responder.is_orphaned() && !life.handle.ending.is_cancelled() {
                // A later link was told that this tab is here, and waits to hear of it.
                let status = Status::new(State::Offline, format!("{error:#}"));
                host.uplink.tell(&FromHost::Status { tab, status: status.into() });
            }
            responder.reply(Err(error.into()));
        });
    }

    fn resume(
        self: &Arc<Self>,
        host: Arc<Host>,
        process: Process,
        socket: TabSocket,
        mailbox: Mailbox,
    ) {
        let (tabs, tab) = (self.clone(), socket.tab);
        let Some(life) = self.enter(tab, mailbox) else { return };
        tokio::spawn(async move {
            let _report = life.live(&host, process, socket).await;
            tabs.leave(&host, tab).await;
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

impl Life {
    /// The tab counts as gone once the result is dropped.
    async fn live(self, host: &Arc<Host>, process: Process, socket: TabSocket) -> Report {
        let (Self { handle, orders, report }, tab) = (self, socket.tab);
        tokio::select! {
            never = socket.serve(host.clone()) => match never {},
            () = run_terminal(host, tab, process, orders, &handle, &report) => {}
        }
        report
    }
}

fn viewing_through(mailbox: mpsc::Sender<Order>) -> Viewing {
    Box::new(move |link, order| {
        let mailbox = mailbox.clone();
        Box::pin(async move { drop(mailbox.send(Order::View { link, stream: 0, order }).await) })
    })
}

async fn run_terminal(
    host: &Arc<Host>,
    tab: TabId,
    process: Process,
    orders: mpsc::Receiver<Order>,
    handle: &Handle,
    report: &Report,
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
