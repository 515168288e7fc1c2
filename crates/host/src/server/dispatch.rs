//! Reads one link, and hands each message to the part of the host that it is for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use janus_protocol::link::{FromHost, HOST_SILENCE_LIMIT, HostReply, HostRequest, ToHost};
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, HostId, TabId, greeting};
use janus_sys::Stream;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Server, requests};
use crate::link::Lane;
use crate::link::{Link, Responder, ViewOrder};
use crate::terminal::Order;
use crate::workspace::Lease;

/// How often the time of the last contact is written down, for a sweep after a reboot.
const RENEW_INTERVAL: Duration = Duration::from_secs(60);

/// Returns whether the peer was a hub. One of another version keeps to the requests that never change.
pub async fn serve(server: Arc<Server>, mut stream: Stream) -> bool {
    if greeting::exchange(&mut stream).await.is_err() {
        return false;
    }
    let (input, output) = tokio::io::split(stream);
    let (queue, queued) = mpsc::channel(QUEUE_FRAMES);
    let link = Link { queue, ended: CancellationToken::new() };
    let mut dispatcher = Dispatcher {
        server: server.clone(),
        link: link.clone(),
        streams: HashMap::new(),
        is_hub: false,
        renewed: Instant::now(),
    };
    tokio::select! {
        result = dispatcher.read(Reader::new(input)) => if let Err(error) = result {
            janus_sys::log(error.context("link dropped"));
        },
        _ = Writer::new(output).drain(queued) => {}
        () = link.ended.cancelled() => {}
    }
    link.ended.cancel();
    for (stream, tab) in dispatcher.streams {
        server
            .tabs
            .order(tab, Order::View { link: link.clone(), stream, order: ViewOrder::Close })
            .await;
    }
    dispatcher.is_hub
}

struct Dispatcher {
    server: Arc<Server>,
    link: Link,
    streams: HashMap<u32, TabId>,
    is_hub: bool,
    renewed: Instant,
}

impl Dispatcher {
    async fn read(&mut self, mut reader: Reader<impl AsyncRead + Unpin>) -> Result<()> {
        loop {
            let frame = match self.server.host.id {
                _ if !self.is_hub => reader.next().await?,
                HostId::LOCAL => reader.next().await?,
                _ => {
                    let listening_since = Instant::now();
                    let frame = timeout(HOST_SILENCE_LIMIT, reader.next()).await;
                    // Also when it was this process that stood still: what waited is stale.
                    ensure!(listening_since.elapsed() < HOST_SILENCE_LIMIT, "it went silent");
                    frame??
                }
            };
            match frame.map(|frame| frame.body) {
                None => return Ok(()),
                Some(Body::Terminal { stream, bytes }) => {
                    self.view(stream, ViewOrder::Keys(bytes)).await
                }
                Some(Body::Log { .. }) => bail!("the hub sent output"),
                Some(body) => self.message(body.parse()?).await,
            }
        }
    }

    async fn view(&self, stream: u32, order: ViewOrder) {
        if let Some(&tab) = self.streams.get(&stream) {
            self.server
                .tabs
                .order(tab, Order::View { link: self.link.clone(), stream, order })
                .await;
        }
    }

    async fn message(&mut self, message: ToHost) {
        match message {
            ToHost::Request { id, request } => {
                self.request(*request, Responder::new(&self.link, id)).await
            }
            ToHost::View { stream, tab, size, typing, history_from } => {
                self.streams.insert(stream, tab);
                self.view(stream, ViewOrder::Open { size, typing, history_from }).await;
            }
            ToHost::Resize { stream, size } => self.view(stream, ViewOrder::Resize(size)).await,
            ToHost::Credit { stream, cost } => self.view(stream, ViewOrder::Credit(cost)).await,
            ToHost::Unview { stream } => {
                self.view(stream, ViewOrder::Close).await;
                self.streams.remove(&stream);
            }
            ToHost::Recorded { tab, offset, cost } => {
                self.server.host.logs.acknowledge(tab, offset, cost)
            }
            ToHost::CallReply { call, result } => self.server.host.calls.complete(call, *result),
            ToHost::Ping => {
                self.link.tell(&FromHost::Pong);
                if self.renewed.elapsed() > RENEW_INTERVAL {
                    self.renewed = Instant::now();
                    self.server.note_contact();
                }
            }
        }
    }

    async fn request(&mut self, request: HostRequest, responder: Responder) {
        let (server, host) = (&self.server, &self.server.host);
        if let HostRequest::Hello { linger_seconds, machine } = request {
            self.is_hub = true;
            host.workspaces.change_lease(|lease| *lease = Lease { linger_seconds, machine });
            server.note_contact();
            host.uplink.displace(&self.link);
            host.logs.rewind(&self.link);
            let tabs = server.tabs.ids();
            for &tab in &tabs {
                server.tabs.order(tab, Order::Report).await;
            }
            responder.reply(Ok(HostReply::Hello { tabs, workspaces: host.workspaces.ids() }));
        } else if let Some((tab, order)) =
            host.lanes.within(Lane::Bulk, || requests::begin(server, request, responder))
        {
            server.tabs.order(tab, order).await;
        }
    }
}
