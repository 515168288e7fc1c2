//! Gets back to a machine after a dropped link: one sign-in for all the sessions there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use janus_protocol::{Address, Environment, Size, VERSION};
use janus_sys::locked;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::ssh::{OtherVersion, Ssh};
use crate::pane::Pane;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// An unfinished line that stands this long is a prompt.
const PROMPT_QUIET: Duration = Duration::from_millis(300);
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
    /// With what the last try said.
    Retrying(Option<String>),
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
    /// That of the latest command to reach this machine, whose key agent is the likeliest to work.
    environment: Mutex<Option<Environment>>,
}

/// By `[user@]host`.
#[derive(Default)]
pub struct Redials(Mutex<HashMap<String, Arc<Redial>>>);

impl Redials {
    pub fn to(&self, address: &Address) -> Arc<Redial> {
        let new = || Redial {
            link: watch::Sender::default(),
            attempt: watch::Sender::new(Attempt::Retrying(None)),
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
    /// A new launch has signed in. Sessions that are down ride along; those that are up keep their own.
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

    pub fn nudge(&self, environment: &Environment) {
        *locked(&self.environment) = Some(environment.clone());
        self.nudged.notify_waiters();
    }

    /// Never gives up; the caller does.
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
        self.attempt.send_replace(Attempt::Retrying(None));
        // After a suspend the user's ControlMaster is often dead too, and hangs whoever uses it.
        let (mut backoff, mut may_share) = (FIRST_BACKOFF, true);
        loop {
            let (pane, environment) =
                (Pane::new(Size::default()), locked(&self.environment).clone().unwrap_or_default());
            pane.say(&format!("Reconnecting to {}", address.destination()));
            let began = tokio::time::Instant::now();
            let complaint = tokio::select! {
                signed_in = Ssh::sign_in(address, &environment, &pane, may_share) => match signed_in {
                    Ok(link) => {
                        self.attempt.send_replace(Attempt::Retrying(None));
                        self.link.send_replace(Arc::downgrade(&link));
                        return link;
                    }
                    Err(error) => match error.downcast_ref() {
                        Some(&OtherVersion(theirs)) => format!("{error} The older one is {}.", if theirs < VERSION { "there" } else { "here" }),
                        None => format!("{error:#}"),
                    },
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
                self.attempt
                    .send_replace(Attempt::Retrying(complaint.lines().last().map(Into::into)));
                let _ = timeout(backoff, self.nudged.notified()).await;
                backoff = MAX_BACKOFF.min(backoff * 2);
            }
        }
    }

    /// Returns only if the attempt has hung without asking anything.
    async fn watch_for_prompt(&self, pane: &Arc<Pane>) {
        let mut changes = pane.changes();
        while timeout(ATTEMPT_TIMEOUT, changes.changed()).await.is_ok() {
            sleep(PROMPT_QUIET).await;
            let asks = pane.read(|screen| {
                let line = screen.row(screen.cursor().row).text();
                line.ends_with([':', '?'])
            });
            if asks {
                self.attempt.send_replace(Attempt::Prompting(pane.clone()));
                std::future::pending().await
            }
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
        self.attempt.send_replace(Attempt::Retrying(None));
    }
}
