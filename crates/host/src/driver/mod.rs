//! Terminal drivers: whose child a tab's program is. With each, the host holds the program's
//! terminal, so status, sending and recording are the same code.

mod tmux;
mod window;

use std::pin::Pin;

use anyhow::{Context, Result};
use janus_home::Driver;
use janus_protocol::TabId;
use janus_sys::{Process, Spawn, Tty};
use serde::{Deserialize, Serialize};

use crate::link::{Link, ViewOrder};
use crate::program::Host;
pub use window::serve as serve_window;

#[derive(Clone, Serialize, Deserialize)]
pub struct Exit {
    pub how: String,
    /// A program that a signal ended has none.
    pub status: Option<i32>,
}

impl Exit {
    async fn of(mut process: Process) -> Self {
        match process.wait().await {
            Ok(status) => Self { how: janus_sys::describe_exit(status), status: status.code() },
            Err(error) => Self { how: error.to_string(), status: None },
        }
    }
}

/// Takes the orders of a driver's own viewer, such as a tmux window, to the tab's terminal.
pub type Viewing =
    Box<dyn Fn(Link, ViewOrder) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

pub struct Running {
    pub pid: u32,
    pub exit: Pin<Box<dyn Future<Output = Exit> + Send + Sync>>,
    /// Closes the tab's tmux window when dropped.
    _window: Option<tokio_util::sync::DropGuard>,
}

pub async fn start(
    driver: Driver,
    host: &Host,
    (tab, label): (TabId, &str),
    spawn: Spawn,
    tty: Tty,
    viewing: Viewing,
) -> Result<Running> {
    if driver == Driver::Tmux {
        return tmux::start(host, tab, label, spawn, tty, viewing).await;
    }
    let process = spawn.on(tty)?;
    Ok(Running {
        pid: process.id().context("no process")?,
        exit: Box::pin(Exit::of(process)),
        _window: None,
    })
}
