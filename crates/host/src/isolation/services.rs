//! What the host runs for one isolated tab, so that it reaches the few things outside that it may.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_harness::Needs;
use janus_protocol::{Destination, Environment, TAB_SOCKET};
use janus_sys::Listener;
use janus_sys::isolation::{Access, Policy, Reach};
use tokio::net::TcpListener;

use super::network::Membership;
use super::proxy::{self, Endpoint};
use super::serving::{Service, Serving};

const KEY_AGENT: &str = "SSH_AUTH_SOCK";
const LOOPBACK: [&str; 2] = ["127.0.0.1", "localhost"];

pub struct Services<'a> {
    /// The tab's own, which it can read and not change.
    pub folder: &'a Path,
    pub policy: &'a mut Policy,
    pub environment: &'a mut Environment,
    pub serving: &'a mut Serving,
}

impl Services<'_> {
    /// Where no Unix socket can be opened, `janus` reaches the tab's by way of a port.
    pub async fn forward_socket(&mut self) -> Result<()> {
        self.policy.set(self.folder, Access::Connect);
        if let Some(socket) = self
            .environment
            .text(TAB_SOCKET)
            .map(PathBuf::from)
            .filter(|_| !self.policy.allows_sockets())
        {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            self.environment.set(TAB_SOCKET, listener.local_addr()?.to_string());
            self.serving.serve_port(listener, Service::ToSocket(socket), None)?;
        }
        Ok(())
    }

    pub fn lend_key_agent(&mut self, outside: &Environment) -> Result<()> {
        if let Some(agent) = outside.text(KEY_AGENT).map(PathBuf::from) {
            let path = self.folder.join("key-agent");
            let listener = Listener::bind(&path)?;
            self.environment.set(KEY_AGENT, path);
            self.serving.lend_key_agent(listener, agent)?;
        }
        Ok(())
    }

    /// Starts the proxy of an offline program. Returns the places on loopback that it must reach.
    pub async fn reach_providers(&mut self, needs: &Needs) -> Result<Vec<Endpoint>> {
        let endpoints = needs.providers.iter().filter_map(|url| proxy::endpoint(url));
        // Clients go to loopback past any proxy.
        let (mut near, far): (Vec<_>, Vec<_>) =
            endpoints.partition(|(host, _)| LOOPBACK.contains(&host.as_str()));
        let mut own = self.environment.clone();
        own.overlay(&needs.own_variables);
        self.environment.retain(|name| !name.to_uppercase().ends_with("_PROXY"));
        if !far.is_empty() {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            let address = listener.local_addr()?;
            for (name, value) in [
                ("HTTP_PROXY", format!("http://{address}")),
                ("HTTPS_PROXY", format!("http://{address}")),
                ("NO_PROXY", LOOPBACK.join(",")),
            ] {
                self.environment.set(name.to_lowercase(), &value);
                self.environment.set(name, value);
            }
            near.push((address.ip().to_string(), address.port()));
            own.retain(|name| name.to_uppercase().ends_with("_PROXY"));
            self.serving.serve_port(listener, Service::Proxy(far, own), None)?;
        }
        Ok(near)
    }

    /// On macOS an offline program keeps the machine's loopback, with only these ports open.
    pub fn open_ports(&mut self, needed: &[Endpoint], granted: &[Destination], incoming: &[u16]) {
        let granted = granted.iter().filter(|each| each.address.is_none_or(|it| it.is_loopback()));
        let outgoing = needed.iter().map(|(_, port)| *port).chain(granted.map(|each| each.port));
        self.policy.network =
            Reach::Cut { outgoing: outgoing.collect(), incoming: incoming.into() };
    }

    /// Lets the host call the CLI on this port, as if the two shared a network.
    pub async fn lead_in(&mut self, membership: &Membership, port: u16) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        self.serving.serve_port(listener, Service::LeadIn, Some(membership.network.clone()))
    }
}
