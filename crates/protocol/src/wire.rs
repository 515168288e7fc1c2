//! Frames over any pair of byte streams.

use std::io;

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite};

use crate::{Body, Codec, Frame};

/// Windows keep a healthy link far below this, so a full queue means that the peer has stopped.
pub const QUEUE_FRAMES: usize = 8192;

pub struct Reader<R>(FramedRead<R, Codec>);

impl<R: AsyncRead + Unpin> Reader<R> {
    pub fn new(stream: R) -> Self {
        Self(FramedRead::new(stream, Codec))
    }

    /// `None` once the peer has closed the connection.
    pub async fn next(&mut self) -> io::Result<Option<Frame>> {
        self.0.next().await.transpose()
    }

    /// Returns the rest of the connection as plain bytes.
    pub fn into_rest(self) -> impl AsyncRead + Unpin {
        let parts = self.0.into_parts();
        io::Cursor::new(parts.read_buf).chain(parts.io)
    }

    pub async fn message<T: serde::de::DeserializeOwned>(&mut self) -> io::Result<T> {
        self.next().await?.ok_or(io::ErrorKind::UnexpectedEof)?.body.parse()
    }
}

pub struct Writer<W>(FramedWrite<W, Codec>);

impl<W: AsyncWrite + Unpin> Writer<W> {
    pub fn new(stream: W) -> Self {
        Self(FramedWrite::new(stream, Codec))
    }

    pub fn into_inner(self) -> W {
        self.0.into_inner()
    }

    pub async fn send(&mut self, frame: impl Into<Frame>) -> io::Result<()> {
        self.0.send(frame.into()).await
    }

    pub async fn message(&mut self, message: &impl serde::Serialize) -> io::Result<()> {
        self.send(Body::control(message)).await
    }

    /// Writes what is queued, as few writes as may be, until the queue closes.
    pub async fn drain(mut self, mut queue: mpsc::Receiver<Frame>) -> io::Result<()> {
        while let Some(frame) = queue.recv().await {
            self.0.feed(frame).await?;
            if queue.is_empty() {
                SinkExt::<Frame>::flush(&mut self.0).await?;
            }
        }
        Ok(())
    }
}
