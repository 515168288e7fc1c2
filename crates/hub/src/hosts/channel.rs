//! The frames to and from one host, over a local socket or over ssh.

use std::sync::Arc;

use anyhow::Result;
use janus_home::{Home, ReachedHost};
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Frame, HostId};
use tokio::sync::mpsc;

use super::ssh::Ssh;

pub const INCOMING_FRAMES: usize = 64;

/// Frames to and from one host. It has ended when `incoming` closes.
pub struct Channel {
    pub version: u32,
    /// The host is that of an earlier installation, for this reason.
    pub upgrade_problem: Option<String>,
    pub number: u16,
    pub outgoing: mpsc::Sender<Frame>,
    /// An error is the last item, and says why.
    pub incoming: mpsc::Receiver<Result<Body, String>>,
    /// An ssh session lasts as long as any of its channels.
    pub carrier: Option<Arc<Ssh>>,
}

pub async fn open_local(home: &Home, id: HostId) -> Result<Channel> {
    let ReachedHost { peer, upgrade_problem } =
        home.reach_host(id, || home.daemon_environment()).await?;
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
    Ok(Channel {
        version: peer.version,
        upgrade_problem,
        number: 0,
        outgoing,
        incoming,
        carrier: None,
    })
}
