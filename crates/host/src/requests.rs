//! What the host does for each of the hub's requests.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{Failure, TabId};

use crate::tabs::Tabs;
use crate::terminal::Order;
use crate::uplink::Responder;
use crate::{Host, files, images, workspace};

/// Slow work runs on its own, so that keys never wait behind it. What is for a terminal is returned.
pub fn begin(
    host: &Arc<Host>,
    request: HostRequest,
    responder: Responder,
) -> Option<(TabId, Order)> {
    match request {
        HostRequest::Hello { .. } => responder.fail("Only a link is greeted."),
        HostRequest::Linger { seconds } => {
            host.renew(|lease| lease.linger_seconds = seconds);
            responder.reply(Ok(HostReply::Done));
        }
        HostRequest::OpenWorkspace(spec) => {
            let opened = host.workspaces.open(host.clone(), spec);
            respond(responder, opened);
        }
        HostRequest::CloseWorkspace { id } => {
            let closed = host.workspaces.close(host.clone(), id);
            respond(responder, async { Ok(HostReply::WorkspaceClosed(closed.await?)) });
        }
        HostRequest::Start(spec) => host.tabs.start(host.clone(), *spec, responder),
        HostRequest::Close { tab } => {
            let closed = host.tabs.close(tab);

            let forgotten = files::forget(host, tab);
            respond(responder, async {
                forgotten.await;
                closed.await.map(|()| HostReply::Done)
            });
        }
        HostRequest::End { tab } if !host.tabs.ids().contains(&tab) => {
            let host = host.clone();
            respond(responder, async move {
                Tabs::end_leftovers(&host, tab).await.map(|()| HostReply::Done)
            });
        }
        HostRequest::End { tab } => {
            let ended = host.tabs.end(tab);
            respond(responder, async { ended.await.map(|()| HostReply::Done) });
        }
        HostRequest::Describe => {
            let (is_linked, tabs) = (host.uplink.current().is_some(), host.tabs.ids().len());
            responder.reply(Ok(HostReply::Description { is_linked, tabs }));
        }
        HostRequest::Expire => {
            let host = host.clone();
            respond(
                responder,
                async move { Ok(HostReply::Expired { rescues: host.expire().await }) },
            );
        }
        HostRequest::Picture { tab, history } => {
            return Some((tab, Order::Picture { history, responder }));
        }
        HostRequest::Whereabouts { tab } => return Some((tab, Order::Whereabouts(responder))),
        HostRequest::Files { tab, root, ask } => {
            let answer = files::answer(host.clone(), tab, root, ask);
            respond(responder, async { Ok(HostReply::Files { answer: answer.await? }) });
        }
        HostRequest::Pack { tab, root, id, known } => {
            let host = host.clone();
            respond(responder, async move { files::pack(&host, tab, root, id, known).await });
        }
        HostRequest::ReadPack { tab, id, offset } => {
            let host = host.clone();
            respond(responder, async move { files::read_pack(&host, tab, id, offset) });
        }
        HostRequest::SetUp { id, environment } => {
            respond(responder, workspace::set_up(host.clone(), id, environment));
        }
        HostRequest::AppendImage(part) => {
            let appended = images::append(host, part).map_err(Failure::from);
            responder.reply(appended.map(|path| HostReply::Image { path }));
        }
        HostRequest::Acp { tab, order, spec } => {
            return Some((tab, Order::Acp { order, spec, responder }));
        }
        HostRequest::Consult { id, spec, prompt } => {
            let reply = crate::acp::Consultants::ask(host.clone(), id, *spec, prompt);
            respond(responder, async { reply.await.map(HostReply::Acp) });
        }
        HostRequest::Dismiss { id } => {
            host.consultants.dismiss(id);
            responder.reply(Ok(HostReply::Done));
        }
        HostRequest::Shutdown => host.shutdown.cancel(),
        HostRequest::Send { tab, id, text, now } => {
            return Some((tab, Order::Send { id, text, now, responder }));
        }
        HostRequest::Withdraw { tab, ids } => {
            return Some((tab, Order::Withdraw { ids, responder }));
        }
        HostRequest::ReadFeed { tab, bookmark, wait } => {
            return Some((tab, Order::ReadFeed { bookmark, wait, responder }));
        }
        HostRequest::Keys { tab, keys } => return Some((tab, Order::Keys { keys, responder })),
        HostRequest::Answer { tab, dialog, choice } => {
            return Some((tab, Order::Answer { dialog, choice, responder }));
        }
        HostRequest::ReadScreen { tab, history, newer_than } => {
            return Some((tab, Order::ReadScreen { history, newer_than, responder }));
        }
    }
    None
}

fn respond(responder: Responder, work: impl Future<Output = Result<HostReply>> + Send + 'static) {
    tokio::spawn(async { responder.reply(work.await.map_err(Failure::from)) });
}
