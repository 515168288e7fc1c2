//! The commands that run in a tab, and that would be lost if it were ended.

use std::collections::HashSet;
use std::path::Path;

use janus_protocol::link::calls::{HasDetachedJobs, ListJobs};
use janus_sys::ProcessSet;

use crate::ports::PLUMBING;

const MAX_JOBS: usize = 10;
const SHELLS: [&str; 13] = [
    "sh", "ash", "dash", "bash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish",
    "pwsh",
];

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
        let name = words.first().and_then(|program| Path::new(program).file_name());
        name.is_some_and(|name| !PLUMBING.iter().any(|each| name == *each))
            && interactive_shell(words).is_none()
    })
}

/// Returns the shell's name, if these are the arguments of a shell that runs no script.
pub fn interactive_shell(words: &[String]) -> Option<&str> {
    let (program, rest) = words.split_first()?;
    // A login shell's name begins with a hyphen.
    let name = Path::new(program).file_name()?.to_str()?.trim_start_matches('-');
    let takes_value = |option: &str| match name {
        "fish" => ["-C", "--init-command"].contains(&option),
        _ => ["-o", "+o", "-O", "+O", "--rcfile", "--init-file"].contains(&option),
    };
    let is_option =
        |(before, word): (&String, &String)| word.starts_with(['-', '+']) || takes_value(before);
    (SHELLS.contains(&name) && words.iter().zip(rest).all(is_option)).then_some(name)
}
