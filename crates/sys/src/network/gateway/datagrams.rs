//! Carries one flow of UDP, or of pings.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{Icmpv4Packet, Icmpv6Packet, IpProtocol, IpRepr, UdpRepr};
use socket2::{Domain, Protocol, Socket, Type};
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::sync::mpsc;

use super::device::Stack;
use super::packet::{self, Flow, Kind};
use super::rules::NAME_SERVICE_PORT;
use super::tun::Tun;

pub const MAX_DATAGRAM_BYTES: usize = 65_000;
/// Each lookup is a flow of its own, so one ends with its answer, or soon without.
const LOOKUP_IDLE_LIMIT: Duration = Duration::from_secs(10);
const IDLE_LIMIT: Duration = Duration::from_secs(120);
const HOP_LIMIT: u8 = 64;

pub async fn carry(
    interface: &Tun,
    flow: Flow,
    mut last: Vec<u8>,
    mut later: mpsc::Receiver<Vec<u8>>,
) {
    let is_lookup = flow.target.port() == NAME_SERVICE_PORT;
    let idle_limit = if is_lookup { LOOKUP_IDLE_LIMIT } else { IDLE_LIMIT };
    let ping = if flow.target.is_ipv4() { Protocol::ICMPV4 } else { Protocol::ICMPV6 };
    let exchange = async {
        let outside = connect(flow.target, (flow.kind == Kind::Ping).then_some(ping))?;
        send(&outside, &last).await?;
        let mut unanswered = 1;
        loop {
            tokio::select! {
                Some(next) = later.recv() => {
                    (last, unanswered) = (next, unanswered + 1);
                    send(&outside, &last).await?;
                }
                answer = receive(&outside) => {
                    wrap(flow, &answer?).inspect(|packet| interface.write(packet));
                    unanswered -= 1_i64;
                    if is_lookup && unanswered == 0 && later.is_empty() {
                        return Ok(());
                    }
                }
                () = tokio::time::sleep(idle_limit) => return io::Result::Ok(()),
            }
        }
    };
    if exchange.await.is_err() {
        Stack::new(interface, flow.target.ip()).receive(last);
    }
}

pub fn connect(target: SocketAddr, protocol: Option<Protocol>) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(target), Type::DGRAM.nonblocking(), protocol)?;
    socket.connect(&target.into())?;
    UdpSocket::from_std(socket.into())
}

async fn send(outside: &UdpSocket, packet: &[u8]) -> io::Result<usize> {
    outside.send(packet::parse(packet).map_or(&[], |packet| packet.payload)).await
}

/// The buffer is made only once there is something to read, since most flows wait.
pub async fn receive(outside: &UdpSocket) -> io::Result<Vec<u8>> {
    outside.ready(Interest::READABLE | Interest::ERROR).await?;
    if let Some(error) = outside.take_error()? {
        return Err(error);
    }
    let mut datagram = Vec::with_capacity(MAX_DATAGRAM_BYTES);
    outside.recv_buf(&mut datagram).await.map(|_| datagram)
}

/// Returns the packet that brings an answer to the flow's source.
pub fn wrap(Flow { kind, source, target }: Flow, answer: &[u8]) -> Option<Vec<u8>> {
    let (from, to, sums) =
        (target.ip().into(), source.ip().into(), ChecksumCapabilities::default());
    let udp = UdpRepr { src_port: target.port(), dst_port: source.port() };
    let (protocol, length) = match kind {
        Kind::Ping if target.is_ipv4() => (IpProtocol::Icmp, answer.len()),
        Kind::Ping => (IpProtocol::Icmpv6, answer.len()),
        _ => (IpProtocol::Udp, udp.header_len() + answer.len()),
    };
    let ip = IpRepr::new(from, to, protocol, length, HOP_LIMIT);
    let mut packet = vec![0; ip.buffer_len()];
    ip.emit(&mut packet[..], &sums);
    let body = &mut packet[ip.header_len()..];
    body[length - answer.len()..].copy_from_slice(answer);
    // The machine has given a ping an identifier of its own.
    match (kind, target.ip(), source.ip()) {
        (Kind::Ping, IpAddr::V6(from), IpAddr::V6(to)) => {
            let mut echo = Icmpv6Packet::new_checked(body).ok()?;
            echo.set_echo_ident(source.port());
            echo.fill_checksum(&from, &to);
        }
        (Kind::Ping, ..) => {
            let mut echo = Icmpv4Packet::new_checked(body).ok()?;
            echo.set_echo_ident(source.port());
            echo.fill_checksum();
        }
        _ => {
            let mut datagram = smoltcp::wire::UdpPacket::new_unchecked(body);
            udp.emit(&mut datagram, &from, &to, answer.len(), |_| {}, &sums);
        }
    }
    Some(packet)
}
