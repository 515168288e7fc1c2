//! A host's life: it takes links until no hub has come for too long, or one tells it to exit.

mod adoption;
mod dispatch;
mod hand_over;
mod images;
mod own_hub;
mod requests;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_home::Home;
use janus_protocol::HostId;
use janus_protocol::link::Rescue;
use janus_sys::Listener;
use janus_sys::daemon::{DaemonLock, own_program};
use janus_sys::keeper::Keeper;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::acp::Consultants;
use crate::files::Navigators;
use crate::files::trash::Trash;
use crate::link::Lane;
use crate::program::Host;
use crate::tabs::{self, Tabs};
use crate::{keeping, results, workspace};
pub use hand_over::{CHECK_ROLE, REVIVAL_ROLE, check_take_over};

/// How long a host with nothing to look after waits for a hub.
const IDLE_PATIENCE: Duration = Duration::from_secs(2);
/// How long a new host waits for the link that it was started for.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

struct Server {
    host: Arc<Host>,
    tabs: Arc<Tabs>,
    navigators: Arc<Navigators>,
    consultants: Consultants,
    shutdown: CancellationToken,
    handing_over: tokio::sync::Mutex<()>,
}

pub async fn serve(home: Home, id: HostId) -> Result<()> {
    let lock = DaemonLock::take(&home.host(id)).await?;
    let keeper =
        Keeper::new(home.host(id).join(keeping::FOLDER), hand_over::revival(own_program()?, id));
    let host = Host::open(home, id, keeper).await?;
    let tabs = Arc::default();
    tabs::take_over(&tabs, &host).await?;
    Trash::of(&host.home).adopt_old_folders();
    results::clear_scratch(&host.folder);
    let listener = host.lanes.within(Lane::Quick, || lock.listen())?;
    let server = Arc::new(Server {
        host: host.clone(),
        tabs,
        handing_over: Default::default(),
        navigators: Arc::default(),
        consultants: Consultants::default(),
        shutdown: CancellationToken::new(),
    });
    let (pump, linked, quick) = (host.clone(), server.clone(), host.lanes.get(Lane::Quick));
    quick.spawn(async move { pump.logs.pump().await });
    let watcher = host.clone();
    tokio::spawn(async move { watcher.ports.keep_watching().await });
    let tidier = host.clone();
    tokio::spawn(async move { tidier.keep_heap_small().await });
    let sweep = tokio::spawn(workspace::sweep(host.home.clone()));
    let serving =
        async move { linked.shutdown.run_until_cancelled(serve_links(&linked, listener)).await };
    let has_expired = quick.spawn(serving).await?.is_some();
    if has_expired && id != HostId::LOCAL {
        server.expire().await;
    }
    server.tabs.close_all().await;
    host.keeper.dismiss().await?;
    sweep.await?;
    // The folder stays for the next host with this id, if that has a workspace to take over.
    if id != HostId::LOCAL && host.workspaces.ids().is_empty() {
        janus_sys::files::remove_tree(&host.folder)?;
    }
    Ok(())
}

impl Server {
    async fn expire(&self) -> Vec<Rescue> {
        self.tabs.close_all().await;
        self.host.workspaces.close_all().await
    }

    /// Writes down the owner, the lease and the time of this contact. That waits for the disk, so it is kept
    /// off the thread that carries keys.
    fn note_contact(&self) -> JoinHandle<()> {
        let host = self.host.clone();
        self.host.lanes.get(Lane::Bulk).spawn_blocking(move || {
            host.workspaces.note_contact();
            host.custody.store().unwrap_or_else(janus_sys::log);
        })
    }

    /// How long to wait for a hub. A local host holds nothing that would not keep without it.
    fn patience(&self) -> Option<Duration> {
        let Host { id, workspaces, .. } = &*self.host;
        let linger = workspaces.lease().linger_seconds.map(Duration::from_secs);
        let is_idle =
            self.tabs.ids().is_empty() && (*id == HostId::LOCAL || workspaces.ids().is_empty());
        if is_idle { linger.into_iter().chain([IDLE_PATIENCE]).min() } else { linger }
    }
}

/// Returns when no hub has come for too long.
async fn serve_links(server: &Arc<Server>, listener: Listener) {
    let mut links = JoinSet::new();
    let mut last_contact = Instant::now();
    let mut patience = server.patience().map(|patience| patience.max(FIRST_PATIENCE));
    loop {
        let expiry = async {
            match patience.and_then(|patience| last_contact.checked_add(patience)) {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(links.spawn(dispatch::serve(server.clone(), stream))),
                Err(_) => sleep(ACCEPT_BACKOFF).await,
            },
            Some(was_a_hub) = links.join_next() => if was_a_hub.unwrap_or(true) {
                server.note_contact();
                (last_contact, patience) = (Instant::now(), server.patience());
            },
            () = expiry, if links.is_empty() => return,
        }
    }
}
