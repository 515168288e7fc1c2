//! Other processes, as `/proc` shows them.
//!
//! A family's mark is the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a
//! session or a variable, it survives `setsid`, a double fork and `env -i`, and needs no
//! supervising process and no cgroup.
#![allow(unsafe_code)]

use std::fs;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::process::Command;

pub fn mark(command: &mut Command, mark: u64) {
    let limit = Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) };
    // SAFETY: the closure makes one system call.
    unsafe {
        command.pre_exec(move || {
            // Under a finite hard limit there is no mark, and only the session is found.
            let _ = setrlimit(Resource::Locks, limit);
            Ok(())
        });
    }
}

pub fn find_family(leader: Option<u32>, is_member: impl Fn(u64) -> bool) -> Vec<u32> {
    all_processes()
        .filter(|&pid| {
            let is_marked = mark_of(pid).is_some_and(&is_member);
            (is_marked || leader.is_some())
                && live_session(pid).is_some_and(|session| is_marked || Some(session) == leader)
        })
        .collect()
}

pub fn folder_of(pid: u32) -> Option<String> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()?.into_os_string().into_string().ok()
}

/// The processes with an argument that is `word`, or ends in `=word`.
pub fn processes_naming(word: &str) -> Vec<u32> {
    let names_it = |pid: &u32| {
        let command = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        command.split(|byte| b"\0=".contains(byte)).any(|argument| argument == word.as_bytes())
    };
    all_processes().filter(names_it).collect()
}

fn all_processes() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn mark_of(pid: u32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    line.split_whitespace().next()?.parse().ok()
}

fn live_session(pid: u32) -> Option<u32> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    fields.nth(2)?.parse().ok()
}
