//! When Janus counts as started, and what it then restores.
//!
//! Any command starts a hub, even one that only reads. Such a hub must start no agent, so Janus
//! counts as started only from the first command that does more.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use janus_protocol::{Failure, FailureCode};
use janus_sys::files;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::wake::{self, Waker};
use crate::tab::{Notice, Tab, Tabs};

const DRIVER_PATIENCE: Duration = Duration::from_secs(180);
const DRIVER_RECHECK: Duration = Duration::from_secs(1);
const LONGEST_UNASKED_DOWNTIME: Duration = Duration::from_secs(24 * 3600);
/// A power cut leaves no other trace of when it happened.
const HEARTBEAT: Duration = Duration::from_secs(3600);
const HEARTBEAT_FILE: &str = "alive";

#[derive(Clone, Copy, PartialEq)]
pub enum Restore {
    IfSettingsSay,
    No,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    OnlyRead { downtime: Duration },
    Begun,
}

pub struct Startup {
    tabs: Arc<Tabs>,
    stage: watch::Sender<Stage>,
    restoring: CancellationToken,
}

impl Startup {
    pub fn new(tabs: Arc<Tabs>) -> Arc<Self> {
        let last_beat =
            tabs.home.hub().join(HEARTBEAT_FILE).metadata().and_then(|file| file.modified());
        let downtime = last_beat.ok().and_then(|beat| beat.elapsed().ok()).unwrap_or_default();
        let stage = watch::Sender::new(Stage::OnlyRead { downtime });
        Arc::new(Self { tabs, stage, restoring: CancellationToken::new() })
    }

    pub fn has_begun(&self) -> bool {
        *self.stage.borrow() == Stage::Begun
    }

    pub async fn until_begun(&self) {
        let _ = self.stage.subscribe().wait_for(|stage| *stage == Stage::Begun).await;
    }

    /// This is called for each command that does more than read. Only the first call counts.
    pub fn begin(&self, restore: Restore) {
        let Stage::OnlyRead { downtime } = self.stage.send_replace(Stage::Begun) else { return };
        self.beat();
        let is_wanted =
            || self.tabs.home.settings().is_ok_and(|settings| settings.restore.on_start);
        if restore == Restore::No || !is_wanted() {
            return;
        }
        let (tabs, open) = (self.tabs.clone(), self.tabs.registry.open());
        tokio::spawn(self.restoring.clone().run_until_cancelled_owned(async move {
            join_all(open.iter().map(|tab| restore_on_start(&tabs, tab, downtime))).await;
        }));
    }

    /// Calls off a restore that is still waiting.
    pub fn cancel_restore(&self) {
        self.restoring.cancel();
    }

    pub async fn keep_beating(&self) {
        loop {
            sleep(HEARTBEAT).await;
            self.beat();
        }
    }

    /// Notes that Janus is up. A look at the list must not count as that.
    pub fn beat(&self) {
        if self.has_begun() {
            let _ = files::lock_file(&self.tabs.home.hub().join(HEARTBEAT_FILE))
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
    }
}

async fn restore_on_start(tabs: &Arc<Tabs>, tab: &Arc<Tab>, downtime: Duration) {
    if !tab.read(|state| state.record.kind.has_program()) || tab.is_closing() {
        return;
    }
    // Only the tab's host can say whether it still runs.
    let _ = tabs.session_of(tab).connected().await;
    let deadline = Instant::now() + DRIVER_PATIENCE;
    while tab.phase().is_restorable() {
        if downtime > LONGEST_UNASKED_DOWNTIME {
            return tab.amend(tabs, |state| state.add_notice(Notice::DownTooLong));
        }
        let woken = wake::wake(tabs, tab, Waker::default()).await.map_err(Failure::from);
        let lacks_driver = woken.is_err_and(|failure| failure.code == FailureCode::NoTerminal);
        if !lacks_driver || Instant::now() >= deadline {
            return;
        }
        sleep(DRIVER_RECHECK).await;
    }
}
