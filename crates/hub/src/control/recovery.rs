//! A new hub takes up the tabs of the last one, and restores what the settings say.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use futures_util::future::join_all;
use janus_protocol::{Environment, Failure, FailureCode, HostId, Size, State, Status};
use janus_sys::{files, locked};
use tokio::time::{Instant, sleep, timeout};

use crate::pane::Pane;
use crate::project::Project;
use crate::sends::UNCONFIRMED;
use crate::session::{Plan, Session};
use crate::start::learn_secrets;
use crate::tab::{Body, Tab};
use crate::{Hub, closing, resting, waking};

const STATES_TIMEOUT: Duration = Duration::from_secs(1);
const LOCAL_HOST_TIMEOUT: Duration = Duration::from_secs(10);
const STORE_RETRY: Duration = Duration::from_secs(2);
const DRIVER_PATIENCE: Duration = Duration::from_secs(180);
const DRIVER_RECHECK: Duration = Duration::from_secs(1);
const LONGEST_UNASKED_DOWNTIME: Duration = Duration::from_secs(24 * 3600);
/// The hub's one timer while idle: a power cut leaves no other trace of when it happened.
const HEARTBEAT: Duration = Duration::from_secs(3600);
pub const DOWNTIME_NOTICE: &str =
    "restore: Janus was down for over 24 hours, so it waits for `janus restore`";

pub async fn recover(hub: &Arc<Hub>) -> Result<()> {
    // Bad settings are reported at the next launch, and must not keep running agents out of reach.
    hub.recorder.set_limits(hub.home.settings().unwrap_or_default().recording);
    let last_beat = hub.home.hub().join("alive").metadata().and_then(|file| file.modified());
    *locked(&hub.downtime) =
        Some(last_beat.ok().and_then(|beat| beat.elapsed().ok()).unwrap_or_default());

    let (mut tabs, mut projects) = (Vec::new(), Vec::new());
    for (record, is_closed) in hub.store.unfinished_tabs().await? {
        projects.push(record.project.clone());
        let status = Status { conversation: record.conversation.clone(), ..Status::default() };
        let tab = Tab::new(record, status, Body::Still(Pane::new(Size::default())));
        let ((queue, has_given_up), picture) =
            (hub.store.queue(tab.id).await?, hub.store.picture(tab.id).await?);
        tab.change(|state| {
            (state.queue, state.picture) = (queue, picture);
            if has_given_up {
                state.add_notice(format!(
                    "{UNCONFIRMED}it held a token, which the last hub could not store"
                ));
            }
            match state.record.rest.clone().filter(|rest| rest.is_complete) {
                Some(rest) => {
                    state.queue.iter_mut().for_each(|message| message.is_with_host = false);
                    state.show_rest(&rest);
                }
                None => state.show_away("the hub restarted"),
            }
        });
        if is_closed {
            hub.registry.add_unlisted(&tab);
        } else {
            hub.registry.add(Some(tab.label.clone()), "", |_| Ok(tab.clone()))?;
        }
        tabs.push((tab, is_closed));
    }
    projects.sort();
    projects.dedup();
    let environment = hub.home.daemon_environment();
    for root in projects {
        let tokens = Project::around(&root, &environment).await.token_files(&hub.home).all().await;
        learn_secrets(hub, &tokens.unwrap_or_default(), &environment);
    }

    // Only now, since a host reports on all its tabs as soon as it is greeted.
    for (tab, _) in &tabs {
        if tab.host == HostId::LOCAL || tab.read(|state| state.record.is_open()) {
            session_of(hub, tab);
        }
    }
    for (tab, is_closed) in &tabs {
        if *is_closed {
            closing::begin(hub, tab, None);
        } else if !tab.read(|state| state.record.is_open()) {
            closing::lose(hub, tab, "The hub ended before the launch finished.".into());
        }
    }
    if let Some(local) = hub.registry.session(HostId::LOCAL) {
        let _ = timeout(LOCAL_HOST_TIMEOUT, local.connected()).await;
        // The tabs' states follow the greeting, and the first `list` should have them. A tab that
        // is still being started has none yet.
        let reported = async {
            for tab in local.tabs(hub) {
                tab.until(|state| (state.status.state != State::Reconnecting).then_some(())).await;
            }
        };
        let _ = timeout(STATES_TIMEOUT, reported).await;
    }
    Ok(())
}

