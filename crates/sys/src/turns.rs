//! Keeps typing quick while builds and tests hold every core.
#![allow(unsafe_code)]

/// Lets a process's first thread, or with `None` this thread, in sooner, for no greater share of
/// the machine. Linux 6.12 and newer heed it.
#[cfg(target_os = "linux")]
pub fn give_short_turns(process: Option<u32>) {
    const TURN_NANOSECONDS: u64 = 300_000;
    let id = process.unwrap_or(0);
    // SAFETY: both calls get a whole `sched_attr`, for which zeros are valid.
    unsafe {
        let mut turns: libc::sched_attr = std::mem::zeroed();
        let failed =
            libc::syscall(libc::SYS_sched_getattr, id, &raw mut turns, size_of_val(&turns), 0);
        // Its children must get the usual turns, and that reset would undo a raised priority too.
        if failed == 0 && turns.sched_policy == libc::SCHED_OTHER as u32 && turns.sched_nice >= 0 {
            turns.sched_runtime = TURN_NANOSECONDS;
            turns.sched_flags = libc::SCHED_FLAG_RESET_ON_FORK as u64;
            libc::syscall(libc::SYS_sched_setattr, id, &raw const turns, 0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub fn give_short_turns(_: Option<u32>) {}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use std::process::Command;

    fn scheduling(words: &str) -> String {
        let script = format!("{words}; grep -s se.slice /proc/self/sched");
        String::from_utf8(Command::new("sh").args(["-c", &script]).output().unwrap().stdout)
            .unwrap()
    }

    #[test]
    fn a_program_started_afterwards_is_scheduled_as_before() {
        let of_a_child = || scheduling("chrt -p $$ | cut -d: -f2");
        let before = of_a_child();
        super::give_short_turns(None);
        let own = rustix::thread::gettid().as_raw_pid();
        assert!(scheduling(&format!("chrt -p {own}")).contains("SCHED_RESET_ON_FORK"));
        assert_eq!(of_a_child(), before);
    }
}
