//! The hub: one per `JANUS_HOME`. It knows every tab and keeps what must last, and asks a host for
//! anything that touches a terminal or a workspace.

mod clients;
mod closing;
mod connections;
mod feed;
mod launch;
mod link;
mod pane;
mod project;
mod recorder;
mod registry;
mod requests;
mod sends;
mod session;
mod store;
mod tab;
mod viewing;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_home::{Home, Mask};
use janus_protocol::Secret;
use janus_sys::daemon::Seat;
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
    exiting: CancellationToken,
}

pub async fn serve(home: Home) -> Result<()> {
    let seat = Seat::take(&home.hub()).await?;
    let store = store::Store::open(&home.hub().join("store.sqlite"))?;
    let secret = Secret::random();
    files::replace(&home.hub_secret(), secret.expose().as_bytes())?;
    let mask = Mask::default();
    let hub = Arc::new(Hub {
        recorder: recorder::Recorder::start(home.path().join("recordings"), mask.clone())?,
        home,
        secret,
        mask,
        store,
        registry: Default::default(),
        redials: Default::default(),
        exiting: CancellationToken::new(),
    });
    launch::recover(&hub).await?;

    let listener = seat.listen()?;
    let clients = TaskTracker::new();
    while let Some(accepted) = hub.exiting.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok(stream) => drop(clients.spawn(clients::serve(hub.clone(), stream))),
            Err(_) => tokio::time::sleep(ACCEPT_BACKOFF).await,
        }
    }
    drop(listener);
    clients.close();
    let _ = tokio::time::timeout(FAREWELL, clients.wait()).await;
    hub.store.flush().await
}
