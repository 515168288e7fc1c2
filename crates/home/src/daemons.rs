//! Reaches the hub and the hosts of a home, and has a host of an earlier installation make way.

use anyhow::{Context, Result};
use janus_protocol::link::ask;
use janus_protocol::link::calls::HandOver;
use janus_protocol::{Environment, Failure, HostId, LASTING_SINCE, Secret};
use janus_sys::daemon::{self, Peer, StartTurn};

use crate::Home;

pub const HUB_ROLE: &str = "hub-serve";
pub const HOST_ROLE: &str = "host-serve";

pub struct ReachedHost {
    pub peer: Peer,
    /// The host of an earlier installation goes on, for this reason.
    pub upgrade_problem: Option<String>,
}

impl Home {
    /// Starts the hub if none runs. Also returns the secret that a person's client shows it.
    pub async fn start_hub(&self) -> Result<(Peer, Secret)> {
        let peer = daemon::connect_or_start(&self.hub(), &[HUB_ROLE], || self.daemon_environment())
            .await?;
        Ok((peer, self.read_hub_secret()?))
    }

    /// Starts a hub of this program once `ending` has ended the last. A waiting client of another
    /// installation would otherwise start its own in between.
    pub async fn replace_hub(&self, ending: impl Future<Output = Result<()>>) -> Result<()> {
        let turn = StartTurn::take(&self.hub()).await?;
        ending.await?;
        turn.connect_or_start(&[HUB_ROLE], || self.daemon_environment()).await.map(drop)
    }

    pub fn read_hub_secret(&self) -> Result<Secret> {
        let secret = std::fs::read_to_string(self.hub_secret());
        secret.map(Secret::new).context("Cannot read the hub's secret")
    }

    /// Starts the host if none runs, whatever its version.
    pub async fn start_host(
        &self,
        id: HostId,
        environment: impl FnOnce() -> Environment,
    ) -> Result<Peer> {
        daemon::connect_or_start(&self.host(id), &[HOST_ROLE, &id.to_string()], environment).await
    }

    /// Does the same, and has a host that runs another program hand over to this one.
    pub async fn reach_host(
        &self,
        id: HostId,
        environment: impl Fn() -> Environment,
    ) -> Result<ReachedHost> {
        let mut peer = self.start_host(id, &environment).await?;
        let (program, mut upgrade_problem) = (daemon::own_program()?, None);
        // A caller whose own file has been replaced might not understand what is there now.
        if peer.version >= LASTING_SINCE && daemon::is_own_program(program) {
            let asked = ask(&mut peer.stream, HandOver { program: program.into() }).await;
            match asked.map_err(anyhow::Error::downcast::<Failure>) {
                Ok(_) => {}
                Err(Ok(refusal)) => upgrade_problem = Some(refusal.message),
                // A host that has handed over exits without a word.
                Err(Err(_)) => peer = self.start_host(id, &environment).await?,
            }
        }
        Ok(ReachedHost { peer, upgrade_problem })
    }
}
