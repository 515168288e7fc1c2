//! A process set on macOS: the terminal's session, all that carry its variable, and their
//! descendants. A daemon that clears its environment and loses its parent is not found.

use std::path::Path;

use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};
use tokio::process::Command;

use crate::census;
pub use crate::census::{arguments_of, folder_of, processes_naming};

const VARIABLE: &str = "JANUS_TAB_FAMILY";

pub fn mark(command: &mut Command, mark: u64) {
    command.env(VARIABLE, mark.to_string());
}

pub fn find_processes(
    _: std::time::Instant,
    leader: Option<u32>,
    is_member: impl Fn(u64) -> bool,
) -> Vec<u32> {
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

/// The system hides the environment of Apple's own programs, and so their mark. This finds those
/// that work in the folder and have lost their parent, which a person's own shell there has not.
pub fn unmarked_orphans_in(folder: &Path) -> Vec<u32> {
    let details =
        ProcessRefreshKind::nothing().with_environ(UpdateKind::Always).with_cwd(UpdateKind::Always);
    let system = census::take(ProcessesToUpdate::All, details);
    let all = system.processes();
    let is_one = |process: &Process| {
        process.environ().is_empty()
            && process.parent().is_some_and(|parent| parent.as_u32() == 1)
            && process.cwd().is_some_and(|own| own.starts_with(folder))
    };
    let is_or_follows_one = |process: &&Process| {
        let line = std::iter::successors(Some(*process), |child| all.get(&child.parent()?));
        line.take(all.len()).any(is_one)
    };
    all.values().filter(is_or_follows_one).map(|process| process.pid().as_u32()).collect()
}
