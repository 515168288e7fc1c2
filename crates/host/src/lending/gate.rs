//! Lets only one Claude Code on the machine renew a subscription at a time.
//!
//! A refresh token works once, so Claude Code takes two locks beside its sign-in before it renews.
//! A workspace has locks of its own, which nobody else sees. Janus therefore keeps the second of
//! them taken, as a gate. The CLI knocks by taking the first, and tries again a moment later. By
//! then Janus holds the user's own two locks and has opened the gate.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use janus_harness::Locks;
use janus_harness::storage::FolderLock;
use janus_secrets::Mask;
use janus_sys::files;

use super::loan::Loan;

/// The CLI knocks again within 2 s, and so need not be waited for any longer than this.
const RETRY: Duration = Duration::from_millis(2500);
/// A CLI that has held its lock for this long has died.
const LONGEST_RENEWAL: Duration = Duration::from_secs(60);
/// A knock this soon after a new token arrived was made for the old one.
const STALE_KNOCK: Duration = Duration::from_millis(300);
const RECHECK: Duration = Duration::from_millis(10);
/// The CLI breaks a lock that has not been touched for a minute. This one is dated far ahead.
const FAR_AHEAD: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

fn second_lock(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).with_added_extension("lock")
}

/// Closes the gate, or takes over the lock that is in its place.
pub fn close(loan: &Loan) -> Result<()> {
    let (home, gate) = (files::open_folder(&loan.home)?, second_lock(loan.sign_in.to.as_ref()));
    let _ = home.create_dir(&gate);
    Ok(files::open_at_once(&home, gate)?.set_modified(SystemTime::now() + FAR_AHEAD)?)
}

/// Answers a knock, and returns once the gate is closed again. This blocks.
pub fn let_through(loan: &mut Loan, locks: Locks, knocked: &AtomicBool, mask: &Mask) -> Result<()> {
    let (start, from) = (Instant::now(), &loan.sign_in.from);
    let real = files::real_path(from.with_file_name(""))?.join(locks.renewal);
    let held = [FolderLock::take(&real, RETRY)?, FolderLock::take(&second_lock(&real), RETRY)?];
    loan.settle(mask)?;
    if loan.updated.is_some_and(|updated| updated + STALE_KNOCK > start) {
        return Ok(());
    }

    let (home, gate) = (files::open_folder(&loan.home)?, second_lock(loan.sign_in.to.as_ref()));
    knocked.store(false, Ordering::SeqCst);
    let _ = home.remove_dir(&gate);
    let opened = Instant::now();
    while !knocked.load(Ordering::SeqCst) && opened.elapsed() < RETRY {
        sleep(RECHECK);
    }
    let first = Path::new(loan.sign_in.to).with_file_name(locks.renewal);
    // Making the folder fails for as long as the CLI has it.
    while (home.exists(&first) || home.create_dir(&gate).is_err())
        && opened.elapsed() < LONGEST_RENEWAL
    {
        held.iter().for_each(FolderLock::renew);
        sleep(RECHECK);
    }
    knocked.store(false, Ordering::SeqCst);
    let closed = close(loan);
    loan.settle(mask).and(closed)
}
