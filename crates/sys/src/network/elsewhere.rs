//! macOS and Windows have no network namespaces.

use std::io;
use std::net::SocketAddr;

use anyhow::{Result, bail};
use listeners::{Protocol, SocketState};
use tokio::net::TcpStream;

use super::{Listening, Namespace, Started};
use crate::isolation::{Method, Remedy};

const ADVICE: &str = "Only Linux can close that. --offline closes the whole network";

pub enum Sockets {}

impl Sockets {
    pub async fn connect(&self, _: SocketAddr) -> io::Result<TcpStream> {
        match *self {}
    }
}

#[cfg(unix)]
impl crate::keeper::Keepable for Sockets {
    fn share(&self) -> io::Result<crate::keeper::Handle> {
        match *self {}
    }

    fn from_handle(_: crate::keeper::Handle) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

pub fn obstacle(_: &Method, _: bool) -> Option<Remedy> {
    Some(Remedy::saying(ADVICE))
}

pub async fn start(_: &Method, _: bool) -> Result<Started> {
    bail!(ADVICE)
}

/// This blocks.
pub fn listening(_: Option<Namespace>) -> Vec<Listening> {
    let all = listeners::get_all().unwrap_or_default().into_iter();
    let mut found: Vec<_> = all
        .filter(|each| each.protocol == Protocol::TCP && each.state == SocketState::Listen)
        .map(|each| Listening { address: each.socket, id: each.process.pid.into() })
        .collect();
    found.sort();
    found
}

impl Listening {
    /// Returns those of the sockets that the process holds.
    pub fn held_by(sockets: &[Self], pid: u32) -> Vec<Self> {
        sockets.iter().copied().filter(|socket| socket.id == u64::from(pid)).collect()
    }
}

/// No exit is told here, so a server that ends in silence is missed until its tab stirs.
pub async fn exit_of(_: u32) {
    std::future::pending().await
}
