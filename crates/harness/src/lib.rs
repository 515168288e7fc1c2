//! What Janus knows about the programs in its tabs: how to start them, what state they are in, and
//! how to give them text and answers.
//!
//! [`Agent`] decides, given a screen and a time; its owner does the typing. All that is particular
//! to one program is in its module under `cli`.

mod answering;
mod cli;
mod delivery;
mod draft;
mod evidence;
pub mod keys;
mod markers;
mod menu;
mod needs;
mod record;
mod reports;
mod sign_in;
pub mod storage;
mod warm_up;
mod watcher;

use std::time::{Duration, Instant};

use janus_protocol::client::Choice;
use janus_protocol::link::SendOutcome;
use janus_protocol::{Hold, SendId, State, Status};
use janus_screen::Report;

pub use cli::{
    Cli, KNOWN, Listener, PROGRAM_VARIABLE, Setup, Table, behind, for_program, forget_workspace,
    has_messages, known_names,
};
pub use delivery::check_text;
pub use evidence::{Event, Moment};
pub use markers::remove_markers;
pub use menu::position_of;
pub use needs::{Account, Belonging, Cloud, Named, Needs, Places, Sharing};
pub use record::{Batch, is_conversation_id};
pub use sign_in::{Entries, KeychainItem, Locks, Shape, SignIn};
pub use storage::own_home;

use answering::Answering;
use delivery::{Delivery, Leftover};
use draft::Draft;
use evidence::Need;
use keys::Key;
use watcher::Watcher;

/// After any output or key the screen is read often, then seldom, then not at all.
const ALERT: (Duration, Duration) = (Duration::from_millis(500), Duration::from_millis(25));
const WATCHFUL: (Duration, Duration) = (Duration::from_secs(3), Duration::from_millis(200));

#[derive(Debug, PartialEq)]
pub enum Action {
    Type(Vec<u8>),
    SendEnded(SendId, SendOutcome),
    /// Ends the call to [`Agent::answer`].
    Answered(Result<(), String>),
    /// For the feed.
    Noted(String),
    /// A trust dialog has closed, one way or the other.
    TrustDecided,
}

#[derive(Default)]
pub struct Options {
    pub has_first_prompt: bool,
    pub conversation: Option<String>,
    /// The program is to open that conversation again.
    pub is_resuming: bool,
    /// `-y`.
    pub allows_all: bool,
}

pub struct Agent {
    watcher: Watcher,
    draft: Draft,
    delivery: Delivery,
    answering: Answering,
    is_asked_for_trust: bool,
}

impl Agent {
    pub fn new(cli: &'static dyn Cli, options: &Options, now: Instant) -> Self {
        Self {
            watcher: Watcher::new(cli, options, now),
            draft: Draft::default(),
            delivery: Delivery::default(),
            answering: Answering::new(options.allows_all),
            is_asked_for_trust: false,
        }
    }

    /// A request that `-y` is about to allow needs no person, so the tab is not waiting.
    pub fn status(&self) -> Status {
        let status = self.watcher.status.clone();
        if self.answering.is_automatic() && self.watcher.need == Some(Need::Permission) {
            return Status { state: State::Working, reason: None, request: None, ..status };
        }
        status
    }

    pub fn saw_event(&mut self, event: Event, now: Instant) {
        self.watcher.saw_event(event, now);
    }

    /// Returns the sends that had not been typed yet, and now never will be.
    pub fn withdraw(&mut self, ids: &[SendId]) -> Vec<SendId> {
        self.delivery.withdraw(ids)
    }

    pub fn saw_output(&mut self, reports: Vec<Report>, now: Instant) {
        self.watcher.saw_output(reports, now);
    }

    /// A person's keys are on their way to the program.
    pub fn saw_keys(&mut self, bytes: &[u8], moment: &Moment) {
        let Some(key) = keys::classify(bytes) else { return };
        self.watcher.saw_key(key, moment.now);
        self.delivery.saw_key(self.watcher.status.state);
        // A shell's job takes these for itself. Only text typed ahead reaches the next prompt.
        let is_for_a_job = self.watcher.cli.table().is_shell
            && moment.has_foreground_job
            && (!moment.discipline.by_line || key == Key::Other);
        if self.watcher.status.state != State::Waiting && !is_for_a_job {
            self.draft.saw_key(key, moment.screen, moment.now);
        }
    }

    /// Whether a person's keys should wait a moment, because they would land inside a message.
    pub fn is_typing(&self, now: Instant) -> bool {
        self.delivery.is_typing(now)
    }

    /// Returns the outcome if this id has been through already.
    pub fn send(&mut self, id: SendId, text: String, now: bool) -> Option<SendOutcome> {
        self.delivery.accept(id, text, now)
    }

    /// Why this send has not been typed; `None` while it is on its way.
    pub fn why_held(&self, id: SendId, now: Instant) -> Option<Hold> {
        self.delivery.why_held(id, now)
    }

    pub fn answer(&mut self, dialog: u64, choice: Choice, now: Instant) -> Result<(), String> {
        self.answering.begin(&self.watcher, dialog, choice, now)
    }

    pub fn advance(&mut self, moment: &Moment) -> Vec<Action> {
        let mut actions = Vec::new();
        self.watcher.read(moment);
        match (self.watcher.need, self.watcher.status.state) {
            (Some(Need::Trust), _) => self.is_asked_for_trust = true,
            (_, State::Provisioning) => {}
            _ => actions.extend(
                std::mem::take(&mut self.is_asked_for_trust).then_some(Action::TrustDecided),
            ),
        }
        let presence = self.draft.presence(&self.watcher, moment);
        self.answering.advance(&mut self.watcher, moment, &mut actions);
        let left = self.delivery.advance(&mut self.watcher, presence, moment, &mut actions);
        match left {
            Some(Leftover::InView { line_before }) => self.draft.adopt(line_before),
            Some(Leftover::WithPerson { line_before }) if self.draft.has_keys() => {
                self.draft.adopt(line_before);
            }
            _ => {}
        }
        actions
    }

    /// The program has exited, or is being ended: what was half done is reported, and the rest
    /// stays with the hub.
    pub fn abandon(&mut self, has_exited: bool) -> Vec<Action> {
        self.answering.abandon().into_iter().chain(self.delivery.abandon(has_exited)).collect()
    }

    /// When to call [`Self::advance`] if nothing else happens.
    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        let quiet = now - self.watcher.last_activity;
        if quiet < ALERT.0 || self.answering.is_busy() {
            Some(now + ALERT.1)
        } else if quiet < WATCHFUL.0 || self.watcher.is_unsettled(now) || self.delivery.is_busy() {
            Some(now + WATCHFUL.1)
        } else {
            None
        }
    }
}
