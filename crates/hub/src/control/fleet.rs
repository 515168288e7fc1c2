//! Commands that act on many tabs at once.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::join_all;
use janus_protocol::client::Reply;
use janus_protocol::{Address, Environment, HostId};
use tokio::time::timeout;

use super::end;
use super::wake::{self, Waker};
use crate::hosts::Link;
use crate::tab::{Event, Intent, Kind, Phase, Tab, TabState, Tabs, driver};

const NOBODY_THERE: &str =
    "No tab runs at that address. `janus connection list` shows the sessions.";
const LAUNCH_GRACE: Duration = Duration::from_secs(15);
/// How long `reconnect` waits to say how it went.
const RECONNECT_REPORT: Duration = Duration::from_secs(5);

pub fn report(verb: &str, results: Vec<(Arc<Tab>, Result<()>)>) -> Reply {
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for (tab, result) in results {
        let has_run = tab.record().closure.is_none_or(|closure| closure.has_run);
        match result {
            Ok(()) if has_run => done.push(format!("{verb} {tab}.")),
            Ok(()) => done.push(format!("Closed {tab}, which had not started.")),
            Err(error) => problems.push(format!("{tab}: {error:#}")),
        }
    }
    Reply::Report { done, problems }
}

/// An address without a user or a path stands for all of them.
fn is_at(state: &TabState, wanted: Option<&Address>) -> bool {
    let Some(wanted) = wanted else { return true };
    state.record.placement.address.as_ref().is_some_and(|own| {
        [own.destination(), own.host()].contains(&wanted.destination())
            && wanted.path().is_none_or(|path| own.path() == Some(path))
    })
}

async fn stop_those(tabs: &Arc<Tabs>, is_chosen: impl Fn(&TabState) -> bool) -> Reply {
    let chosen = tabs.registry.matching(|state| !state.is_gone() && is_chosen(state));
    let stops = chosen.into_iter().map(|tab| async move {
        let result = match tab.phase() {
            // A launch that has not finished has nothing to keep.
            Phase::Launching if tab.client().is_none() => {
                end::close(tabs, std::slice::from_ref(&tab)).await;
                Ok(())
            }
            phase if phase.is_active() || phase.is_moving() => {
                end::end(tabs, &tab, Intent::Stop).await
            }
            Phase::Ending(_) => match end::until_removed(tabs, &tab).await {
                Some(result) => Err(result.err()?),
                None => Err(anyhow!("it is out of reach, and may run until the next contact")),
            },
            _ => Err(anyhow!(tab.read(TabState::closing_advice)?)),
        };
        Some((tab, result))
    });
    report("Stopped", join_all(stops).await.into_iter().flatten().collect())
}

pub async fn stop_all(tabs: &Arc<Tabs>, address: Option<&Address>) -> Result<Reply> {
    let is_there = |state: &TabState| is_at(state, address);
    ensure!(address.is_none() || !tabs.registry.matching(is_there).is_empty(), NOBODY_THERE);
    Ok(stop_those(tabs, is_there).await)
}

/// Stops the agents and the local host. Afterwards the hub may exit.
pub async fn stop(tabs: &Arc<Tabs>, is_local: bool) -> Result<Reply> {
    let reply = stop_those(tabs, |state| !is_local || state.record.placement.is_local()).await;
    let remote_navigators = tabs.registry.matching(|state| {
        let record = &state.record;
        record.kind == Kind::Navigator && !record.placement.is_local() && !record.phase.is_closing()
    });
    end::close(tabs, &remote_navigators).await;
    // A rescue that is under way would be cut short with its host.
    let local = tabs.registry.on_host(HostId::LOCAL);
    join_all(local.iter().map(|tab| tab.until(TabState::task_result))).await;
    prepare_exit(tabs).await?;
    tabs.hosts.end(HostId::LOCAL).await;
    Ok(reply)
}

/// Gives each launch some time to finish, since only this hub can do that. Afterwards it may exit.
pub async fn finish_launches(tabs: &Arc<Tabs>) -> Result<()> {
    let open = tabs.registry.open();
    let launches =
        open.iter().map(|tab| tab.wait_for(|state| state.record.phase != Phase::Launching));
    let _ = timeout(LAUNCH_GRACE, join_all(launches)).await;
    prepare_exit(tabs).await
}

/// Fails while the hub knows something that the store does not.
async fn prepare_exit(tabs: &Arc<Tabs>) -> Result<()> {
    // Somebody is giving commands, so no exit that was seen was the start of a shutdown.
    for tab in tabs.registry.open() {
        driver::apply(tabs, &tab, Event::MachineStayedUp);
    }
    tabs.store.flush().await.context(
        "The hub goes on, since it holds changes that are not stored. Free some space, then try \
         again",
    )
}

pub async fn restore(tabs: &Arc<Tabs>, environment: &Environment) -> Reply {
    let wakes = tabs.registry.open().into_iter().map(|tab| async move {
        // Only the tab's host can say whether it still runs.
        let may_run = matches!(tab.phase(), Phase::Running | Phase::Waking(_));
        if may_run && tabs.session_of(&tab).reach().await.is_none() {
            return Some((
                tab,
                Err(anyhow!("out of reach, so whether it still runs is not known")),
            ));
        } else if !tab.phase().is_restorable() {
            return None;
        }
        let waker = Waker { environment: environment.clone(), anyway: false };
        let woken = wake::wake(tabs, &tab, waker).await;
        Some((tab, woken))
    });
    report("Restored", join_all(wakes).await.into_iter().flatten().collect())
}

pub async fn reconnect(
    tabs: &Arc<Tabs>,
    address: Option<&Address>,
    environment: &Environment,
) -> Result<Reply> {
    let remote =
        tabs.registry.matching(|state| !state.record.placement.is_local() && is_at(state, address));
    ensure!(address.is_none() || !remote.is_empty(), NOBODY_THERE);
    let down: Vec<_> = remote
        .into_iter()
        .filter_map(|tab| Some((tabs.hosts.session(tab.host())?, tab)))
        .filter(|(_, tab)| !tab.phase().is_adopted())
        .filter(|(session, _)| session.is_established() && session.client().is_none())
        .collect();
    if down.is_empty() {
        return Ok(Reply::Text { text: "No link is down.".into() });
    }
    for address in down.iter().filter_map(|(session, _)| session.address.as_ref()) {
        tabs.hosts.redials.to(address).nudge(environment);
    }
    let tries = down.into_iter().map(|(session, tab)| async move {
        let is_up = matches!(timeout(RECONNECT_REPORT, session.connected()).await, Ok(Ok(_)));
        let result = match session.link() {
            Link::Adopted(_) => Err(anyhow!("another hub has adopted it")),
            _ if is_up || tab.phase() == Phase::Closed => Ok(()),
            _ => Err(why_down(&tab)),
        };
        // A person has asked to hear no more of a hidden tab.
        (!tab.read(TabState::is_gone) || result.is_ok()).then_some((tab, result))
    });
    Ok(report("Reconnected", join_all(tries).await.into_iter().flatten().collect()))
}

fn why_down(tab: &Tab) -> anyhow::Error {
    anyhow!(tab.read(|state| state.shown.status.reason.clone()).unwrap_or("still trying".into()))
}
