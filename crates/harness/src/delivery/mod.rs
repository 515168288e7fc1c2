//! Submits messages: each once, whole, alone and in order, or says that it could not.

mod attempt;
mod memo;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use janus_protocol::client::MAX_TEXT_BYTES;
use janus_protocol::link::SendOutcome;
use janus_protocol::{Hold, SendId, State};
use janus_screen::Screen;

use crate::draft::Presence;
use crate::evidence::cursor_line;
use crate::warm_up::WarmUp;
use crate::watcher::Watcher;
use crate::{Action, Moment, commands};
pub use attempt::Leftover;
use attempt::{Attempt, ENTER_RETRY, Progress, SHOW_TIMEOUT, unconfirmed};
pub use memo::DeliveryMemo;

const REMEMBERED_OUTCOMES: usize = 1024;
/// The longest that a person's keys are kept waiting.
const KEYBOARD_HOLD: Duration = Duration::from_secs(3);
/// After this the sender hears that the message is still on its way.
const SLOW: Duration = Duration::from_secs(15);

/// Returns the text as it will be typed.
pub fn check_text(text: &str) -> Result<String, String> {
    if text.len() > MAX_TEXT_BYTES {
        return Err("The text is over 1 MiB. Put it in a file, and send the file's name.".into());
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    match text.chars().find(|&each| each.is_control() && each != '\n' && each != '\t') {
        Some(control) => Err(format!(
            "The text holds the control character {control:?}, which would act as a key. Use `janus keys` for keys."
        )),
        None if text.trim().is_empty() => {
            Err("The text is empty. `janus keys <label> Enter` presses Enter.".into())
        }
        None => Ok(text.trim_end_matches('\n').into()),
    }
}

struct Message {
    id: SendId,
    text: Arc<str>,
    now: bool,
}

#[derive(Default)]
pub struct Delivery {
    queue: VecDeque<Message>,
    attempt: Option<Attempt>,
    warm_up: WarmUp,
    pub held: Option<Hold>,
    /// Only an urgent message passes this.
    pub pause: Option<Hold>,
    /// Nothing passes this, such as a request whose dialog may not be drawn yet.
    pub barrier: Option<Hold>,
    undecided_since: Option<Instant>,
    hidden_since: Option<Instant>,
    /// A refused command was erased then, and the input box has not been seen empty since.
    erased: Option<Instant>,
    pub outcomes: VecDeque<(SendId, SendOutcome)>,
}

impl Delivery {
    pub fn accept(&mut self, id: SendId, text: String, now: bool) -> Option<SendOutcome> {
        if let Some((_, outcome)) = self.outcomes.iter().find(|(done, _)| *done == id) {
            return Some(outcome.clone());
        }
        if self.queue.iter().all(|message| message.id != id) {
            self.queue.push_back(Message { id, text: text.into(), now });
        }
        None
    }

    /// Puts a message of Janus's own ahead of all that have not been typed.
    pub fn lead_with(&mut self, text: &str) {
        let message = Message { id: SendId::random(), text: text.into(), now: false };
        self.queue.insert(self.attempt.is_some().into(), message);
    }

    /// The CLI that the messages were for has left, and its shell would run them as commands.
    pub fn refuse_all(&mut self) -> Vec<Action> {
        let mut ended = Vec::from_iter(self.abandon(true));
        let reason = "the agent that it was for has exited, and the shell would have run it";
        ended.extend(std::iter::from_fn(|| {
            self.finish(SendOutcome::Refused { reason: reason.into() })
        }));
        ended
    }

    /// Another program has the terminal now. A message that was submitted has started it, and its
    /// screen says nothing about that message.
    pub fn start_anew(&mut self) -> Option<Action> {
        self.warm_up = WarmUp::default();
        self.attempt.take_if(|attempt| attempt.enter.is_some())?;
        self.finish(SendOutcome::Delivered)
    }

    pub fn queued(&self) -> Vec<SendId> {
        self.queue.iter().map(|message| message.id).collect()
    }

    pub fn withdraw(&mut self, ids: &[SendId]) -> Vec<SendId> {
        let typed = self.queue.front().filter(|_| self.attempt.is_some()).map(|message| message.id);
        let is_done = |id: &SendId| self.outcomes.iter().any(|(done, _)| done == id);
        let withdrawn: Vec<_> =
            ids.iter().copied().filter(|id| Some(*id) != typed && !is_done(id)).collect();
        self.queue.retain(|message| !withdrawn.contains(&message.id));
        withdrawn
    }

    pub fn why_held(&self, id: SendId, now: Instant) -> Option<Hold> {
        if self.queue.front().is_some_and(|first| first.id != id) {
            return Some(self.held.clone().unwrap_or(Hold::EarlierMessage));
        }
        let is_slow = self.attempt.as_ref().is_some_and(|attempt| now - attempt.typed > SLOW);
        // A slow program may be seen halfway through drawing its input box.
        let is_passing = self.hidden_since.is_some_and(|since| now - since < ENTER_RETRY);
        self.held.clone().filter(|_| !is_passing).or(is_slow.then_some(Hold::Unread))
    }

    pub fn is_busy(&self) -> bool {
        self.attempt.is_some() && self.held.is_none()
    }

    pub fn is_typing(&self, now: Instant) -> bool {
        let is_warming_up =
            self.warm_up.is_under_way() && self.held.is_none() && !self.queue.is_empty();
        is_warming_up
            || self.attempt.as_ref().is_some_and(|attempt| {
                attempt.enter.is_none()
                    && !attempt.met_dialog
                    && now - attempt.typed < KEYBOARD_HOLD
            })
    }

    /// Returns the cursor's line as it was before the message that is being typed on it.
    pub fn line_before_message(&self, screen: &Screen) -> Option<&str> {
        let before = self.attempt.as_ref()?.line_before.as_str();
        cursor_line(screen).starts_with(before).then_some(before)
    }

    pub fn saw_key(&mut self, state: State) {
        if let Some(attempt) = &mut self.attempt {
            attempt.met_person |= state != State::Waiting;
        }
    }

    pub fn abandon(&mut self, has_exited: bool) -> Option<Action> {
        let outcome = match self.attempt.take()?.enter {
            // Such as `exit`.
            Some(_) if has_exited => SendOutcome::Delivered,
            Some(_) => unconfirmed("the program was ended just after Enter was pressed"),
            None => unconfirmed("the program ended before Enter was pressed"),
        };
        self.finish(outcome)
    }

    fn finish(&mut self, outcome: SendOutcome) -> Option<Action> {
        let id = self.queue.pop_front()?.id;
        if self.outcomes.len() == REMEMBERED_OUTCOMES {
            self.outcomes.pop_front();
        }
        self.outcomes.push_back((id, outcome.clone()));
        Some(Action::SendEnded(id, outcome))
    }

    pub fn advance(
        &mut self,
        watcher: &mut Watcher,
        draft: Presence,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Option<Leftover> {
        self.held = None;
        let hidden_since = self.hidden_since.take().unwrap_or(moment.now);
        // Someone who keeps typing has a draft, whether or not it shows yet.
        let undecided_since =
            self.undecided_since.take().filter(|_| draft == Presence::TooSoonToTell);
        self.undecided_since =
            undecided_since.or((draft == Presence::TooSoonToTell).then_some(moment.now));
        let has_draft = draft == Presence::Draft
            || undecided_since.is_some_and(|since| moment.now - since > ENTER_RETRY);
        // `now` overtakes only messages that wait for the turn's end.
        if self.attempt.is_none()
            && (watcher.is_in_turn || self.pause.is_some())
            && obstacle(watcher, true, has_draft).is_none()
            && let Some(urgent) = self.queue.iter().position(|message| message.now)
        {
            self.queue.make_contiguous()[..=urgent].rotate_right(1);
        }
        let message = self.queue.front()?;
        let Some(attempt) = &mut self.attempt else {
            if let Some(reason) = commands::refusal(&message.text, watcher.cli.table()) {
                watcher.last_activity = moment.now;
                out.extend(self.finish(SendOutcome::Refused { reason }));
                return None;
            }
            let pause = self.pause.clone().filter(|_| !message.now);
            self.held = self
                .barrier
                .clone()
                .or(obstacle(watcher, message.now, has_draft && !self.warm_up.is_under_way()))
                .or(pause);
            self.hidden_since = (self.held == Some(Hold::InputHidden)).then_some(hidden_since);
            if let Some(input) = watcher.input.as_ref().filter(|_| self.held.is_none())
                && watcher.cli.table().drops_early_keys
                && self.warm_up != WarmUp::Done
            {
                self.warm_up.advance(input, moment.now, out);
                watcher.last_activity = moment.now;
                return None;
            }
            // The next message would take what is left of it on the screen for its own text.
            let is_empty = watcher.input.as_ref().is_some_and(String::is_empty);
            self.erased = self.erased.filter(|&at| !is_empty && moment.now - at < SHOW_TIMEOUT);
            if self.erased.is_some() {
                watcher.last_activity = moment.now;
            } else if self.held.is_none() && draft == Presence::None {
                self.attempt = Some(Attempt::begin(&message.text, watcher, moment, out));
            }
            return None;
        };
        let progress = if let Some(enter) = &mut attempt.enter
            && enter.may_be_swallowed(watcher)
        {
            enter.pressed = moment.now;
            self.held = obstacle(watcher, message.now, false);
            Progress::Pending
        } else if attempt.enter.is_some() {
            attempt.confirm(&message.text, watcher, moment, out)
        } else if watcher.status.state == State::Waiting || self.barrier.is_some() {
            (attempt.met_dialog, attempt.taken) = (true, None);
            self.held = self.barrier.clone().or(obstacle(watcher, message.now, false));
            Progress::Pending
        } else {
            attempt.submit(&message.text, watcher, moment, out)
        };
        match progress {
            Progress::Pending => {}
            Progress::Retype => self.attempt = None,
            Progress::Ended(outcome) => {
                let leftover = match outcome {
                    SendOutcome::Delivered => None,
                    SendOutcome::Refused { .. } => {
                        self.erased = Some(moment.now);
                        None
                    }
                    _ => attempt.leftover(&message.text, watcher, moment.screen),
                };
                self.attempt = None;
                watcher.last_activity = moment.now;
                out.extend(self.finish(outcome));
                return leftover;
            }
        }
        None
    }
}

fn obstacle(watcher: &Watcher, now: bool, has_draft: bool) -> Option<Hold> {
    match watcher.status.state {
        State::Provisioning => Some(Hold::Starting),
        State::Waiting => watcher.status.reason.clone().map(Hold::Dialog),
        State::Working if !now => Some(Hold::Working),
        _ if watcher.cli.table().has_input_box && watcher.input.is_none() => {
            Some(Hold::InputHidden)
        }
        _ => has_draft.then_some(Hold::Draft),
    }
}
