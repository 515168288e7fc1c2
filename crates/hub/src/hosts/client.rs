//! Requests and terminal streams to one host, for the life of one link.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use janus_protocol::link::{HostReply, HostRequest, ToHost};
use janus_protocol::{Body, Failure, FailureCode, Frame, VERSION, VIEW_WINDOW, frame_cost};
use janus_sys::locked;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Channel;

type Answer = Result<HostReply, Failure>;

pub enum StreamEvent {
    Show(Bytes),
    /// Keys of this cost have reached the program.
    Credit(usize),
    Scrolled(u64),
    Sized(janus_protocol::Size),
}

struct Stream {
    events: mpsc::UnboundedSender<StreamEvent>,
    /// The cost of what has come and not been credited, and of keys that have gone. These bound
    /// `events`, whatever the host sends.
    shown: usize,
    typed: usize,
    may_scroll: bool,
    has_new_size: bool,
}

#[derive(Default)]
struct Open {
    last_id: u32,
    requests: HashMap<u64, oneshot::Sender<Answer>>,
    streams: HashMap<u32, Stream>,
}

#[derive(Clone)]
pub struct HostClient {
    pub version: u32,
    channel: u16,
    outgoing: mpsc::Sender<Frame>,
    open: Arc<Mutex<Open>>,
    pub ended: CancellationToken,
}

impl HostClient {
    pub fn new(channel: &Channel) -> Self {
        let outgoing = channel.outgoing.clone();
        Self {
            version: channel.version,
            channel: channel.number,
            outgoing,
            open: Arc::default(),
            ended: CancellationToken::new(),
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.open, &other.open)
    }

    fn send(&self, body: Body) {
        if !self.ended.is_cancelled()
            && self.outgoing.try_send(Frame { channel: self.channel, body }).is_err()
        {
            self.ended.cancel();
        }
    }

    pub fn tell(&self, message: &ToHost) {
        self.send(Body::control(message));
    }

    /// The request is on its way when this returns, so requests keep the order of the calls.
    pub fn request(&self, request: HostRequest) -> impl Future<Output = Answer> + use<> {
        let (sender, answer) = oneshot::channel();
        if self.version == VERSION || request.never_changes() {
            let id = u64::from(self.next_id());
            locked(&self.open).requests.insert(id, sender);
            self.tell(&ToHost::Request { id, request: Box::new(request) });
        } else {
            let _ = sender.send(Err(Failure::new(self.upgrade_advice())));
        }
        let ended = self.ended.clone();
        async move {
            let lost = || {
                Err(Failure::with_code(
                    FailureCode::Disconnected,
                    "The link to the tab's machine dropped.",
                ))
            };
            tokio::select! {
                biased;
                answer = answer => answer.unwrap_or_else(|_| lost()),
                () = ended.cancelled() => lost(),
            }
        }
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

    pub fn complete(&self, id: u64, answer: Answer) -> Result<()> {
        let sender = locked(&self.open)
            .requests
            .remove(&id)
            .context("the host answered what was never asked")?;
        let _ = sender.send(answer);
        Ok(())
    }

    fn next_id(&self) -> u32 {
        let mut open = locked(&self.open);
        open.last_id = open.last_id.wrapping_add(1);
        open.last_id
    }

    pub fn open_stream(&self) -> (u32, mpsc::UnboundedReceiver<StreamEvent>) {
        let (id, (events, receiver)) = (self.next_id(), mpsc::unbounded_channel());
        locked(&self.open).streams.insert(
            id,
            Stream { events, shown: 0, typed: 0, may_scroll: false, has_new_size: false },
        );
        (id, receiver)
    }

    pub fn close_stream(&self, stream: u32) {
        locked(&self.open).streams.remove(&stream);
        self.tell(&ToHost::Unview { stream });
    }

    pub fn type_into(&self, stream: u32, bytes: Bytes) {
        if let Some(open) = locked(&self.open).streams.get_mut(&stream) {
            open.typed += frame_cost(bytes.len());
        }
        self.send(Body::Terminal { stream, bytes });
    }

    pub fn credit(&self, stream: u32, cost: usize) {
        if let Some(open) = locked(&self.open).streams.get_mut(&stream) {
            open.shown -= cost;
        }
        self.tell(&ToHost::Credit { stream, cost });
    }

    pub fn receive(&self, stream: u32, event: StreamEvent) -> Result<()> {
        // A stream that has just closed may still have frames on their way.
        let mut open = locked(&self.open);
        ensure!(
            (1..=open.last_id).contains(&stream),
            "the host sent output that was never asked for"
        );
        let Some(open) = open.streams.get_mut(&stream) else { return Ok(()) };
        match &event {
            StreamEvent::Show(bytes) => {
                ensure!(open.shown < VIEW_WINDOW, "the host overran a terminal's window");
                (open.shown, open.may_scroll) = (open.shown + frame_cost(bytes.len()), true);
                open.has_new_size = false;
            }
            StreamEvent::Credit(cost) => {
                ensure!(
                    (1..=open.typed).contains(cost),
                    "the host credited keys that were never sent"
                );
                open.typed -= cost;
            }
            // It follows output, and is passed on only once for each piece of that.
            StreamEvent::Scrolled(_) if !std::mem::take(&mut open.may_scroll) => return Ok(()),
            StreamEvent::Scrolled(_) => {}
            StreamEvent::Sized(_) => {
                ensure!(
                    !std::mem::replace(&mut open.has_new_size, true),
                    "the host sent a size and no output"
                )
            }
        }
        let _ = open.events.send(event);
        Ok(())
    }
}
