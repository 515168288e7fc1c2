//! Makes granted ports of the workspace's loopback lead to the machine's, and its name servers too.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use socket2::{Domain, Type};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::timeout;

use super::datagrams::{self, MAX_DATAGRAM_BYTES};
use super::rules::{Rules, Verdict};
use crate::network::holder::Sockets;
use crate::network::{LOOPBACK, connect_to_loopback};

const BACKLOG: i32 = 1024;
const MAX_CONNECTIONS_PER_PORT: usize = 1024;
const MAX_LOOKUPS: usize = 256;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Loopback {
    sockets: Sockets,
    rules: Arc<Rules>,
    ports: BTreeMap<u16, JoinHandle<()>>,
}

impl Loopback {
    pub fn new(sockets: Sockets, rules: Arc<Rules>) -> Self {
        for server in rules.name_servers().into_iter().filter(|each| each.ip().is_loopback()) {
            let bound =
                sockets.open(Domain::for_address(server), Type::DGRAM, None).and_then(|socket| {
                    socket.bind(&server.into())?;
                    UdpSocket::from_std(socket.into())
                });
            if let Ok(socket) = bound {
                tokio::spawn(pass_lookups(Arc::new(socket), server));
            }
        }
        Self { sockets, rules, ports: BTreeMap::new() }
    }

    /// Closes the ports that are no longer granted. A port that the workspace holds stays its own.
    pub async fn open_granted(&mut self) {
        let wanted = self.rules.loopback_ports();
        let withdrawn: Vec<_> =
            self.ports.extract_if(.., |port, _| !wanted.contains(port)).collect();
        for (_, task) in withdrawn {
            task.abort();
            let _ = task.await;
        }
        for port in wanted {
            if !self.ports.contains_key(&port)
                && let Ok(listener) =
                    self.listen((Ipv6Addr::UNSPECIFIED, port).into()).or_else(|error| {
                        match error.kind() {
                            io::ErrorKind::AddrInUse => Err(error),
                            _ => self.listen((Ipv4Addr::UNSPECIFIED, port).into()),
                        }
                    })
            {
                self.ports.insert(port, tokio::spawn(serve(listener, self.rules.clone())));
            }
        }
    }

    /// In a new namespace, a socket of IPv6 takes IPv4 too.
    fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.sockets.open(Domain::for_address(address), Type::STREAM, None)?;
        socket.set_reuse_address(true)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        TcpListener::from_std(socket.into())
    }
}

async fn serve(listener: TcpListener, rules: Arc<Rules>) {
    let carry = |(inside, _)| carry(inside, rules.clone());
    crate::serve_up_to(MAX_CONNECTIONS_PER_PORT, || listener.accept(), carry).await
}

async fn carry(inside: TcpStream, rules: Arc<Rules>) -> io::Result<()> {
    let asked = inside.local_addr()?;
    let target = SocketAddr::new(asked.ip().to_canonical(), asked.port());
    let is_open = |address| rules.judge((address, target.port()).into()) == Verdict::Open;
    // The client has connected already, and so cannot try the other address of `localhost` itself.
    let outside = if LOOPBACK.contains(&target.ip()) && LOOPBACK.into_iter().any(is_open) {
        connect_to_loopback(target.port()).await
    } else if target.ip().is_loopback() && is_open(target.ip()) {
        TcpStream::connect(target).await
    } else {
        Err(io::ErrorKind::ConnectionRefused.into())
    };
    crate::network::splice(inside, outside).await
}

async fn pass_lookups(inside: Arc<UdpSocket>, server: SocketAddr) {
    let (mut buffer, mut lookups) = (vec![0; MAX_DATAGRAM_BYTES], JoinSet::new());
    while let Ok((length, asker)) = inside.recv_from(&mut buffer).await {
        while lookups.try_join_next().is_some() {}
        if lookups.len() == MAX_LOOKUPS {
            continue;
        }
        let (inside, question) = (inside.clone(), buffer[..length].to_vec());
        lookups.spawn(timeout(LOOKUP_TIMEOUT, async move {
            let outside = datagrams::connect(server, None)?;
            outside.send(&question).await?;
            // An empty answer makes the asker go on to its next server without waiting.
            let answer = datagrams::receive(&outside).await.unwrap_or_default();
            inside.send_to(&answer, asker).await
        }));
    }
}
