//! Gets back to a machine after a dropped link: one sign-in for all the sessions there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use janus_protocol::{Address, Environment, Size, VERSION};
use janus_sys::locked;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::Pane;
use super::sign_in::OtherVersion;
use super::ssh::Ssh;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// An unfinished line that stands this long is a prompt.
pub const PROMPT_QUIET: Duration = Duration::from_millis(300);
/// A finished line that stands this long may ask a person to do something elsewhere.
const MESSAGE_QUIET: Duration = Duration::from_secs(3);
/// It may also be a banner on a link that went silent, so the attempt ends after this long.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(300);
/// An attempt that neither prompts nor connects has met a link that went silent again.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const HUNG: Duration = Duration::from_secs(2);
/// ssh's words for what another try would not mend, and might lock the account.
const REFUSALS: [&str; 4] = [
    "Permission denied",
    "Too many authentication failures",
    "Host key verification failed",
    "Authentication failed",
];

#[derive(Clone)]
pub enum Attempt {
    Trying,
    /// The last try said this, and another will follow.
    Failed(String),
    /// ssh asks something in this pane.
    Prompting(Arc<Pane>),
    /// Nothing is tried until a person says so.
    Refused(Arc<Pane>),
}

pub struct Redial {
    link: watch::Sender<Weak<Ssh>>,
    pub attempt: watch::Sender<Attempt>,
    dialling: tokio::sync::Mutex<()>,
    nudged: Notify,
    /// This is from the latest command to reach the machine, whose key agent is likeliest to work.
    environment: Mutex<Option<Environment>>,
}

/// There is one redial for each `[user@]host`.
#[derive(Default)]
pub struct Redials(Mutex<HashMap<String, Arc<Redial>>>);

impl Redials {
    pub fn to(&self, address: &Address) -> Arc<Redial> {
        let new = || Redial {
            link: watch::Sender::default(),
            attempt: watch::Sender::new(Attempt::Trying),
            dialling: Default::default(),
            nudged: Notify::new(),
            environment: Mutex::default(),
        };
        locked(&self.0)
            .entry(address.destination().into())
            .or_insert_with(|| Arc::new(new()))
            .clone()
    }
}

impl Redial {
    /// A new launch has signed in. Sessions that are down use its link, and the others keep theirs.
    pub fn offer(&self, link: &Arc<Ssh>, environment: &Environment) {
        *locked(&self.environment) = Some(environment.clone());
        self.link.send_replace(Arc::downgrade(link));
    }

    /// After a restart no command has reached the machine yet.
    pub async fn default_to(&self, environment: impl Future<Output = Environment>) {
        if locked(&self.environment).is_none() {
            let environment = environment.await;
            locked(&self.environment).get_or_insert(environment);
        }
    }

    /// Tries again now, with the asker's variables set over those of the last try. An asker who has
    /// none, or cannot even find ssh, must not spoil all later tries.
    pub fn nudge(&self, asker: &Environment) {
        let mut environment = locked(&self.environment);
        let mut merged = environment.clone().unwrap_or_default();
        merged.overlay(asker);
        if janus_sys::find_program("ssh", &merged, "/".as_ref()).is_some() {
            *environment = Some(merged);
        }
        self.nudged.notify_waiters();
    }

    /// Returns a signed-in link. It never gives up, so the caller must.
    pub async fn link(&self, address: &Address) -> Arc<Ssh> {
        let mut offers = self.link.subscribe();
        let live = || self.link.borrow().upgrade().filter(|link| !link.ended.is_cancelled());
        loop {
            if let Some(link) = live() {
                return link;
            }
            tokio::select! {
                biased;
                _ = offers.changed() => {}
                link = self.dial(address) => return link,
            }
        }
    }

    async fn dial(&self, address: &Address) -> Arc<Ssh> {
        let _turn = self.dialling.lock().await;
        self.attempt.send_replace(Attempt::Trying);
        // After a suspend the user's ControlMaster is often dead too, and hangs whoever uses it.
        let (mut backoff, mut may_share) = (FIRST_BACKOFF, true);
        loop {
            let (pane, environment) =
                (Pane::new(Size::default()), locked(&self.environment).clone().unwrap_or_default());
            pane.say(&format!("Reconnecting to {}", address.destination()));
            let began = tokio::time::Instant::now();
            let signing_in = Ssh::sign_in(address, &environment, &pane, may_share);
            let complaint = tokio::select! {
                signed_in = signing_in => match signed_in {
                    Ok(link) => {
                        self.attempt.send_replace(Attempt::Trying);
                        self.link.send_replace(Arc::downgrade(&link));
                        return link;
                    }
                    Err(error) => describe(&error),
                },
                () = self.watch_for_prompt(&pane) => {
                    may_share = false;
                    "no answer".into()
                }
                () = self.nudged.notified() => {
                    may_share &= began.elapsed() < HUNG;
                    continue;
                }
            };
            if REFUSALS.iter().any(|refusal| complaint.contains(refusal)) {
                self.pause(&pane).await;
            } else {
                self.attempt.send_replace(Attempt::Failed(
                    complaint.lines().last().unwrap_or_default().into(),
                ));
                let _ = timeout(backoff, self.nudged.notified()).await;
                backoff = MAX_BACKOFF.min(backoff * 2);
            }
        }
    }

    /// Shows the pane to a person if ssh seems to wait for one. Returns only if the attempt has
    /// hung.
    async fn watch_for_prompt(&self, pane: &Arc<Pane>) {
        let mut changes = pane.changes();
        if timeout(ATTEMPT_TIMEOUT, changes.changed()).await.is_err() {
            return;
        }
        // A question leaves its line unfinished. A web address to visit, or a request to touch a
        // key, does not, and can be told from a banner only by how long it stands.
        let mut patience = Duration::ZERO;
        loop {
            let quiet = if pane.is_in_a_line() { PROMPT_QUIET } else { MESSAGE_QUIET };
            if timeout(quiet + patience, changes.changed()).await.is_ok() {
                continue;
            } else if pane.is_in_a_line() {
                self.attempt.send_replace(Attempt::Prompting(pane.clone()));
                return std::future::pending().await;
            } else if !patience.is_zero() {
                return;
            }
            self.attempt.send_replace(Attempt::Prompting(pane.clone()));
            patience = MESSAGE_TIMEOUT;
        }
    }

    async fn pause(&self, pane: &Arc<Pane>) {
        pane.say("\nPress Enter here, or run `janus reconnect`, to try again.");
        let mut keys = pane.take_keys();
        self.attempt.send_replace(Attempt::Refused(pane.clone()));
        let enter = async { while keys.recv().await.is_some_and(|keys| !keys.contains(&b'\r')) {} };
        tokio::select! {
            () = enter => {}
            () = self.nudged.notified() => {}
        }
        self.attempt.send_replace(Attempt::Trying);
    }
}

fn describe(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(&OtherVersion(theirs, _)) => {
            let older = if theirs < VERSION { "there" } else { "here" };
            format!("{error} The older one is {older}.")
        }
        None => format!("{error:#}"),
    }
}
