//! The way to the hub. Sending never waits, so a stalled hub cannot hold up a terminal.

use std::sync::Mutex;

use janus_protocol::link::FromHost;
use janus_protocol::stream::Streams;
use janus_protocol::{Body, Frame};
use janus_sys::locked;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// One connection to a hub.
#[derive(Clone)]
pub struct Link {
    queue: mpsc::Sender<Frame>,
    pub ended: CancellationToken,
    pub streams: Streams,
}

impl Link {
    /// `queue` takes the frames that are to be written to the connection.
    pub fn new(queue: mpsc::Sender<Frame>) -> Self {
        let ended = CancellationToken::new();
        let (frames, ending) = (queue.clone(), ended.clone());
        let streams = Streams::new(move |body| enqueue(&frames, &ending, body), ended.clone());
        Self { queue, ended, streams }
    }

    pub fn send(&self, body: Body) {
        enqueue(&self.queue, &self.ended, body);
    }

    pub fn tell(&self, message: &FromHost) {
        self.send(Body::control(message));
    }

    pub fn is(&self, other: &Self) -> bool {
        self.queue.same_channel(&other.queue)
    }
}

/// A hub that has stopped reading loses its link, and is told everything anew when it returns.
fn enqueue(queue: &mpsc::Sender<Frame>, ended: &CancellationToken, body: Body) {
    if queue.try_send(body.into()).is_err() {
        ended.cancel();
    }
}

/// Whichever link is the present one.
#[derive(Default)]
pub struct Uplink(Mutex<Option<Link>>);

impl Uplink {
    /// Makes this link the present one, and ends any other.
    pub fn displace(&self, link: &Link) {
        if let Some(old) = locked(&self.0).replace(link.clone())
            && !old.is(link)
        {
            old.ended.cancel();
        }
    }

    pub fn hang_up(&self) {
        self.current().inspect(|link| link.ended.cancel());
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

#[test]
fn a_link_that_is_greeted_twice_stays_and_an_earlier_one_ends() {
    let (uplink, (queue, _queued)) = (Uplink::default(), mpsc::channel(1));
    let link = Link::new(queue);
    uplink.displace(&link);
    uplink.displace(&link);
    assert!(!link.ended.is_cancelled());
    uplink.displace(&Link::new(mpsc::channel(1).0));
    assert!(link.ended.is_cancelled());
}
