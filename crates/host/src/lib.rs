//! A host: one machine's terminals and workspaces, served to one hub at a time.
//!
//! It is a process of its own, apart from the hub and from `janus remote-serve`, so it outlives its
//! link. A new link displaces the old one.

mod acp;
mod calls;
mod credentials;
mod dispatch;
pub mod doctor;
mod driver;
mod files;
mod images;
mod isolation;
mod lanes;
mod launch;
mod log;
pub mod relay;
mod requests;
mod scribe;
pub mod sessions;
mod site;
mod tabs;
mod terminal;
mod trust;
mod uplink;
mod workspace;

use std::future::pending;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use janus_home::Home;
use janus_home::login::Login;
use janus_protocol::HostId;
use janus_protocol::link::Rescue;
use janus_sys::daemon::DaemonLock;
use janus_sys::{Listener, locked};
use tokio::sync::OnceCell;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

pub use driver::serve_window;
use lanes::{Lane, Lanes};

/// How long a host with nothing to look after waits for a hub.
const IDLE_PATIENCE: Duration = Duration::from_secs(2);
/// How long a new host waits for the link that it was started for.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

struct Host {
    id: HostId,
    home: Home,
    folder: PathBuf,
    lanes: Lanes,
    uplink: uplink::Uplink,
    tabs: tabs::Tabs,
    navigators: files::Navigators,
    logs: log::Logs,
    calls: calls::Calls,
    consultants: acp::Consultants,
    workspaces: workspace::Workspaces,
    login: Login,
    lease: Mutex<Lease>,
    ends_with_login: OnceCell<bool>,
    shutdown: CancellationToken,
}

/// On what terms the host goes on without a hub.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
struct Lease {
    /// `None` is for ever.
    linger_seconds: Option<u64>,
    /// The name of the hub's machine.
    machine: String,
}

pub async fn serve(home: Home, id: HostId) -> Result<()> {
    let folder = home.host(id);
    let lock = DaemonLock::take(&folder).await?;
    let (workspaces, lease) = workspace::Workspaces::adopt(&home, id).await;
    let lanes = Lanes::open()?;
    let listener = lanes.within(Lane::Quick, || lock.listen())?;
    let host = Arc::new(Host {
        navigators: Default::default(),
        id,
        home,
        folder,
        lanes,
        uplink: Default::default(),
        tabs: Default::default(),
        logs: Default::default(),
        calls: Default::default(),
        consultants: Default::default(),
        workspaces,
        login: Login::new(janus_sys::own_environment()),
        lease: Mutex::new(lease),
        ends_with_login: OnceCell::new(),
        shutdown: CancellationToken::new(),
    });
    let (pump, linked, quick) = (host.clone(), host.clone(), host.lanes.get(Lane::Quick));
    quick.spawn(async move { pump.logs.pump().await });
    let sweep = tokio::spawn(workspace::sweep(host.home.clone()));
    let serving =
        async move { linked.shutdown.run_until_cancelled(serve_links(&linked, listener)).await };
    let has_expired = quick.spawn(serving).await?.is_some();
    if has_expired && id != HostId::LOCAL {
        host.expire().await;
    }
    host.tabs.close_all().await;
    sweep.await?;
    // The folder stays for a successor if there is anything to succeed to.
    if id != HostId::LOCAL && host.workspaces.ids().is_empty() {
        janus_sys::files::remove_tree(&host.folder)?;
    }
    Ok(())
}

impl Host {
    async fn expire(self: &Arc<Self>) -> Vec<Rescue> {
        self.tabs.close_all().await;
        self.workspaces.close_all(self).await
    }

    fn renew(&self, change: impl FnOnce(&mut Lease)) {
        let lease = {
            let mut lease = locked(&self.lease);
            change(&mut lease);
            lease.clone()
        };
        self.workspaces.note_contact(&lease);
    }

    async fn ends_with_login(&self) -> bool {
        let ask =
            || async { spawn_blocking(janus_sys::service::ends_with_login).await.unwrap_or(false) };
        *self.ends_with_login.get_or_init(ask).await
    }

    /// How long to wait for a hub. A local host holds nothing that would not keep without it.
    fn patience(&self) -> Option<Duration> {
        let linger = locked(&self.lease).linger_seconds.map(Duration::from_secs);
        let is_idle = self.tabs.ids().is_empty()
            && (self.id == HostId::LOCAL || self.workspaces.ids().is_empty());
        if is_idle { linger.into_iter().chain([IDLE_PATIENCE]).min() } else { linger }
    }
}

/// Returns when no hub has come for too long.
async fn serve_links(host: &Arc<Host>, listener: Listener) {
    let mut links = JoinSet::new();
    let mut last_contact = Instant::now();
    let mut patience = host.patience().map(|patience| patience.max(FIRST_PATIENCE));
    loop {
        let expiry = async {
            match patience.and_then(|patience| last_contact.checked_add(patience)) {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(links.spawn(dispatch::serve(host.clone(), stream))),
                Err(_) => sleep(ACCEPT_BACKOFF).await,
            },
            Some(was_a_hub) = links.join_next() => if was_a_hub.unwrap_or(true) {
                host.renew(|_| {});
                (last_contact, patience) = (Instant::now(), host.patience());
            },
            () = expiry, if links.is_empty() => return,
        }
    }
}
