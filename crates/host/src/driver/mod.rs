//! Terminal drivers: whose child a tab's program is. With each, the host holds the program's
//! terminal, so status, sending and recording are the same code.

mod tmux;
mod window;

use std::pin::Pin;
use std::process::ExitStatus;

use anyhow::{Context, Result};
use janus_home::Driver;
use janus_protocol::TabId;
use janus_sys::keeper::{Handle, Receipt};
use janus_sys::{Process, Spawn, Tty};
use serde::{Deserialize, Serialize};

use crate::link::{Link, ViewOrder};
use crate::program::Host;
pub use tmux::{Window, window_socket};
pub use window::serve as serve_window;

#[derive(Clone, Serialize, Deserialize)]
pub struct Exit {
    pub how: String,
    /// A program that a signal ended has none.
    pub status: Option<i32>,
}

impl Exit {
    async fn of(mut process: Process) -> Self {
        process.wait().await.map_or_else(|error| Self::unknown(error.to_string()), Self::from)
    }

    fn unknown(how: String) -> Self {
        Self { how, status: None }
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        Self { how: janus_sys::describe_exit(status), status: status.code() }
    }
}

/// Takes the orders of a driver's own viewer, such as a tmux window, to the tab's terminal.
pub type Viewing =
    Box<dyn Fn(Link, ViewOrder) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

pub struct Running {
    pub pid: u32,
    pub exit: Pin<Box<dyn Future<Output = Exit> + Send + Sync>>,
    /// A tmux window comes back to this listener if its host is replaced.
    pub window: Option<Handle>,
    /// Closes the tab's tmux window when dropped.
    _closing: Option<tokio_util::sync::DropGuard>,
}

impl Running {
    /// The keeper is the program's parent.
    pub fn kept(receipt: &Receipt, pid: u32) -> Self {
        let exit = receipt.exit(pid);
        let lost = || Exit::unknown("ended, and its status was lost with its keeper".into());
        let exit = Box::pin(async move { exit.await.map_or_else(lost, Exit::from) });
        Self { pid, exit, window: None, _closing: None }
    }
}

/// What a driver needs in order to start a tab's program.
pub struct Plan<'a> {
    pub tab: TabId,
    pub label: &'a str,
    pub spawn: Spawn,
    pub tty: Tty,
    pub viewing: Viewing,
    pub receipt: Option<&'a Receipt>,
}

pub async fn start(driver: Driver, host: &Host, plan: Plan<'_>) -> Result<Running> {
    if driver == Driver::Tmux {
        return tmux::start(host, plan).await;
    } else if let Some(receipt) = plan.receipt {
        return Ok(Running::kept(receipt, receipt.spawn(&plan.spawn, plan.tty).await?));
    }
    let process = plan.spawn.on(plan.tty)?;
    let pid = process.id().context("no process")?;
    Ok(Running { pid, exit: Box::pin(Exit::of(process)), window: None, _closing: None })
}
