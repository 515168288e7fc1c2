//! The listeners that the host runs for one isolated tab. They outlast the host with their tab.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use janus_protocol::Environment;
use janus_sys::keeper::{Handle, Keepable};
use janus_sys::network::{listening, splice};
use janus_sys::{Listener, serve_each};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::network::Network;
use super::proxy::{self, Endpoint};

/// What is done with a listener's connections. This is part of a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    /// A socket leads to this one.
    KeyAgent(PathBuf),
    /// A port leads to this socket.
    ToSocket(PathBuf),
    /// A port is a proxy that reaches these alone, by way of the proxies that the variables name.
    Proxy(Vec<Endpoint>, Environment),
    /// A port leads to the same one in the workspace's network.
    LeadIn,
}

#[derive(Default)]
pub struct Serving {
    tasks: JoinSet<()>,
    /// Each has a second handle on its listener, for the keeper.
    pub shared: Vec<(Service, Handle)>,
}

impl Serving {
    /// The agent is looked up for each use, since a forwarded one moves with every new link.
    pub fn lend_key_agent(&mut self, listener: Listener, agent: PathBuf) -> Result<()> {
        self.shared.push((Service::KeyAgent(agent.clone()), listener.share()?));
        self.tasks.spawn(async move {
            serve_each(|| listener.accept(), |stream| join_to(agent.clone(), stream)).await
        });
        Ok(())
    }

    pub fn serve_port(
        &mut self,
        listener: TcpListener,
        service: Service,
        network: Option<Arc<Network>>,
    ) -> Result<()> {
        self.shared.push((service.clone(), listener.share()?));
        let address = listener.local_addr()?;
        self.tasks.spawn(async move {
            let accept = async || Ok(listener.accept().await?.0);
            match (service, network) {
                (Service::KeyAgent(socket) | Service::ToSocket(socket), _) => {
                    serve_each(accept, |stream| join_to(socket.clone(), stream)).await;
                }
                (Service::Proxy(allowed, variables), _) => {
                    proxy::serve(listener, allowed, proxy::own_proxies(&variables)).await;
                }
                (Service::LeadIn, Some(network)) => {
                    serve_each(accept, |caller| lead_in(caller, address, network.clone())).await;
                }
                (Service::LeadIn, None) => {}
            }
        });
        Ok(())
    }

    /// Goes on with a listener of an earlier host.
    pub fn resume(
        &mut self,
        service: Service,
        handle: Handle,
        network: Option<Arc<Network>>,
    ) -> Result<()> {
        match service {
            Service::KeyAgent(agent) => {
                self.lend_key_agent(Listener::from_handle(handle)?, agent)?
            }
            service => self.serve_port(TcpListener::from_handle(handle)?, service, network)?,
        }
        self.shared.clear();
        Ok(())
    }
}

async fn join_to(
    socket: PathBuf,
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
) -> std::io::Result<()> {
    copy_bidirectional(&mut stream, &mut janus_sys::connect(&socket).await?).await.map(drop)
}

async fn lead_in(
    caller: TcpStream,
    address: SocketAddr,
    network: Arc<Network>,
) -> std::io::Result<()> {
    // A refusal inside would be taken for the CLI's own, and reported.
    let namespace = network.namespace;
    let listeners = tokio::task::spawn_blocking(move || listening(Some(namespace))).await?;
    let inside = match listeners.iter().any(|each| each.address.port() == address.port()) {
        true => network.sockets.connect(address).await,
        false => Err(std::io::ErrorKind::ConnectionRefused.into()),
    };
    splice(caller, inside).await
}
