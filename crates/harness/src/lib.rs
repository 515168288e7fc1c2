//! What Janus knows about the programs in its tabs: how to start them, what state they are in, and
//! how to give them text and answers.
//!
//! [`Agent`] decides, given a screen and a time; its owner does the typing. All that is particular
//! to one program is in its module under `cli`.

mod aftermath;
mod answering;
mod cli;
mod commands;
pub mod conversation;
mod delivery;
mod desk;
mod diff;
mod draft;
mod evidence;
mod interrupting;
mod json;
pub mod keys;
mod markers;
mod memo;
mod menu;
mod needs;
mod patterns;
mod pending;
mod record;
mod reports;
mod request;
mod setback;
mod sign_in;
pub mod storage;
mod warm_up;
mod watcher;

use std::time::{Duration, Instant};

use janus_protocol::client::Choice;
use janus_protocol::link::SendOutcome;
use janus_protocol::link::calls::Answered;
use janus_protocol::{Hold, Need, SendId, State, Status};
use janus_screen::Report;

pub use aftermath::DIAGNOSIS_TIME;
pub use cli::{
    Cli, Joining, KNOWN, Listener, PROGRAM_VARIABLE, Setup, Table, behind, for_program,
    forget_workspace, has_messages, known_names, started_as,
};
pub use delivery::check_text;
pub use evidence::{Event, Hook, Moment};
pub use markers::remove_markers;
pub use memo::Memo;
pub use menu::position_of;
pub use needs::{Account, Belonging, Cloud, Named, Needs, Places, Sharing};
pub use patterns::Patterns;
pub use record::{Batch, is_conversation_id};
pub use request::{Asked, Subject, Way, card};
pub use sign_in::{Entries, KeychainItem, Locks, Shape, SignIn};
pub use storage::own_home;

use aftermath::Aftermath;
use delivery::{Delivery, Leftover};
use desk::Desk;
use draft::Draft;
use interrupting::Interrupting;
use keys::Key;
use watcher::Watcher;

/// After any output or key the screen is read often, then seldom, then not at all.
const ALERT: (Duration, Duration) = (Duration::from_millis(500), Duration::from_millis(25));
const WATCHFUL: (Duration, Duration) = (Duration::from_secs(3), Duration::from_millis(200));
/// The prompt that failed is in the conversation already, so it is not sent again.
const RESUMPTION: &str = "Continue. The usage limit has been reset.";

#[derive(Debug, PartialEq)]
pub enum Action {
    Type(Vec<u8>),
    SendEnded(SendId, SendOutcome),
    /// Ends the call to [`Agent::answer`].
    Answered(Result<Answered, String>),
    /// Ends the call to [`Agent::interrupt`].
    Interrupted(Result<(), String>),
    /// A failed turn or an open dialog is to be looked up in the record, and told of in events.
    Diagnose,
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
    pub patterns: Patterns,
}

pub struct Agent {
    watcher: Watcher,
    draft: Draft,
    delivery: Delivery,
    desk: Desk,
    aftermath: Aftermath,
    interrupting: Option<Interrupting>,
    /// This is the tab's own program, although another may have the terminal.
    own: &'static dyn Cli,
    /// These are the commands of its background tasks by their ids, if it names them.
    background: Option<Vec<(String, String)>>,
    is_asked_for_trust: bool,
}

impl Agent {
    pub fn new(cli: &'static dyn Cli, options: &Options, now: Instant) -> Self {
        Self {
            watcher: Watcher::new(cli, options, now),
            draft: Draft::default(),
            delivery: Delivery::default(),
            desk: Desk::new(options.allows_all),
            aftermath: Aftermath::new(options.is_resuming),
            interrupting: None,
            own: cli,
            background: None,
            is_asked_for_trust: false,
        }
    }

    /// Returns how long the program may take to echo a key, before a guess at that echo is wrong.
    pub fn echo_grace(&self) -> Duration {
        self.watcher.cli.table().echo_grace
    }

    pub fn status(&self) -> Status {
        let mut status = self.watcher.status.clone();
        if status.state == State::Provisioning && self.watcher.cli.name() != self.own.name() {
            status.state = State::Working;
        }
        self.desk.amend(&mut status);
        self.aftermath.amend(&mut status);
        let is_plain =
            |hold: &&Hold| matches!(hold, Hold::Working | Hold::Starting | Hold::Dialog(_));
        status.held =
            self.delivery.held.as_ref().filter(|hold| !is_plain(hold)).map(Hold::to_string);
        status.background = self.background.as_ref().map(|tasks| {
            let is_at_work = |id: &str| self.watcher.reports.parts_at_work().any(|own| own == id);
            tasks
                .iter()
                .filter(|(id, _)| is_at_work(id))
                .map(|(_, command)| command.clone())
                .collect()
        });
        status
    }

    pub fn saw_event(&mut self, event: Event, now: Instant) {
        self.desk.requests.is_in_touch = !matches!(event, Event::Silenced);
        self.watcher.last_activity = now;
        match event {
            Event::Asked(asked) => self.desk.requests.add(asked, now),
            Event::Unanswered(asked) if self.desk.has_looked_up() => {
                self.desk.requests.add(asked, now)
            }
            Event::Unanswered(_) => {}
            Event::Settled(key) => self.desk.requests.settle(&key),
            Event::Failed(setback) => self.aftermath.learn(setback, &self.watcher),
            Event::Retrying(setback) => self.aftermath.retrying = setback,
            Event::Background(tasks) => self.background = Some(tasks),
            event => self.watcher.saw_event(event, now),
        }
    }

