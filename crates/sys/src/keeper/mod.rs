//! The keeper: a small process that is the parent of a host's programs and holds their terminals and
//! sockets, so that they outlast the host.
//!
//! It never reads what it holds, and so need not change when the host does.

mod client;
mod server;
mod wire;

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use tokio::net::{TcpListener, UnixStream};

pub use client::{Keeper, Receipt, look_into};
pub use server::serve;

pub const ROLE: &str = "keeper-serve";

pub type Handle = OwnedFd;

/// Something open that can be left with a keeper.
pub trait Keepable: Sized {
    /// Returns a second handle on it.
    fn share(&self) -> io::Result<Handle>;

    fn from_handle(handle: Handle) -> io::Result<Self>;
}

impl Keepable for File {
    fn share(&self) -> io::Result<Handle> {
        self.as_fd().try_clone_to_owned()
    }

    fn from_handle(handle: Handle) -> io::Result<Self> {
        Ok(handle.into())
    }
}

impl Keepable for TcpListener {
    fn share(&self) -> io::Result<Handle> {
        self.as_fd().try_clone_to_owned()
    }

    fn from_handle(handle: Handle) -> io::Result<Self> {
        Self::from_std(handle.into())
    }
}

impl Keepable for UnixStream {
    fn share(&self) -> io::Result<Handle> {
        self.as_fd().try_clone_to_owned()
    }

    fn from_handle(handle: Handle) -> io::Result<Self> {
        Self::from_std(handle.into())
    }
}

/// Returns a file that has no name, and to which every write appends. On Linux it is in memory, so
/// it may hold secrets and needs no room on a disk.
pub fn nameless_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let file = File::from(rustix::fs::memfd_create("janus", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let file = tempfile::tempfile()?;
    rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
    Ok(file)
}
