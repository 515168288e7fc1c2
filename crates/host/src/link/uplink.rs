//! The way to the hub. Sending never waits, so a stalled hub cannot hold up a terminal.

use std::sync::Mutex;

use janus_protocol::link::{FromHost, HostReply};
use janus_protocol::{Body, Failure, Frame};
use janus_sys::locked;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// One connection to a hub.
#[derive(Clone)]
pub struct Link {
    pub queue: mpsc::Sender<Frame>,
    pub ended: CancellationToken,
}

impl Link {
    /// A hub that has stopped reading loses its link, and is told everything anew when it returns.
    pub fn send(&self, body: Body) {
        if self.queue.try_send(body.into()).is_err() {
            self.ended.cancel();
        }
    }

    pub fn tell(&self, message: &FromHost) {
        self.send(Body::control(message));
    }

    pub fn is(&self, other: &Self) -> bool {
        self.queue.same_channel(&other.queue)
    }
}

/// Where the reply to one request goes. If it is dropped, the request fails.
pub struct Responder {
    pending: Option<(Link, u64)>,
}

impl Responder {
    pub fn new(link: &Link, id: u64) -> Self {
        Self { pending: Some((link.clone(), id)) }
    }

    pub fn reply(mut self, result: Result<HostReply, Failure>) {
        self.send(result);
    }

    /// For work that only reads, and so can be dropped with the link or at `until`.
    pub fn reply_later(
        self,
        work: impl Future<Output = anyhow::Result<HostReply>> + Send + 'static,
        until: CancellationToken,
    ) {
        let Some((link, _)) = self.pending.clone() else { return };
        tokio::spawn(async move {
            if let Some(Some(result)) =
                link.ended.run_until_cancelled(until.run_until_cancelled(work)).await
            {
                self.reply(result.map_err(Failure::from));
            }
        });
    }

    pub fn is_orphaned(&self) -> bool {
        self.pending.as_ref().is_none_or(|(link, _)| link.ended.is_cancelled())
    }

    pub fn fail(self, message: impl Into<String>) {
        self.reply(Err(Failure::new(message)));
    }

    fn send(&mut self, result: Result<HostReply, Failure>) {
        if let Some((link, id)) = self.pending.take() {
            link.tell(&FromHost::Reply { id, result });
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        self.send(Err(Failure::new("The tab's terminal has ended.")));
    }
}

/// Whichever link is the present one.
#[derive(Default)]
pub struct Uplink(Mutex<Option<Link>>);

impl Uplink {
    pub fn displace(&self, link: &Link) {
        if let Some(old) = locked(&self.0).replace(link.clone()) {
            old.ended.cancel();
        }
    }

    pub fn current(&self) -> Option<Link> {
        locked(&self.0).clone().filter(|link| !link.ended.is_cancelled())
    }

    pub fn tell(&self, message: &FromHost) {
        if let Some(link) = self.current() {
            link.tell(message);
        }
    }
}
