//! What the host does for each of the hub's requests.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::link::{HostReply, HostRequest, OpenedWorkspace, SetUpStep};
use janus_protocol::{Failure, Reporter, TabId};

use super::{Server, images};
use crate::link::Responder;
use crate::tabs::Tabs;
use crate::terminal::Order;
use crate::{files, results, workspace};

/// Slow work runs on its own, so that keys never wait behind it. What is for a terminal is returned.
pub fn begin(
    server: &Arc<Server>,
    request: HostRequest,
    responder: Responder,
) -> Option<(TabId, Order)> {
    let host = &server.host;
    match request {
        HostRequest::Hello { .. } => responder.fail("Only a link is greeted."),
        HostRequest::Linger { seconds } => {
            host.workspaces.change_lease(|lease| lease.linger_seconds = seconds);
            let noted = server.note_contact();
            respond(responder, async { Ok(noted.await.map(|()| HostReply::Done)?) });
        }
        HostRequest::OpenWorkspace(spec) => {
            if spec.environment.is_none() {
                let host = host.clone();
                tokio::spawn(async move { host.login.environment(&mut Vec::new()).await });
            }
            let opened = host.workspaces.open(spec);
            respond(responder, async {
                let OpenedWorkspace { clone, notices, set_up } = opened.await?;
                Ok(HostReply::Workspace { clone, notices, set_up })
            });
        }
        HostRequest::CloseWorkspace { id } => {
            let closed = host.workspaces.close(id, Reporter::silent());
            respond(responder, async { Ok(HostReply::WorkspaceClosed(closed.await?)) });
        }
        HostRequest::Start(spec) => server.tabs.start(host.clone(), *spec, responder),
        HostRequest::Close { tab } => {
            let closed = server.tabs.close(tab);

            let forgotten = files::forget(host, &server.navigators, tab);
            respond(responder, async {
                forgotten.await;
                closed.await.map(|()| HostReply::Done)
            });
        }
        HostRequest::End { tab } if !server.tabs.ids().contains(&tab) => {
            let host = host.clone();
            respond(responder, async move {
                Tabs::end_leftovers(&host, tab).await.map(|()| HostReply::Done)
            });
        }
        HostRequest::End { tab } => {
            let ended = server.tabs.end(tab);
            respond(responder, async { ended.await.map(|()| HostReply::Done) });
        }
        HostRequest::Describe => {
            let (is_linked, tabs) = (host.uplink.current().is_some(), server.tabs.ids().len());
            responder.reply(Ok(HostReply::Description { is_linked, tabs }));
        }
        HostRequest::Expire => {
            let server = server.clone();
            respond(
                responder,
                async move { Ok(HostReply::Expired { rescues: server.expire().await }) },
            );
        }
        HostRequest::Picture { tab, history } => {
            return Some((tab, Order::Picture { history, responder }));
        }
        HostRequest::Whereabouts { tab } => return Some((tab, Order::Whereabouts(responder))),
        HostRequest::Files { tab, root, ask } => {
            let answer = files::answer(host.clone(), server.navigators.clone(), tab, root, ask);
            respond(responder, async { Ok(HostReply::Files { answer: answer.await? }) });
        }
        HostRequest::Pack { tab, root, id, known } => {
            let host = host.clone();
            respond(responder, async move {
                results::pack(&host.workspaces, files::scratch(&host, tab), root, id, known).await
            });
        }
        HostRequest::ReadPack { tab, id, offset } => {
            let host = host.clone();
            respond(responder, async move {
                results::read_pack(files::scratch(&host, tab), id, offset)
            });
        }
        HostRequest::SetUp { id, environment } => {
            let host = host.clone();
            respond(responder, async move {
                Ok(
                    match workspace::set_up(
                        &*host.workspaces.get(id).await?,
                        &host.login,
                        environment,
                    )
                    .await?
                    {
                        SetUpStep::Output { text } => HostReply::SetUpOutput { text },
                        SetUpStep::Ended { problem } => HostReply::SetUpEnded { problem },
                    },
                )
            });
        }
        HostRequest::AppendImage(part) if !server.tabs.ids().contains(&part.tab) => {
            responder.fail("The tab is not running.")
        }
        HostRequest::AppendImage(part) => {
            let appended = images::append(host, part).map_err(Failure::from);
            responder.reply(appended.map(|path| HostReply::Image { path }));
        }
        HostRequest::Acp { tab, order, spec } => {
            return Some((tab, Order::Acp { order, spec, responder }));
        }
        HostRequest::Consult { id, spec, prompt } => {
            let server = server.clone();
            respond(responder, async move {
                server
                    .consultants
                    .ask(server.host.clone(), id, *spec, prompt)
                    .await
                    .map(HostReply::Acp)
            });
        }
        HostRequest::Dismiss { id } => {
            server.consultants.dismiss(id);
            responder.reply(Ok(HostReply::Done));
        }
        HostRequest::Shutdown => server.shutdown.cancel(),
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
