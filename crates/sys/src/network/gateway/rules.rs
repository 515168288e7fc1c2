//! Decides where a workspace may connect.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Mutex;

use janus_protocol::Destination;

use crate::locked;
use crate::network::LOOPBACK;
use crate::network::netlink::{Netlink, Route};

pub const NAME_SERVICE_PORT: u16 = 53;
/// These metadata services are not link-local: Alibaba's, Azure's second, and over IPv6 Amazon's
/// two, Google's and Akamai's.
const METADATA: [IpAddr; 6] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xa9fe, 0xa9fe, 0, 0, 0, 0, 1)),
];
/// The bridges on which Docker and Podman put the machine's containers have such names.
const CONTAINER_BRIDGES: [&str; 4] = ["docker", "br-", "podman", "cni-podman"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Open,
    /// It is an address of the machine itself.
    ClosedMachine,
    /// It is link-local, a metadata service, or one of the machine's containers.
    ClosedAddress,
    Unreachable,
}

pub struct Rules {
    routes: Netlink,
    is_offline: bool,
    granted: Mutex<Vec<Destination>>,
}

impl Rules {
    pub fn new(is_offline: bool) -> std::io::Result<Self> {
        Ok(Self { routes: Netlink::open()?, is_offline, granted: Mutex::default() })
    }

    pub fn grant(&self, granted: Vec<Destination>) {
        *locked(&self.granted) = granted;
    }

    /// The machine's routes are asked each time, since a laptop's addresses change.
    pub fn judge(&self, target: SocketAddr) -> Verdict {
        let address = target.ip().to_canonical();
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        let is_container =
            |interface: &str| CONTAINER_BRIDGES.iter().any(|start| interface.starts_with(start));
        let verdict = match self.routes.route_to(address) {
            Err(_) => return Verdict::Unreachable,
            Ok(_) if is_link_local || METADATA.contains(&address) => Verdict::ClosedAddress,
            Ok(Route::Local) => Verdict::ClosedMachine,
            Ok(Route::Neighbour(interface)) if is_container(&interface) => Verdict::ClosedAddress,
            Ok(_) => return Verdict::Open,
        };
        let mut wanted = vec![Destination::from(target)];
        wanted
            .extend((verdict == Verdict::ClosedMachine).then(|| Destination::from(target.port())));
        let is_granted = locked(&self.granted).iter().any(|granted| wanted.contains(granted));
        let is_lookup = || self.name_servers().contains(&(address, target.port()).into());
        if is_granted || is_lookup() { Verdict::Open } else { verdict }
    }

    /// Returns the ports on which the workspace's loopback leads to the machine's.
    pub fn loopback_ports(&self) -> Vec<u16> {
        let mut all = locked(&self.granted).clone();
        all.extend(self.name_servers().into_iter().map(Destination::from));
        all.retain(|each| each.address.is_none_or(|address| address.is_loopback()));
        all.into_iter().map(|each| each.port).collect()
    }

    /// Names are a way out, so an offline workspace has no name server.
    pub fn name_servers(&self) -> Vec<SocketAddr> {
        if self.is_offline {
            return Vec::new();
        }
        let settings = std::fs::read("/etc/resolv.conf").unwrap_or_default();
        let addresses = name_servers_in(&String::from_utf8_lossy(&settings));
        addresses.into_iter().map(|address| (address, NAME_SERVICE_PORT).into()).collect()
    }
}

/// With none named, the C library asks this machine.
fn name_servers_in(settings: &str) -> Vec<IpAddr> {
    let named = settings.lines().filter_map(|line| {
        line.strip_prefix("nameserver")?.trim().split([' ', '\t', '#', ';']).next()?.parse().ok()
    });
    let named: Vec<_> = named.collect();
    if named.is_empty() { vec![LOOPBACK[0]] } else { named }
}

#[test]
fn name_servers_are_read_as_the_c_library_reads_them() {
    let read = |text| name_servers_in(text).iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(read("# nameserver 192.0.2.1\nsearch example\n"), ["127.0.0.1"]);
    assert_eq!(read("nameserver\t127.0.0.53 # stub\r\n\r\nnameserver ::1"), ["127.0.0.53", "::1"]);
}
