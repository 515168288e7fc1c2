//! What the host does for each of the hub's requests.

use std::sync::Arc;

use anyhow::Context;
use janus_protocol::TabId;
use janus_protocol::link::HostRequest;
use janus_protocol::link::calls::{Description, Done, Expired};

use super::{Server, adoption, hand_over, images, own_hub};
use crate::link::Incoming;
use crate::tabs::{self, Tabs};
use crate::terminal::Order;
use crate::{files, parcel, ports, results, workspace};

/// Starts slow work on its own, so that keys never wait behind it. A request that is for a
/// terminal is returned, for the caller to pass on in order.
pub fn begin(
    server: &Arc<Server>,
    request: HostRequest,
    incoming: Incoming,
) -> Option<(TabId, Order)> {
    let (server, host) = (server.clone(), server.host.clone());
    match request {
        HostRequest::Hello(call) => incoming.responder(&call).fail("Only a link is greeted."),
        HostRequest::Linger(call) => {
            host.workspaces.change_lease(|lease| lease.linger_seconds = call.seconds);
            let noted = server.note_contact();
            incoming.responder(&call).reply_with(async { Ok(noted.await.map(|()| Done {})?) });
        }
        HostRequest::Shutdown(_) => server.shutdown.cancel(),
        HostRequest::Describe(call) => {
            let is_linked = host.uplink.current().is_some();
            let description = Description { is_linked, tabs: server.tabs.ids().len() };
            incoming.responder(&call).reply(Ok(description));
        }
        HostRequest::Expire(call) => incoming
            .responder(&call)
            .reply_with(async move { Ok(Expired { rescues: server.expire().await }) }),
        HostRequest::HandOver(call) => {
            incoming.responder(&call).reply_with(hand_over::hand_over(server, call.program));
        }

        HostRequest::Entrust(call) => {
            let responder = incoming.responder(&call);
            host.custody.describe(call.tabs);
            responder.reply_with(async move {
                tokio::task::spawn_blocking(move || host.custody.store()).await?.map(|()| Done {})
            });
        }
        HostRequest::TakeOver(call) => {
            incoming.responder(&call).reply_with(adoption::take_over(server, call.owner));
        }
        HostRequest::AdoptAll(call) => incoming
            .responder(&call)
            .reply_with(async { Ok(adoption::adopt_all(host, call.owner).await) }),
        HostRequest::ListUnattended(call) => {
            incoming.responder(&call).reply_with(adoption::list_unattended(host, call.hub));
        }
        HostRequest::MeetHub(call) => incoming.responder(&call).reply_with(own_hub::meet(host)),
        HostRequest::DialHub(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(own_hub::dial(host, call.door, stream));
        }

        HostRequest::OpenWorkspace(call) => {
            let responder = incoming.responder(&call);
            if call.spec.environment.is_none() {
                // The tab will want this next, and a login can take as long as a clone.
                let host = host.clone();
                tokio::spawn(async move { host.login.environment(&mut Vec::new()).await });
            }
            responder.reply_with(host.workspaces.open(call.spec));
        }
        HostRequest::SetUp(call) => incoming.responder(&call).reply_with(async move {
            let workspace = host.workspaces.get(call.id).await?;
            workspace::set_up(&workspace, &host.login, call.environment).await
        }),
        HostRequest::CloseWorkspace(call) => {
            let responder = incoming.responder(&call);
            let closed = host.workspaces.close(
                call.id,
                call.tokens.unwrap_or_default(),
                call.disposal.unwrap_or_default(),
                responder.progress(),
            );
            responder.reply_with(closed);
        }

        HostRequest::AddGrant(call) => incoming.responder(&call).reply_with(async move {
            let workspace = host.workspaces.get(call.id).await?;
            workspace.grant(call.grant).await
        }),

        HostRequest::FindSource(call) => incoming
            .responder(&call)
            .reply_with(async move { workspace::find_for_parcel(&host.home, &call).await }),
        HostRequest::DescribeWork(call) => {
            incoming.responder(&call).reply_with(parcel::describe(host, call.sender));
        }
        HostRequest::ListKnown(call) => incoming
            .responder(&call)
            .reply_with(async move { parcel::known(&*host.workspaces.get(call.id).await?).await }),
        HostRequest::SendParcel(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(parcel::send(host, call, stream));
        }
        HostRequest::Unpack(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(parcel::unpack(host, call.receiver, stream));
        }
        HostRequest::ListJobs(call) => incoming.responder(&call).reply_with(async {
            Ok(tokio::task::spawn_blocking(|| tabs::jobs::list(call)).await?)
        }),
        HostRequest::HasDetachedJobs(call) => incoming.responder(&call).reply_with(async {
            Ok(tokio::task::spawn_blocking(|| tabs::jobs::has_detached(call)).await?)
        }),
        HostRequest::ListPorts(call) => incoming.responder(&call).reply_with(async move {
            let tab = host.ports.of(call.tab)?;
            Ok(tokio::task::spawn_blocking(move || tab.list_now()).await?)
        }),
        HostRequest::Dial(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(async move {
                ports::dial(host.ports.of(call.tab)?, call, stream, &host.lanes).await
            });
        }
        HostRequest::CheckProgram(call) => {
            incoming.responder(&call).reply_with(tabs::check_program(host, call));
        }

        HostRequest::Start(call) => {
            let responder = incoming.responder(&call);
            server.tabs.start(host, *call.spec, responder);
        }
        HostRequest::End(call) if !server.tabs.ids().contains(&call.tab) => {
            incoming.responder(&call).reply_with(async move {
                Tabs::end_leftovers(&host, call.tab).await.map(|()| Done {})
            })
        }
        HostRequest::End(call) => {
            let ended = server.tabs.end(call.tab);
            incoming.responder(&call).reply_with(async { ended.await.map(|()| Done {}) });
        }
        HostRequest::Close(call) => {
            let closed = server.tabs.close(call.tab);
            let forgotten = files::forget(&host, &server.navigators, call.tab);
            incoming.responder(&call).reply_with(async {
                forgotten.await;
                closed.await.map(|()| Done {})
            });
        }

        HostRequest::SendText(call) => {
            return Some((call.tab, Order::Send(incoming.responder(&call), call)));
        }
        HostRequest::Withdraw(call) => {
            return Some((call.tab, Order::Withdraw(incoming.responder(&call), call)));
        }
        HostRequest::PressKeys(call) => {
            return Some((call.tab, Order::Keys(incoming.responder(&call), call)));
        }
        HostRequest::AnswerDialog(call) => {
            return Some((call.tab, Order::Answer(incoming.responder(&call), call)));
        }
        HostRequest::Interrupt(call) => {
            return Some((call.tab, Order::Interrupt(incoming.responder(&call))));
        }
        HostRequest::ReadFeed(call) => {
            return Some((call.tab, Order::ReadFeed(incoming.responder(&call), call)));
        }
        HostRequest::ReadScreen(call) => {
            return Some((call.tab, Order::ReadScreen(incoming.responder(&call), call)));
        }
        HostRequest::TakePicture(call) => {
            return Some((call.tab, Order::Picture(incoming.responder(&call), call)));
        }
        HostRequest::IsAtRest(call) => {
            return Some((call.tab, Order::IsAtRest(incoming.responder(&call))));
        }
        HostRequest::Locate(call) => {
            return Some((call.tab, Order::Locate(incoming.responder(&call))));
        }
        HostRequest::Acp(call) => {
            return Some((call.tab, Order::Acp(incoming.responder(&call), call)));
        }

        HostRequest::Consult(call) => incoming.responder(&call).reply_with(async move {
            server.consultants.ask(host, call.id, *call.spec, call.prompt).await
        }),
        HostRequest::Dismiss(call) => {
            server.consultants.dismiss(call.id);
            incoming.responder(&call).reply(Ok(Done {}));
        }

        HostRequest::Files(call) => {
            let (responder, navigators) = (incoming.responder(&call), server.navigators.clone());
            responder.reply_with(files::answer(host, navigators, call.tab, call.root, call.ask));
        }
        HostRequest::ReadFile(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(async move {
                let tree = results::Tree::find(&host, call.root).await?;
                let read = files::read(&tree.path, &call.path, stream).await;
                read.with_context(|| format!("Cannot open {}", call.path))
            });
        }
        HostRequest::SaveFile(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(async move {
                let tree = results::Tree::find(&host, call.root).await?;
                files::save(&tree.path, &call.path, call.version, stream).await
            });
        }
        HostRequest::PasteImage(call) if !server.tabs.ids().contains(&call.tab) => {
            incoming.responder(&call).fail("The tab is not running.");
        }
        HostRequest::PasteImage(call) => {
            let responder = incoming.responder(&call);
            let stream = responder.stream();
            responder.reply_with(async move { images::store(&host, call, stream).await });
        }
        HostRequest::Diff(call) => incoming.responder(&call).reply_with(async move {
            let tree = results::Tree::find(&host, call.root).await?;
            results::changes(&tree, call.base.as_deref(), call.is_stat).await
        }),
        HostRequest::Summarize(call) => incoming.responder(&call).reply_with(async move {
            let tree = results::Tree::find(&host, call.root).await?;
            Ok(results::summarize(&tree, call.counts).await)
        }),
        HostRequest::Pack(call) => {
            let responder = incoming.responder(&call);
            let (stream, progress) = (responder.stream(), responder.progress());
            responder.reply_with(async move {
                let tree = results::Tree::find(&host, call.root).await?;
                results::pack(&tree, &call.project, call.message.as_deref(), stream, &progress)
                    .await
            });
        }
    }
    None
}
