//! Knows what each tab listens on, and connects to that.
//!
//! No system tells an ordinary user of a new listener, so tabs are looked at while they are active.

mod dial;
mod scan;
mod watched;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::TabId;
use janus_sys::locked;
use janus_sys::network::exit_of;
use tokio::sync::Notify;
use tokio::task::{JoinSet, spawn_blocking};

pub use dial::dial;
pub use scan::PLUMBING;
use scan::Round;
pub use watched::{Subject, Watched};

const LOOK_INTERVAL: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct Ports {
    tabs: Mutex<HashMap<TabId, Weak<Watched>>>,
    stirred: Arc<Notify>,
}

impl Ports {
    /// The tab is watched for as long as the result is kept.
    pub fn watch(&self, tab: TabId, subject: Subject) -> Arc<Watched> {
        let watched = Arc::new(Watched::new(subject, self.stirred.clone()));
        locked(&self.tabs).insert(tab, Arc::downgrade(&watched));
        watched
    }

    pub fn of(&self, tab: TabId) -> Result<Arc<Watched>> {
        locked(&self.tabs).get(&tab).and_then(Weak::upgrade).context("The tab is not running.")
    }

    fn all(&self) -> Vec<Arc<Watched>> {
        let mut tabs = locked(&self.tabs);
        tabs.retain(|_, tab| tab.strong_count() > 0);
        tabs.values().filter_map(Weak::upgrade).collect()
    }

    /// While no tab is active, this sleeps until one stirs or a server ends.
    pub async fn keep_watching(&self) {
        loop {
            let mut exits = JoinSet::new();
            for tab in self.all() {
                for pid in tab.server_processes() {
                    let tab = Arc::downgrade(&tab);
                    exits.spawn(async move {
                        exit_of(pid).await;
                        tab.upgrade().inspect(|tab| tab.doubt());
                    });
                }
            }
            if !self.all().iter().any(|tab| tab.is_due()) {
                self.stirred.notified().await;
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
            let due: Vec<_> = self.all().into_iter().filter(|tab| tab.is_due()).collect();
            let look = move || {
                let mut round = Round::new();
                due.iter().for_each(|tab| tab.look_as_planned(&mut round));
            };
            let _ = spawn_blocking(look).await;
        }
    }
}
