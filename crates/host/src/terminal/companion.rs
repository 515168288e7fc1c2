//! What goes on beside a terminal for an agent CLI: its conversation, its events and its trust.

use std::sync::Arc;
use std::time::{Duration, Instant};

use janus_harness::{Agent, Cli, DIAGNOSIS_TIME, Event, Listener};
use janus_protocol::feed::Change;
use janus_protocol::{Environment, WorkspaceId};
use janus_secrets::Mask;
use tokio::sync::mpsc;

use super::feed::FeedReader;
use crate::program::Trust;

const MAX_EVENTS: usize = 64;
/// A CLI stores the answer to its trust dialog a moment after the dialog closes.
const TRUST_CHECKS: usize = 20;
const DIAGNOSIS_INTERVAL: Duration = Duration::from_millis(50);
const TRUST_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct Companion {
    pub cli: &'static dyn Cli,
    pub feed: Arc<FeedReader>,
    pub events: mpsc::Receiver<Event>,
    sender: mpsc::Sender<Event>,
    /// This is the foreground job of a shell as it was last seen, and the CLI that it is.
    guest: Option<(u32, Option<&'static dyn Cli>)>,
    environment: Environment,
    trust: Option<Arc<Trust>>,
    /// The last word of the title, which stays while a spinner turns ahead of it.
    title_end: String,
    pub workspace: Option<WorkspaceId>,
}

/// What a companion needs to know of its program's start.
pub struct Circumstances {
    pub cli: &'static dyn Cli,
    pub environment: Environment,
    pub workspace: Option<WorkspaceId>,
    pub mask: Mask,
    pub trust: Option<Trust>,
}

impl Companion {
    /// Also returns the way in for the tab's hooks.
    pub fn new(
        Circumstances { cli, environment, workspace, mask, trust }: Circumstances,
        listener: Option<Listener>,
    ) -> (Self, mpsc::Sender<Event>) {
        let (sender, events) = mpsc::channel(MAX_EVENTS);
        if let Some(listener) = listener {
            let sender = sender.clone();
            std::thread::spawn(move || {
                listener(&|event| {
                    event.map_or(!sender.is_closed(), |event| sender.blocking_send(event).is_ok())
                })
            });
        }
        // A shell has no record, and hundreds of them would each keep two copies.
        let environment =
            if !cli.table().records.is_empty() { environment } else { Default::default() };
        let feed = FeedReader::new(cli, environment.clone(), mask);
        let trust = trust.map(Arc::new);
        (
            Self {
                cli,
                feed,
                events,
                sender: sender.clone(),
                guest: None,
                environment,
                trust,
                title_end: String::new(),
                workspace,
            },
            sender,
        )
    }

    pub fn pass_on(&self, event: Event, agent: &mut Agent, now: Instant) {
        match event {
            Event::Measured(gauges) => self.feed.measure(gauges),
            Event::Drafted { conversation, key, entry } => {
                self.feed.change(Some(format!("{conversation}:{key}")), Change::Draft(entry));
            }
            Event::Saying(text) => self.feed.say(&text),
            Event::SayingMore(text) => self.feed.say_more(&text),
            Event::Rewound { conversation, key } => {
                self.feed.change(Some(format!("{conversation}:{key}")), Change::Rewind);
            }
            event => agent.saw_event(event, now),
        }
    }

    /// Passes on what the end of the record says, until it gives the reason for a failed turn or the
    /// time is up.
    pub fn diagnose(&self) {
        let (feed, sender, began) = (self.feed.clone(), self.sender.clone(), Instant::now());
        tokio::task::spawn_blocking(move || {
            let mut length = 0;
            while began.elapsed() < DIAGNOSIS_TIME {
                // A dialog may be drawn before its own row is written, so requests are read on.
                for event in feed.read_end(&mut length).into_iter().flatten() {
                    let is_final = matches!(event, Event::Failed(_));
                    if sender.blocking_send(event).is_err() || is_final {
                        return;
                    }
                }
                std::thread::sleep(DIAGNOSIS_INTERVAL);
            }
        });
    }

    /// Returns the known CLI that this job of a shell is. A job that reads whole lines has no screen
    /// to follow, or has not drawn it yet.
    pub fn guest(&mut self, job: Option<u32>, reads_keys: bool) -> Option<&'static dyn Cli> {
        self.guest.take_if(|(known, _)| Some(*known) != job);
        let job = job.filter(|_| reads_keys || self.guest.is_some())?;
        let identify = || (job, janus_harness::started_as(&janus_sys::arguments_of(job)));
        self.guest.get_or_insert_with(identify).1
    }

    pub fn read_title(&mut self, title: &str, agent: &mut Agent, now: Instant) {
        let end = title.rsplit(' ').next().unwrap_or_default();
        if end != self.title_end {
            self.title_end = end.into();
            if let Some(event) = self.cli.conversation_in_title(title, &self.environment) {
                agent.saw_event(event, now);
            }
        }
    }

    pub fn remember_trust(&self) {
        let Some(trust) = self.trust.clone() else { return };
        let environment = self.environment.clone();
        tokio::task::spawn_blocking(move || {
            for _ in 0..TRUST_CHECKS {
                if trust.remember(&environment).unwrap_or(true) {
                    return;
                }
                std::thread::sleep(TRUST_CHECK_INTERVAL);
            }
        });
    }
}
