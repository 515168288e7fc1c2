//! The life of each tab: it starts, runs in a task of its own, and is ended with all it started.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use janus_protocol::link::{FromHost, HostReply, StartSpec};
use janus_protocol::{State, Status, TabId};
use janus_sys::locked;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::terminal::{Order, Terminal};
use crate::uplink::Responder;
use crate::{Host, launch};

const MAILBOX_ORDERS: usize = 256;

struct Handle {
    mailbox: mpsc::Sender<Order>,
    closing: CancellationToken,
    /// Says what went wrong, if anything, and closes when the tab is gone.
    ended: watch::Receiver<Option<String>>,
}

#[derive(Default)]
pub struct Tabs(Mutex<HashMap<TabId, Handle>>);

impl Tabs {
    pub fn ids(&self) -> Vec<TabId> {
        locked(&self.0).keys().copied().collect()
    }

    pub async fn order(&self, tab: TabId, order: Order) {
        let mailbox = locked(&self.0).get(&tab).map(|handle| handle.mailbox.clone());
        if let Some(mailbox) = mailbox {
            let _ = mailbox.send(order).await;
        }
    }

    pub fn start(&self, host: Arc<Host>, spec: StartSpec, responder: Responder) {
        let mut tabs = locked(&self.0);
        if tabs.contains_key(&spec.tab) {
            return responder.fail("The tab is already running.");
        }
        let (mailbox, orders) = mpsc::channel(MAILBOX_ORDERS);
        let (report, ended) = watch::channel(None);
        let (tab, closing) = (spec.tab, CancellationToken::new());
        tabs.insert(tab, Handle { mailbox, closing: closing.clone(), ended });
        tokio::spawn(async move {
            let result = live(&host, spec, responder, orders, closing).await;
            host.logs.retire(tab).await;
            locked(&host.tabs.0).remove(&tab);
            report.send_replace(result.err().map(|error| format!("{error:#}")));
        });
    }

    pub fn close(&self, tab: TabId) -> impl Future<Output = Result<()>> + use<> {
        let ended = locked(&self.0).get(&tab).map(|handle| {
            handle.closing.cancel();
            handle.ended.clone()
        });
        async {
            let Some(mut ended) = ended else { return Ok(()) };
            while ended.changed().await.is_ok() {}
            ended.borrow().clone().map_or(Ok(()), |complaint| Err(anyhow!(complaint)))
        }
    }

    pub async fn close_all(&self) {
        let closings: Vec<_> = self.ids().into_iter().map(|tab| self.close(tab)).collect();
        for closing in closings {
            if let Err(error) = closing.await {
                eprintln!("{error:#}");
            }
        }
    }
}

async fn live(
    host: &Arc<Host>,
    spec: StartSpec,
    responder: Responder,
    orders: mpsc::Receiver<Order>,
    closing: CancellationToken,
) -> Result<()> {
    let tab = spec.tab;
    let Some(launched) = closing.run_until_cancelled(launch::launch(host, spec)).await else {
        return Ok(());
    };
    let (process, door) = match launched {
        Ok(launched) => launched,
        Err(error) => {
            responder.reply(Err(error.into()));
            return Ok(());
        }
    };
    responder.reply(Ok(HostReply::Started { notices: process.notices.clone() }));
    let _door = AbortOnDropHandle::new(tokio::spawn(door.serve(host.clone())));
    let family = process.family;
    let terminal = Terminal::new(host.clone(), tab, process);
    let (leader, finished) = (terminal.leader(), terminal.finished.clone());
    let mut running = tokio::spawn(terminal.run(orders));
    if closing.run_until_cancelled(&mut running).await.is_some() {
        let status = Status::new(State::Offline, "its terminal failed; the host's log says how");
        host.uplink.tell(&FromHost::Status { tab, status });
    }
    // The terminal goes on reading meanwhile, so that no program blocks on its last words.
    let leader = *leader.borrow();
    let result = family.end(leader).await;
    finished.cancel();
    if !running.is_finished() {
        let _ = running.await;
    }
    result
}
