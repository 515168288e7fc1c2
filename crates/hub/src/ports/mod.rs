//! Brings tabs' ports to this machine, as links and as plain forwards.
//!
//! The hub listens only at a person's word, and dials nothing: a connection that it accepts goes to
//! the tab's host, over the link that is there.

mod forward;
mod listener;
mod preview;
mod tunnel;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use janus_protocol::client::Reply;
use janus_protocol::link::calls::ListPorts;
use janus_protocol::{OpenPort, Status};
use serde::Serialize;
use tokio::time::timeout;

use crate::control::table;
use crate::tab::{Tab, Tabs};
pub use forward::Forwards;
pub use listener::LoopbackListener;
pub use preview::Previews;
use tunnel::Tunnels;

/// After this, what a host last said stands in for its answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Ports {
    tabs: Arc<Tabs>,
    pub previews: Previews,
    pub forwards: Forwards,
}

/// One element of `ports --json`.
#[derive(Serialize)]
struct Row {
    label: String,
    #[serde(flatten)]
    open: OpenPort,
}

impl Ports {
    pub fn new(tabs: Arc<Tabs>) -> Self {
        let tunnels = Arc::new(Tunnels::default());
        let previews = Previews::new(tabs.clone(), tunnels.clone());
        Self { previews, forwards: Forwards::new(tabs.clone(), tunnels), tabs }
    }

    /// Listens where the last hub did.
    pub fn resume(&self) {
        self.previews.resume();
        self.forwards.resume();
    }

    pub async fn list(&self, chosen: Vec<Arc<Tab>>) -> Result<Reply> {
        let found = join_all(chosen.iter().map(|tab| ports_now(tab))).await;
        if found.iter().any(|ports| !ports.is_empty()) {
            self.previews.listen()?;
        }
        let mut rows = Vec::new();
        for (tab, mut ports) in chosen.iter().zip(found) {
            self.tabs.add_links(tab.id, &mut ports);
            rows.extend(ports.into_iter().map(|open| Row { label: tab.label(), open }));
        }
        table(&rows, &["TAB", "PORT", "PROGRAM", "LINK"], |Row { label, open }| {
            let link = open.url.clone().unwrap_or_default();
            (vec![label.clone(), open.port.to_string(), open.program.clone(), link], Vec::new())
        })
    }
}

async fn ports_now(tab: &Tab) -> Vec<OpenPort> {
    let Some(host) = tab.client() else { return Vec::new() };
    let Ok(Ok(ports)) = timeout(ANSWER_TIMEOUT, host.call(ListPorts { tab: tab.id })).await else {
        return tab.read(|state| state.shown.status.ports.clone());
    };
    let mut said = Status { ports, ..Status::default() };
    said.shorten();
    said.ports
}
