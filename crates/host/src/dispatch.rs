//! Reads one link, and hands each message to the part of the host that it is for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use janus_protocol::link::{FromHost, HOST_SILENCE_LIMIT, HostReply, HostRequest, ToHost};
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Failure, HostId, TabId, VERSION, greeting};
use janus_sys::{Stream, locked};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Host;
use crate::terminal::{Order, ViewOrder};
use crate::uplink::{Link, Responder};

pub async fn serve(host: Arc<Host>, mut stream: Stream) {
    if greeting::exchange(&mut stream).await.ok() != Some(VERSION) {
        return;
    }
    let (input, output) = tokio::io::split(stream);
    let (queue, queued) = mpsc::channel(QUEUE_FRAMES);
    let link = Link { queue, ended: CancellationToken::new() };
    let mut dispatcher =
        Dispatcher { host: host.clone(), link: link.clone(), streams: HashMap::new() };
    tokio::select! {
        result = dispatcher.read(Reader::new(input)) => if let Err(error) = result {
            eprintln!("link dropped: {error:#}");
        },
        _ = Writer::new(output).drain(queued) => {}
        () = link.ended.cancelled() => {}
    }
    link.ended.cancel();
    for (stream, tab) in dispatcher.streams {
        host.tabs
            .order(tab, Order::View { link: link.clone(), stream, order: ViewOrder::Close })
            .await;
    }
}

struct Dispatcher {
    host: Arc<Host>,
    link: Link,
    streams: HashMap<u32, TabId>,
}

impl Dispatcher {
    async fn read(&mut self, mut reader: Reader<impl AsyncRead + Unpin>) -> Result<()> {
        loop {
            let frame = match self.host.id {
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
            self.host.tabs.order(tab, Order::View { link: self.link.clone(), stream, order }).await;
        }
    }

    async fn message(&mut self, message: ToHost) {
        match message {
            ToHost::Request { id, request } => {
                self.request(*request, Responder::new(&self.link, id)).await
            }
            ToHost::View { stream, tab, size, typing, knows_history } => {
                self.streams.insert(stream, tab);
                self.view(stream, ViewOrder::Open { size, typing, knows_history }).await;
            }
            ToHost::Resize { stream, size } => self.view(stream, ViewOrder::Resize(size)).await,
            ToHost::Credit { stream, cost } => self.view(stream, ViewOrder::Credit(cost)).await,
            ToHost::Unview { stream } => {
                self.view(stream, ViewOrder::Close).await;
                self.streams.remove(&stream);
            }
            ToHost::Recorded { tab, offset, cost } => self.host.logs.acknowledge(tab, offset, cost),
            ToHost::CallReply { call, result } => self.host.calls.complete(call, *result),
            ToHost::Ping => self.link.tell(&FromHost::Pong),
        }
    }

    /// Slow work runs on its own, so that keys never wait behind it.
    async fn request(&self, request: HostRequest, responder: Responder) {
        let host = &self.host;
        let (tab, order) = match request {
            HostRequest::Hello { linger_seconds } => {
                *locked(&host.linger) = linger_seconds.map(Duration::from_secs);
                host.uplink.displace(&self.link);
                host.logs.rewind(&self.link);
                let tabs = host.tabs.ids();
                for &tab in &tabs {
                    host.tabs.order(tab, Order::Report).await;
                }
                return responder.reply(Ok(HostReply::Hello { tabs }));
            }
            HostRequest::Linger { seconds } => {
                *locked(&host.linger) = seconds.map(Duration::from_secs);
                return responder.reply(Ok(HostReply::Done));
            }
            HostRequest::OpenWorkspace(spec) => {
                let opened = host.workspaces.open(host.clone(), spec);
                return respond(responder, async { Ok(HostReply::Workspace(opened.await?)) });
            }
            HostRequest::CloseWorkspace { id } => {
                let closed = host.workspaces.close(host.clone(), id);
                return respond(responder, async { Ok(HostReply::WorkspaceClosed(closed.await?)) });
            }
            HostRequest::Start(spec) => return host.tabs.start(host.clone(), spec, responder),
            HostRequest::Close { tab } => {
                let closed = host.tabs.close(tab);
                return respond(responder, async { closed.await.map(|()| HostReply::Done) });
            }
            HostRequest::Shutdown => return host.shutdown.cancel(),
            HostRequest::Send { tab, id, text, now } => {
                (tab, Order::Send { id, text, now, responder })
            }
            HostRequest::Withdraw { tab, ids } => (tab, Order::Withdraw { ids, responder }),
            HostRequest::ReadFeed { tab, bookmark, wait } => {
                (tab, Order::ReadFeed { bookmark, wait, responder })
            }
            HostRequest::Keys { tab, keys } => (tab, Order::Keys { keys, responder }),
            HostRequest::Answer { tab, dialog, choice } => {
                (tab, Order::Answer { dialog, choice, responder })
            }
            HostRequest::ReadScreen { tab, history, newer_than } => {
                (tab, Order::ReadScreen { history, newer_than, responder })
            }
        };
        host.tabs.order(tab, order).await;
    }
}

fn respond(responder: Responder, work: impl Future<Output = Result<HostReply>> + Send + 'static) {
    tokio::spawn(async { responder.reply(work.await.map_err(Failure::from)) });
}
