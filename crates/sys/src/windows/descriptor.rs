//! Consoles and anonymous pipes can only block, so each direction has a thread.

use std::io::{self, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, ReadBuf};
use tokio::sync::Mutex;
use tokio_util::io::SyncIoBridge;

pub const ATOMIC_WRITE_BYTES: usize = 512;
const BUFFER_BYTES: usize = 32 << 10;

pub struct Descriptor {
    reading: Mutex<DuplexStream>,
    writing: Mutex<DuplexStream>,
}

impl Descriptor {
    pub(super) fn new(
        mut input: impl Read + Send + 'static,
        mut output: impl Write + Send + 'static,
    ) -> Self {
        let (reading, filled) = tokio::io::duplex(BUFFER_BYTES);
        let (writing, drained) = tokio::io::duplex(BUFFER_BYTES);
        let (mut filled, mut drained) = (SyncIoBridge::new(filled), SyncIoBridge::new(drained));
        std::thread::spawn(move || {
            // A pseudoconsole that is being closed blocks until its last output has been read.
            io::copy(&mut input, &mut filled).or_else(|_| io::copy(&mut input, &mut io::sink()))
        });
        std::thread::spawn(move || io::copy(&mut drained, &mut output));
        Self { reading: Mutex::new(reading), writing: Mutex::new(writing) }
    }

    pub fn widen(&self) -> usize {
        ATOMIC_WRITE_BYTES
    }

    pub fn standard_input() -> io::Result<Self> {
        Ok(Self::new(io::stdin(), io::sink()))
    }

    pub fn standard_output() -> io::Result<Self> {
        let output =
            std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
        Ok(Self::new(io::empty(), std::fs::File::from(output)))
    }

    /// Waits for bytes, then takes all that are ready and fit. None means that the other end
    /// closed.
    pub async fn read_ready(&self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(limit);
        self.reading.lock().await.read_buf(&mut bytes).await?;
        Ok(bytes)
    }

    /// Waits for room, then writes what fits.
    pub async fn write_some(&self, bytes: &[u8]) -> io::Result<usize> {
        self.writing.lock().await.write(bytes).await
    }
}

impl AsyncRead for Descriptor {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(self.reading.get_mut()).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Descriptor {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(self.writing.get_mut()).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(self.writing.get_mut()).poll_shutdown(cx)
    }
}
