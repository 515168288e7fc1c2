//! Commands that act on many tabs at once.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use janus_protocol::client::Reply;
use janus_protocol::{Address, Environment, HostId, State};

use crate::record::Kind;
use crate::tab::Tab;
use crate::{Hub, closing, recovery, resting, waking};

const NOBODY_THERE: &str =
    "No tab runs at that address. `janus connection list` shows the sessions.";
const LAUNCH_GRACE: Duration = Duration::from_secs(15);
/// How long `reconnect` waits to say how it went.
const RECONNECT_REPORT: Duration = Duration::from_secs(5);

pub fn report(verb: &str, results: Vec<(Arc<Tab>, Result<()>)>) -> Reply {
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for (tab, result) in results {
        match result {
            Ok(()) if tab.closing.is_cancelled() => {
                done.push(format!("Closed {}, which had not started.", tab.label))
            }
            Ok(()) => done.push(format!("{verb} {}.", tab.label)),
            Err(error) => problems.push(format!("{}: {error:#}", tab.label)),
        }
    }
    Reply::Report { done, problems }
}

/// An address without a user or a path stands for all of them.
fn is_at(tab: &Tab, wanted: Option<&Address>) -> bool {
    let Some(wanted) = wanted else { return true };
    tab.read(|state| state.record.address.clone()).is_some_and(|own| {
        [own.destination(), own.host()].contains(&wanted.destination())
            && wanted.path().is_none_or(|path| own.path() == Some(path))
    })
}

async fn stop_those(hub: &Arc<Hub>, is_chosen: impl Fn(&Tab) -> bool) -> Reply {
    hub.restoring.cancel();
    let chosen =
        hub.registry.tabs().into_iter().filter(|tab| is_chosen(tab) && !tab.closing.is_cancelled());
    let stops = chosen.map(|tab| async move {
        // A wake that is under way finishes first.
        drop(tab.lifecycle.lock().await);
        let result = match tab.read(|state| {
            (state.record.has_started, state.record.rest.is_some() || !state.record.has_process())
        }) {
            (_, true) => return None,
            (true, _) => resting::rest(hub, &tab, State::Stopped).await,
            // A launch that has not finished has nothing to keep.
            (false, _) => {
                closing::close_all(hub, vec![tab.clone()]).await;
                Ok(())
            }
        };
        Some((tab, result))
    });
    report("Stopped", join_all(stops).await.into_iter().flatten().collect())
}

/// Ends the hub alone. A launch lives only in the hub, so each gets some time to finish.
pub async fn exit(hub: &Hub) {
    let tabs = hub.registry.tabs();
    let launches = tabs.iter().map(|tab| {
        tab.until(|state| (state.record.is_open() || tab.closing.is_cancelled()).then_some(()))
    });
    let _ = tokio::time::timeout(LAUNCH_GRACE, join_all(launches)).await;
    tabs.iter().for_each(|tab| resting::settle_exit(hub, tab));
    hub.exiting.cancel();
}

pub async fn stop_all(hub: &Arc<Hub>, address: Option<Address>) -> Result<Reply> {
    ensure!(
        address.is_none() || hub.registry.tabs().iter().any(|tab| is_at(tab, address.as_ref())),
        NOBODY_THERE
    );
    let hub = hub.clone();
    // On its own, because the caller may be a tab that this ends.
    Ok(tokio::spawn(async move { stop_those(&hub, |tab| is_at(tab, address.as_ref())).await })
        .await?)
}

pub async fn stop(hub: &Arc<Hub>, is_local: bool) -> Result<Reply> {
    let hub = hub.clone();
    let stopping = tokio::spawn(async move {
        let reply = stop_those(&hub, |tab| !is_local || tab.host == HostId::LOCAL).await;
        let mut navigators = hub.registry.tabs();
        navigators.retain(|tab| {
            tab.host != HostId::LOCAL && tab.read(|state| state.record.kind == Kind::Navigator)
        });
        closing::close_all(&hub, navigators).await;
        for tab in hub.registry.tabs() {
            resting::settle_exit(&hub, &tab);
        }
        if let Some(local) = hub.registry.session(HostId::LOCAL) {
            local.end().await;
        }
        hub.exiting.cancel();
        reply
    });
    Ok(stopping.await?)
}

pub async fn restore(hub: &Arc<Hub>, environment: &Environment) -> Reply {
    let wakes = hub.registry.tabs().into_iter().map(|tab| async move {
        // Only a remote tab's host can say whether it still runs.
        if tab.read(|state| state.record.has_started && state.record.rest.is_none())
            && recovery::session_of(hub, &tab).reach().await.is_none()
        {
            return Some((
                tab,
                Err(anyhow::anyhow!("out of reach, so whether it still runs is not known")),
            ));
        }
        if !resting::is_restorable(&tab) {
            return None;
        }
        let woken = waking::wake(hub, &tab, false, environment.clone()).await;
        Some((tab, woken))
    });
    report("Restored", join_all(wakes).await.into_iter().flatten().collect())
}

pub async fn reconnect(
    hub: &Arc<Hub>,
    address: Option<&Address>,
    environment: &Environment,
) -> Result<Reply> {
    let tabs: Vec<_> = hub
        .registry
        .held()
        .into_iter()
        .filter(|tab| tab.host != HostId::LOCAL && is_at(tab, address))
        .collect();
    ensure!(address.is_none() || !tabs.is_empty(), NOBODY_THERE);
    let down = tabs.into_iter().filter_map(|tab| Some((hub.registry.session(tab.host)?, tab)));
    let down: Vec<_> = down
        .filter(|(session, _)| session.is_established() && session.client().is_none())
        .collect();
    if down.is_empty() {
        return Ok(Reply::Text { text: "No link is down.".into() });
    }
    for (_, tab) in &down {
        tab.read(|state| state.record.address.clone())
            .iter()
            .for_each(|address| hub.redials.to(address).nudge(environment));
    }
    let tries = down.into_iter().map(|(session, tab)| async move {
        let is_up = tokio::time::timeout(RECONNECT_REPORT, session.connected())
            .await
            .is_ok_and(|connected| connected.is_ok());
        let reason = tab.read(|state| state.status.reason.clone()).unwrap_or("still trying".into());
        (tab, if is_up { Ok(()) } else { Err(anyhow::anyhow!(reason)) })
    });
    Ok(report("Reconnected", join_all(tries).await))
}
