//! Shows smoltcp the workspace's interface, as one address outside sees it.

use std::cell::RefCell;
use std::net::IpAddr;

use smoltcp::iface::{Config, Interface, SocketSet};
use smoltcp::phy::{self, Checksum, DeviceCapabilities, Medium};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IpCidr};

use super::tun::Tun;
use crate::network::holder::MTU;

/// Each flow has a stack of its own, so that no packet's cost grows with the number of flows.
pub struct Stack<'a> {
    interface: Interface,
    device: Device<'a>,
    pub sockets: SocketSet<'static>,
}

impl<'a> Stack<'a> {
    pub fn new(output: &'a Tun, address: IpAddr) -> Self {
        let (mut device, mut config) =
            (Device { output, arrived: None }, Config::new(HardwareAddress::Ip));
        config.random_seed = janus_protocol::unique_number();
        let mut interface = Interface::new(config, &mut device, Instant::now());
        interface.update_ip_addrs(|own| own.extend([IpCidr::new(address.into(), 0)]));
        Self { interface, device, sockets: SocketSet::new(Vec::new()) }
    }

    /// A packet that no socket takes is refused, as a closed port would refuse it.
    pub fn receive(&mut self, packet: Vec<u8>) {
        self.device.arrived = Some(packet);
        self.interface.poll_ingress_single(Instant::now(), &mut self.device, &mut self.sockets);
    }

    /// Sends all that is due, and returns how long it is until more will be.
    pub fn flush(&mut self) -> Option<std::time::Duration> {
        self.interface.poll(Instant::now(), &mut self.device, &mut self.sockets);
        self.interface.poll_delay(Instant::now(), &self.sockets).map(Into::into)
    }
}

struct Device<'a> {
    output: &'a Tun,
    arrived: Option<Vec<u8>>,
}

struct Arrived(Vec<u8>);

struct Outlet<'a>(&'a Tun);

impl phy::Device for Device<'_> {
    type RxToken<'a>
        = Arrived
    where
        Self: 'a;
    type TxToken<'a>
        = Outlet<'a>
    where
        Self: 'a;

    fn receive(&mut self, _: Instant) -> Option<(Arrived, Outlet<'_>)> {
        Some((Arrived(self.arrived.take()?), Outlet(self.output)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Outlet<'_>> {
        Some(Outlet(self.output))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ip, MTU);
        // These packets cross no wire.
        capabilities.checksum.tcp = Checksum::None;
        capabilities
    }
}

impl phy::RxToken for Arrived {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(&self.0)
    }
}

impl phy::TxToken for Outlet<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; MTU]));
        BUFFER.with_borrow_mut(|buffer| {
            let result = fill(&mut buffer[..length]);
            self.0.write(&buffer[..length]);
            result
        })
    }
}
