//! Starting processes clean, and finding and ending them.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Pid, Signal, getsid, kill_process};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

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
            super::open_files::restore();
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

pub fn spawn_marked(command: &mut Command, mark: u64) -> std::io::Result<Child> {
    super::system::mark(command, mark);
    command.spawn()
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
