//! Puts a workspace's programs in its own network, which starts with the first of them.

use std::sync::Arc;

use anyhow::{Result, bail};
use janus_harness::Needs;
use janus_protocol::Environment;
use janus_sys::isolation::{Method, Reach};
use janus_sys::keeper::Receipt;
use janus_sys::network::obstacle;
use janus_sys::{Confinement, locked};
use tokio::task::block_in_place;

use super::Workspace;
use crate::isolation::network::{
    Membership, Network, ReadGrants, configured, shared_network_notice,
};
use crate::keeping::Deposit;

pub enum Joined {
    Own(Membership),
    /// It has the machine's network, or on macOS none if it is offline. A notice may say why.
    Other(Option<String>),
}

impl Joined {
    pub(super) fn has_ended(&self) -> bool {
        matches!(self, Self::Own(membership) if membership.network.has_ended())
    }
}

impl Workspace {
    /// Changes the confinement so that a process starts in the workspace's network.
    pub async fn join_network(&self, confinement: &mut Confinement) -> Result<Joined> {
        let Confinement::Workspace { policy: Some(policy), .. } = confinement else {
            return Ok(Joined::Other(None));
        };
        let is_offline = self.record().is_offline;
        if !is_offline && block_in_place(|| self.grants()).machine_network {
            return Ok(Joined::Other(None));
        }
        let obstacle = match block_in_place(|| obstacle(&policy.method, is_offline)) {
            Some(obstacle) => obstacle.to_string(),
            None => match self.network(&policy.method).await {
                Ok(network) => {
                    policy.network = Reach::Own(network.namespace);
                    return Ok(Joined::Own(network.join()));
                }
                Err(error) if is_offline => {
                    bail!("Cannot make the workspace's network: {error}");
                }
                Err(error) => format!("One of its own failed to start: {error}"),
            },
        };
        Ok(Joined::Other(
            (!is_offline).then(|| format!("network: {}", shared_network_notice(&obstacle))),
        ))
    }

    /// Does the same for a command that is no agent CLI, and so needs only the user's proxies
    /// and registries.
    pub(super) async fn join_network_with_proxies(
        &self,
        confinement: &mut Confinement,
        environment: &Environment,
    ) -> Result<Joined> {
        let mut joined = self.join_network(confinement).await?;
        if let Joined::Own(membership) = &mut joined {
            let tools = block_in_place(|| self.inherited().tool_addresses(&self.environment));
            let proxies = configured(&Needs::default(), environment, &tools);
            membership.open(if self.record().is_offline { Vec::new() } else { proxies }).await;
        }
        Ok(joined)
    }

    /// A failure is kept, so that the tab reports what the set-up command before it has met.
    async fn network(&self, method: &Method) -> Result<Arc<Network>, String> {
        let (mut slot, is_offline) = (self.network.lock().await, self.record().is_offline);
        slot.take_if(|started| started.as_ref().map_or(is_offline, |network| network.has_ended()));
        if let Some(started) = slot.clone() {
            return started;
        }
        let started = Network::start(method, is_offline, self.granted_ports()).await;
        slot.insert(started.map_err(|error| format!("{error:#}"))).clone()
    }

    fn granted_ports(&self) -> ReadGrants {
        let (home, source) = (self.janus.clone(), self.record().source.clone());
        Arc::new(move || home.settings().unwrap_or_default().project(source.as_ref()).allow.ports)
    }

    /// Returns the network that an earlier host started, which is the workspace's from now on.
    pub async fn resume_network(&self, receipt: Receipt, deposit: Deposit) -> Result<Arc<Network>> {
        let network = Network::resume(receipt, deposit, self.granted_ports())?;
        *self.network.lock().await = Some(Ok(network.clone()));
        Ok(network)
    }

    pub(super) async fn leave_network(&self) {
        *locked(&self.git) = None;
        *self.network.lock().await = None;
    }

    pub(super) async fn renew_network(&self) {
        if let Some(Ok(network)) = &*self.network.lock().await {
            let _ = network.renew().await;
        }
    }
}
