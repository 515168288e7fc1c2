//! A port on both addresses of `localhost`.
//!
//! Clients try either, so a program that held the other one would get their connections.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use janus_sys::network::LOOPBACK;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

const BACKLOG: u32 = 1024;
const PROBE_TIMEOUT: Duration = Duration::from_millis(50);

pub struct LoopbackListener {
    pub port: u16,
    four: TcpListener,
    /// The machine may have no IPv6.
    six: Option<TcpListener>,
}

impl LoopbackListener {
    /// With port 0, the system chooses.
    pub fn bind(port: u16) -> io::Result<Self> {
        let four = listen(LOOPBACK[0], port)?;
        let chosen = four.local_addr()?.port();
        match listen(LOOPBACK[1], chosen) {
            Err(error) if error.kind() == ErrorKind::AddrInUse && port == 0 => Self::bind(0),
            Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
            six => Ok(Self { port: chosen, four, six: six.ok() }),
        }
    }

    pub async fn accept(&self) -> io::Result<TcpStream> {
        let (connection, _) = tokio::select! {
            accepted = self.four.accept() => accepted?,
            Some(accepted) = async { Some(self.six.as_ref()?.accept().await) } => accepted?,
        };
        Ok(connection)
    }
}

fn listen(address: IpAddr, port: u16) -> io::Result<TcpListener> {
    // Other systems let this address be bound while another program listens on all addresses.
    let is_served =
        || std::net::TcpStream::connect_timeout(&(address, port).into(), PROBE_TIMEOUT).is_ok();
    if !cfg!(target_os = "linux") && port != 0 && is_served() {
        return Err(ErrorKind::AddrInUse.into());
    }
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two programs share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(SocketAddr::new(address, port))?;
    socket.listen(BACKLOG)
}
