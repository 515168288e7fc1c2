//! A new hub takes up the tabs of the last one, and moves them off hosts of an older version.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use janus_protocol::{HostId, State};
use tokio::time::timeout;

use super::wake::{self, Waker};
use super::{end, moving};
use crate::hosts::Session;
use crate::tab::{Event, Intent, Kind, Notice, Phase, Project, Record, Tab, Tabs, driver};

const STATES_TIMEOUT: Duration = Duration::from_secs(1);
const REJOIN_TIMEOUT: Duration = Duration::from_secs(20);
const LOCAL_HOST_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the labels of the tabs whose records cannot be read. Their rows are left as they are.
pub async fn recover(tabs: &Arc<Tabs>) -> Result<Vec<String>> {
    // Bad settings are reported at the next launch, and must not keep running agents out of reach.
    tabs.recorder.set_limits(tabs.home.settings().unwrap_or_default().recording);
    let mut unreadable = Vec::new();
    for row in tabs.store.unfinished_tabs::<Record>().await? {
        match row {
            Ok(record) => drop(tabs.take_up(record).await?),
            Err(label) => unreadable.push(label),
        }
    }
    learn_secrets(tabs).await;
    make_labels_unique(tabs);

    // Sessions open only now, since a host reports on all its tabs as soon as it is greeted.
    for tab in tabs.registry.held() {
        driver::apply(tabs, &tab, Event::HubRestarted);
        if tab.record().kind == Kind::Stopover {
            driver::apply(tabs, &tab, Event::Close { failure: None });
        } else if !tab.is_closing() {
            tabs.session_of(&tab);
            moving::go_on_when_reached(tabs, &tab);
        }
    }
    tabs.store.prune();
    wait_for_local_states(tabs).await;
    Ok(unreadable)
}

async fn learn_secrets(tabs: &Tabs) {
    let environment = tabs.home.daemon_environment();
    let roots: BTreeSet<_> = tabs.registry.held().iter().map(|tab| tab.record().project).collect();
    for root in roots {
        let tokens = Project::around(&root, &environment).await.token_files(&tabs.home).all().await;
        tabs.learn_secrets(&tokens.unwrap_or_default(), &environment);
    }
}

/// A store can hold two open tabs with one label, if the close of the older was never written.
fn make_labels_unique(tabs: &Tabs) {
    let mut taken = HashSet::new();
    for tab in tabs.registry.listed().iter().rev() {
        let old = tab.label();
        if !taken.insert(old.clone()) {
            let label = tabs.registry.free_label(&old);
            tab.amend(tabs, |state| {
                state.record.label = label;
                state.add_notice(Notice::Relabelled(old));
            });
        }
    }
}

/// The tabs' states follow the host's greeting, and the first `list` should have them.
async fn wait_for_local_states(tabs: &Tabs) {
    let Some(local) = tabs.hosts.session(HostId::LOCAL) else { return };
    let _ = timeout(LOCAL_HOST_TIMEOUT, local.connected()).await;
    let reported = async {
        for tab in tabs.registry.on_host(HostId::LOCAL) {
            tab.wait_for(|state| {
                state.state() != State::Reconnecting || !state.record.phase.is_active()
            })
            .await;
        }
    };
    let _ = timeout(STATES_TIMEOUT, reported).await;
}

/// Returns the tabs whose hosts are not of this installation. A host hands over as it is joined, so
/// this first waits for each that is in reach.
pub async fn outdated(tabs: &Tabs) -> Vec<Arc<Tab>> {
    let sessions = tabs.hosts.sessions();
    let _ = timeout(REJOIN_TIMEOUT, join_all(sessions.iter().map(|session| session.reach()))).await;
    tabs.registry.matching(|state| {
        !state.is_gone() && (state.is_outdated() || state.upgrade_notice().is_some())
    })
}

/// Moves the tabs of each host of another version to a host of this one, by way of sleep.
pub async fn upgrade(tabs: &Arc<Tabs>) -> Vec<(Arc<Tab>, Result<()>)> {
    let sessions = tabs.hosts.sessions();
    let upgrades = sessions.iter().map(|session| async move {
        match session.reach().await {
            Some(host) if host.is_outdated() => upgrade_host(tabs, session).await,
            Some(_) => Vec::new(),
            None => unreachable_tabs(tabs, session),
        }
    });
    join_all(upgrades).await.into_iter().flatten().collect()
}

fn unreachable_tabs(tabs: &Tabs, session: &Session) -> Vec<(Arc<Tab>, Result<()>)> {
    let running =
        tabs.registry.on_host(session.id).into_iter().filter(|tab| tab.phase().is_active());
    let problem =
        || anyhow::anyhow!("out of reach. Run `janus restart --upgrade` again once it is back");
    running.map(|tab| (tab, Err(problem()))).collect()
}

async fn upgrade_host(tabs: &Arc<Tabs>, session: &Session) -> Vec<(Arc<Tab>, Result<()>)> {
    let (running, others): (Vec<_>, Vec<_>) = tabs
        .registry
        .on_host(session.id)
        .into_iter()
        .partition(|tab| tab.phase() == Phase::Running);
    // They are stopped rather than asleep, so that `restore` finishes the job if this hub cannot.
    let stops = join_all(running.iter().map(|tab| end::end(tabs, tab, Intent::Stop)));
    // The old host also has the last screen and transcript of each program that has exited.
    let clearings = join_all(others.iter().map(|tab| {
        driver::apply(tabs, tab, Event::Clear);
        tab.until(|state| state.task_result())
    }));
    let (stopped, _) = tokio::join!(stops, clearings);
    if stopped.iter().all(Result::is_ok) {
        session.replace_host().await;
    }
    let wakes = running.into_iter().zip(stopped).map(|(tab, stopped)| async move {
        let woken = match stopped {
            Ok(()) => wake::wake(tabs, &tab, Waker::default()).await,
            failure => failure,
        };
        (tab, woken)
    });
    join_all(wakes).await
}
