//! Takes one answer at a time to a tab's open request, from a person or from `-y`.

use std::time::{Duration, Instant};

use janus_protocol::client::Choice;
use janus_protocol::link::calls::Answered;
use janus_protocol::{Dialog, Need, State, Status};

use crate::answering::{ANSWER_TIMEOUT, Aim, Answering, GONE, IGNORED, is_last_question};
use crate::pending::{Requests, Step, View};
use crate::watcher::Watcher;
use crate::{Action, Moment};

const LEAVING_TIME: Duration = Duration::from_secs(2);
const MAX_SUMMARY_BYTES: usize = 300;
const MAY_HIDE_TEXT: &str = "The command has terminal escapes, so the screen may hide some of it. \
    `janus harness transcript` shows all of it. Answer it in the terminal.";

enum Work {
    Done,
    /// The program has been told, and has yet to say that this request is settled.
    Awaiting {
        key: String,
        since: Instant,
    },
    Pressing(Answering),
    /// The keys have been taken, but the question may show for a moment longer.
    Leaving {
        since: Instant,
    },
}

enum Author {
    /// This message is to follow the answer.
    Person { follow_up: Option<String> },
    /// `-y` is allowing the request with this text.
    Rule(String),
}

#[derive(Default)]
pub struct Desk {
    pub requests: Requests,
    job: Option<(Work, Author)>,
    allows_all: bool,
    /// `-y` leaves the open request to a person.
    is_stuck: bool,
    /// The last request that `-y` took on. One that it cannot settle is left to a person.
    tried: Option<u64>,
    /// This request was the last to be given an answer.
    answered: Option<u64>,
    /// This dialog has been looked up in the record.
    looked_up: Option<u64>,
    /// The last of several questions was answered from here at this time.
    last_question: Option<Instant>,
}

impl Desk {
    pub fn new(allows_all: bool) -> Self {
        Self { allows_all, ..Self::default() }
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some() || self.requests.view == View::Passing
    }

    /// Returns whether an open dialog needs no person, since it is being dealt with.
    pub fn is_passing(&self) -> bool {
        self.requests.view == View::Passing || matches!(self.job, Some((_, Author::Rule(_))))
    }

    fn open<'a>(&'a self, watcher: &'a Watcher) -> Option<&'a Dialog> {
        match &self.requests.view {
            View::Screen => watcher.status.request.as_ref(),
            View::Passing => None,
            View::Card(card) => Some(card),
        }
    }

    /// Returns the start of the request that the program has described, if one is open.
    pub fn reason(&self) -> Option<String> {
        let card = self.card()?;
        Some(format!("{}: {}", card.kind.name(), summary(card)))
    }

    fn card(&self) -> Option<&Dialog> {
        let View::Card(card) = &self.requests.view else { return None };
        Some(card)
    }

    pub fn amend(&self, status: &mut Status) {
        if self.is_passing() {
            (status.state, status.reason, status.request) = (State::Working, None, None);
        } else if let Some(card) = self.card() {
            status.state = State::Waiting;
            status.reason = self.reason();
            status.request = Some(card.clone());
        }
    }

    pub fn answer(
        &mut self,
        watcher: &Watcher,
        id: u64,
        choice: Choice,
        now: Instant,
    ) -> Result<(), String> {
        if self.job.is_some() {
            return Err("Another answer came first.".into());
        }
        let open = self.open(watcher).filter(|open| open.id == id).ok_or(GONE)?.clone();
        if self.card().is_none() && self.requests.may_hide_text() && !choice.is_denial() {
            return Err(MAY_HIDE_TEXT.into());
        }
        let follow_up = match &choice {
            Choice::DenyBecause(_) if !watcher.cli.table().has_input_box => {
                return Err("Only an agent can be told a reason. Leave out --reason.".into());
            }
            // Some CLIs tell the model nothing of a call that was refused.
            Choice::DenyBecause(reason) if !self.requests.takes_reason(id) => {
                Some(format!("I denied this: {}\n{reason}", summary(&open)))
            }
            _ => None,
        };
        self.job = Some((self.begin(watcher, &open, choice, now)?, Author::Person { follow_up }));
        self.last_question = is_last_question(&open).then_some(now);
        Ok(())
    }

    /// A CLI may end its questions with a page on which the answers are only to be confirmed.
    fn submit_answers(&mut self, watcher: &Watcher, now: Instant) {
        let Some(open) = &watcher.status.request else { return };
        let confirmation = watcher.cli.table().answers_confirmation;
        if open.choices.first().is_some_and(|first| Some(first.as_str()) == confirmation)
            && self.last_question.take().is_some_and(|since| now - since < ANSWER_TIMEOUT)
            && let Some((work, _)) = &mut self.job
        {
            let aim = Aim::at_described(Choice::Named("#1".into()), open, watcher);
            *work = Work::Pressing(Answering::new(open.id, aim, now));
        }
    }

    fn begin(
        &mut self,
        watcher: &Watcher,
        open: &Dialog,
        choice: Choice,
        now: Instant,
    ) -> Result<Work, String> {
        self.answered = Some(open.id);
        let aim = match self.requests.view {
            View::Card(_) => match self.requests.answer(open, &choice)? {
                Step::Done => return Ok(Work::Done),
                Step::Await(key) => return Ok(Work::Awaiting { key, since: now }),
                Step::Press(choice) => Aim::at_described(choice, open, watcher),
            },
            _ => Aim::at_unknown(choice, watcher)?,
        };
        let dialog = watcher.status.request.as_ref().ok_or(GONE)?.id;
        Ok(Work::Pressing(Answering::new(dialog, aim, now)))
    }

