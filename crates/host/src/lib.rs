//! A host: one machine's terminals and workspaces, served to one hub at a time.
//!
//! It is a process of its own, apart from the hub and from `janus remote-serve`, so it outlives its
//! link. A new link displaces the old one.

mod calls;
mod credentials;
mod dispatch;
pub mod doctor;
mod launch;
mod log;
pub mod login;
pub mod relay;
mod scribe;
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
use janus_protocol::HostId;
use janus_sys::Listener;
use janus_sys::daemon::Seat;
use janus_sys::locked;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// How long a host with nothing to look after waits for a hub.
const IDLE_PATIENCE: Duration = Duration::from_secs(2);
/// How long a new host waits for the link that it was started for.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

struct Host {
    id: HostId,
    home: Home,
    folder: PathBuf,
    uplink: uplink::Uplink,
    tabs: tabs::Tabs,
    logs: log::Logs,
    calls: calls::Calls,
    workspaces: workspace::Workspaces,
    login: login::Login,
    /// How long tabs live on without a hub. `None` is for ever.
    linger: Mutex<Option<Duration>>,
    shutdown: CancellationToken,
}

pub async fn serve(home: Home, id: HostId) -> Result<()> {
    let folder = home.host(id);
    let seat = Seat::take(&folder).await?;
    let listener = seat.listen()?;
    let host = Arc::new(Host {
        id,
        home,
        folder,
        uplink: Default::default(),
        tabs: Default::default(),
        logs: Default::default(),
        calls: Default::default(),
        workspaces: Default::default(),
        login: Default::default(),
        linger: Mutex::new(None),
        shutdown: CancellationToken::new(),
    });
    let pump = host.clone();
    tokio::spawn(async move { pump.logs.pump().await });
    serve_links(&host, listener).await;
    host.tabs.close_all().await;
    host.workspaces.close_all(&host).await;
    if id != HostId::LOCAL {
        janus_sys::files::remove_tree(&host.folder)?;
    }
    Ok(())
}

async fn serve_links(host: &Arc<Host>, listener: Listener) {
    let mut links = JoinSet::new();
    let mut patience = Some(FIRST_PATIENCE);
    loop {
        let expiry = async {
            match patience {
                Some(patience) => tokio::time::sleep(patience).await,
                None => pending().await,
            }
        };
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok(stream) => drop(links.spawn(dispatch::serve(host.clone(), stream))),
                Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
            },
            Some(_) = links.join_next() => {
                let linger = *locked(&host.linger);
                let is_idle = host.tabs.ids().is_empty() && host.workspaces.is_empty();
                patience = if is_idle { linger.into_iter().chain([IDLE_PATIENCE]).min() } else { linger };
            }
            () = expiry, if links.is_empty() => return,
            () = host.shutdown.cancelled() => return,
        }
    }
}
