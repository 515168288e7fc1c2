//! The commands that run in a tab, and that would be lost if it were ended.

use std::collections::HashSet;
use std::path::Path;

use janus_protocol::link::calls::{HasDetachedJobs, ListJobs};
use janus_sys::ProcessSet;

use crate::ports::PLUMBING;

const MAX_JOBS: usize = 10;

/// This blocks.
pub fn list(ListJobs { tab, workspace }: ListJobs) -> Vec<String> {
    let jobs = jobs_in(&ProcessSet::of_tab(tab, workspace));
    jobs.take(MAX_JOBS).map(|(_, words)| words.join(" ")).collect()
}

/// An agent CLI gives each command a session of its own, and keeps its MCP and language servers in
/// the terminal's. This blocks.
pub fn has_detached(HasDetachedJobs { tab, workspace }: HasDetachedJobs) -> bool {
    let jobs = jobs_in(&ProcessSet::of_tab(tab, workspace));
    jobs.filter_map(|(pid, _)| janus_sys::session_of(pid)).collect::<HashSet<_>>().len() > 1
}

/// Returns the id and the words of each process but the shell and Janus's own.
fn jobs_in(processes: &ProcessSet) -> impl Iterator<Item = (u32, Vec<String>)> + use<> {
    let commands = processes.members().into_iter().map(|pid| (pid, janus_sys::arguments_of(pid)));
    commands.filter(|(_, words)| {
        let Some((program, rest)) = words.split_first() else { return false };
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let is_the_shell = name.ends_with("sh") && rest.iter().all(|word| word.starts_with('-'));
        !is_the_shell && !PLUMBING.contains(&&*name)
    })
}
