//! One end of a byte stream. Its writer waits for its reader, and holds up no other stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bytes::{Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::window::MAX_PIECE;
use super::{STREAM_BUFFER, StreamError, Streams};
use crate::frame::{Part, frame_cost};

/// A reader gives credit back once it has read this much.
const CREDIT_STEP: usize = STREAM_BUFFER / 8;
/// What a broken connection had received is passed on for this long.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// What the link's reader needs of a stream.
pub(super) struct Shared {
    /// `None` is the end of the data. The channel closes if the other end aborts.
    arrivals: Option<mpsc::UnboundedSender<Option<Bytes>>>,
    /// The cost of the data for which no credit has been given back. It bounds `arrivals`.
    unread: usize,
    credit: Arc<Semaphore>,
    aborted: CancellationToken,
}

impl Shared {
    pub(super) fn receive(&mut self, part: Part) -> Result<(), StreamError> {
        match part {
            Part::Data(bytes) => {
                self.unread += frame_cost(bytes.len());
                if self.unread > STREAM_BUFFER {
                    return Err(StreamError::Overrun);
                }
                if let Some(arrivals) = &self.arrivals {
                    let _ = arrivals.send(Some(bytes));
                }
            }
            Part::End => {
                if let Some(arrivals) = self.arrivals.take() {
                    let _ = arrivals.send(None);
                }
            }
            Part::Credit { bytes } => {
                if self.credit.available_permits() + bytes as usize > STREAM_BUFFER {
                    return Err(StreamError::Overrun);
                }
                self.credit.add_permits(bytes as usize);
            }
            Part::Abort => {
                self.arrivals = None;
                self.credit.close();
                self.aborted.cancel();
            }
            Part::Message { .. } | Part::Received { .. } => {}
        }
        Ok(())
    }
}

/// Dropping it fails the other end's writes, and its reads unless the data has been finished.
pub struct Stream {
    reader: Reader,
    writer: Writer,
}

struct Reader {
    streams: Streams,
    id: u32,
    arrivals: mpsc::UnboundedReceiver<Option<Bytes>>,
    owed: usize,
}

struct Writer {
    streams: Streams,
    id: u32,
    credit: Arc<Semaphore>,
    aborted: CancellationToken,
}

impl Stream {
    pub(super) fn new(streams: Streams, id: u32) -> (Self, Shared) {
        let (sender, arrivals) = mpsc::unbounded_channel();
        let credit = Arc::new(Semaphore::new(STREAM_BUFFER));
        let aborted = CancellationToken::new();
        let shared = Shared {
            arrivals: Some(sender),
            unread: 0,
            credit: credit.clone(),
            aborted: aborted.clone(),
        };
        let reader = Reader { streams: streams.clone(), id, arrivals, owed: 0 };
        (Self { reader, writer: Writer { streams, id, credit, aborted } }, shared)
    }

    pub async fn write(&self, bytes: Bytes) -> Result<(), StreamError> {
        self.writer.write(bytes).await
    }

    /// Tells the other end that all the data has been written.
    pub fn finish(&self) {
        self.writer.finish();
    }

    /// Returns the next piece, or `None` at the end of the data.
    pub async fn read(&mut self) -> Result<Option<Bytes>, StreamError> {
        self.reader.read().await
    }

    /// Writes all that `source` gives, and tells `advance` the count so far. It does not finish the
    /// stream, since only the caller knows whether the source ended well.
    pub async fn write_from(
        &self,
        source: impl AsyncRead + Unpin,
        advance: impl Fn(u64),
    ) -> Result<()> {
        self.writer.write_from(source, advance).await
    }

    /// Reads up to the end of the data, and tells `advance` the count so far.
    pub async fn read_into(
        &mut self,
        target: impl AsyncWrite + Unpin,
        max_bytes: u64,
        advance: impl Fn(u64),
    ) -> Result<()> {
        self.reader.read_into(target, max_bytes, advance).await
    }

