//! Hands each request to the part of the hub that it is for, once it has been allowed.

use std::sync::Arc;

use anyhow::{Result, bail};
use janus_protocol::client::{
    ClosedTabs, Completions, Connections, Events, LastReply, LaunchOffshoot, LaunchTab, Launched,
    LinkPort, MakeLink, Query, Reply, Request, TabList,
};
use janus_protocol::link::Disposal;

use super::command_line::{self, Surroundings};
use super::{Caller, Hub, adoption, connections, notices, rescues, screens, suggestions, tokens};
use crate::access::Grant;
use crate::control::wake::{self, Waker};
use crate::control::{
    Restore, end, fleet, grant, launch, moving, offshoot, parse_line, recovery, resume, wait,
};
use crate::files;
use crate::tab::{Intent, Tab, feed, queue};

pub async fn perform(hub: &Arc<Hub>, caller: Caller, request: Request) -> Result<Reply> {
    note_start(hub, &request);
    let tabs = &hub.tabs;
    let find = |label: &str| tabs.registry.find(label);
    let find_all =
        |labels: &[String]| labels.iter().map(|label| find(label)).collect::<Result<Vec<_>>>();
    let describe =
        |chosen: Vec<Arc<Tab>>| TabList { tabs: chosen.iter().map(|tab| tab.info(tabs)).collect() };
    Ok(match request {
        Request::LaunchTab(query) => {
            let LaunchTab { launch, origin } = query.clone();
            query.answer(launched(&launch::launch_all(tabs, *launch, origin).await?))
        }
        Request::LaunchOffshoot(query) => {
            let LaunchOffshoot { offshoot, origin } = query.clone();
            query.answer(launched(&[offshoot::launch(tabs, offshoot, origin).await?]))
        }
        Request::ListConversations { harness, origin } => {
            resume::list(tabs, harness, origin).await?
        }
        Request::AwaitWork { labels } => wait::for_work(&find_all(&labels)?).await?,
        Request::AwaitStart(query) => query.answer(wait::for_start(&*find(&query.label)?).await?),
        Request::Move { label, address, now, origin } => {
            let (tabs, tab) = (tabs.clone(), find(&label)?);
            let moving = async move { moving::run(&tabs, &tab, address, now, origin).await };
            // A tab that moves itself ends its own command, which must not call the move off.
            match caller {
                Caller::Tab { .. } => detached(moving).await?,
                _ => moving.await?,
            }
        }
        Request::Duplicate { label, origin } => {
            let tab = launch::launch(tabs, launch::like(&*find(&label)?)?, origin, None).await?;
            Reply::Open { label: tab.label(), typing: true }
        }
        Request::OpenNavigator { label } => {
            launched(&[files::open_navigator(tabs, &*find(&label)?, None)?]).into()
        }

        Request::List(query) => {
            if !tabs.registry.matching(|state| !state.shown.status.ports.is_empty()).is_empty() {
                hub.ports.previews.listen().unwrap_or_else(janus_sys::log);
            }
            query.answer(describe(tabs.registry.listed()))
        }
        Request::ListPorts { label: None } => hub.ports.list(tabs.registry.listed()).await?,
        Request::ListPorts { label: Some(label) } => hub.ports.list(vec![find(&label)?]).await?,
        Request::ListenForLinks(query) => {
            query.answer(LinkPort { port: hub.ports.previews.port()? })
        }
        Request::Forward { label, port, local } => {
            Reply::Text { text: hub.ports.forwards.open(&find(&label)?, port, local)? }
        }
        Request::AwaitForwardEnd { local } => {
            hub.ports.forwards.end_of(local).await;
            Reply::Done
        }
        Request::ListOutdated(query) => query.answer(describe(recovery::outdated(tabs).await)),
        Request::ListClosed => ClosedTabs { tabs: rescues::closed_tabs(tabs).await? }.into(),
        Request::ListRescues(query) => {
            query.answer(ClosedTabs { tabs: rescues::list(tabs).await? })
        }
        Request::UpdateRescue { name, contents } => rescues::update(tabs, name, contents).await?,
        Request::ListConnections(query) => query
            .answer(Connections { connections: connections::list(hub, query.label.as_deref())? }),
        Request::ReadTranscript(query) => {
            query.answer(feed::transcript(tabs, &query.label, query.after).await?)
        }
        Request::ReadLastReply(query) => {
            query.answer(LastReply { text: feed::last_reply(tabs, &query.label).await? })
        }
        Request::FollowTranscript(query) => query.answer(feed::changes(tabs, &query).await?),
        Request::Search(query) => {
            if let Some(label) = &query.label {
                tabs.latest(label).await?;
            }
            query.answer(tabs.store.search(&query.text, query.label.clone()).await?)
        }
        Request::ReadEvents(query) => query.answer(match query.after {
            Some(number) => crate::tab::events::masked(tabs.events.after(number).await, &tabs.mask),
            None => Events { events: Vec::new(), last: tabs.events.last(), missed: false },
        }),
        Request::ListNotices { label: None } => notices::list(&tabs.registry.listed())?,
        Request::ListNotices { label: Some(label) } => notices::list(&[find(&label)?])?,
        Request::Dismiss { label, notice } => {
            find(&label)?.dismiss(tabs, notice.as_deref()).map(|()| Reply::Done)?
        }
        Request::MarkShown { notices } => {
            for (tab, notice) in notices {
                find(&tab).into_iter().for_each(|tab| tab.mark_shown(tabs, &notice));
            }
            Reply::Done
        }
        Request::TestNotifications => hub.notifier.test().await?,
        Request::Rename { label, new_label } => {
            tabs.rename(&*find(&label)?, new_label)?;
            tabs.store.flush().await.map(|()| Reply::Done)?
        }
        Request::Screen { label, history } => screens::read(&*find(&label)?, history).await?,
        Request::Capture { label } => screens::capture(tabs, &*find(&label)?).await?,
        Request::Wait { label, states, text } => {
            Reply::State { state: wait::wait(tabs, &label, &states, text.as_deref()).await? }
        }
        Request::Diff { labels, base, is_stat } => {
            files::diff(tabs, &find_all(&labels)?, base, is_stat).await?
        }
        Request::Fetch { label, message } => files::fetch(tabs, &*find(&label)?, message).await?,
        Request::Push { label, reference } => files::push(tabs, &*find(&label)?, reference).await?,

        Request::Send { label, text, now } => {
            Reply::Sent { outcome: queue::send(tabs, &*find(&label)?, &text, now).await? }
        }
        Request::Queue { label } => {
            Reply::Queue { messages: tabs.store.messages(tabs.latest(&label).await?).await? }
        }
        Request::ClearQueue { label } => {
            queue::clear(tabs, &*find(&label)?).await.map(|()| Reply::Done)?
        }
        Request::Keys { label, keys } => find(&label)?.press(keys).await.map(|()| Reply::Done)?,
        Request::Answer { label, choice, dialog } => {
            screens::answer(tabs, &*find(&label)?, choice, dialog).await?
        }
        Request::Interrupt { label } => screens::interrupt(&*find(&label)?).await?,

        Request::Sleep { label } => {
            end::end(tabs, &find(&label)?, Intent::Sleep).await.map(|()| Reply::Done)?
        }
        Request::Wake { label, anyway, environment } => {
            wake::wake(tabs, &find(&label)?, Waker { environment, anyway })
                .await
                .map(|()| Reply::Done)?
        }
        Request::Close { label } => end::close(tabs, &[find(&label)?]).await,
        Request::CloseSeveral { labels, disposal } => {
            end::close_as(tabs, &find_all(&labels)?, disposal).await?
        }
        Request::CloseConnection { name, label } => {
            connections::close(hub, &name, label.as_deref()).await?
        }
        Request::Restore { environment } => fleet::restore(tabs, &environment).await,
        Request::Reconnect { address, environment } => {
            fleet::reconnect(tabs, address.as_ref(), &environment).await?
        }
        Request::Adopt { address, origin } => {
            detached(adoption::adopt(hub.clone(), address, origin)).await?
        }
        Request::StopAll { address } => {
            let tabs = tabs.clone();
            detached(async move { fleet::stop_all(&tabs, address.as_ref()).await }).await?
        }
        Request::Upgrade => {
            let tabs = tabs.clone();
            let moved = detached(async move { Ok(recovery::upgrade(&tabs).await) }).await?;
            fleet::report("Moved to the new version:", moved)
        }
        Request::Stop { is_local } => {
            let hub = hub.clone();
            detached(async move {
                fleet::stop(&hub.tabs, is_local).await.inspect(|_| {
                    hub.stopped.cancel();
                    hub.exiting.cancel();
                })
            })
            .await?
        }
        Request::Exit => {
            fleet::finish_launches(tabs).await?;
            hub.exiting.cancel();
            Reply::Done
        }
        Request::Begin { .. } => Reply::Done,

        Request::Line { line, current, origin } => {
            let command = parse_line(tabs, &line, current.as_deref())?;
            command_line::run(hub, command, Surroundings { caller, current, origin: Some(origin) })
                .await?
        }
        Request::Complete(query) => {
            let lines = suggestions::complete(tabs, &query.line).await?;
            query.answer(Completions { line: query.line.clone(), lines })
        }
        Request::SetToken { token, value, project } => {
            tokens::set(tabs, token, value, project).await?
        }
        Request::Tokens { origin } => tokens::list(tabs, origin).await?,
        Request::MakeLink(query) => {
            let MakeLink { label, is_view_only, port, origin } = query.clone();
            let tab = label.as_deref().map(find).transpose()?.map(|tab| tab.id);
            query.answer(hub.access.link(Grant { tab, is_view_only }, port, origin).await?)
        }
        Request::Grant { label, grant } => {
            Reply::Text { text: grant::grant(tabs, &*find(&label)?, grant).await? }
        }
        Request::RevokeLinks => {
            hub.ports.previews.revoke()?;
            hub.access.revoke().await?
        }

        Request::Attach { .. } | Request::Attend { .. } | Request::Watch => {
            bail!("attach does not work inside a tab. Run it in another terminal.")
        }
        Request::Visit { .. } | Request::Courier { .. } => {
            bail!("--hub does not work inside a tab. Run it in another terminal.")
        }
        Request::Hook { .. } => {
            bail!("A hook can run only inside a tab.")
        }
        Request::Team { .. } => bail!("A team request needs its asker."),
    })
}

fn launched(opened: &[Arc<Tab>]) -> Launched {
    let mut others: Vec<_> = opened.iter().map(|tab| tab.label()).collect();
    let takes_work = opened.iter().any(|tab| tab.record().disposal == Disposal::Discard);
    Launched { label: others.remove(0), others, takes_work }
}

/// A request that does more than read counts as starting Janus.
fn note_start(hub: &Hub, request: &Request) {
    match request {
        Request::LaunchTab(_)
        | Request::LaunchOffshoot(_)
        | Request::Move { .. }
        | Request::Adopt { .. }
        | Request::Send { .. }
        | Request::Keys { .. }
        | Request::Wake { .. }
        | Request::Begin { is_restart: false } => hub.startup.begin(Restore::IfSettingsSay),
        Request::Begin { is_restart: true } | Request::Restore { .. } => {
            hub.startup.begin(Restore::No)
        }
        Request::StopAll { .. } => {
            hub.startup.begin(Restore::No);
            hub.startup.cancel_restore();
        }
        Request::Stop { .. } => hub.startup.cancel_restore(),
        _ => {}
    }
}

/// The work goes on if its caller leaves, as one does whose own tab it ends.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work).await?
}
