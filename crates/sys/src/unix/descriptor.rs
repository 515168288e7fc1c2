//! A pipe or terminal that is read and written without a thread or a buffer in between.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::io::Errno;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

/// Writes to a pipe up to this size are never mixed with another process's.
pub const ATOMIC_WRITE_BYTES: usize = libc::PIPE_BUF;

pub struct Descriptor(AsyncFd<OwnedFd>);

impl Descriptor {
    pub(crate) fn new(fd: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        // SAFETY: the descriptor is owned, and nothing here replaces or closes it.
        Ok(Self(unsafe { AsyncFd::register(fd) }?))
    }

    pub fn standard_input() -> io::Result<Self> {
        Self::new(io::stdin().as_fd().try_clone_to_owned()?)
    }

    pub fn standard_output() -> io::Result<Self> {
        Self::new(io::stdout().as_fd().try_clone_to_owned()?)
    }

    /// Enlarges a pipe, and returns the most that one write to it should hold.
    ///
    /// Linux fills a pipe page by page, and lets no other writer in while there is room. So a write
    /// of whole blocks of [`ATOMIC_WRITE_BYTES`] is only ever cut between two blocks.
    pub fn widen(&self) -> usize {
        #[cfg(target_os = "linux")]
        if rustix::pipe::fcntl_getpipe_size(self.fd()).is_ok() {
            const PIPE_BYTES: usize = 256 << 10;
            let _ = rustix::pipe::fcntl_setpipe_size(self.fd(), PIPE_BYTES);
            return PIPE_BYTES;
        }
        ATOMIC_WRITE_BYTES
    }

    pub(crate) fn fd(&self) -> BorrowedFd<'_> {
        self.0.get_ref().as_fd()
    }

    /// Waits for bytes, then takes all that are ready and fit. None means that the other end
    /// closed.
    ///
    /// The buffer is made only once there is something to read, so an idle terminal holds none.
    pub async fn read_ready(&self, limit: usize) -> io::Result<Vec<u8>> {
        loop {
            let mut readiness = self.0.readable().await?;
            let mut bytes = Vec::with_capacity(limit);
            while bytes.len() < limit {
                match rustix::io::read(self.fd(), rustix::buffer::spare_capacity(&mut bytes)) {
                    // Linux reports a terminal that nobody holds any more as an I/O error.
                    Ok(0) | Err(Errno::IO) => return Ok(bytes),
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(Errno::AGAIN) if readiness.ready().is_read_closed() => return Ok(bytes),
                    Err(Errno::AGAIN) => {
                        readiness.clear_ready();
                        break;
                    }
                    Err(error) => return Err(error.into()),
                }
            }
            if !bytes.is_empty() {
                return Ok(bytes);
            }
        }
    }

    /// Runs `read` whenever there may be something to read, until it no longer would block.
    #[cfg(target_os = "linux")]
    pub(crate) async fn when_readable<T>(
        &self,
        read: impl FnMut(&OwnedFd) -> io::Result<T>,
    ) -> io::Result<T> {
        self.0.async_io(Interest::READABLE, read).await
    }

    /// Waits for room, then writes what fits.
    pub async fn write_some(&self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            let mut readiness = self.0.ready(Interest::WRITABLE).await?;
            match rustix::io::write(self.fd(), bytes) {
                Err(Errno::AGAIN) if readiness.ready().is_write_closed() => {
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
                Err(Errno::AGAIN) => readiness.clear_ready(),
                written => return Ok(written?),
            }
        }
    }
}

impl AsyncRead for Descriptor {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut readiness = ready!(self.0.poll_read_ready(cx))?;
            let space = buffer.initialize_unfilled();
            if let Ok(read) = readiness.try_io(|fd| Ok(rustix::io::read(fd, space)?)) {
                return Poll::Ready(read.map(|count| buffer.advance(count)));
            }
        }
    }
}

impl AsyncWrite for Descriptor {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        loop {
            let mut readiness = ready!(self.0.poll_write_ready(cx))?;
            if let Ok(written) = readiness.try_io(|fd| Ok(rustix::io::write(fd, bytes)?)) {
                return Poll::Ready(written);
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

pub fn close_standard_output() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?)
}