/// The session of a tab that has run before.
pub fn session_of(hub: &Arc<Hub>, tab: &Tab) -> Arc<Session> {
    let plan = tab.read(|state| Plan {
        id: tab.host,
        address: state.record.address.clone(),
        linger: Duration::from_secs(state.record.linger_seconds),
        is_established: true,
        environment: None,
        kept: state.record.kept_variables(),
        size: Size::default(),
    });
    hub.registry.session_or(tab.host, || Session::open(hub, plan))
}

pub fn local_session(hub: &Arc<Hub>) -> Arc<Session> {
    let plan = Plan {
        id: HostId::LOCAL,
        address: None,
        linger: Duration::ZERO,
        is_established: true,
        environment: None,
        kept: Environment::default(),
        size: Size::default(),
    };
    hub.registry.session_or(HostId::LOCAL, || Session::open(hub, plan))
}

/// After a full disk, writes the tabs again until that works.
pub async fn keep_stored(hub: &Hub) {
    loop {
        hub.store.write_failed.notified().await;
        sleep(STORE_RETRY).await;
        store_all(hub);
    }
}

pub fn store_all(hub: &Hub) {
    hub.registry.held().iter().for_each(|tab| tab.amend(hub, |_| ()));
}

pub async fn keep_beating(hub: &Hub) {
    loop {
        sleep(HEARTBEAT).await;
        beat(hub);
    }
}

/// Not while a restore is still due, or a look at the list would count as Janus being up.
pub fn beat(hub: &Hub) {
    if has_begun(hub) {
        let _ = files::lock_file(&hub.home.hub().join("alive"))
            .and_then(|file| file.set_modified(SystemTime::now()));
    }
}

/// A hub that was started only to be read from has not, and must start no agent.
pub fn has_begun(hub: &Hub) -> bool {
    locked(&hub.downtime).is_none()
}

/// Called for each command that does more than read. The first one counts as Janus's start.
pub fn begin(hub: &Arc<Hub>, may_restore: bool) {
    let Some(downtime) = locked(&hub.downtime).take() else { return };
    beat(hub);
    hub.schedules_changed.notify_one();
    if !may_restore || !hub.home.settings().is_ok_and(|settings| settings.restore.on_start) {
        return;
    }
    let (hub, tabs) = (hub.clone(), hub.registry.tabs());
    tokio::spawn(async move {
        let restores = tabs
            .iter()
            .map(|tab| tab.closing.run_until_cancelled(restore_on_start(&hub, tab, downtime)));
        hub.restoring.run_until_cancelled(join_all(restores)).await;
    });
}

async fn restore_on_start(hub: &Arc<Hub>, tab: &Arc<Tab>, downtime: Duration) {
    // Only a remote tab's host can say whether it still runs.
    let _ = session_of(hub, tab).connected().await;
    let deadline = Instant::now() + DRIVER_PATIENCE;
    while resting::is_restorable(tab) {
        if downtime > LONGEST_UNASKED_DOWNTIME {
            return tab.amend(hub, |state| state.add_notice(DOWNTIME_NOTICE.into()));
        }
        match waking::wake(hub, tab, false, Environment::default()).await.map_err(Failure::from) {
            Err(failure)
                if failure.code == FailureCode::NoTerminal && Instant::now() < deadline =>
            {
                sleep(DRIVER_RECHECK).await
            }
            _ => return,
        }
    }
}

/// Moves the tabs of each host of another version to a host of this one, by way of sleep.
pub async fn upgrade(hub: &Arc<Hub>) -> Vec<(Arc<Tab>, Result<()>)> {
    let mut results = Vec::new();
    join_all(hub.registry.sessions().iter().map(|session| session.reach())).await;
    for session in
        hub.registry.sessions().into_iter().filter(|session| session.is_of_another_version())
    {
        let running: Vec<_> = session
            .tabs(hub)
            .into_iter()
            .filter(|tab| {
                tab.read(|state| state.record.rest.is_none() && state.record.has_process())
            })
            .collect();
        // Stopped rather than asleep, so that `restore` finishes the job if this hub cannot.
        let stopped =
            join_all(running.iter().map(|tab| resting::rest(hub, tab, State::Stopped))).await;
        if stopped.iter().all(Result::is_ok) {
            session.replace_host().await;
        }
        for (tab, stopped) in running.into_iter().zip(stopped) {
            let woken = match stopped {
                Ok(()) => waking::wake(hub, &tab, false, Environment::default()).await,
                failure => failure,
            };
            results.push((tab, woken));
        }
    }
    results
}