    /// Returns the sends that had not been typed yet, and now never will be.
    pub fn withdraw(&mut self, ids: &[SendId]) -> Vec<SendId> {
        self.delivery.withdraw(ids)
    }

    pub fn withdraw_all(&mut self) {
        self.withdraw(&self.delivery.queued());
    }

    pub fn saw_output(&mut self, reports: Vec<Report>, now: Instant) {
        self.watcher.saw_output(reports, now);
    }

    /// A person's keys are on their way to the program.
    pub fn saw_keys(&mut self, bytes: &[u8], moment: &Moment) {
        let Some(key) = keys::classify(bytes) else { return };
        self.watcher.saw_key(key, moment.now);
        if matches!(key, Key::Enter | Key::Escape) {
            self.aftermath.leave_to_person();
        }
        self.delivery.saw_key(self.watcher.status.state);
        // A shell's job takes these for itself. Only text typed ahead reaches the next prompt.
        let is_for_a_job = self.watcher.cli.table().is_shell
            && moment.has_foreground_job
            && (!moment.discipline.by_line || key == Key::Other);
        if self.watcher.status.state != State::Waiting && !is_for_a_job {
            // A message's text is about to leave the line, so that is not how an empty one looks.
            if let Some(line_before) = self.delivery.line_before_message(moment.screen)
                && !self.draft.has_keys()
            {
                self.draft.adopt(line_before.into());
            }
            self.draft.saw_key(key, moment.screen, moment.now);
        }
    }

    /// Whether a person's keys should wait a moment, because they would land inside a message.
    pub fn is_typing(&self, now: Instant) -> bool {
        self.delivery.is_typing(now)
    }

    /// Returns whether ending the program now would cut nothing short.
    pub fn is_at_rest(&mut self, moment: &Moment) -> bool {
        let status = self.status();
        status.state == State::Idle
            && status.background.is_none_or(|commands| commands.is_empty())
            && self.aftermath.hold().is_none()
            && self.delivery.queued().is_empty()
            && self.draft.presence(&self.watcher, moment) == draft::Presence::None
    }

    /// Returns the outcome if this id has been through already.
    pub fn send(&mut self, id: SendId, text: String, now: bool) -> Option<SendOutcome> {
        self.delivery.accept(id, text, now)
    }

    /// Why this send has not been typed; `None` while it is on its way.
    pub fn why_held(&self, id: SendId, now: Instant) -> Option<Hold> {
        let is_passing = |hold: &Hold| matches!(hold, Hold::Dialog(_)) && self.desk.is_passing();
        self.delivery
            .why_held(id, now)
            .map(|hold| if is_passing(&hold) { Hold::Working } else { hold })
    }

    pub fn answer(&mut self, dialog: u64, choice: Choice, now: Instant) -> Result<(), String> {
        self.desk.answer(&self.watcher, dialog, choice, now)
    }

    pub fn interrupt(&mut self, now: Instant) {
        self.aftermath.leave_to_person();
        self.interrupting.get_or_insert_with(|| Interrupting::new(&self.watcher, now));
    }

    /// A known CLI has been started in the tab's shell, or has left it.
    pub fn host(&mut self, guest: Option<&'static dyn Cli>) -> Vec<Action> {
        let cli = guest.unwrap_or(self.own);
        if cli.name() == self.watcher.cli.name() {
            return Vec::new();
        }
        self.watcher.follow(cli);
        (self.draft, self.aftermath) = Default::default();
        let mut ended = Vec::from_iter(self.delivery.start_anew());
        if guest.is_none() {
            ended.extend(self.delivery.refuse_all());
        }
        ended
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
        self.desk.advance(&mut self.watcher, moment, &mut actions);
        if let Some(interrupting) = &mut self.interrupting
            && let Some(result) = interrupting.advance(&mut self.watcher, moment, &mut actions)
        {
            self.interrupting = None;
            actions.push(Action::Interrupted(result));
        }
        if self.aftermath.advance(&self.watcher, moment.now, &mut actions) {
            self.delivery.lead_with(RESUMPTION);
        }
        let interruption = self.interrupting.as_ref().map(|_| Hold::Working);
        self.delivery.barrier = self.desk.reason().map(Hold::Dialog).or(interruption);
        self.delivery.pause =
            self.aftermath.hold().or(self.desk.is_busy().then_some(Hold::Working));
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
        let interrupted = self.interrupting.take().map(|_| Action::Interrupted(Ok(())));
        [self.desk.abandon(), interrupted, self.delivery.abandon(has_exited)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// When to call [`Self::advance`] if nothing else happens.
    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        let quiet = now - self.watcher.last_activity;
        if quiet < ALERT.0 || self.desk.is_busy() || self.interrupting.is_some() {
            Some(now + ALERT.1)
        } else if quiet < WATCHFUL.0
            || self.watcher.is_unsettled(now)
            || self.delivery.is_busy()
            || self.desk.requests.is_unsettled()
        {
            Some(now + WATCHFUL.1)
        } else {
            self.aftermath.next_look(now)
        }
    }
}
