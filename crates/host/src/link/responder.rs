//! Where the reply to one request goes.

use std::marker::PhantomData;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use janus_protocol::link::{FromHost, HostCall};
use janus_protocol::stream::{MAX_MESSAGE_BYTES, SHORT_MESSAGE_BYTES, Stream, StreamError};
use janus_protocol::{Body, Failure, MAX_FRAME_BYTES, Reporter, Step, encode_message};
use janus_sys::locked;
use serde::Serialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Link;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Who is at the other end of a link.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    /// This is `janus hosts`, or a hub that has yet to greet.
    Stranger,
    /// This hub has greeted, but another owns the host.
    FormerHub,
    /// It speaks another protocol version, and keeps to the calls that never change.
    OtherHub,
    Hub,
}

/// A request whose call has yet to be looked at.
#[derive(Clone)]
pub struct Incoming {
    pub link: Link,
    pub peer: Peer,
    pub id: u32,
}

impl Incoming {
    /// The call is given only for its type, which decides the type of the reply.
    pub fn responder<C: HostCall>(self, _call: &C) -> Responder<C::Reply> {
        Responder { request: self, is_answered: false, reply: PhantomData }
    }

    fn answer(&self, result: Result<Value, Failure>) {
        let message = encode_message(&FromHost::Reply { id: self.id, result });
        let is_paced = self.peer == Peer::Hub && message.len() > SHORT_MESSAGE_BYTES;
        let limit = if is_paced { MAX_MESSAGE_BYTES } else { MAX_FRAME_BYTES / 2 };
        if message.len() > limit {
            self.answer(Err(StreamError::TooLarge.into()));
        } else if is_paced {
            let (streams, id) = (self.link.streams.clone(), self.id);
            tokio::spawn(
                async move { streams.send_message(id, message, &Reporter::silent()).await },
            );
        } else {
            self.link.send(Body::Control(message));
        }
    }
}

/// If it is dropped without a reply, the request fails.
pub struct Responder<R> {
    request: Incoming,
    is_answered: bool,
    reply: PhantomData<fn(R)>,
}

impl<R: Serialize + Send + 'static> Responder<R> {
    pub fn reply(mut self, result: Result<R, Failure>) {
        self.is_answered = true;
        let encode =
            |reply| serde_json::to_value(reply).map_err(|error| Failure::new(error.to_string()));
        self.request.answer(result.and_then(encode));
    }

    pub fn fail(self, message: impl Into<String>) {
        self.reply(Err(Failure::new(message)));
    }

    /// The work runs to its end even if the link drops.
    pub fn reply_with(self, work: impl Future<Output = anyhow::Result<R>> + Send + 'static) {
        tokio::spawn(async { self.reply(work.await.map_err(Failure::from)) });
    }

    /// The work only reads, so it is dropped with the link, or at `until`.
    pub fn reply_unless_cancelled(
        self,
        work: impl Future<Output = anyhow::Result<R>> + Send + 'static,
        until: CancellationToken,
    ) {
        tokio::spawn(async move {
            let ended = self.request.link.ended.clone();
            if let Some(Some(result)) =
                ended.run_until_cancelled(until.run_until_cancelled(work)).await
            {
                self.reply(result.map_err(Failure::from));
            }
        });
    }

    pub fn is_orphaned(&self) -> bool {
        self.request.link.ended.is_cancelled()
    }

    /// Opens the request's stream. That must happen before the link's next frame is read.
    pub fn stream(&self) -> Stream {
        self.request.link.streams.open(self.request.id)
    }

    /// Tells the hub of each new step, and a few times a second how far that has come.
    pub fn progress(&self) -> Reporter {
        let Incoming { link, id, .. } = self.request.clone();
        let last_told = Mutex::new(None::<(Step, Instant)>);
        Reporter::new(move |progress| {
            let mut last_told = locked(&last_told);
            let is_due = last_told.is_none_or(|(step, time)| {
                step != progress.step || time.elapsed() >= PROGRESS_INTERVAL
            });
            if is_due {
                *last_told = Some((progress.step, Instant::now()));
                link.tell(&FromHost::Progress { id, progress });
            }
        })
    }
}

impl<R> Drop for Responder<R> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.request.answer(Err(Failure::new("The tab's terminal has ended.")));
        }
    }
}
