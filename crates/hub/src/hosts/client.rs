//! Calls, streams and views to one host, for the life of one link.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use bytes::Bytes;
use janus_protocol::link::{HostCall, HostRequest, ToHost};
use janus_protocol::stream::{SHORT_MESSAGE_BYTES, Stream, StreamError, Streams};
use janus_protocol::{
    Body, Failure, Frame, MAX_LINE_BYTES, Progress, Reporter, VERSION, encode_message, frame_cost,
    plain_line, shorten,
};
use janus_sys::locked;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::channel::Channel;
use super::views::{ViewNews, Views};

/// The host numbers its own long messages from here up.
const MAX_ID: u32 = 1 << 31;

struct Waiter {
    answer: oneshot::Sender<Result<Value, Failure>>,
    progress: Reporter,
}

/// This says why the link ended, if that is because the host could not start.
type Refusal = Arc<OnceLock<Failure>>;

fn explain(refusal: &Refusal, error: StreamError) -> Failure {
    refusal.get().cloned().unwrap_or(error.into())
}

#[derive(Default)]
struct Open {
    last_id: u32,
    requests: HashMap<u32, Waiter>,
    views: Views,
}

#[derive(Clone)]
struct Outlet {
    channel: u16,
    frames: mpsc::Sender<Frame>,
    ended: CancellationToken,
}

impl Outlet {
    /// A host that has stopped reading loses its link.
    fn send(&self, body: Body) {
        let frame = Frame { channel: self.channel, body };
        if !self.ended.is_cancelled() && self.frames.try_send(frame).is_err() {
            self.ended.cancel();
        }
    }
}

#[derive(Clone)]
pub struct HostClient {
    pub version: u32,
    /// The host is that of an earlier installation, for this reason.
    pub upgrade_problem: Option<Arc<str>>,
    pub ended: CancellationToken,
    pub(super) streams: Streams,
    outlet: Outlet,
    open: Arc<Mutex<Open>>,
    refusal: Refusal,
}

impl PartialEq for HostClient {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.open, &other.open)
    }
}

/// This says which side of a relay failed first.
pub enum RelayFailure {
    Sender(Failure),
    Receiver(Failure),
}

/// A call that has been given its number, and whose reply has yet to come.
pub struct Pending<R> {
    id: u32,
    answer: oneshot::Receiver<Result<Value, Failure>>,
    ended: CancellationToken,
    refusal: Refusal,
    reply: PhantomData<fn() -> R>,
}

impl<R: DeserializeOwned> Pending<R> {
    pub async fn reply(self) -> Result<R, Failure> {
        let value = tokio::select! {
            biased;
            Ok(answer) = self.answer => answer?,
            () = self.ended.cancelled() => return Err(explain(&self.refusal, StreamError::LinkEnded)),
        };
        // The parser's own text may quote a secret.
        serde_json::from_value(value)
            .map_err(|_| Failure::new("The host's reply does not fit the request."))
    }
}

impl HostClient {
    pub fn new(channel: &Channel) -> Self {
        let ended = CancellationToken::new();
        let frames = channel.outgoing.clone();
        let outlet = Outlet { channel: channel.number, frames, ended: ended.clone() };
        let bulk_outlet = outlet.clone();
        let streams = Streams::new(move |body| bulk_outlet.send(body), ended.clone());
        let upgrade_problem = channel.upgrade_problem.clone().map(|mut text| {
            shorten(&mut text, MAX_LINE_BYTES);
            plain_line(&text).into()
        });
        Self {
            version: channel.version,
            upgrade_problem,
            ended,
            streams,
            outlet,
            open: Arc::default(),
            refusal: Arc::default(),
        }
    }

    pub fn is_outdated(&self) -> bool {
        self.version != VERSION
    }

    pub fn upgrade_advice(&self) -> String {
        let advice = if self.version < VERSION {
            "`janus restart --upgrade` moves its tabs to a new one"
        } else {
            "update this janus"
        };
        format!(
            "the host speaks protocol version {} and this janus {VERSION}; {advice}",
            self.version
        )
    }

    pub async fn call<C: HostCall>(&self, call: C) -> Result<C::Reply, Failure> {
        self.call_with_progress(call, &Reporter::silent()).await
    }

    pub async fn call_with_progress<C: HostCall>(
        &self,
        call: C,
        progress: &Reporter,
    ) -> Result<C::Reply, Failure> {
        self.begin(call, progress).await?.reply().await
    }

    /// Returns once the whole request is on the link, so that a later one arrives after it. If the
    /// future is dropped before that, the host never gets the request.
    pub async fn begin<C: HostCall>(
        &self,
        call: C,
        progress: &Reporter,
    ) -> Result<Pending<C::Reply>, Failure> {
        let request: HostRequest = call.into();
        if self.is_outdated() && !request.never_changes() {
            return Err(Failure::new(self.upgrade_advice()));
        }
        let id = self.next_id();
        let message = encode_message(&ToHost::Request { id, request: Box::new(request) });
        if self.is_outdated() {
            self.outlet.send(Body::Control(message));
        } else {
            let sent = self.streams.send_message(id, message, progress).await;
            sent.map_err(|error| explain(&self.refusal, error))?;
        }
        // The hub has one thread, so no reply can be read before this waiter is in place.
        let (sender, answer) = oneshot::channel();
        let waiter = Waiter { answer: sender, progress: progress.clone() };
        locked(&self.open).requests.insert(id, waiter);
        let (ended, refusal) = (self.ended.clone(), self.refusal.clone());
        Ok(Pending { id, answer, ended, refusal, reply: PhantomData })
    }

