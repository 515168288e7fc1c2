//! Reads one link, and hands each message to the part of the host that it is for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use janus_protocol::link::calls::{Greeting, Hello};
use janus_protocol::link::{FromHost, HOST_SILENCE_LIMIT, HostRequest, Owner, ToHost};
use janus_protocol::stream::Arrival;
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Frame, HostId, TabId, VERSION, greeting};
use janus_sys::Stream;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{Server, requests};
use crate::link::{Incoming, Lane, Link, Peer, ViewOrder};
use crate::terminal::Order;
use crate::workspace::Lease;

/// How often the time of the last contact is written down, for a sweep after a reboot.
const RENEW_INTERVAL: Duration = Duration::from_secs(60);

/// Returns whether the peer was a hub, or took this host over for one.
pub async fn serve(server: Arc<Server>, mut stream: Stream) -> bool {
    let Ok(version) = greeting::exchange(&mut stream).await else { return false };
    let (input, output) = tokio::io::split(stream);
    let (queue, queued) = mpsc::channel(QUEUE_FRAMES);
    let link = Link::new(queue);
    let mut dispatcher = Dispatcher {
        server: server.clone(),
        link: link.clone(),
        views: HashMap::new(),
        version,
        peer: Peer::Stranger,
        has_taken_over: false,
        renewed: Instant::now(),
    };
    tokio::select! {
        // A link that another has displaced must not act on what it has yet to read.
        biased;
        () = link.ended.cancelled() => {}
        result = dispatcher.read(Reader::new(input)) => if let Err(error) = result {
            janus_sys::log(error.context("link dropped"));
        },
        _ = Writer::new(output).drain(queued) => {}
    }
    link.ended.cancel();
    for (stream, tab) in dispatcher.views {
        let close = Order::View { link: link.clone(), stream, order: ViewOrder::Close };
        server.tabs.order(tab, close).await;
    }
    dispatcher.has_taken_over || matches!(dispatcher.peer, Peer::Hub | Peer::OtherHub)
}

struct Dispatcher {
    server: Arc<Server>,
    link: Link,
    views: HashMap<u32, TabId>,
    version: u32,
    peer: Peer,
    has_taken_over: bool,
    renewed: Instant,
}

impl Dispatcher {
    async fn read(&mut self, mut reader: Reader<impl AsyncRead + Unpin>) -> Result<()> {
        while let Some(frame) = self.next_frame(&mut reader).await? {
            match frame.body {
                _ if self.peer == Peer::FormerHub => {}
                Body::Terminal { stream, bytes } => self.view(stream, ViewOrder::Keys(bytes)).await,
                Body::Stream { stream, part } => {
                    if let Arrival::Message(json) = self.link.streams.receive(stream, part)? {
                        self.message(Body::Control(json).parse()?).await;
                    }
                }
                Body::Log { .. } => bail!("the hub sent output"),
                control @ Body::Control(_) => self.message(control.parse()?).await,
            }
        }
        Ok(())
    }

    /// A hub sends only small frames, so one that is alive completes some however slow its link is.
    async fn next_frame(
        &self,
        reader: &mut Reader<impl AsyncRead + Unpin>,
    ) -> Result<Option<Frame>> {
        if self.peer == Peer::Stranger || self.server.host.id == HostId::LOCAL {
            return Ok(reader.next().await?);
        }
        let listening_since = Instant::now();
        let frame = timeout(HOST_SILENCE_LIMIT, reader.next()).await;
        // This also holds when it was the host that stood still, since what waited is then stale.
        ensure!(listening_since.elapsed() < HOST_SILENCE_LIMIT, "it went silent");
        Ok(frame??)
    }

    async fn view(&self, stream: u32, order: ViewOrder) {
        if let Some(&tab) = self.views.get(&stream) {
            let order = Order::View { link: self.link.clone(), stream, order };
            self.server.tabs.order(tab, order).await;
        }
    }

    async fn message(&mut self, message: ToHost) {
        let host = &self.server.host;
        match message {
            ToHost::Request { id, request } => self.request(id, *request).await,
            ToHost::View { stream, tab, size, typing, history_from, predicts } => {
                self.views.insert(stream, tab);
                self.view(stream, ViewOrder::Open { size, typing, history_from, predicts }).await;
            }
            ToHost::Resize { stream, size } => self.view(stream, ViewOrder::Resize(size)).await,
            ToHost::Credit { stream, cost } => self.view(stream, ViewOrder::Credit(cost)).await,
            ToHost::Unview { stream } => {
                self.view(stream, ViewOrder::Close).await;
                self.views.remove(&stream);
            }
            ToHost::Recorded { tab, offset, cost } => host.logs.acknowledge(tab, offset, cost),
            ToHost::CallReply { call, result } => host.calls.complete(call, *result),
            ToHost::Ping => {
                self.link.tell(&FromHost::Pong);
                if self.renewed.elapsed() > RENEW_INTERVAL {
                    self.renewed = Instant::now();
                    self.server.note_contact();
                }
            }
        }
    }

    async fn request(&mut self, id: u32, request: HostRequest) {
        let incoming = Incoming { link: self.link.clone(), peer: self.peer, id };
        if let HostRequest::Hello(hello) = request {
            return self.greet(hello, incoming).await;
        }
        self.has_taken_over |= matches!(request, HostRequest::TakeOver(_));
        let begin = || requests::begin(&self.server, request, incoming);
        if let Some((tab, order)) = self.server.host.lanes.within(Lane::Bulk, begin) {
            self.server.tabs.order(tab, order).await;
        }
    }

    async fn greet(&mut self, hello: Hello, incoming: Incoming) {
        let (server, host) = (&self.server, &self.server.host);
        let responder = incoming.responder(&hello);
        let Hello { linger_seconds, machine, hub } = hello;
        if let Some(hub) = hub.filter(|_| host.id != HostId::LOCAL)
            && let Err(owner) = host.custody.admit(Owner { hub, machine: machine.clone() })
        {
            self.peer = Peer::FormerHub;
            return responder
                .reply(Ok(Greeting { adopted_by: Some(owner), ..Greeting::default() }));
        }
        host.workspaces.change_lease(|lease| *lease = Lease { linger_seconds, machine });
        server.note_contact();
        if self.peer == Peer::Stranger {
            host.logs.rewind(&self.link);
        }
        self.peer = if self.version == VERSION { Peer::Hub } else { Peer::OtherHub };
        host.uplink.displace(&self.link);
        let (tabs, workspaces) = (server.tabs.ids(), host.workspaces.ids());
        // The reply goes first, so that the hub knows which tabs are here when it hears from them.
        responder.reply(Ok(Greeting { tabs, workspaces, adopted_by: None }));
        server.tabs.order_all(|| Order::Report).await;
    }
}
