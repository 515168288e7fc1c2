//! Every process that a tab has started, however it detached itself.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};
use janus_protocol::{TabId, WorkspaceId};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::platform;

const GRACE: Duration = Duration::from_secs(2);
const KILL_TIMEOUT: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_millis(15);
const TAB_BITS: u64 = (1 << 24) - 1;
/// Far above any real limit, and below "unlimited".
const MARK_FLOOR: u64 = 1 << 61;

static SALT: OnceLock<u64> = OnceLock::new();

/// Makes marks differ from those of a copy of this folder, whose tabs have the same ids.
pub fn mark_processes_for(home: &Path) {
    SALT.get_or_init(|| {
        let home = crate::files::real_path(home).unwrap_or(home.into());
        let digest = Sha256::digest(home.as_os_str().as_encoded_bytes());
        digest.first_chunk().copied().map_or(0, u64::from_be_bytes)
    });
}

/// The mark follows from the ids alone, so a host can end what a crashed one left behind.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ProcessSet {
    pub(crate) mark: u64,
    ignored_bits: u64,
}

impl ProcessSet {
    pub fn of_tab(tab: TabId, workspace: Option<WorkspaceId>) -> Self {
        let group = workspace.map_or_else(|| bits(&tab.to_string()), |id| bits(&id.to_string()));
        Self { mark: group & !TAB_BITS | bits(&tab.to_string()) & TAB_BITS, ignored_bits: 0 }
    }

    /// The processes of all tabs in a workspace.
    pub fn of_workspace(id: WorkspaceId) -> Self {
        Self { mark: bits(&id.to_string()), ignored_bits: TAB_BITS }
    }

    pub fn spawn(self, command: &mut Command) -> std::io::Result<Child> {
        platform::spawn_marked(command, self.mark)
    }

    /// Returns the set as a released host has marked it, which took no account of the home.
    pub fn unsalted(self) -> Self {
        Self { mark: self.mark ^ (SALT.get().unwrap_or(&0) % MARK_FLOOR), ..self }
    }

    /// Returns the ids of the processes. This blocks.
    pub fn members(self) -> Vec<u32> {
        self.members_since(std::time::Instant::now())
    }

    /// Returns them as they were at some moment after `asked`, so that one look serves many sets.
    pub fn members_since(self, asked: std::time::Instant) -> Vec<u32> {
        self.members_with(asked, None)
    }

    fn members_with(self, asked: std::time::Instant, leader: Option<u32>) -> Vec<u32> {
        platform::find_processes(asked, leader, move |mark| {
            (mark ^ self.mark) & !self.ignored_bits == 0
        })
    }

    /// Hangs up on them all, then kills what is left. `leader` is the first process, if it still
    /// runs: its session counts too.
    pub async fn end(self, leader: Option<u32>) -> Result<()> {
        // Each step gets its time from when it was taken, however long finding them takes.
        let (mut warned, mut killed) = (None::<Instant>, None::<Instant>);
        loop {
            let now = Instant::now();
            let members =
                tokio::task::spawn_blocking(move || self.members_with(now.into_std(), leader))
                    .await?;
            if members.is_empty() {
                return Ok(());
            } else if killed.is_some_and(|killed| now - killed > KILL_TIMEOUT) {
                bail!("these processes could not be ended: {members:?}");
            } else if warned.is_some_and(|warned| now - warned > GRACE) {
                members.into_iter().for_each(platform::kill);
                killed.get_or_insert_with(Instant::now);
            } else if warned.is_none() {
                members.into_iter().for_each(|pid| platform::hang_up(pid, leader));
                warned = Some(Instant::now());
            }
            sleep(RECHECK).await;
        }
    }
}

fn bits(id: &str) -> u64 {
    let salted = u64::from_str_radix(id, 16).unwrap_or_default() ^ SALT.get().unwrap_or(&0);
    salted % MARK_FLOOR + MARK_FLOOR
}

/// Ends what runs on in a workspace's folder although no mark can be read from it. This blocks.
#[cfg(target_os = "macos")]
pub fn end_unmarked_in(folder: &Path) {
    platform::unmarked_orphans_in(folder).into_iter().for_each(platform::kill);
}

/// Every process's mark can be read here.
#[cfg(not(target_os = "macos"))]
pub fn end_unmarked_in(_: &Path) {}
