//! What all the programs of one host share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_home::Home;
use janus_home::login::Login;
use janus_protocol::HostId;
use janus_sys::keeper::Keeper;
use tokio::sync::{Notify, OnceCell};
use tokio::task::spawn_blocking;

use crate::link::{Calls, Custody, Lanes, Logs, Uplink};
use crate::ports::Ports;
use crate::workspace::Workspaces;

pub struct Host {
    pub id: HostId,
    pub home: Home,
    /// Holds this host's sockets and its tabs' own folders.
    pub folder: PathBuf,
    pub lanes: Lanes,
    pub uplink: Uplink,
    pub custody: Custody,
    pub keeper: Keeper,
    pub logs: Logs,
    pub calls: Calls,
    pub workspaces: Arc<Workspaces>,
    pub ports: Ports,
    pub login: Login,
    /// A terminal has come to rest, and has packed what it could.
    pub memory_freed: Notify,
    ends_with_login: OnceCell<bool>,
}

/// Giving memory back takes a walk through the heap, so it is done no more often than this.
const SHRINKING_INTERVAL: Duration = Duration::from_secs(1);

impl Host {
    /// This never returns.
    pub async fn keep_heap_small(&self) {
        loop {
            self.memory_freed.notified().await;
            tokio::time::sleep(SHRINKING_INTERVAL).await;
            janus_sys::daemon::shrink_heap();
        }
    }

    pub async fn open(home: Home, id: HostId, keeper: Keeper) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            id,
            folder: home.host(id),
            custody: Custody::open(&home.host(id)),
            workspaces: Workspaces::adopt(&home, id, &keeper).await,
            keeper,
            home,
            lanes: Lanes::open()?,
            uplink: Uplink::default(),
            logs: Logs::default(),
            calls: Calls::default(),
            ports: Ports::default(),
            login: Login::new(janus_sys::own_environment()),
            memory_freed: Notify::new(),
            ends_with_login: OnceCell::new(),
        }))
    }

    /// Returns whether this machine kills a login's processes when the login ends.
    pub async fn ends_with_login(&self) -> bool {
        let ask =
            || async { spawn_blocking(janus_sys::service::ends_with_login).await.unwrap_or(false) };
        *self.ends_with_login.get_or_init(ask).await
    }
}
