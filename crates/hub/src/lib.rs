//! The hub: one per `JANUS_HOME`. It knows every tab and keeps what must last, and asks a host for
//! anything that touches a terminal or a workspace.

#[path = "control/acp.rs"]
mod acp;
#[path = "api/socket.rs"]
mod clients;
#[path = "tab/close.rs"]
mod closing;
#[path = "api/connections.rs"]
mod connections;
mod dashboard;
#[path = "api/team.rs"]
mod errands;
#[path = "tab/feed.rs"]
mod feed;
#[path = "control/fleet.rs"]
mod fleet;
#[path = "control/launch.rs"]
mod launch;
#[path = "api/command_line.rs"]
mod line;
#[path = "hosts/channel.rs"]
mod link;
#[path = "control/listing.rs"]
mod listing;
#[path = "teams/messages.rs"]
mod messages;
#[path = "teams/monitors.rs"]
mod monitors;
#[path = "teams/notifications.rs"]
mod notifications;
#[path = "hosts/pane.rs"]
mod pane;
#[path = "teams/profiles/mod.rs"]
mod profiles;
#[path = "tab/project.rs"]
mod project;
#[path = "tab/record.rs"]
mod record;
mod recorder;
#[path = "control/recovery.rs"]
mod recovery;
#[path = "tab/registry.rs"]
mod registry;
#[path = "api/dispatch.rs"]
mod requests;
#[path = "tab/remove.rs"]
mod resting;
#[path = "files/mod.rs"]
mod results;
#[path = "teams/schedules.rs"]
mod schedules;
#[path = "tab/queue.rs"]
mod sends;
#[path = "hosts/session.rs"]
mod session;
#[path = "tab/start.rs"]
mod start;
mod store;
#[path = "api/suggestions.rs"]
mod suggestions;
#[path = "tab/handle.rs"]
mod tab;
#[path = "api/tokens.rs"]
mod tokens;
mod tools;
#[path = "control/view.rs"]
mod viewing;
#[path = "control/wait.rs"]
mod waiting;
#[path = "control/wake.rs"]
mod waking;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use janus_home::Home;
use janus_home::login::Login;
use janus_protocol::{Secret, TabId};
use janus_secrets::Mask;
use janus_sys::daemon::DaemonLock;
use janus_sys::files;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use link::ssh_arguments;

const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);
/// Time for the last replies to reach their clients.
const FAREWELL: Duration = Duration::from_millis(500);

struct Hub {
    home: Home,
    secret: Secret,
    mask: Mask,
    store: store::Store,
    recorder: recorder::Recorder,
    registry: registry::Registry,
    redials: link::Redials,
    login: Login,
    dashboard: dashboard::Dashboard,
    tools: tools::Tools,
    monitors: monitors::Monitors,
    turns: Turns,
    schedules_changed: tokio::sync::Notify,
    /// How long no hub ran, until the first command that counts as starting Janus.
    downtime: Mutex<Option<Duration>>,
    /// Cancelled to call off a restore at start that is still waiting.
    restoring: CancellationToken,
    exiting: CancellationToken,
}

/// Work that must not overlap with more of its kind.
#[derive(Default)]
struct Turns {
    seating: tokio::sync::Mutex<()>,
    releasing: tokio::sync::Mutex<()>,
    naming_databases: tokio::sync::Mutex<()>,
}

impl Hub {
    /// The open tab with this label, else the last closed one with this label or id.
    async fn latest_tab(&self, label: &str) -> Result<TabId> {
        match self.registry.find(label) {
            Ok(tab) => Ok(tab.id),
            Err(unknown) => self.store.latest_tab(label.into()).await?.ok_or(unknown),
        }
    }
}

/// A hub that a command starts restores nothing until a command does more than read.
pub async fn serve(home: Home, is_service: bool) -> Result<()> {
    let lock = DaemonLock::take(&home.hub()).await?;
    let store = store::Store::open(&home.hub().join("store.sqlite"))?;
    // The old one is kept, so that a hub can start, and reach its agents, on a full disk.
    let old_secret =
        std::fs::read_to_string(home.hub_secret()).ok().filter(|secret| !secret.is_empty());
    let secret = old_secret.clone().map_or_else(Secret::random, Secret::new);
    if old_secret.is_none() {
        files::replace(&home.hub_secret(), secret.expose().as_bytes())?;
    }
    let mask = Mask::default();
    let hub = Arc::new(Hub {
        recorder: recorder::Recorder::start(home.path().join("recordings"), mask.clone())?,
        login: Login::new(home.daemon_environment()),
        downtime: Mutex::default(),
        home,
        secret,
        mask,
        store,
        registry: Default::default(),
        redials: Default::default(),
        dashboard: Default::default(),
        tools: Default::default(),
        monitors: Default::default(),
        turns: Turns::default(),
        schedules_changed: Default::default(),
        restoring: CancellationToken::new(),
        exiting: CancellationToken::new(),
    });
    recovery::recover(&hub).await?;
    if is_service {
        recovery::begin(&hub, true);
    }

    let _ = files::remove_tree(&hub.home.path().join("browsers"));
    monitors::resume(&hub).await.unwrap_or_else(janus_sys::log);
    dashboard::resume(&hub).await.unwrap_or_else(janus_sys::log);
    let listener = lock.listen()?;
    let clients = TaskTracker::new();
    let accept = async {
        loop {
            match listener.accept().await {
                Ok(stream) => drop(clients.spawn(clients::serve(hub.clone(), stream))),
                Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = schedules::keep(&hub) => {}
        () = recovery::keep_stored(&hub) => {}
        () = recovery::keep_beating(&hub) => {}
        () = janus_sys::termination() => hub.exiting.cancel(),
        () = hub.exiting.cancelled() => {}
    }
    recovery::beat(&hub);
    recovery::store_all(&hub);
    drop(listener);
    clients.close();
    let _ = tokio::time::timeout(FAREWELL, clients.wait()).await;
    let _ = tokio::time::timeout(FAREWELL * 6, hub.tools.forget_all()).await;
    hub.store.flush().await
}
