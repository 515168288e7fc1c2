//! The limit on open files. Each tab takes a few, and the usual soft limit is 1,024, or 256 on
//! macOS.

use std::io;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// macOS refuses more than the second, whatever its hard limit says.
const WANTED: [u64; 2] = [65_536, 10_240];
/// For commands, viewers and git, so that tabs can always be listed and closed.
const RESERVE: u64 = 128;

static INHERITED: OnceLock<Rlimit> = OnceLock::new();

pub fn allow_many_open_files() {
    let Rlimit { current, maximum } = *INHERITED.get_or_init(|| getrlimit(Resource::Nofile));
    let mut higher = WANTED
        .iter()
        .map(|&wanted| wanted.min(maximum.unwrap_or(u64::MAX)))
        .filter(|&wanted| current.is_some_and(|current| wanted > current));
    higher.any(|wanted| {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
    });
}

/// A program that uses `select` breaks above the usual limit. Safe between fork and exec.
pub fn restore() {
    if let Some(&limit) = INHERITED.get() {
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

pub fn ensure_spare_files() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    // The system hands out the lowest number that is free.
    let lowest_free = rustix::io::fcntl_dupfd_cloexec(io::stderr(), 0)
        .map_or(limit, |copy| copy.as_raw_fd() as u64);
    if lowest_free + RESERVE < limit {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "Janus is near its limit of {limit} open files. Close some tabs, or raise the hard limit (`ulimit -Hn`; nofile in \
         /etc/security/limits.conf), then run `janus stop` and `janus restore`."
    )))
}
