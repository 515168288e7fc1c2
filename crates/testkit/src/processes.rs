//! The processes that one test started, known by the scratch folder in their environment.

use std::fs;
use std::path::Path;

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub command: String,
}

pub fn read(pid: u32, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into()
}

/// Those whose HOME lies in `folder`.
pub fn at_home_in(folder: &Path) -> Vec<Process> {
    let pids = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let is_ours = |pid: &u32| {
        let environment = read(*pid, "environ");
        environment
            .split('\0')
            .filter_map(|entry| entry.strip_prefix("HOME="))
            .any(|home| Path::new(home).starts_with(folder))
    };
    pids.filter(is_ours)
        .map(|pid| Process { pid, command: read(pid, "cmdline").replace('\0', " ") })
        .collect()
}

pub fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|child| child.parse().ok())
        .filter(|&child| is_alive(child))
        .collect()
}

pub fn parent(pid: u32) -> u32 {
    parent_and_group(pid).unwrap().0
}

/// Returns `None` if the process has ended.
pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    let stat = read(pid, "stat");
    let mut fields = stat.rsplit_once(") ")?.1.split(' ').skip(1).map(|field| field.parse().ok());
    fields.next()?.zip(fields.next()?)
}

pub fn is_alive(pid: u32) -> bool {
    read(pid, "stat").rsplit_once(") ").is_some_and(|(_, fields)| !fields.starts_with('Z'))
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// Stops the processes that `find` gives and all below them, until none is left that could start
/// another. Returns them, each parent ahead of the children that it started meanwhile.
pub fn freeze(find: impl Fn() -> Vec<u32>) -> Vec<u32> {
    let mut frozen = Vec::new();
    loop {
        let count = frozen.len();
        // A process that is in the middle of a fork stops only once its child exists.
        crate::until(|| frozen.iter().copied().find(|&pid| is_on_a_core(pid)), Option::is_none);
        let below: Vec<u32> = frozen.iter().copied().flat_map(children).collect();
        for pid in below.into_iter().chain(find()) {
            if !frozen.contains(&pid) {
                signal(pid, Signal::STOP);
                frozen.push(pid);
            }
        }
        if frozen.len() == count {
            return frozen;
        }
    }
}

fn is_on_a_core(pid: u32) -> bool {
    let mut threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.any(|thread| {
        let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R'))
    })
}

/// Returns once they are gone. The last goes first, as a parent's death can wake its child.
pub fn kill(pids: &[u32]) {
    pids.iter().rev().for_each(|&pid| signal(pid, Signal::KILL));
    crate::until(|| pids.iter().copied().find(|&pid| is_alive(pid)), Option::is_none);
}

/// A field of `/proc/<pid>/<file>` that is given in kB, in bytes.
pub fn memory(pid: u32, file: &str, field: &str) -> u64 {
    let text = read(pid, file);
    let value = text.lines().find_map(|line| {
        line.strip_prefix(field)?.trim_start_matches(':').split_whitespace().next()
    });
    value.unwrap().parse::<u64>().unwrap() << 10
}
