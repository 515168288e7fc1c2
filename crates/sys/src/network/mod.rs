//! A network of its own for a workspace, and the ports on which processes listen.
//!
//! Three processes make such a network. The holder keeps the namespace, and makes sockets in it for
//! the other two. The gateway stays outside, and carries what may leave. The host says what may.

#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod gateway;
#[cfg(target_os = "linux")]
mod holder;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod listeners;
#[cfg(target_os = "linux")]
mod netlink;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{Sockets, exit_of, listening, obstacle, start};
#[cfg(target_os = "linux")]
pub use holder::Sockets;
use janus_protocol::Destination;
#[cfg(target_os = "linux")]
pub(crate) use linux::{join, run_role};
#[cfg(target_os = "linux")]
pub use linux::{obstacle, start};
#[cfg(target_os = "linux")]
pub use listeners::{exit_of, listening};
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

/// Names a network namespace by its holder. The inode tells it from a later process with that id.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Namespace {
    holder: u32,
    inode: u64,
}

/// A network that runs. It ends once neither the host nor its keeper holds `control`.
pub struct Started {
    pub namespace: Namespace,
    pub sockets: Sockets,
    /// The gateway takes whole lists of granted [`Destination`]s here, and gives [`Report`]s.
    pub control: crate::Stream,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    /// The oldest list that has not been answered is in force.
    Applied,
    /// A grant of this would have let a connection through.
    Refused(Destination),
}

/// A TCP socket that listens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listening {
    pub address: SocketAddr,
    /// This is the socket's inode on Linux, and elsewhere the id of its process.
    id: u64,
}

impl Listening {
    /// Returns the address at which a process in the same network reaches it.
    pub fn target(self) -> SocketAddr {
        let address = match self.address.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            address => address,
        };
        (address, self.address.port()).into()
    }
}

/// A server for `localhost` may listen on either of the two addresses.
pub async fn connect_to_loopback(port: u16) -> std::io::Result<TcpStream> {
    match TcpStream::connect((LOOPBACK[0], port)).await {
        Ok(connection) => Ok(connection),
        Err(first) => TcpStream::connect((LOOPBACK[1], port)).await.map_err(|_| first),
    }
}

/// From now on, closing the connection resets it, even if this process is killed. So half an answer
/// never looks whole.
pub fn begin_carrying(connection: &TcpStream) -> std::io::Result<()> {
    connection.set_nodelay(true)?;
    connection.set_zero_linger()
}

/// All has been carried, so closing the connection is an orderly end again.
pub fn end_carrying(connection: &TcpStream) {
    let _ = socket2::SockRef::from(connection).set_linger(None);
}

/// Joins two connections. If the second failed, or either breaks, the other is reset.
pub async fn splice(mut one: TcpStream, other: std::io::Result<TcpStream>) -> std::io::Result<()> {
    const BUFFER_BYTES: usize = 64 << 10;
    begin_carrying(&one)?;
    let mut other = other?;
    begin_carrying(&other)?;
    tokio::io::copy_bidirectional_with_sizes(&mut one, &mut other, BUFFER_BYTES, BUFFER_BYTES)
        .await?;
    [&one, &other].into_iter().for_each(end_carrying);
    Ok(())
}
