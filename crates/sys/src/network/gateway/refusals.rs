//! Notices the connections that were refused and that a grant would let through.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;

use janus_protocol::Destination;
use smoltcp::wire::Ipv4Packet;
use socket2::{Domain, Protocol, SockFilter, Type};
use tokio::net::UdpSocket;
use tokio::sync::mpsc;

use crate::network::holder::Sockets;
use crate::network::listening;

const RESET_AND_ACK: u32 = 0x14;
const HEAD_BYTES: usize = 64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    /// This counts only if the machine listens there.
    OnMachine(SocketAddr),
    Elsewhere(SocketAddr),
}

/// Takes all that are queued at once, so that a scan of many ports costs few looks at the machine.
pub async fn next_batch(queue: &mut mpsc::Receiver<Refusal>) -> BTreeSet<Destination> {
    let mut batch = Vec::new();
    if queue.recv_many(&mut batch, queue.max_capacity()).await == 0 {
        return std::future::pending().await;
    }
    let listeners = listening(None);
    let is_served = |target: SocketAddr| {
        listeners.iter().map(|listener| listener.address).any(|address| {
            let is_there = address.ip().is_unspecified()
                || address.ip().to_canonical() == target.ip()
                || address.ip().is_loopback() && target.ip().is_loopback();
            address.port() == target.port() && is_there
        })
    };
    let grant = |refusal| match refusal {
        Refusal::OnMachine(target) => is_served(target).then(|| target.port().into()),
        Refusal::Elsewhere(target) => Some(target.into()),
    };
    batch.into_iter().filter_map(grant).collect()
}

/// The namespace's own kernel refuses a port of its loopback, so the gateway listens in on that.
pub fn watch_loopback(sockets: &Sockets, refuse: &mpsc::Sender<Refusal>) {
    for domain in [Domain::IPV4, Domain::IPV6] {
        if let Ok(socket) = open(sockets, domain) {
            tokio::spawn(pass_on(socket, refuse.clone()));
        }
    }
}

/// Returns a raw socket that gets only the resets which answer a first packet.
fn open(sockets: &Sockets, domain: Domain) -> io::Result<UdpSocket> {
    use libc::{
        BPF_B, BPF_IMM, BPF_IND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX, BPF_MSH, BPF_RET, BPF_W,
    };
    let step =
        |code: u32, skipped_if_not, value| SockFilter::new(code as u16, 0, skipped_if_not, value);
    // The TCP header follows that of IPv4, while a raw socket of IPv6 gets none of its own.
    let find_header = if domain == Domain::IPV4 { BPF_B | BPF_MSH } else { BPF_W | BPF_IMM };
    let (flags_at, sequence_at) = (13, 4);
    let socket = sockets.open(domain, Type::RAW, Some(Protocol::TCP))?;
    socket.attach_filter(&[
        step(BPF_LDX | find_header, 0, 0),
        step(BPF_LD | BPF_B | BPF_IND, 0, flags_at),
        step(BPF_JMP | BPF_JEQ, 3, RESET_AND_ACK),
        step(BPF_LD | BPF_W | BPF_IND, 0, sequence_at),
        step(BPF_JMP | BPF_JEQ, 1, 0),
        step(BPF_RET, 0, HEAD_BYTES as u32),
        step(BPF_RET, 0, 0),
    ])?;
    UdpSocket::from_std(socket.into())
}

async fn pass_on(socket: UdpSocket, refuse: mpsc::Sender<Refusal>) {
    let mut head = [0; HEAD_BYTES];
    while let Ok((_, sender)) = socket.recv_from(&mut head).await {
        let start =
            if sender.is_ipv4() { Ipv4Packet::new_unchecked(&head).header_len() } else { 0 };
        let port = u16::from_be_bytes([head[usize::from(start)], head[usize::from(start) + 1]]);
        if sender.ip().is_loopback() {
            let _ = refuse.send(Refusal::OnMachine((sender.ip(), port).into())).await;
        }
    }
}
