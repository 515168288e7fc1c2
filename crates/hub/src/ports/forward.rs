//! `forward`: a port of this machine's loopback that leads to one of a tab's. It is stored with the
//! tab, and lasts until it or the tab is closed.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use janus_protocol::NetworkState;
use janus_protocol::link::calls::Dial;
use janus_sys::{locked, serve_up_to};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::listener::LoopbackListener;
use super::tunnel::{MAX_CONNECTIONS_PER_PORT, Tunnels};
use crate::tab::{Notice, Tab, TabState, Tabs};

pub struct Forwards {
    tabs: Arc<Tabs>,
    tunnels: Arc<Tunnels>,
    /// The key is the port of this machine.
    servers: Mutex<HashMap<u16, JoinHandle<()>>>,
}

impl Forwards {
    pub(super) fn new(tabs: Arc<Tabs>, tunnels: Arc<Tunnels>) -> Self {
        Self { tabs, tunnels, servers: Mutex::default() }
    }

    pub(super) fn resume(&self) {
        for tab in self.tabs.registry.open() {
            for (local, port) in tab.record().forwards {
                match LoopbackListener::bind(local) {
                    Ok(listener) => self.serve(&tab, listener, port),
                    Err(_) => tab.amend(&self.tabs, |state| {
                        state.record.forwards.remove(&local);
                        state.add_notice(Notice::ForwardLost(local));
                    }),
                }
            }
        }
    }

    /// Returns what was done. Asking again for a forward that exists changes nothing.
    pub fn open(&self, tab: &Arc<Tab>, port: u16, local: u16) -> Result<String> {
        tab.ensure_program()?;
        tab.ensure_open()?;
        let other_port = format!("Name another: janus forward {tab} {port} <local port>");
        ensure!(
            !leads_to_itself(tab, port, local),
            "{tab} has this machine's network, so its port {port} is localhost:{port} already."
        );
        match self.holder_of(local) {
            Some((other, to)) if other.id == tab.id && to == port => {}
            Some((other, to)) => {
                bail!("Port {local} is taken: it leads to port {to} of {other}. {other_port}")
            }
            None => {
                match LoopbackListener::bind(local) {
                    Ok(listener) => self.serve(tab, listener, port),
                    Err(error) if error.kind() == ErrorKind::AddrInUse => {
                        bail!("Port {local} is taken on this machine. {other_port}")
                    }
                    Err(error) => bail!("Cannot listen on port {local}: {error}. {other_port}"),
                }
                tab.amend(&self.tabs, |state| {
                    state.record.forwards.insert(local, port);
                    state.record.notices.retain(|notice| *notice != Notice::ForwardLost(local));
                });
            }
        }
        Ok(format!(
            "localhost:{local} leads to port {port} of {tab}. To end that: janus connection close port:{port} in {tab}"
        ))
    }

    /// Returns the tab that this port of the machine leads to, and the port there.
    fn holder_of(&self, local: u16) -> Option<(Arc<Tab>, u16)> {
        self.tabs.registry.open().into_iter().find_map(|tab| {
            tab.read(|state| state.record.forwards.get(&local).copied()).map(|port| (tab, port))
        })
    }

    pub async fn end_of(&self, local: u16) {
        let Some((tab, _)) = self.holder_of(local) else { return };
        tab.wait_for(|state| {
            state.record.phase.is_closing() || !state.record.forwards.contains_key(&local)
        })
        .await;
    }

    /// Ends the forwards to this port of the tab, and their connections.
    pub async fn close(&self, tab: &Tab, port: u16) {
        let closed: Vec<_> = tab.amend(&self.tabs, |state| {
            state.record.forwards.extract_if(.., |_, to| *to == port).collect()
        });
        for (local, _) in closed {
            let server = locked(&self.servers).remove(&local);
            if let Some(server) = server {
                server.abort();
                let _ = server.await;
            }
        }
    }

    fn serve(&self, tab: &Arc<Tab>, listener: LoopbackListener, port: u16) {
        let (tab, tunnels, local) = (tab.clone(), self.tunnels.clone(), listener.port);
        let server = async move {
            let carry = |mut connection: TcpStream| {
                let (tab, tunnels) = (tab.clone(), tunnels.clone());
                async move {
                    let dial = Dial { tab: tab.id, port, is_own: false };
                    let is_carried = !leads_to_itself(&tab, port, local)
                        && tunnels.carry(&tab, dial, &[], &mut connection).await.is_ok();
                    if is_carried { Ok(()) } else { connection.set_zero_linger() }
                }
            };
            tokio::select! {
                // More are accepted than may be open, so that those are refused and do not hang.
                () = serve_up_to(MAX_CONNECTIONS_PER_PORT * 2, || listener.accept(), carry) => {}
                () = tab.wait_for(|state: &TabState| state.record.phase.is_closing()) => {}
            }
        };
        locked(&self.servers).insert(local, tokio::spawn(server));
    }
}

fn leads_to_itself(tab: &Tab, port: u16, local: u16) -> bool {
    let shares_this_network = |state: &TabState| {
        let placement = &state.record.placement;
        let is_shared = state.shown.status.network == Some(NetworkState::Machine);
        placement.is_local() && (is_shared || !placement.is_isolated())
    };
    port == local && tab.read(shares_this_network)
}