    /// Carries a connection both ways until both have ended. After an error the caller is to reset
    /// the connection, so that half an answer never looks whole.
    pub async fn carry(
        mut self,
        source: impl AsyncRead + Unpin,
        mut target: impl AsyncWrite + Unpin,
    ) -> Result<()> {
        let is_broken = AtomicBool::new(false);
        let (sent, received) = (CancellationToken::new(), CancellationToken::new());
        let outgoing = async {
            let _done = sent.drop_guard_ref();
            let writing = self.writer.write_from(source, |_| {});
            let written = self.writer.aborted.run_until_cancelled(writing).await;
            if self.writer.aborted.is_cancelled() {
                // What the other end wrote before it left is still to be passed on.
                let _ = timeout(LAST_WORDS, received.cancelled()).await;
                bail!(StreamError::Aborted);
            }
            written.transpose()?;
            // The system tells of a reset only once, and a write may have taken that news.
            ensure!(!is_broken.load(Ordering::Relaxed), "it was reset");
            self.writer.finish();
            Ok(())
        };
        let incoming = async {
            let _done = received.drop_guard_ref();
            let passed_on = async {
                self.reader.read_into(&mut target, u64::MAX, |_| {}).await?;
                anyhow::Ok(target.shutdown().await?)
            };
            let result = passed_on.await;
            if result.as_ref().is_err_and(|error| !error.is::<StreamError>()) {
                // A server may refuse an upload and still say why.
                is_broken.store(true, Ordering::Relaxed);
                let _ = timeout(LAST_WORDS, sent.cancelled()).await;
            }
            result
        };
        let both = async { tokio::try_join!(outgoing, incoming) };
        self.writer.streams.while_linked(both).await?.map(drop)
    }
}

impl Writer {
    async fn write(&self, mut bytes: Bytes) -> Result<(), StreamError> {
        // The piece's length is not known yet, so credit is taken for the largest.
        while !bytes.is_empty() {
            let credit =
                self.streams.while_linked(self.credit.acquire_many(MAX_PIECE as u32)).await?;
            let mut credit = credit.map_err(|_| StreamError::Aborted)?;
            let before = bytes.len();
            self.streams.send_piece(self.id, &mut bytes).await?;
            if let Some(spent) = credit.split(frame_cost(before - bytes.len())) {
                spent.forget();
            }
        }
        Ok(())
    }

    fn finish(&self) {
        self.streams.tell(self.id, Part::End);
    }

    async fn write_from(
        &self,
        mut source: impl AsyncRead + Unpin,
        advance: impl Fn(u64),
    ) -> Result<()> {
        let (mut count, mut buffer) = (0, BytesMut::new());
        loop {
            // A short piece keeps its whole buffer alive, so the next goes into the rest of it.
            if buffer.capacity() < MAX_PIECE / 2 {
                buffer = BytesMut::with_capacity(MAX_PIECE);
            }
            if source.read_buf(&mut buffer).await? == 0 {
                return Ok(());
            }
            count += buffer.len() as u64;
            self.write(buffer.split().freeze()).await?;
            advance(count);
        }
    }
}

impl Reader {
    async fn read(&mut self) -> Result<Option<Bytes>, StreamError> {
        let arrival = self.streams.while_linked(self.arrivals.recv()).await?;
        let Some(bytes) = arrival.ok_or(StreamError::Aborted)? else { return Ok(None) };
        self.owed += frame_cost(bytes.len());
        if self.owed >= CREDIT_STEP {
            let owed = std::mem::take(&mut self.owed);
            if let Some(shared) = self.streams.state().streams.get_mut(&self.id) {
                shared.unread -= owed;
            }
            self.streams.tell(self.id, Part::Credit { bytes: owed as u32 });
        }
        Ok(Some(bytes))
    }

    async fn read_into(
        &mut self,
        mut target: impl AsyncWrite + Unpin,
        max_bytes: u64,
        advance: impl Fn(u64),
    ) -> Result<()> {
        let mut count = 0;
        while let Some(bytes) = self.read().await? {
            count += bytes.len() as u64;
            ensure!(count <= max_bytes, "it is over the limit of {} MiB", max_bytes >> 20);
            target.write_all(&bytes).await?;
            advance(count);
        }
        Ok(target.flush().await?)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.streams.state().streams.remove(&self.id);
        self.streams.tell(self.id, Part::Abort);
    }
}
