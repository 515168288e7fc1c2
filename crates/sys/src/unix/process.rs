//! Starting processes clean, and finding and ending them.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, getsid, kill_process};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

#[cfg(target_os = "linux")]
pub use linux::{find_family, mark};
#[cfg(not(target_os = "linux"))]
pub use other::{find_family, mark};

const FIRST_PRIVATE_DESCRIPTOR: i32 = 3;
const SIGNALS: std::ops::Range<i32> = 1..32;
/// How far to look for inherited descriptors where the system cannot close a range.
const DESCRIPTOR_SEARCH_END: i32 = 1024;

/// Gives the command a session of its own, default signal handling and no stray descriptor.
pub fn detach(command: &mut Command) {
    // SAFETY: the closure makes only async-signal-safe calls, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            for signal in SIGNALS {
                libc::signal(signal, libc::SIG_DFL);
            }
            #[cfg(target_os = "linux")]
            if libc::syscall(
                libc::SYS_close_range,
                FIRST_PRIVATE_DESCRIPTOR,
                u32::MAX,
                libc::CLOSE_RANGE_CLOEXEC,
            ) == 0
            {
                return Ok(());
            }
            for descriptor in FIRST_PRIVATE_DESCRIPTOR..DESCRIPTOR_SEARCH_END {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        });
    }
}

pub fn describe_exit(status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("ended by signal {signal}"),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

/// The terminal's own session gets what a closed window sends. A daemon would take that as a
/// request to reload, so it is told to end.
pub fn hang_up(pid: u32, leader: Option<u32>) {
    let Some(pid) = Pid::from_raw(pid as i32) else { return };
    let session = getsid(Some(pid)).ok().map(|session| session.as_raw_pid() as u32);
    let _ = kill_process(pid, if session == leader { Signal::HUP } else { Signal::TERM });
    let _ = kill_process(pid, Signal::CONT);
}

pub fn kill(pid: u32) {
    if let Some(pid) = Pid::from_raw(pid as i32) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Returns when this process is asked to end.
pub async fn termination() {
    match signal(SignalKind::terminate()) {
        Ok(mut asked) => asked.recv().await.unwrap_or_default(),
        Err(_) => std::future::pending().await,
    }
}

/// Its working directory, where the system has `/proc`.
pub fn folder_of(pid: u32) -> Option<String> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()?.into_os_string().into_string().ok()
}

/// The processes with an argument that is `word`, or ends in `=word`, where the system has `/proc`.
pub fn processes_naming(word: &str) -> Vec<u32> {
    let names_it = |pid: &u32| {
        let command = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        command.split(|byte| b"\0=".contains(byte)).any(|argument| argument == word.as_bytes())
    };
    all_processes().filter(names_it).collect()
}

fn all_processes() -> impl Iterator<Item = u32> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The mark is the soft limit on file locks, which Linux has not enforced since 2.4. Unlike a
/// session or a variable, it survives `setsid`, a double fork and `env -i`, and needs no
/// supervising process and no cgroup.
#[cfg(target_os = "linux")]
mod linux {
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
        super::all_processes()
            .filter(|&pid| {
                let is_marked = mark_of(pid).is_some_and(&is_member);
                (is_marked || leader.is_some())
                    && live_session(pid).is_some_and(|session| is_marked || Some(session) == leader)
            })
            .collect()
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
}

/// Without `/proc`, only the terminal's session is found.
#[cfg(not(target_os = "linux"))]
mod other {
    use rustix::process::{Pid, getsid};
    use tokio::process::Command;

    const PID_LIMIT: u32 = 100_000;

    pub fn mark(_: &mut Command, _: u64) {}

    pub fn find_family(leader: Option<u32>, _: impl Fn(u64) -> bool) -> Vec<u32> {
        let Some(session) = leader.and_then(|pid| Pid::from_raw(pid as i32)) else {
            return Vec::new();
        };
        (1..PID_LIMIT).filter(|&pid| getsid(Pid::from_raw(pid as i32)) == Ok(session)).collect()
    }
}
