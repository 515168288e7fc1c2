//! Bulk data on a link: two-way byte streams, and messages too long for one frame.
//!
//! All of it is cut into small pieces and paced by one [`Window`]. Keys, output and short messages
//! are not paced, so they go ahead of whatever has yet to be sent. The hub and the host each have
//! one [`Streams`] for a link, and both ends work alike.

mod handle;
mod window;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::{Bytes, BytesMut};
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::frame::{Body, Part, frame_cost};
use crate::{Reporter, Step};
pub use handle::Stream;
pub use window::{MAX_WINDOW, Priority, Window};

/// A message up to this length is sent at once, in one frame.
pub const SHORT_MESSAGE_BYTES: usize = 16 << 10;
/// This bounds one message, and also all the messages that are under way together.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// A stream's reader may fall this far behind before the writer waits.
const STREAM_BUFFER: usize = 2 * MAX_WINDOW;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StreamError {
    LinkEnded,
    /// The other end dropped the stream.
    Aborted,
    TooLarge,
    /// The other end broke the protocol, so the link must be dropped.
    Overrun,
}

impl fmt::Display for StreamError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LinkEnded => f.write_str("The link to the tab's machine dropped."),
            Self::Aborted => f.write_str("The other side gave the transfer up."),
            Self::TooLarge => write!(f, "It is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20),
            Self::Overrun => f.write_str("the peer sent more than it may"),
        }
    }
}

impl std::error::Error for StreamError {}

/// What a part has brought that is not for a [`Stream`].
pub enum Arrival {
    Nothing,
    PartOfMessage { received: usize, length: usize },
    Message(Bytes),
}

struct PartialMessage {
    bytes: BytesMut,
    length: usize,
}

struct State {
    window: Window,
    streams: HashMap<u32, handle::Shared>,
    messages: HashMap<u32, PartialMessage>,
}

struct Inner {
    state: Mutex<State>,
    send: Box<dyn Fn(Body) + Send + Sync>,
    ended: CancellationToken,
    /// Writers queue here, so that they share the window fairly.
    turn: tokio::sync::Mutex<()>,
    has_room: Notify,
    message_bytes: Semaphore,
}

#[derive(Clone)]
pub struct Streams(Arc<Inner>);

impl Streams {
    /// `send` puts a frame on the link, and `ended` is cancelled when the link has ended.
    pub fn new(send: impl Fn(Body) + Send + Sync + 'static, ended: CancellationToken) -> Self {
        Self(Arc::new(Inner {
            state: Mutex::new(State {
                window: Window::new(Priority::Foreground),
                streams: HashMap::new(),
                messages: HashMap::new(),
            }),
            send: Box::new(send),
            ended,
            turn: Default::default(),
            has_room: Notify::new(),
            message_bytes: Semaphore::new(MAX_MESSAGE_BYTES),
        }))
    }

    /// Each end opens the stream under the same number, before data for it can arrive.
    pub fn open(&self, id: u32) -> Stream {
        let (stream, shared) = Stream::new(self.clone(), id);
        self.state().streams.insert(id, shared);
        stream
    }

    /// Returns once the last piece is on the link, so that whatever is sent next arrives after it.
    /// If the future is dropped before that, the message never arrives.
    pub async fn send_message(
        &self,
        id: u32,
        mut message: Bytes,
        progress: &Reporter,
    ) -> Result<(), StreamError> {
        let length = message.len();
        if length <= SHORT_MESSAGE_BYTES {
            (self.0.send)(Body::Control(message));
            return Ok(());
        } else if length > MAX_MESSAGE_BYTES {
            return Err(StreamError::TooLarge);
        }
        let _share = self.while_linked(self.0.message_bytes.acquire_many(length as u32)).await?;
        self.tell(id, Part::Message { length: length as u32 });
        let mut unfinished = AbortOnDrop(Some((self, id)));
        while !message.is_empty() {
            self.send_piece(id, &mut message).await?;
            progress.report(Step::Sending, (length - message.len()) as u64, Some(length as u64));
        }
        unfinished.0 = None;
        Ok(())
    }

    /// Takes a part that has come over the link.
    pub fn receive(&self, id: u32, part: Part) -> Result<Arrival, StreamError> {
        let mut state = self.state();
        match part {
            Part::Received { bytes } => {
                state.window.acknowledge(bytes as usize, Instant::now());
                self.0.has_room.notify_one();
            }
            Part::Message { length } => {
                let length = length as usize;
                let others: usize = state.messages.values().map(|message| message.length).sum();
                if length <= SHORT_MESSAGE_BYTES || others + length > MAX_MESSAGE_BYTES {
                    return Err(StreamError::Overrun);
                }
                state.messages.insert(id, PartialMessage { bytes: BytesMut::new(), length });
            }
            Part::Abort if state.messages.remove(&id).is_some() => {}
            Part::Data(bytes) => {
                self.tell(id, Part::Received { bytes: frame_cost(bytes.len()) as u32 });
                return state.take_data(id, bytes);
            }
            part => state.give_to_stream(id, part)?,
        }
        Ok(Arrival::Nothing)
    }

    /// Waits for room in the window, then sends a piece from the start of `bytes`.
    async fn send_piece(&self, id: u32, bytes: &mut Bytes) -> Result<(), StreamError> {
        self.while_linked(async {
            let _turn = self.0.turn.lock().await;
            while !self.state().window.has_room() {
                self.0.has_room.notified().await;
            }
            let (window, now) = (&mut self.state().window, Instant::now());
            let length = window.piece_at(now).min(bytes.len());
            window.send(frame_cost(length), now);
            self.tell(id, Part::Data(bytes.split_to(length)));
        })
        .await
    }

    async fn while_linked<T>(&self, work: impl Future<Output = T>) -> Result<T, StreamError> {
        self.0.ended.run_until_cancelled(work).await.ok_or(StreamError::LinkEnded)
    }

    fn tell(&self, stream: u32, part: Part) {
        (self.0.send)(Body::Stream { stream, part });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn take_data(&mut self, id: u32, bytes: Bytes) -> Result<Arrival, StreamError> {
        let Some(mut message) = self.messages.remove(&id) else {
            return self.give_to_stream(id, Part::Data(bytes)).map(|()| Arrival::Nothing);
        };
        message.bytes.extend_from_slice(&bytes);
        let (received, length) = (message.bytes.len(), message.length);
        if received > length {
            Err(StreamError::Overrun)
        } else if received == length {
            Ok(Arrival::Message(message.bytes.freeze()))
        } else {
            self.messages.insert(id, message);
            Ok(Arrival::PartOfMessage { received, length })
        }
    }

    /// A stream that this end has dropped may still have parts on their way, which are ignored.
    fn give_to_stream(&mut self, id: u32, part: Part) -> Result<(), StreamError> {
        self.streams.get_mut(&id).map_or(Ok(()), |stream| stream.receive(part))
    }
}

struct AbortOnDrop<'a>(Option<(&'a Streams, u32)>);

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        if let Some((streams, id)) = self.0 {
            streams.tell(id, Part::Abort);
        }
    }
}
