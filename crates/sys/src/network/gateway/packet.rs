//! Reads which flow a packet belongs to.

use std::net::{IpAddr, SocketAddr};

use smoltcp::wire::{
    Icmpv4Message, Icmpv4Packet, Icmpv6Message, Icmpv6Packet, IpProtocol, IpVersion, Ipv4Packet,
    Ipv6Packet, TcpPacket, UdpPacket,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Tcp,
    Udp,
    /// Its identifier stands for the source's port.
    Ping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub kind: Kind,
    pub source: SocketAddr,
    pub target: SocketAddr,
}

pub struct Packet<'a> {
    pub flow: Flow,
    pub may_begin_flow: bool,
    /// This is what a socket outside sends for a datagram.
    pub payload: &'a [u8],
}

/// Returns nothing for a packet that the gateway does not carry.
pub fn parse(bytes: &[u8]) -> Option<Packet<'_>> {
    let (source, target, protocol, body): (IpAddr, IpAddr, _, _) =
        match IpVersion::of_packet(bytes.get(..1)?).ok()? {
            IpVersion::Ipv4 => {
                let ip = Ipv4Packet::new_checked(bytes).ok()?;
                if ip.more_frags() || ip.frag_offset() != 0 || ip.dst_addr().is_broadcast() {
                    return None;
                }
                (ip.src_addr().into(), ip.dst_addr().into(), ip.next_header(), ip.payload())
            }
            IpVersion::Ipv6 => {
                let ip = Ipv6Packet::new_checked(bytes).ok()?;
                (ip.src_addr().into(), ip.dst_addr().into(), ip.next_header(), ip.payload())
            }
        };
    if target.is_multicast() || target.is_unspecified() {
        return None;
    }
    let (kind, ports, may_begin_flow, payload) = match protocol {
        IpProtocol::Tcp => {
            let tcp = TcpPacket::new_checked(body).ok()?;
            (Kind::Tcp, [tcp.src_port(), tcp.dst_port()], tcp.syn() && !tcp.ack(), tcp.payload())
        }
        IpProtocol::Udp => {
            let udp = UdpPacket::new_checked(body).ok()?;
            (Kind::Udp, [udp.src_port(), udp.dst_port()], true, udp.payload())
        }
        IpProtocol::Icmp if target.is_ipv4() => {
            let icmp = Icmpv4Packet::new_checked(body).ok();
            let echo = icmp.filter(|icmp| icmp.msg_type() == Icmpv4Message::EchoRequest)?;
            (Kind::Ping, [echo.echo_ident(), 0], true, body)
        }
        IpProtocol::Icmpv6 if target.is_ipv6() => {
            let icmp = Icmpv6Packet::new_checked(body).ok();
            let echo = icmp.filter(|icmp| icmp.msg_type() == Icmpv6Message::EchoRequest)?;
            (Kind::Ping, [echo.echo_ident(), 0], true, body)
        }
        _ => return None,
    };
    let flow = Flow { kind, source: (source, ports[0]).into(), target: (target, ports[1]).into() };
    Some(Packet { flow, may_begin_flow, payload })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::datagrams::wrap;
    use super::*;

    fn flows() -> impl Strategy<Value = Flow> {
        let four =
            any::<[[u8; 3]; 2]>().prop_map(|ends| ends.map(|[a, b, c]| [10, a, b, c].into()));
        let six =
            any::<[u16; 2]>().prop_map(|ends| ends.map(|a| [0xfd00, 0, 0, 0, 0, 0, 0, a].into()));
        (prop_oneof![four, six], 1u16.., 1u16..).prop_map(
            |(ends, from, to): ([IpAddr; 2], _, _)| Flow {
                kind: Kind::Udp,
                source: (ends[0], from).into(),
                target: (ends[1], to).into(),
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_answer_reads_as_its_flow_reversed(flow in flows(), payload: Vec<u8>) {
            let bytes = wrap(flow, &payload).unwrap();
            let packet = parse(&bytes).unwrap();
            prop_assert_eq!(packet.flow, Flow { source: flow.target, target: flow.source, ..flow });
            prop_assert_eq!(packet.payload, payload);
        }

        #[test]
        fn a_damaged_packet_yields_nothing_from_beyond_its_end(
            flow in flows(), payload: Vec<u8>, damage: Vec<(u8, u8)>, length: u8,
        ) {
            let mut bytes = wrap(flow, &payload).unwrap();
            for (at, value) in damage.into_iter().take(3) {
                let at = usize::from(at) % bytes.len();
                bytes[at] = value;
            }
            bytes.truncate(length.into());
            prop_assert!(parse(&bytes).is_none_or(|packet| packet.payload.len() < bytes.len()));
        }
    }
}
