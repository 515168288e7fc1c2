//! `janus hold-network` keeps a network namespace, and makes sockets in it for processes outside.
//!
//! A socket stays in the namespace where it was made, whoever uses it. The holder's standard input
//! leads to the gateway and its standard output to the host, and it ends with either.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex};

use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType, socketpair};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use socket2::{Domain, Protocol, Socket, Type};
use tokio::net::{TcpSocket, TcpStream};

use super::Namespace;
use super::netlink::Netlink;
use crate::keeper::{Handle, Keepable};
use crate::platform::passing;

pub const ROLE: &str = "hold-network";
pub const TUN_DEVICE: &str = "/dev/net/tun";
/// Large packets make the gateway's work for each byte small.
pub const MTU: usize = 65_520;
const INTERFACE: &str = "janus";
/// RFC 7335 keeps this address for such a use, so it hides no real one.
const OWN_IPV4: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 0, 2));
/// With a unique local address, programs try IPv4 first, which more machines have.
const OWN_IPV6: IpAddr = IpAddr::V6(Ipv6Addr::new(0xfd6a, 0x616e, 0x7573, 0, 0, 0, 0, 2));
const MAX_MESSAGE_BYTES: usize = 256;

#[derive(Serialize, Deserialize)]
enum Question {
    /// This brings the namespace itself.
    Namespace,
    /// This brings the other end of the interface by which all traffic leaves.
    Interface,
    Socket {
        domain: i32,
        kind: i32,
        protocol: Option<i32>,
    },
}

/// It comes with a descriptor, and holds the holder's process id. An error is the system's number.
type Answer = Result<u32, i32>;

pub fn serve() -> anyhow::Result<()> {
    // No router will answer, and asking for one would wake the gateway.
    set("ipv6/conf/default/accept_ra", "0");
    set("ipv4/ip_unprivileged_port_start", "0");
    set("ipv4/ping_group_range", &format!("{0} {0}", rustix::process::getgid().as_raw()));
    std::thread::spawn(|| answer_all(rustix::stdio::stdout()));
    answer_all(rustix::stdio::stdin())
}

/// A container may keep these read-only, and the network works without them.
fn set(name: &str, value: &str) {
    let _ = fs::write(format!("/proc/sys/net/{name}"), value);
}

fn answer_all(channel: BorrowedFd) -> ! {
    while let Ok((question, _)) = receive(channel) {
        let made = make(question).map_err(|error| error.raw_os_error().unwrap_or(libc::EIO));
        let answer: Answer = made.as_ref().map(|_| std::process::id()).map_err(|code| *code);
        if send(channel, &answer, made.as_ref().ok().map(AsFd::as_fd).as_slice()).is_err() {
            break;
        }
    }
    std::process::exit(0)
}

fn make(question: Question) -> io::Result<OwnedFd> {
    Ok(match question {
        Question::Namespace => File::open("/proc/self/ns/net")?.into(),
        Question::Interface => make_interface()?.into(),
        Question::Socket { domain, kind, protocol } => {
            Socket::new(domain.into(), kind.into(), protocol.map(Into::into))?.into()
        }
    })
}

fn make_interface() -> io::Result<File> {
    let device = File::options().read(true).write(true).open(TUN_DEVICE)?;
    let flags = (libc::IFF_TUN | libc::IFF_NO_PI | libc::IFF_VNET_HDR) as libc::c_short;
    let mut request = libc::ifreq {
        ifr_name: std::array::from_fn(|at| *INTERFACE.as_bytes().get(at).unwrap_or(&0) as _),
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: flags },
    };
    // SAFETY: this request takes an `ifreq`, of which it reads the name and the flags.
    if unsafe { libc::ioctl(device.as_raw_fd(), libc::TUNSETIFF, &mut request) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let netlink = Netlink::open()?;
    let index = netlink.bring_up(INTERFACE, MTU as u32)?;
    netlink.route_all_by(index, OWN_IPV4)?;
    // The kernel may have no IPv6.
    let _ = netlink.route_all_by(index, OWN_IPV6);
    Ok(device)
}

/// One of the two ways to a holder. Each call waits for it, which takes microseconds.
#[derive(Clone)]
pub struct Sockets(Arc<Mutex<OwnedFd>>);

impl Sockets {
    /// Also returns the end that is to be the holder's.
    pub(super) fn pair() -> io::Result<(Self, OwnedFd)> {
        let (own, other) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(Arc::new(Mutex::new(own))), other))
    }

    pub(super) fn namespace(&self) -> io::Result<Namespace> {
        let (holder, namespace) = self.ask(&Question::Namespace)?;
        Ok(Namespace { holder, inode: File::from(namespace).metadata()?.ino() })
    }

    pub(super) fn interface(&self) -> io::Result<OwnedFd> {
        Ok(self.ask(&Question::Interface)?.1)
    }

    /// The socket does not block.
    pub(super) fn open(
        &self,
        domain: Domain,
        kind: Type,
        protocol: Option<Protocol>,
    ) -> io::Result<Socket> {
        let (domain, kind) = (domain.into(), kind.nonblocking().into());
        let question = Question::Socket { domain, kind, protocol: protocol.map(Into::into) };
        Ok(self.ask(&question)?.1.into())
    }

    /// Connects to an address inside the namespace.
    pub async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let sockets = self.clone();
        let open = move || sockets.open(Domain::for_address(address), Type::STREAM, None);
        let socket = tokio::task::spawn_blocking(open).await??;
        TcpSocket::from_std_stream(socket.into()).connect(address).await
    }

    fn ask(&self, question: &Question) -> io::Result<(u32, OwnedFd)> {
        let channel = crate::locked(&self.0);
        send(channel.as_fd(), question, &[])?;
        let (answer, descriptor): (Answer, _) = receive(channel.as_fd())?;
        let holder = answer.map_err(io::Error::from_raw_os_error)?;
        // The kernel drops the descriptor if this process may open no more.
        Ok((holder, descriptor.ok_or(io::Error::from_raw_os_error(libc::EMFILE))?))
    }
}

impl Keepable for Sockets {
    fn share(&self) -> io::Result<Handle> {
        crate::locked(&self.0).try_clone()
    }

    /// The last host may have left an answer unread.
    fn from_handle(handle: Handle) -> io::Result<Self> {
        let _ = rustix::net::recv(&handle, &mut [0; MAX_MESSAGE_BYTES], RecvFlags::DONTWAIT);
        Ok(Self(Arc::new(Mutex::new(handle))))
    }
}

fn send(channel: BorrowedFd, message: &impl Serialize, passed: &[BorrowedFd]) -> io::Result<()> {
    passing::send(channel, &serde_json::to_vec(message)?, passed).map(drop)
}

fn receive<T: DeserializeOwned>(channel: BorrowedFd) -> io::Result<(T, Option<OwnedFd>)> {
    let mut bytes = [0; MAX_MESSAGE_BYTES];
    let (length, mut passed) = passing::receive(channel, &mut bytes)?;
    Ok((serde_json::from_slice(&bytes[..length])?, passed.pop()))
}
