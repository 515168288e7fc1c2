//! Other processes, as `/proc` shows them.
//!
//! A process set's mark is the soft limit on file locks, which Linux has not enforced since 2.4.
//! Unlike a session or a variable, it survives `setsid`, a double fork and `env -i`, and needs no
//! supervising process and no cgroup.
#![allow(unsafe_code)]

use std::fs;
use std::sync::Mutex;
use std::time::Instant;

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

struct Process {
    pid: u32,
    mark: Option<u64>,
    session: u32,
}

pub fn find_processes(
    asked: Instant,
    leader: Option<u32>,
    is_member: impl Fn(u64) -> bool,
) -> Vec<u32> {
    // One reading serves all who asked before it began, or ending n tabs would cost n times n.
    static LAST: Mutex<(Option<Instant>, Vec<Process>)> = Mutex::new((None, Vec::new()));
    let (begun, all) = &mut *crate::locked(&LAST);
    if *begun <= Some(asked) {
        *begun = Some(Instant::now());
        let read = |pid| Some(Process { pid, session: session_of(pid)?, mark: mark_of(pid) });
        *all = all_processes().filter_map(read).collect();
    }
    let belongs =
        |each: &&Process| each.mark.is_some_and(&is_member) || Some(each.session) == leader;
    all.iter().filter(belongs).map(|each| each.pid).filter(|&pid| is_alive(pid)).collect()
}

pub fn folder_of(pid: u32) -> Option<String> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()?.into_os_string().into_string().ok()
}

pub fn arguments_of(pid: u32) -> Vec<String> {
    let command = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&command).split_terminator('\0').map(String::from).collect()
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

/// A system call takes a fraction of the time of a file in `/proc`, and this is asked of every
/// process on the machine.
fn mark_of(pid: u32) -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it sets nothing, and writes only to `limit`.
    if unsafe { libc::prlimit64(pid as i32, libc::RLIMIT_LOCKS, std::ptr::null(), &mut limit) } == 0
    {
        return Some(limit.rlim_cur).filter(|&mark| mark != u64::MAX);
    }
    // The call is refused for a process that has changed its user or its group, as ssh-agent does.
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    line.split_whitespace().next()?.parse().ok()
}

fn session_of(pid: u32) -> Option<u32> {
    // SAFETY: it only reads a number. rustix could not return the kernel's own session, which is 0.
    unsafe { libc::getsid(pid as i32) }.try_into().ok()
}

fn is_alive(pid: u32) -> bool {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    String::from_utf8_lossy(&stat).rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
}