    pub fn advance(&mut self, watcher: &mut Watcher, moment: &Moment, out: &mut Vec<Action>) {
        out.extend(self.look_up(watcher, moment.now));
        self.requests.observe(watcher, moment.now);
        self.submit_answers(watcher, moment.now);
        self.is_stuck &= watcher.need.is_some();
        if let Some(result) = self.work(watcher, moment, out) {
            // An answer that changed nothing would change nothing the next time either.
            self.is_stuck =
                self.is_passing() && result.as_ref().is_err_and(|error| error == IGNORED);
            out.extend(self.conclude(result));
        }
        if self.allows_all && !self.is_stuck && self.job.is_none() {
            self.allow(watcher, moment.now, out);
        }
    }

    /// Returns whether the record has been asked about a dialog since the tab was last at rest.
    pub fn has_looked_up(&self) -> bool {
        self.looked_up.is_some()
    }

    /// Asks once for each dialog what the record says of it. Claude Code calls no hook for some.
    fn look_up(&mut self, watcher: &Watcher, now: Instant) -> Option<Action> {
        self.looked_up.take_if(|_| watcher.status.state == State::Idle);
        let &Dialog { id, kind, .. } = watcher.status.request.as_ref()?;
        let is_recorded = watcher.cli.table().recorded_requests.contains(&kind)
            || kind == Need::Permission && self.requests.is_description_late(now);
        if !is_recorded || self.looked_up.replace(id) == Some(id) {
            return None;
        }
        self.requests.is_in_touch = true;
        Some(Action::Diagnose)
    }

    /// Takes the answer a step further, and returns its result once it has one.
    fn work(
        &mut self,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Option<Result<(), String>> {
        let (now, shown) = (moment.now, self.card().map(|card| card.id));
        let is_still_shown = shown.is_some() && shown == self.answered;
        let is_hidden = watcher.status.request.is_none() && self.requests.has_card(self.answered);
        let (work, _) = self.job.as_mut()?;
        if let (Work::Pressing(answering), Some(open)) = (&mut *work, &watcher.status.request)
            && is_still_shown
        {
            answering.follow(open.id);
        }
        match work {
            // A slow program is halfway through drawing, and the request may well come back.
            Work::Pressing(answering)
                if (self.requests.view == View::Passing || is_hidden) && !answering.has_typed() =>
            {
                None
            }
            Work::Done => Some(Ok(())),
            Work::Pressing(answering)
                if shown.is_some() && !is_still_shown && !answering.has_typed() =>
            {
                Some(Err(GONE.into()))
            }
            // The next question is open, though the program may call it the same dialog.
            Work::Pressing(answering)
                if shown.is_some() && !is_still_shown && answering.result_when_closed().is_ok() =>
            {
                Some(Ok(()))
            }
            Work::Pressing(answering) => match answering.advance(watcher, moment, out)? {
                Ok(()) if is_still_shown => {
                    *work = Work::Leaving { since: now };
                    None
                }
                result => Some(result),
            },
            Work::Leaving { since } => {
                (!is_still_shown || now - *since >= LEAVING_TIME).then_some(Ok(()))
            }
            Work::Awaiting { key, .. } if !self.requests.has(key) => Some(Ok(())),
            Work::Awaiting { key, since } => (now - *since >= ANSWER_TIMEOUT).then(|| {
                self.requests.settle(key);
                Err(IGNORED.into())
            }),
        }
    }

    fn allow(&mut self, watcher: &Watcher, now: Instant, out: &mut Vec<Action>) {
        let is_new = |open: &&Dialog| open.kind == Need::Permission && Some(open.id) != self.tried;
        let Some(open) = self.open(watcher).filter(is_new) else { return };
        // Nobody is to read it, so its length is no obstacle.
        let open = Dialog { is_cut: false, ..open.clone() };
        self.tried = Some(open.id);
        let work = self.begin(watcher, &open, Choice::Allow, now);
        let problem = work.as_ref().err().cloned();
        self.job = Some((work.unwrap_or(Work::Done), Author::Rule(open.text)));
        out.extend(problem.and_then(|problem| self.conclude(Err(problem))));
    }

    /// The program has ended.
    pub fn abandon(&mut self) -> Option<Action> {
        let result = match &self.job.as_ref()?.0 {
            Work::Pressing(answering) => answering.result_when_closed(),
            _ => Ok(()),
        };
        self.conclude(result)
    }

    fn conclude(&mut self, result: Result<(), String>) -> Option<Action> {
        match (self.job.take()?.1, result) {
            (Author::Person { follow_up }, result) => {
                Some(Action::Answered(result.map(|()| Answered { follow_up })))
            }
            (Author::Rule(text), Ok(())) => {
                Some(Action::Noted(format!("Allowed once by -y: {text}")))
            }
            (Author::Rule(_), Err(error)) if error == GONE => {
                // The same request may come to light again, if its dialog was only drawn anew.
                self.tried = None;
                None
            }
            (Author::Rule(text), Err(error)) => {
                Some(Action::Noted(format!("-y left this to you. {error}\n{text}")))
            }
        }
    }
}

/// Returns the start of the request, on one line.
fn summary(dialog: &Dialog) -> String {
    let text = &dialog.text[..dialog.text.floor_char_boundary(MAX_SUMMARY_BYTES * 2)];
    let mut line = match dialog.diff {
        Some(_) => text.lines().next().unwrap_or_default().trim_end_matches(':').into(),
        None => text.replacen(":\n", ": ", 1).replace('\n', " · "),
    };
    janus_protocol::shorten(&mut line, MAX_SUMMARY_BYTES);
    line
}
