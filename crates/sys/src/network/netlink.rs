//! Asks the kernel about routes, and sets an interface up.

use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use netlink_packet_core::{NLM_F_ACK, NLM_F_CREATE, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_route::address::{AddressAttribute, AddressHeaderFlags, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkMessage};
use netlink_packet_route::route::{
    RouteAttribute, RouteHeader, RouteMessage, RouteProtocol, RouteType,
};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage};
use rustix::net::{self, SocketFlags, SocketType, netdevice};

const MAX_REPLY_BYTES: usize = 8 << 10;

/// Where the machine would send a packet.
pub enum Route {
    /// The address is the machine's own.
    Local,
    /// The address is a neighbour on the interface of this name.
    Neighbour(String),
    ByRouter,
}

pub struct Netlink(OwnedFd);

impl Netlink {
    pub fn open() -> io::Result<Self> {
        let family = net::AddressFamily::NETLINK;
        Ok(Self(net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?))
    }

    /// Fails if the address cannot be reached, or is that of a group.
    pub fn route_to(&self, address: IpAddr) -> io::Result<Route> {
        let mut question = RouteMessage::default();
        (question.header.address_family, question.header.destination_prefix_length) =
            family_and_bits(address);
        question.attributes.push(RouteAttribute::Destination(address.into()));
        let Some(RouteNetlinkMessage::NewRoute(route)) =
            self.ask(RouteNetlinkMessage::GetRoute(question), 0)?
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        match route.header.kind {
            RouteType::Local | RouteType::Anycast => return Ok(Route::Local),
            RouteType::Unicast => {}
            _ => return Err(io::ErrorKind::NetworkUnreachable.into()),
        }
        let mut interface = 0;
        for attribute in route.attributes {
            match attribute {
                RouteAttribute::Gateway(_) | RouteAttribute::Via(_) => return Ok(Route::ByRouter),
                RouteAttribute::Oif(index) => interface = index,
                _ => {}
            }
        }
        Ok(Route::Neighbour(netdevice::index_to_name(&self.0, interface)?))
    }

    /// Returns the interface's index.
    pub fn bring_up(&self, name: &str, mtu: u32) -> io::Result<u32> {
        let (mut link, index) = (LinkMessage::default(), netdevice::name_to_index(&self.0, name)?);
        link.header.index = index;
        (link.header.flags, link.header.change_mask) = (LinkFlags::Up, LinkFlags::Up);
        link.attributes.push(LinkAttribute::Mtu(mtu));
        self.ask(RouteNetlinkMessage::SetLink(link), NLM_F_ACK).map(|_| index)
    }

    /// Gives the interface the address, and has all traffic of that family leave by it.
    pub fn route_all_by(&self, interface: u32, address: IpAddr) -> io::Result<()> {
        let (family, bits) = family_and_bits(address);
        let mut own = AddressMessage::default();
        (own.header.family, own.header.prefix_len, own.header.index) = (family, bits, interface);
        own.header.flags = AddressHeaderFlags::Nodad;
        own.attributes.push(AddressAttribute::Local(address));
        self.ask(RouteNetlinkMessage::NewAddress(own), NLM_F_ACK | NLM_F_CREATE)?;

        let mut route = RouteMessage::default();
        route.header = RouteHeader {
            address_family: family,
            table: RouteHeader::RT_TABLE_MAIN,
            protocol: RouteProtocol::Static,
            kind: RouteType::Unicast,
            ..RouteHeader::default()
        };
        route.attributes.push(RouteAttribute::Oif(interface));
        self.ask(RouteNetlinkMessage::NewRoute(route), NLM_F_ACK | NLM_F_CREATE).map(drop)
    }

    /// The kernel answers before the write returns, so this never waits.
    fn ask(
        &self,
        question: RouteNetlinkMessage,
        flags: u16,
    ) -> io::Result<Option<RouteNetlinkMessage>> {
        let mut message = NetlinkMessage::from(question);
        message.header.flags = NLM_F_REQUEST | flags;
        message.finalize();
        let mut buffer = [0; MAX_REPLY_BYTES];
        message.serialize(&mut buffer[..message.buffer_len()]);
        rustix::io::write(&self.0, &buffer[..message.buffer_len()])?;
        let length = rustix::io::read(&self.0, &mut buffer)?;
        match NetlinkMessage::deserialize(&buffer[..length]).map_err(io::Error::other)?.payload {
            NetlinkPayload::InnerMessage(answer) => Ok(Some(answer)),
            NetlinkPayload::Error(error) if error.code.is_some() => Err(error.to_io()),
            _ => Ok(None),
        }
    }
}

fn family_and_bits(address: IpAddr) -> (AddressFamily, u8) {
    match address {
        IpAddr::V4(_) => (AddressFamily::Inet, 32),
        IpAddr::V6(_) => (AddressFamily::Inet6, 128),
    }
}
