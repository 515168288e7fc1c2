//! Lends a workspace the user's sign-ins and a CLI's memory of the project, and takes each change
//! back as it is made.
//!
//! The CLIs save by renaming a new file over the old, so the user's file cannot be shared without
//! its folder, and that folder holds settings which run outside. Each workspace has a copy instead.
//! Workspaces learn of each other's changes through the user's own file.

mod gate;
mod loan;
mod memory;
mod merge;
mod store;
mod watch;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use janus_harness::{Cli, SignIn};
use janus_home::Home;
use janus_protocol::Environment;
use janus_secrets::Mask;
use janus_sys::{files, locked};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use loan::Loan;
use memory::Memory;
use merge::Seen;
use watch::Watch;

const LEDGER: &str = "lent.json";
const LOCK: &str = "lending.lock";
/// A host that has been frozen with the lock must not keep a renewed token from the user.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const LOCK_RECHECK: Duration = Duration::from_millis(5);

/// The next host goes on from this if the present one is killed. It holds no secret.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Ledger {
    /// For each copy's place in the home, this has the user's file.
    sign_ins: BTreeMap<String, (PathBuf, Seen)>,
    /// The key is the CLI's name.
    memories: BTreeMap<String, Memory>,
}

struct Lent {
    home: PathBuf,
    ledger_file: PathBuf,
    /// Every host of this user takes this lock to change one of the user's files.
    lock_file: PathBuf,
    mask: Mask,
    loans: Vec<Loan>,
    memories: BTreeMap<String, Memory>,
    watches: Vec<Watch>,
}

#[derive(Default)]
struct Signals {
    changed: Notify,
    knocked: AtomicBool,
}

/// This lasts as long as its workspace, whether or not a tab runs there.
pub struct Lender {
    lent: Arc<Mutex<Lent>>,
    signals: Arc<Signals>,
    _task: AbortOnDropHandle<()>,
}

impl Lender {
    /// Goes on with what the ledger in `folder` says was lent to `home`. This blocks.
    pub fn open(janus: &Home, home: &Path, folder: &Path, mask: Mask) -> Self {
        let ledger_file = folder.join(LEDGER);
        let Ledger { mut sign_ins, memories } =
            serde_json::from_slice(&std::fs::read(&ledger_file).unwrap_or_default())
                .unwrap_or_default();
        let kinds =
            janus_harness::KNOWN.iter().flat_map(|cli| cli.sign_ins(&janus_sys::own_environment()));
        let loans = kinds.filter_map(|kind| {
            let (from, seen) = sign_ins.remove(kind.to)?;
            // The keychain's item goes with the folder, which this environment may not name.
            let keychain = kind.keychain.clone().filter(|_| from == kind.from);
            Some(Loan {
                sign_in: SignIn { from, keychain, ..kind },
                home: home.into(),
                seen,
                updated: None,
            })
        });
        let loans = loans.collect();
        let mut lent = Lent {
            home: home.into(),
            ledger_file,
            lock_file: janus.path().join(LOCK),
            mask,
            loans,
            memories,
            watches: Vec::new(),
        };
        let signals = Arc::<Signals>::default();
        lent.resume(&signals).unwrap_or_else(janus_sys::log);
        let lent = Arc::new(Mutex::new(lent));
        let task = tokio::spawn(follow(lent.clone(), signals.clone()));
        Self { lent, signals, _task: AbortOnDropHandle::new(task) }
    }

    /// For a home from before there were ledgers. A CLI that renewed its tokens there replaced the
    /// link to the user's file, and so has the only good ones. This blocks.
    pub fn begin_ledger(&self) -> Result<()> {
        let (home, ledger_file) = {
            let lent = locked(&self.lent);
            (lent.home.clone(), lent.ledger_file.clone())
        };
        if ledger_file.exists() {
            return Ok(());
        }
        let outside = janus_sys::own_environment();
        let is_own = |sign_in: &SignIn| {
            home.join(sign_in.to).symlink_metadata().is_ok_and(|file| file.is_file())
        };
        for cli in
            janus_harness::KNOWN.into_iter().filter(|cli| cli.sign_ins(&outside).iter().any(is_own))
        {
            files::create_private_folder(&ledger_file.with_file_name(""))?;
            self.lend_sign_ins(cli, &outside)?;
        }
        Ok(())
    }

    /// This blocks.
    pub fn lend_sign_ins(&self, cli: &dyn Cli, outside: &Environment) -> Result<()> {
        let (mut lent, mut is_new) = (locked(&self.lent), false);
        for sign_in in cli.sign_ins(outside) {
            let loan =
                Loan { sign_in, home: lent.home.clone(), seen: Seen::default(), updated: None };
            if let Some(index) =
                lent.loans.iter().position(|other| other.sign_in.to == loan.sign_in.to)
            {
                if lent.loans[index].sign_in.from == loan.sign_in.from {
                    loan.prepare()?;
                    continue;
                }
                // This tab uses another account, whose tokens must not be mixed with the first one's.
                lent.settle()?;
                let _ = files::open_folder(&lent.home)?
                    .remove_file(lent.loans.remove(index).sign_in.to);
            }
            loan.prepare()?;
            lent.loans.push(loan);
            is_new = true;
        }
        // No token is lent until the next host would know to take it back.
        if is_new {
            files::replace(&lent.ledger_file, lent.ledger().as_bytes())
                .with_context(|| format!("Cannot write {}", lent.ledger_file.display()))?;
        }
        lent.resume(&self.signals)
    }