    /// Opens the stream of a call that has just begun.
    pub fn stream_of<R>(&self, pending: &Pending<R>) -> Stream {
        self.streams.open(pending.id)
    }

    /// Makes a call while `transfer` uses its stream. When one side fails, the other sees only that
    /// the stream was dropped, so the error is that of the side which failed first.
    pub async fn call_with_stream<C: HostCall, T>(
        &self,
        call: C,
        progress: &Reporter,
        transfer: impl AsyncFnOnce(&mut Stream) -> Result<T>,
    ) -> Result<(C::Reply, T)> {
        let pending = self.begin(call, progress).await?;
        let mut stream = self.stream_of(&pending);
        match transfer(&mut stream).await {
            Ok(transferred) => Ok((pending.reply().await?, transferred)),
            Err(error) if error.downcast_ref() == Some(&StreamError::Aborted) => {
                pending.reply().await?;
                Err(error)
            }
            Err(error) => Err(error),
        }
    }

    /// Makes a call here and one on another host, and passes the stream of this one on to that of
    /// the other. It returns only once both have ended.
    pub async fn relay<C: HostCall, D: HostCall>(
        &self,
        call: C,
        (other, other_call): (&Self, D),
        advance: impl Fn(u64),
    ) -> Result<(C::Reply, D::Reply), RelayFailure> {
        let silent = Reporter::silent();
        let receiving = other.begin(other_call, &silent).await.map_err(RelayFailure::Receiver)?;
        let outlet = other.streams.open(receiving.id);
        let sending = self.begin(call, &silent).await.map_err(RelayFailure::Sender)?;
        let (mut source, mut count) = (self.streams.open(sending.id), 0);
        let has_source_failed = loop {
            let bytes = match source.read().await {
                Ok(Some(bytes)) => bytes,
                Ok(None) => {
                    outlet.finish();
                    break false;
                }
                Err(_) => break true,
            };
            count += bytes.len() as u64;
            if outlet.write(bytes).await.is_err() {
                break false;
            }
            advance(count);
        };
        // Whichever side still runs learns from its stream that the other has failed.
        drop(source);
        let _outlet = (!has_source_failed).then_some(outlet);
        match tokio::join!(sending.reply(), receiving.reply()) {
            (Ok(sent), Ok(received)) => Ok((sent, received)),
            (_, Err(failure)) if !has_source_failed => Err(RelayFailure::Receiver(failure)),
            (Err(failure), _) => Err(RelayFailure::Sender(failure)),
            (_, Err(failure)) => Err(RelayFailure::Receiver(failure)),
        }
    }

    pub fn tell(&self, message: &ToHost) {
        let message = encode_message(message);
        if message.len() <= SHORT_MESSAGE_BYTES {
            return self.outlet.send(Body::Control(message));
        }
        let (streams, id) = (self.streams.clone(), self.next_id());
        tokio::spawn(async move { streams.send_message(id, message, &Reporter::silent()).await });
    }

    fn next_id(&self) -> u32 {
        let mut open = locked(&self.open);
        open.last_id = (open.last_id + 1) % MAX_ID;
        open.last_id
    }

    pub(super) fn complete(&self, id: u32, answer: Result<Value, Failure>) -> Result<()> {
        let waiter = locked(&self.open).requests.remove(&id);
        let _ = waiter.context("the host answered what was never asked")?.answer.send(answer);
        Ok(())
    }

    /// Fails every call with the reason why the host could not start, and returns that failure.
    pub(super) fn refuse_all(&self, reason: &str) -> Failure {
        let failure = self.refusal.get_or_init(|| Failure::new(reason)).clone();
        self.ended.cancel();
        failure
    }

    pub(super) fn advance(&self, id: u32, Progress { step, done, total }: Progress) {
        if let Some(waiter) = locked(&self.open).requests.get(&id) {
            waiter.progress.report(step, done, total);
        }
    }

    pub fn open_view(&self) -> (u32, mpsc::UnboundedReceiver<ViewNews>) {
        locked(&self.open).views.open()
    }

    pub fn close_view(&self, stream: u32) {
        locked(&self.open).views.close(stream);
        self.tell(&ToHost::Unview { stream });
    }

    pub fn type_into(&self, stream: u32, bytes: Bytes) {
        locked(&self.open).views.count_keys(stream, frame_cost(bytes.len()));
        self.outlet.send(Body::Terminal { stream, bytes });
    }

    pub fn credit(&self, stream: u32, cost: usize) {
        locked(&self.open).views.count_credit(stream, cost);
        self.tell(&ToHost::Credit { stream, cost });
    }

    pub(super) fn show(&self, stream: u32, news: ViewNews) -> Result<()> {
        locked(&self.open).views.receive(stream, news)
    }
}
