//! Sockets in private folders.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tokio::net::{UnixListener, UnixStream};

use crate::keeper::{Handle, Keepable};

pub type Stream = UnixStream;

/// What fits a socket address on every supported system.
const MAX_PATH_BYTES: usize = 103;
/// Small, so that a slow viewer skips ahead instead of reading a backlog out of the kernel.
const SEND_BUFFER_BYTES: usize = 64 << 10;

/// The one that made the socket removes it when dropped.
pub struct Listener {
    inner: UnixListener,
    path: Option<PathBuf>,
}

impl Listener {
    pub fn bind(path: &Path) -> Result<Self> {
        let _ = fs::remove_file(path);
        let inner = shorten(path)
            .and_then(|(address, _folder)| UnixListener::bind(address))
            .with_context(|| format!("Cannot listen at {}", path.display()))?;
        Ok(Self { inner, path: Some(path.into()) })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        let (stream, _) = self.inner.accept().await?;
        rustix::net::sockopt::set_socket_send_buffer_size(&stream, SEND_BUFFER_BYTES)?;
        Ok(stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.path.as_ref().map(fs::remove_file);
    }
}

impl Keepable for Listener {
    fn share(&self) -> io::Result<Handle> {
        self.inner.as_fd().try_clone_to_owned()
    }

    fn from_handle(handle: Handle) -> io::Result<Self> {
        Ok(Self { inner: UnixListener::from_std(handle.into())?, path: None })
    }
}

/// The path may also spell a port's address, for a process that can open no Unix socket.
pub async fn connect(path: &Path) -> io::Result<Stream> {
    if let Some(address) = path.to_str().and_then(|text| text.parse::<std::net::SocketAddr>().ok())
    {
        return stream_of(tokio::net::TcpStream::connect(address).await?);
    }
    let (address, _folder) = shorten(path)?;
    UnixStream::connect(address).await
}

/// Once connected, the two kinds of socket are read and written alike.
pub fn stream_of(connection: tokio::net::TcpStream) -> io::Result<Stream> {
    connection.set_nodelay(true)?;
    UnixStream::from_std(std::os::fd::OwnedFd::from(connection.into_std()?).into())
}

/// On Linux a long path is reached through a descriptor of its folder, which must stay open.
fn shorten(path: &Path) -> io::Result<(PathBuf, Option<File>)> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name))
            if cfg!(target_os = "linux") && path.as_os_str().len() > MAX_PATH_BYTES =>
        {
            let folder = File::open(folder)?;
            let address =
                Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
            Ok((address, Some(folder)))
        }
        _ => Ok((path.into(), None)),
    }
}
