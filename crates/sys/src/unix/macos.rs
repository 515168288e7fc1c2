//! A process set on macOS: the terminal's session, all that carry its variable, and their
//! descendants. A daemon that clears its environment and loses its parent is not found.

use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};
use tokio::process::Command;

use crate::census;
pub use crate::census::{folder_of, processes_naming};

const VARIABLE: &str = "JANUS_TAB_FAMILY";

pub fn mark(command: &mut Command, mark: u64) {
    command.env(VARIABLE, mark.to_string());
}

pub fn find_processes(leader: Option<u32>, is_member: impl Fn(u64) -> bool) -> Vec<u32> {
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let system = census::take(ProcessesToUpdate::All, details);
    let belongs = |process: &Process| {
        let mark = process.environ().iter().find_map(|variable| {
            variable.to_str()?.strip_prefix(VARIABLE)?.strip_prefix('=')?.parse().ok()
        });
        mark.is_some_and(&is_member)
            || leader.is_some() && process.session_id().map(|id| id.as_u32()) == leader
    };
    let all = system.processes();
    let live = all.values().filter(|process| process.status() != ProcessStatus::Zombie);
    live.filter(|&process| {
        let line = std::iter::successors(Some(process), |child| all.get(&child.parent()?));
        line.take(all.len()).any(belongs)
    })
    .map(|process| process.pid().as_u32())
    .collect()
}
