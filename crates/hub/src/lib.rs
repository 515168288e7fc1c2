//! The hub: one per `JANUS_HOME`. It knows every tab and keeps what must last, and asks a host for
//! anything that touches a terminal or a workspace. ARCHITECTURE.md gives the order of its folders.

mod access;
mod api;
mod control;
mod dashboard;
mod files;
mod hosts;
mod notify;
mod ports;
mod recorder;
mod store;
mod tab;
mod teams;
mod tools;
mod visits;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use janus_home::Home;
use janus_protocol::{HubId, Secret};
use janus_sys::Listener;
use janus_sys::daemon::DaemonLock;
use sha2::{Digest, Sha256};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use access::Access;
use api::command_line::{self, Surroundings};
use api::{Caller, Hub};
use control::{Restore, Startup, dozing, recovery};
pub use hosts::ssh_arguments;
use notify::Notifier;
use ports::Ports;
use store::Store;
use tab::{Record, Tabs};
use teams::schedules::{self, CommandRunner};
use teams::{Teams, monitors, notifications};
use tools::Tools;
use visits::Visits;

const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);
/// The last replies get this long to reach their clients.
const FAREWELL: Duration = Duration::from_millis(500);
const BROWSER_EXIT: Duration = Duration::from_secs(3);

/// A hub that a command starts restores nothing until a command does more than read.
pub async fn serve(home: Home, is_service: bool) -> Result<()> {
    let lock = DaemonLock::take(&home.hub()).await?;
    let (store, secret) = (Store::open(&home.hub().join(store::FILE))?, secret(&home)?);
    let tabs = Tabs::new(home.clone(), store, identity(&home, &secret)?)?;
    let (access, listeners) = Access::new(home.clone());
    let (access, startup) = (Arc::new(access), Startup::new(tabs.clone()));
    let hub = Arc::new(Hub {
        teams: Teams::new(tabs.clone(), startup.clone()),
        tools: Tools::new(tabs.clone(), access.clone()),
        ports: Ports::new(tabs.clone()),
        visits: Visits::new(tabs.clone()),
        notifier: Notifier::new(tabs.clone(), access.clone()),
        secret,
        exiting: CancellationToken::new(),
        stopped: CancellationToken::new(),
        clients: TaskTracker::new(),
        tabs,
        startup,
        access,
    });
    answer_calls_from_tabs(&hub);

    let first_event = hub.tabs.events.last();
    for label in recovery::recover(&hub.tabs).await? {
        notifications::post_once(&hub.tabs, "store", &unreadable(&label)).await;
    }
    if is_service {
        hub.startup.begin(Restore::IfSettingsSay);
    }
    monitors::resume(&hub.teams).await.unwrap_or_else(janus_sys::log);
    hub.access.resume().await.unwrap_or_else(janus_sys::log);
    hub.ports.resume();

    tokio::select! {
        () = accept(&hub, lock.listen()?) => {}
        () = dashboard::serve(&hub, listeners) => {}
        () = schedules::keep(&hub.teams, command_runner(&hub)) => {}
        () = hub.startup.keep_beating() => {}
        () = hub.tabs.keep_describing() => {}
        () = hub.tabs.store.keep_indexing() => {}
        () = hub.notifier.keep_calling(first_event) => {}
        () = dozing::keep(&hub.tabs) => {}
        () = janus_sys::termination() => hub.exiting.cancel(),
        () = hub.exiting.cancelled() => {}
    }
    hub.startup.beat();
    // Some changes, such as a tab being read, are not worth a write of their own.
    for tab in hub.tabs.registry.held() {
        tab.amend(&hub.tabs, |_| ());
    }
    hub.clients.close();
    let _ = timeout(FAREWELL, hub.clients.wait()).await;
    let _ = timeout(BROWSER_EXIT, hub.tools.forget_all()).await;
    hub.tabs.store.flush().await
}

/// Returns what is wrong with the store, for `doctor`. It needs no hub, and changes nothing.
pub fn examine_store(home: &Home) -> Result<Vec<String>> {
    let path = home.hub().join(store::FILE);
    if !path.exists() {
        return Ok(Vec::new());
    }
    Ok(store::unreadable_tabs::<Record>(&path)?.iter().map(|label| unreadable(label)).collect())
}

fn unreadable(label: &str) -> String {
    format!(
        "The record of the tab {label} cannot be read, so it is not listed. Its workspace and its \
         row in {} are left as they are.",
        store::FILE
    )
}

/// The old secret is kept, so that a hub can start, and reach its agents, on a full disk.
fn secret(home: &Home) -> Result<Secret> {
    let old = std::fs::read_to_string(home.hub_secret()).unwrap_or_default();
    if !old.is_empty() {
        return Ok(Secret::new(old));
    }
    let secret = Secret::random();
    janus_sys::files::replace(&home.hub_secret(), secret.expose().as_bytes())?;
    Ok(secret)
}

/// Returns the id by which hosts know their owner. A copy of the home has another, so that it
/// leaves the original's hosts alone.
fn identity(home: &Home, secret: &Secret) -> Result<HubId> {
    let birthmark = janus_sys::files::birthmark(&home.hub_secret())?;
    let digest = Sha256::new().chain_update(secret.expose()).chain_update(birthmark).finalize();
    Ok(digest.first_chunk().copied().map_or(0, u64::from_be_bytes).into())
}

async fn accept(hub: &Arc<Hub>, listener: Listener) {
    loop {
        match listener.accept().await {
            Ok(stream) => drop(hub.clients.spawn(api::socket::serve(hub.clone(), stream))),
            Err(_) => sleep(ACCEPT_BACKOFF).await,
        }
    }
}

fn answer_calls_from_tabs(hub: &Arc<Hub>) {
    let answering = hub.clone();
    let _ = hub.tabs.call_handler.set(Box::new(move |tab, is_acp, request| {
        let hub = answering.clone();
        async move { api::answer(&hub, Caller::Tab { tab, is_acp }, request).await }.boxed()
    }));
}

fn command_runner(hub: &Arc<Hub>) -> CommandRunner {
    let hub = hub.clone();
    Arc::new(move |command, origin, author| {
        let caller = match author.map(|id| hub.tabs.registry.get_open(id)) {
            None => Caller::Person,
            Some(Some(tab)) => Caller::Tab { tab, is_acp: false },
            Some(None) => Caller::ClosedTab,
        };
        let (hub, at) = (hub.clone(), Surroundings { caller, current: None, origin: Some(origin) });
        async move { command_line::run(&hub, command, at).await }.boxed()
    })
}
