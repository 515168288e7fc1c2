//! Scratch machines, servers and a stand-in agent for Janus's tests.
//!
//! Everything here panics on failure, with what a reader needs to see why.

mod account;
mod agents;
#[cfg(target_os = "linux")]
mod disk;
mod furnishing;
mod github;
pub mod link;
mod lived_in;
mod machine;
mod model;
mod network;
mod postbox;
pub mod processes;
mod proxy;
mod random;
mod server;
mod sshd;
mod strain;
mod tmux;
mod world;

use std::fmt::Debug;
use std::io::Write;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use account::Account;
pub use agents::AGENTS;
#[cfg(target_os = "linux")]
pub use disk::Disk;
pub use furnishing::{MCP_SERVER, bare_homes};
pub use github::GitHub;
pub use link::LinkShape;
pub use lived_in::LivedIn;
pub use machine::{Machine, Ran};
pub use model::{Model, Subscription};
pub use network::{FAR_ADDRESS, NEAR_ADDRESS, Network, OUTSIDE_ADDRESSES, Side};
pub use postbox::{Post, Postbox};
pub use proxy::Proxy;
pub use random::Random;
pub use server::Server;
pub use strain::with_strain;
pub use tmux::Window;
pub use world::{World, built, next_version, released, with_tmux};

const MIN_PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_millis(300);

/// Long enough for a busy two-core machine. A passing test never waits this long.
pub static DEADLINE: LazyLock<Duration> = LazyLock::new(|| {
    Duration::from_secs(
        std::env::var("JANUS_TEST_DEADLINE").map_or(90, |seconds| seconds.parse().unwrap()),
    )
});

/// Without root, says that `what` is not tested. In CI that is a failure.
pub fn has_root(what: &str) -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        assert!(std::env::var_os("CI").is_none(), "{what} needs root, and CI must test it");
        // Not eprintln!, which the test runner would swallow.
        let _ = writeln!(std::io::stderr(), "NOT TESTED: {what} needs root");
    }
    is_root
}

/// Waits until `probe` gives `Ok`, for what has no event to wait on. Its error is shown at the
/// deadline.
#[track_caller]
pub fn eventually<T, E: Debug>(mut probe: impl FnMut() -> Result<T, E>) -> T {
    let (start, deadline) = (Instant::now(), Instant::now() + *DEADLINE);
    loop {
        match probe() {
            Ok(found) => return found,
            Err(last) if Instant::now() > deadline => panic!("never came true; last saw {last:#?}"),
            // A probe often starts processes, which take the CPU from what it waits for.
            Err(_) => std::thread::sleep((start.elapsed() / 4).clamp(MIN_PAUSE, MAX_PAUSE)),
        }
    }
}

/// Waits until what `read` gives passes `check`.
#[track_caller]
pub fn until<T: Debug>(mut read: impl FnMut() -> T, check: impl Fn(&T) -> bool) -> T {
    eventually(|| {
        let value = read();
        if check(&value) { Ok(value) } else { Err(value) }
    })
}

#[track_caller]
pub fn assert_contains(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}
