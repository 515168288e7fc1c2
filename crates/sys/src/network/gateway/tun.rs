//! The other end of the workspace's interface. Each packet has a `virtio_net_hdr` ahead of it.

use std::io::{self, IoSlice, IoSliceMut};
use std::os::fd::OwnedFd;

use super::packet::{self, Kind};
use crate::Descriptor;

const HEADER_BYTES: usize = 10;
const NEEDS_CHECKSUM: u8 = 1;
const TCP_CHECKSUM_OFFSET: u16 = 16;

pub struct Tun(Descriptor);

impl Tun {
    pub fn new(device: OwnedFd) -> io::Result<Self> {
        Descriptor::new(device).map(Self)
    }

    /// Returns the packet's length.
    pub async fn read(&self, packet: &mut [u8]) -> io::Result<usize> {
        let mut header = [0; HEADER_BYTES];
        let read = |device: &OwnedFd| {
            let parts = &mut [IoSliceMut::new(&mut header), IoSliceMut::new(packet)];
            Ok(rustix::io::readv(device, parts)?.saturating_sub(HEADER_BYTES))
        };
        self.0.when_readable(read).await
    }

    /// The interface takes a packet at once or drops it. One of TCP is marked as still lacking its
    /// checksum, which the kernel accepts for a local socket, so that neither side adds it up.
    pub fn write(&self, packet: &[u8]) {
        let mut header = [0; HEADER_BYTES];
        if let Some(flow) =
            packet::parse(packet).map(|it| it.flow).filter(|it| it.kind == Kind::Tcp)
        {
            let ip_header_bytes: u16 = if flow.source.is_ipv4() { 20 } else { 40 };
            header[0] = NEEDS_CHECKSUM;
            header[6..8].copy_from_slice(&ip_header_bytes.to_ne_bytes());
            header[8..].copy_from_slice(&TCP_CHECKSUM_OFFSET.to_ne_bytes());
        }
        let _ = rustix::io::writev(self.0.fd(), &[IoSlice::new(&header), IoSlice::new(packet)]);
    }
}
