//! The state and the screen that a tab shows. Both follow from its phase, its link and what its
//! host last said, and nothing else sets them.

use std::sync::Arc;

use janus_protocol::link::Picture;
use janus_protocol::{Dialog, State, Status};
use jiff::Timestamp;

use super::lifecycle::Reason;
use super::record::Known;
use super::{Kind, Notice, Phase, TabState};
use crate::hosts::{Attempt, HostClient, Link, Pane};

const NAVIGATOR: &str = "This is a file navigator. `janus` opens the dashboard, which shows it.";
const JOINED: &str = "This agent was started outside Janus, so only its messages show here.";
const LOST: &str = "lost when its machine or host went down";

/// Where a viewer's screen comes from, and where its keys go.
#[derive(Clone)]
pub enum Source {
    Host(HostClient),
    SignIn(Arc<Pane>),
    /// This is a still picture. Keys go nowhere.
    Still(Arc<Pane>),
    /// The link is down. A viewer keeps the picture that it has, and a new one gets this.
    Stale(Arc<Pane>),
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Host(one), Self::Host(other)) => one == other,
            (Self::SignIn(one), Self::SignIn(other))
            | (Self::Still(one), Self::Still(other))
            | (Self::Stale(one), Self::Stale(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

/// How far a launch has come.
#[derive(Clone, Default)]
pub enum LaunchStep {
    #[default]
    Connecting,
    Cloning(Arc<Pane>),
    SettingUp(Arc<Pane>),
    Starting(Arc<Pane>),
}

pub struct Shown {
    pub status: Status,
    /// This is the latest request that the host has masked a secret in.
    pub masked_request: Option<Box<Dialog>>,
    pub source: Source,
    pub since: Timestamp,
    /// How often each state has been entered, so that a waiter misses no short one.
    pub entries: [u64; State::ALL.len()],
    /// Drawing a long scrollback takes time, so the pane is kept for as long as it is shown.
    still: Option<(Still, Arc<Pane>)>,
}

#[derive(Clone, PartialEq)]
enum Still {
    Picture(Option<Arc<Picture>>),
    Text(String),
}

impl Shown {
    pub fn new(conversation: Option<String>) -> Self {
        Self {
            status: Status { conversation, ..Status::default() },
            masked_request: None,
            source: Source::Still(Pane::of(None)),
            since: Timestamp::now(),
            entries: Default::default(),
            still: None,
        }
    }

    fn pane_of(&mut self, wanted: Still) -> Arc<Pane> {
        self.still.take_if(|(drawn, _)| *drawn != wanted);
        let draw = || match &wanted {
            Still::Picture(picture) => Pane::of(picture.as_deref()),
            Still::Text(text) => Pane::saying(text),
        };
        self.still.get_or_insert_with(|| (wanted.clone(), draw())).1.clone()
    }
}

impl TabState {
    /// Works out what the tab shows, after any of the things that decide it has changed.
    pub(super) fn refresh(&mut self) {
        let (status, source) = self.decide();
        if matches!(source, Source::Host(_)) {
            self.shown.still = None;
        }
        self.shown.source = source;
        self.set_status(status);
    }

    fn decide(&mut self) -> (Status, Source) {
        let (phase, link) = (self.record.phase.clone(), self.link.clone());
        let is_waiting_to_close = self.is_waiting_to_close();
        if let Some(failure) = self.failure().filter(|_| !is_waiting_to_close).map(String::from) {
            let status = self.hub_status(State::Offline, failure.lines().last());
            return (status, Source::Still(self.shown.pane_of(Still::Text(failure))));
        } else if !self.record.kind.has_program()
            && !phase.is_adopted()
            && self.record.placement.is_local()
        {
            return self.passive();
        }
        match (&phase, &link, self.reported.clone()) {
            (Phase::Closed, ..) => self.unchanged(),
            (Phase::Adopted(machine), ..) => {
                let reason = format!("by {machine}; `{}` takes it back", self.record.way_back());
                (self.hub_status(State::Adopted, Some(&reason)), Source::Still(self.last_screen()))
            }
            // Even a tab that sleeps shows ssh's question, since it may be the only one that can.
            (_, Link::Down(Attempt::Prompting(pane)), _) => {
                self.sign_in("ssh asks in the tab", pane)
            }
            (_, Link::Down(Attempt::Refused(pane)), _) => {
                self.sign_in("refused; `janus reconnect` tries again", pane)
            }
            (Phase::Ended(reason), ..) => self.at_rest(reason),
            (_, Link::Up(host), Some(status)) => (status, Source::Host(host.clone())),
            (Phase::Exited(exit), ..) => self.at_rest(&Reason::Exited(exit.clone())),
            (Phase::Ending(reason @ Reason::Exited(_)), ..) => self.at_rest(reason),
            (Phase::Launching | Phase::Passive, Link::SigningIn(pane), _) => (
                self.hub_status(State::Provisioning, Some("signing in")),
                Source::SignIn(pane.clone()),
            ),
            (Phase::Launching, ..) => self.launching(),
            (Phase::Passive, Link::Up(_), _) => self.passive(),
            (Phase::Waking(_), Link::Up(_), _) => (
                self.hub_status(State::Provisioning, Some("waking")),
                Source::Still(self.last_screen()),
            ),
            (Phase::Running, Link::Up(host), _) if host.is_outdated() => {
                let reason = format!("upgrade: {}", host.upgrade_advice());
                (self.hub_status(State::Waiting, Some(&reason)), Source::Stale(self.last_screen()))
            }
            // The host's word is about to come.
            (_, Link::Up(_) | Link::SigningIn(_), _) if !is_waiting_to_close => self.unchanged(),
            (_, Link::Connecting, _) => self.reconnecting("the hub restarted"),
            (_, Link::Down(Attempt::Failed(reason)) | Link::Failed(reason), _) => {
                self.reconnecting(reason)
            }
            _ => self.reconnecting("the link dropped"),
        }
    }

    fn unchanged(&self) -> (Status, Source) {
        (self.shown.status.clone(), self.shown.source.clone())
    }

    fn passive(&mut self) -> (Status, Source) {
        let text = if self.record.kind == Kind::Navigator { NAVIGATOR } else { JOINED };
        let status = Status { state: State::Idle, ..Status::default() };
        (status, Source::Still(self.shown.pane_of(Still::Text(text.into()))))
    }

    fn sign_in(&self, what: &str, pane: &Arc<Pane>) -> (Status, Source) {
        let status = self.hub_status(State::Waiting, Some(&format!("sign-in: {what}")));
        (status, Source::SignIn(pane.clone()))
    }

    fn launching(&mut self) -> (Status, Source) {
        let (reason, pane) = match self.launch_step.clone() {
            LaunchStep::Connecting => ("starting", self.last_screen()),
            LaunchStep::Cloning(pane) => ("cloning", pane),
            LaunchStep::SettingUp(pane) => ("running the set-up command", pane),
            LaunchStep::Starting(pane) => ("starting", pane),
        };
        (self.hub_status(State::Provisioning, Some(reason)), Source::Still(pane))
    }

    fn at_rest(&mut self, reason: &Reason) -> (Status, Source) {
        let status = match reason {
            Reason::Asleep => self
                .hub_status(State::Asleep, self.record.is_dozing.then_some("a message wakes it")),
            Reason::Moving if self.passage.is_some() => {
                self.hub_status(State::Provisioning, Some("moving"))
            }
            Reason::Stopped | Reason::Moving => self.hub_status(State::Stopped, None),
            Reason::Exited(exit) => Status {
                exit_status: exit.status,
                ..self.hub_status(State::Offline, Some(&exit.how))
            },
            Reason::Lost => self.hub_status(State::Offline, Some(LOST)),
        };
        (status, Source::Still(self.last_screen()))
    }

    fn reconnecting(&mut self, reason: &str) -> (Status, Source) {
        (self.hub_status(State::Reconnecting, Some(reason)), Source::Stale(self.last_screen()))
    }

    fn last_screen(&mut self) -> Arc<Pane> {
        self.shown.pane_of(Still::Picture(self.picture.clone()))
    }

    /// Returns a status that the hub decides, in which nothing new is known of the process.
    fn hub_status(&self, state: State, reason: Option<&str>) -> Status {
        let Status { outcome, conversation, pid, .. } = self.shown.status.clone();
        let pid = pid.filter(|_| !state.has_ended());
        Status {
            state,
            reason: reason.map(Into::into),
            outcome,
            conversation,
            pid,
            ..Status::default()
        }
    }

    fn set_status(&mut self, mut status: Status) {
        let (shown, known) = (&mut self.shown, &mut self.record.known);
        if status.state != shown.status.state {
            if status.state == State::Working && self.record.phase == Phase::Running {
                self.record.notices.retain(|notice| *notice != Notice::CutShort);
            }
            shown.entries[status.state as usize] += 1;
            shown.since = Timestamp::now();
            if status.state == known.state && known.since != Timestamp::UNIX_EPOCH {
                shown.since = known.since;
            } else if status.state != State::Reconnecting {
                let has_finished = known.state == State::Working
                    && matches!(status.state, State::Idle | State::Offline);
                let has_news = has_finished || status.state == State::Waiting;
                let unread = known.unread || has_news && self.viewers == 0;
                *known = Known { state: status.state, since: shown.since, unread, ..*known };
            }
        }
        shown.masked_request = status.masked_request.take().or(shown.masked_request.take());
        shown.status = status;
    }
}
