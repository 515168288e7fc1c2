//! How tabs work together: messages, profiles, schedules and monitors.

pub mod messages;
pub mod monitors;
pub mod notifications;
pub mod profiles;
pub mod schedules;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use crate::control::Startup;
use crate::tab::Tabs;

pub struct Teams {
    tabs: Arc<Tabs>,
    startup: Arc<Startup>,
    /// Each persona has one task.
    monitors: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
    schedules_changed: Notify,
    /// A held message must not be released twice.
    releasing: tokio::sync::Mutex<()>,
    /// Two launches of one profile must not both fill a role. Each lock is for one profile's file.
    launching: Mutex<HashMap<std::path::PathBuf, Arc<tokio::sync::Mutex<()>>>>,
}

impl Teams {
    pub fn new(tabs: Arc<Tabs>, startup: Arc<Startup>) -> Arc<Self> {
        Arc::new(Self {
            tabs,
            startup,
            monitors: Mutex::default(),
            schedules_changed: Notify::new(),
            releasing: Default::default(),
            launching: Mutex::default(),
        })
    }
}
