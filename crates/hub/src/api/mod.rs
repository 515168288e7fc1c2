//! Every request to the hub: the socket that people use, who may ask what, and who answers.

mod adoption;
mod authorize;
pub mod command_line;
pub mod connections;
mod dispatch;
mod notices;
mod rescues;
mod screens;
pub mod socket;
pub mod suggestions;
mod team;
mod tokens;

use std::sync::Arc;

use janus_protocol::Secret;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::control::Startup;
use crate::notify::Notifier;
use crate::ports::Ports;
use crate::tab::Tabs;
use crate::teams::Teams;
use crate::tools::Tools;
use crate::visits::Visits;
pub use authorize::{Caller, answer};
pub use rescues::closed_tabs;

/// The parts of the hub that requests are handed to.
pub struct Hub {
    pub tabs: Arc<Tabs>,
    pub startup: Arc<Startup>,
    pub teams: Arc<Teams>,
    pub tools: Arc<Tools>,
    pub ports: Ports,
    pub visits: Arc<Visits>,
    pub access: Arc<Access>,
    /// A person's client shows this.
    pub secret: Secret,
    pub notifier: Arc<Notifier>,
    pub exiting: CancellationToken,
    /// This is cancelled just before `exiting`, if a person has stopped Janus.
    pub stopped: CancellationToken,
    /// A hub that exits gives these a moment for their last words.
    pub clients: TaskTracker,
}
