//! Ways to a host. This is the only place where local and remote differ.

mod client;
mod redial;
mod ssh;

use std::sync::Arc;

use anyhow::Result;
use janus_home::Home;
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Frame, HostId};
use janus_sys::daemon;
use tokio::sync::mpsc;

pub use client::{HostClient, StreamEvent};
pub use redial::{Attempt, Redials};
pub use ssh::{ENDED_EARLY, Ssh, arguments as ssh_arguments};

const INCOMING_FRAMES: usize = 64;

/// Frames to and from one host. It has ended when `incoming` closes.
pub struct Channel {
    pub version: u32,
    number: u16,
    outgoing: mpsc::Sender<Frame>,
    /// An error is the last item, and says why.
    pub incoming: mpsc::Receiver<Result<Body, String>>,
    /// An ssh session lasts as long as any of its channels.
    pub carrier: Option<Arc<Ssh>>,
}

pub async fn open_local(home: &Home) -> Result<Channel> {
    let args = ["host-serve", &HostId::LOCAL.to_string()];
    let peer =
        daemon::connect_or_start(&home.host(HostId::LOCAL), &args, || home.daemon_environment())
            .await?;
    let (input, output) = tokio::io::split(peer.stream);
    let (outgoing, queued) = mpsc::channel(QUEUE_FRAMES);
    let (arrivals, incoming) = mpsc::channel(INCOMING_FRAMES);
    tokio::spawn(async move {
        let read = async {
            let mut reader = Reader::new(input);
            while let Ok(Some(frame)) = reader.next().await {
                let _ = arrivals.send(Ok(frame.body)).await;
            }
        };
        tokio::select! {
            () = read => {}
            _ = Writer::new(output).drain(queued) => {}
            () = arrivals.closed() => {}
        }
    });
    Ok(Channel { version: peer.version, number: 0, outgoing, incoming, carrier: None })
}