    /// This blocks.
    pub fn lend_memory(&self, cli: &dyn Cli, outside: PathBuf, inside: PathBuf) -> Result<()> {
        let mut lent = locked(&self.lent);
        let known = lent.memories.get(cli.name());
        if known.is_none_or(|known| known.outside != outside || known.inside != inside) {
            lent.settle()?;
            lent.memories.insert(cli.name().into(), Memory::new(outside, inside));
        }
        lent.resume(&self.signals)
    }

    /// Takes back all that has changed, once any renewal that is under way has ended. This blocks.
    pub fn settle(&self) -> Result<()> {
        locked(&self.lent).settle()
    }

    /// Does the same for the last time, so that deleting the copies changes nothing. This blocks.
    pub fn finish(&self) -> Result<()> {
        let mut lent = locked(&self.lent);
        lent.settle()?;
        (lent.loans, lent.memories, lent.watches) = Default::default();
        Ok(())
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        // If the lock is taken, its holder is about to do this.
        if let Ok(mut lent) = self.lent.try_lock() {
            lent.settle().unwrap_or_else(janus_sys::log);
        }
    }
}

async fn follow(lent: Arc<Mutex<Lent>>, signals: Arc<Signals>) {
    loop {
        signals.changed.notified().await;
        let (lent, signals) = (lent.clone(), signals.clone());
        let answer = move || {
            let mut lent = locked(&lent);
            let Lent { loans, mask, .. } = &mut *lent;
            let gated = loans.iter_mut().find_map(|loan| Some((loan.sign_in.locks?, loan)));
            if let Some((locks, loan)) =
                gated.filter(|_| signals.knocked.swap(false, Ordering::SeqCst))
            {
                gate::let_through(loan, locks, &signals.knocked, mask)
                    .unwrap_or_else(janus_sys::log);
            }
            lent.settle().unwrap_or_else(janus_sys::log);
        };
        let _ = tokio::task::spawn_blocking(answer).await;
    }
}

impl Lent {
    /// Watches all that is lent, afresh, since a folder may have been replaced.
    fn resume(&mut self, signals: &Arc<Signals>) -> Result<()> {
        let settled = self.settle();
        let mut watches = Vec::new();
        for loan in &self.loans {
            let (from, copy) = (&loan.sign_in.from, loan.copy());
            if loan.sign_in.locks.is_some() {
                gate::close(loan)?;
            }
            // The user's file may be a link into their dotfiles.
            let real = from.canonicalize().unwrap_or(from.clone());
            let knock = loan.sign_in.locks.map(|locks| locks.renewal);
            for (file, knock) in [(&real, None), (&copy, knock)] {
                let name = file.file_name().map(OsString::from);
                watches.push(watch(&file.with_file_name(""), name, knock, signals)?);
            }
        }
        for memory in self.memories.values().filter(|memory| memory.inside.is_dir()) {
            watches.push(watch(&memory.inside, None, None, signals)?);
        }
        self.watches = watches;
        // A change may have come before its watch began.
        signals.changed.notify_one();
        settled
    }

    /// One failure does not keep the rest from being settled.
    fn settle(&mut self) -> Result<()> {
        if self.loans.is_empty() && self.memories.is_empty() {
            return Ok(());
        }
        let _lock = self.take_lock();
        let mut results: Vec<_> =
            self.loans.iter_mut().map(|loan| loan.settle(&self.mask)).collect();
        results.extend(self.memories.values_mut().map(Memory::settle));
        // Without its newest notes, the next host still finds which token is the newer.
        let ledger = self.ledger();
        if std::fs::read(&self.ledger_file).ok().as_deref() != Some(ledger.as_bytes()) {
            files::replace(&self.ledger_file, ledger.as_bytes()).unwrap_or_else(janus_sys::log);
        }
        results.into_iter().collect()
    }

    fn take_lock(&self) -> Option<std::fs::File> {
        let (lock, start) = (files::lock_file(&self.lock_file).ok()?, Instant::now());
        while lock.try_lock().is_err() && start.elapsed() < LOCK_PATIENCE {
            std::thread::sleep(LOCK_RECHECK);
        }
        Some(lock)
    }

    fn ledger(&self) -> String {
        let sign_ins =
            self.loans.iter().map(|loan| (loan.sign_in.to, (&loan.sign_in.from, &loan.seen)));
        serde_json::json!({"sign_ins": BTreeMap::from_iter(sign_ins), "memories": self.memories})
            .to_string()
    }
}

/// Signals each change to the file of this name, or with none to any file, and each knock.
fn watch(
    folder: &Path,
    name: Option<OsString>,
    knock: Option<&'static str>,
    signals: &Arc<Signals>,
) -> Result<Watch> {
    let signals = signals.clone();
    Watch::new(folder, move |event| {
        let touches = |name: &Path| event.paths.iter().any(|path| path.ends_with(name));
        let is_knock = event.kind.is_create() && knock.is_some_and(|name| touches(name.as_ref()));
        signals.knocked.fetch_or(is_knock, Ordering::SeqCst);
        if is_knock
            || event.paths.is_empty()
            || name.as_ref().is_none_or(|name| touches(name.as_ref()))
        {
            signals.changed.notify_one();
        }
    })
}

fn digest(text: &str) -> String {
    BASE64_STANDARD.encode(Sha256::digest(text))
}
