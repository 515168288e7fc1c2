//! The commands that run in a shell's tab, for a person who is about to lose them.

use std::path::Path;

use janus_protocol::link::calls::ListJobs;
use janus_sys::ProcessSet;

use crate::ports::PLUMBING;

const MAX_JOBS: usize = 10;

/// This blocks.
pub fn list(ListJobs { tab, workspace }: ListJobs) -> Vec<String> {
    let commands =
        ProcessSet::of_tab(tab, workspace).members().into_iter().map(janus_sys::arguments_of);
    let is_job = |words: &Vec<String>| {
        let Some((program, rest)) = words.split_first() else { return false };
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let is_the_shell = name.ends_with("sh") && rest.iter().all(|word| word.starts_with('-'));
        !is_the_shell && !PLUMBING.contains(&&*name)
    };
    commands.filter(is_job).take(MAX_JOBS).map(|words| words.join(" ")).collect()
}
