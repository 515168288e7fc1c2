//! Reads one link, and hands each message to the part of the host that it is for.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use janus_protocol::link::{FromHost, HOST_SILENCE_LIMIT, HostReply, HostRequest, ToHost};
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Failure, HostId, TabId, greeting};
use janus_sys::Stream;
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::tabs::Tabs;
use crate::terminal::{Order, ViewOrder};
use crate::uplink::{Link, Responder};
use crate::{Host, Lease, files, images, workspace};

/// How often the time of the last contact is written down, for a sweep after a reboot.
const RENEW_INTERVAL: Duration = Duration::from_secs(60);

/// Returns whether the peer was a hub. One of another version keeps to the requests that never change.
pub async fn serve(host: Arc<Host>, mut stream: Stream) -> bool {
    if greeting::exchange(&mut stream).await.is_err() {
        return false;
    }
    let (input, output) = tokio::io::split(stream);
    let (queue, queued) = mpsc::channel(QUEUE_FRAMES);
    let link = Link { queue, ended: CancellationToken::new() };
    let mut dispatcher = Dispatcher {
        host: host.clone(),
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
        host.tabs
            .order(tab, Order::View { link: link.clone(), stream, order: ViewOrder::Close })
            .await;
    }
    dispatcher.is_hub
}

struct Dispatcher {
    host: Arc<Host>,
    link: Link,
    streams: HashMap<u32, TabId>,
    is_hub: bool,
    renewed: Instant,
}

impl Dispatcher {
    async fn read(&mut self, mut reader: Reader<impl AsyncRead + Unpin>) -> Result<()> {
        loop {
            let frame = match self.host.id {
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
            self.host.tabs.order(tab, Order::View { link: self.link.clone(), stream, order }).await;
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
            ToHost::Recorded { tab, offset, cost } => self.host.logs.acknowledge(tab, offset, cost),
            ToHost::CallReply { call, result } => self.host.calls.complete(call, *result),
            ToHost::Ping => {
                self.link.tell(&FromHost::Pong);
                if self.renewed.elapsed() > RENEW_INTERVAL {
                    self.renewed = Instant::now();
                    self.host.renew(|_| {});
                }
            }
        }
    }

    /// Slow work runs on its own, so that keys never wait behind it.
    async fn request(&mut self, request: HostRequest, responder: Responder) {
        let host = &self.host;
        let (tab, order) = match request {
            HostRequest::Hello { linger_seconds, machine } => {
                self.is_hub = true;
                host.renew(|lease| *lease = Lease { linger_seconds, machine });
                host.uplink.displace(&self.link);
                host.logs.rewind(&self.link);
                let tabs = host.tabs.ids();
                for &tab in &tabs {
                    host.tabs.order(tab, Order::Report).await;
                }
                return responder
                    .reply(Ok(HostReply::Hello { tabs, workspaces: host.workspaces.ids() }));
            }
            HostRequest::Linger { seconds } => {
                host.renew(|lease| lease.linger_seconds = seconds);
                return responder.reply(Ok(HostReply::Done));
            }
            HostRequest::OpenWorkspace(spec) => {
                let opened = host.workspaces.open(host.clone(), spec);
                return respond(responder, opened);
            }
            HostRequest::CloseWorkspace { id } => {
                let closed = host.workspaces.close(host.clone(), id);
                return respond(responder, async { Ok(HostReply::WorkspaceClosed(closed.await?)) });
            }
            HostRequest::Start(spec) => return host.tabs.start(host.clone(), *spec, responder),
            HostRequest::Close { tab } => {
                let closed = host.tabs.close(tab);

                let forgotten = files::forget(host, tab);
                return respond(responder, async {
                    forgotten.await;
                    closed.await.map(|()| HostReply::Done)
                });
            }
            HostRequest::End { tab } if !host.tabs.ids().contains(&tab) => {
                let host = host.clone();
                return respond(responder, async move {
                    Tabs::end_leftovers(&host, tab).await.map(|()| HostReply::Done)
                });
            }
            HostRequest::End { tab } => {
                let ended = host.tabs.end(tab);
                return respond(responder, async { ended.await.map(|()| HostReply::Done) });
            }
            HostRequest::Describe => {
                let (is_linked, tabs) = (host.uplink.current().is_some(), host.tabs.ids().len());
                return responder.reply(Ok(HostReply::Description { is_linked, tabs }));
            }
            HostRequest::Expire => {
                let host = host.clone();
                return respond(responder, async move {
                    Ok(HostReply::Expired { rescues: host.expire().await })
                });
            }
            HostRequest::Picture { tab, history } => (tab, Order::Picture { history, responder }),
            HostRequest::Whereabouts { tab } => (tab, Order::Whereabouts(responder)),
            HostRequest::Files { tab, root, ask } => {
                let answer = files::answer(host.clone(), tab, root, ask);
                return respond(responder, async {
                    Ok(HostReply::Files { answer: answer.await? })
                });
            }
            HostRequest::Pack { tab, root, id, known } => {
                let host = host.clone();
                return respond(responder, async move {
                    files::pack(&host, tab, root, id, known).await
                });
            }
            HostRequest::ReadPack { tab, id, offset } => {
                let host = host.clone();
                return respond(responder, async move { files::read_pack(&host, tab, id, offset) });
            }
            HostRequest::SetUp { id, environment } => {
                return respond(responder, workspace::set_up(host.clone(), id, environment));
            }
            HostRequest::AppendImage(part) => {
                let appended = images::append(host, part).map_err(Failure::from);
                return responder.reply(appended.map(|path| HostReply::Image { path }));
            }
            HostRequest::Acp { tab, order, spec } => (tab, Order::Acp { order, spec, responder }),
            HostRequest::Consult { id, spec, prompt } => {
                let reply = crate::acp::Consultants::ask(host.clone(), id, *spec, prompt);
                return respond(responder, async { reply.await.map(HostReply::Acp) });
            }
            HostRequest::Dismiss { id } => {
                host.consultants.dismiss(id);
                return responder.reply(Ok(HostReply::Done));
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
