//! Submits messages: each once, whole, alone and in order, or says that it could not.
//!
//! The text is typed, and Enter follows only once the program has read the text and shows no
//! dialog. A fixed delay would not do, since a busy program reads both at once and takes the Enter
//! for part of the paste.

mod memo;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use janus_protocol::client::MAX_TEXT_BYTES;
use janus_protocol::link::SendOutcome;
use janus_protocol::{Hold, SendId, State};
use janus_screen::Screen;

use crate::cli::bare_name;
use crate::draft::Presence;
use crate::evidence::cursor_line;
use crate::warm_up::WarmUp;
use crate::watcher::Watcher;
use crate::{Action, Moment, commands, keys};
use janus_protocol::Need;
pub use memo::DeliveryMemo;

const REMEMBERED_OUTCOMES: usize = 1024;
/// The longest that a person's keys are kept waiting.
const KEYBOARD_HOLD: Duration = Duration::from_secs(3);
/// After this the sender hears that the message is still on its way.
const SLOW: Duration = Duration::from_secs(15);
const SHOW_TIMEOUT: Duration = Duration::from_secs(10);
const ENTER_RETRY: Duration = Duration::from_secs(2);
/// A list of commands that still offers another after this long will not change.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const BACKSPACE: u8 = 0x7f;
const MAX_ENTERS: u32 = 4;
/// A system that edits lines drops what exceeds 1,024 bytes on macOS and 4,095 on Linux.
const LINE_PIECE_BYTES: usize = 1000;
/// In the middle of a line, this hands over what was typed so far and adds nothing.
const FLUSH_LINE: u8 = 0x04;
const TAIL_CHARS: usize = 12;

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

/// The first message in the queue, once it has been typed.
struct Attempt {
    typed: Instant,
    line_before: String,
    /// For a CLI's own command, these are the rows before its list opened.
    rows_before: Vec<String>,
    /// Since when the program has had it all, and what its input box has shown.
    taken: Option<(Instant, Option<String>)>,
    met_dialog: bool,
    met_person: bool,
    enter: Option<Enter>,
}

struct Enter {
    pressed: Instant,
    count: u32,
    was_in_turn: bool,
}

impl Enter {
    /// A turn that ran already has opened a request. Only the input box can tell, once it is back.
    fn may_be_swallowed(&self, watcher: &Watcher) -> bool {
        self.was_in_turn
            && watcher.cli.table().has_input_box
            && watcher.input.is_none()
            && matches!(watcher.need, Some(Need::Permission | Need::Question))
    }
}

enum Progress {
    Pending,
    Retype,
    Ended(SendOutcome),
}

/// The text of a message that was typed and then given up. `line_before` is the cursor's line as
/// it was before that text.
pub enum Leftover {
    InView {
        line_before: String,
    },
    /// A person's keys came, which may have submitted or cancelled it.
    WithPerson {
        line_before: String,
    },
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

    /// Another program has the terminal now.
    pub fn start_anew(&mut self) {
        self.warm_up = WarmUp::default();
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
            if message.text.starts_with('!') && !watcher.cli.table().runs_pasted_commands {
                let reason = format!(
                    "{} would pass this to the model, not run it. Type it in the terminal, or start it with a space to send it as text",
                    watcher.cli.name()
                );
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
            if self.held.is_none() && draft == Presence::None {
                out.push(Action::Type(keystrokes(&message.text, watcher, moment)));
                watcher.last_activity = moment.now;
                self.attempt = Some(Attempt::new(&message.text, moment));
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
                    SendOutcome::Delivered | SendOutcome::Refused { .. } => None,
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

fn keystrokes(text: &str, watcher: &Watcher, moment: &Moment) -> Vec<u8> {
    if moment.screen.wants_bracketed_paste() {
        let pastes = watcher.cli.pastes(text).into_iter().map(|piece| keys::paste(&piece));
        return pastes.collect::<String>().into();
    } else if !moment.discipline.by_line {
        return text.into();
    }
    let pieces =
        |line: &str| line.as_bytes().chunks(LINE_PIECE_BYTES).collect::<Vec<_>>().join(&FLUSH_LINE);
    text.split('\n').map(pieces).collect::<Vec<_>>().join(&b'\n')
}

impl Attempt {
    fn new(text: &str, moment: &Moment) -> Self {
        let rows = moment.screen.rows().filter(|_| bare_name(text).is_some());
        Self {
            rows_before: rows.map(|row| row.text()).collect(),
            typed: moment.now,
            line_before: cursor_line(moment.screen),
            taken: None,
            met_dialog: false,
            met_person: false,
            enter: None,
        }
    }

    fn leftover(&self, text: &str, watcher: &Watcher, screen: &Screen) -> Option<Leftover> {
        let line_before = self.line_before.clone();
        if self.met_person {
            return Some(Leftover::WithPerson { line_before });
        }
        is_in_input(text, watcher, screen).then_some(Leftover::InView { line_before })
    }

    fn submit(
        &mut self,
        text: &str,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Progress {
        if self.met_person {
            return Progress::Ended(unconfirmed("someone typed before it could be submitted"));
        }
        if (moment.has_unread_input)()
            || self.taken.as_ref().is_some_and(|(_, shown)| *shown != watcher.input)
        {
            self.taken = None;
            return Progress::Pending;
        }
        let steady_for =
            moment.now - self.taken.get_or_insert((moment.now, watcher.input.clone())).0;
        if steady_for < watcher.cli.table().enter_gap {
            return Progress::Pending;
        }
        let is_shown = is_in_input(text, watcher, moment.screen);
        if self.met_dialog && !is_shown {
            // No Enter was pressed, so with the input as it was, typing again cannot double
            // anything.
            let is_untouched = match &watcher.input {
                Some(input) => input.is_empty(),
                None => cursor_line(moment.screen) == self.line_before,
            };
            return match (steady_for < ENTER_RETRY, is_untouched) {
                (true, _) => Progress::Pending,
                (false, true) => Progress::Retype,
                (false, false) => {
                    Progress::Ended(unconfirmed("a dialog opened while it was typed"))
                }
            };
        }
        if watcher.cli.table().has_input_box && !is_shown {
            return match steady_for < SHOW_TIMEOUT {
                true => Progress::Pending,
                false => Progress::Ended(unconfirmed("the text never showed in the input box")),
            };
        }
        let table = watcher.cli.table();
        if let Some(name) = bare_name(text).filter(|_| table.has_input_box)
            && let Some(reason) = commands::objection(name, table, moment.screen, &self.rows_before)
        {
            if steady_for < LIST_TIMEOUT {
                return Progress::Pending;
            }
            out.push(Action::Type(vec![BACKSPACE; text.chars().count()]));
            return Progress::Ended(SendOutcome::Refused { reason });
        }
        self.press_enter(text, watcher, moment, out);
        Progress::Pending
    }

    fn press_enter(
        &mut self,
        text: &str,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) {
        let count = self.enter.as_ref().map_or(0, |enter| enter.count) + 1;
        self.enter = Some(Enter { pressed: moment.now, count, was_in_turn: watcher.is_in_turn });
        let key = if watcher.is_in_turn { watcher.cli.table().queue_key } else { "\r" };
        out.push(Action::Type(key.into()));
        watcher.expect_turn(text, moment.now);
    }

    fn confirm(
        &mut self,
        text: &str,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Progress {
        let Some(enter) = &self.enter else { return Progress::Pending };
        // A line editor in the system has taken the line, whether or not the program reads yet.
        if !moment.discipline.by_line && (moment.has_unread_input)() {
            return Progress::Pending;
        }
        let waited = moment.now - enter.pressed;
        // A turn that begins while the text stays in the box is one that the CLI began by itself.
        let is_still_there = watcher.input.is_some()
            && self.taken.as_ref().is_some_and(|(_, shown)| *shown == watcher.input);
        let has_begun = watcher.is_in_turn && !enter.was_in_turn && !is_still_there;
        let is_submitted = if watcher.cli.table().has_input_box {
            watcher.input.as_ref().map_or(watcher.status.state == State::Waiting, String::is_empty)
        } else {
            let has_reacted = watcher.last_output > enter.pressed || waited >= ENTER_RETRY;
            has_reacted
                && (watcher.cli.table().is_shell || !is_in_input(text, watcher, moment.screen))
        };
        if has_begun || is_submitted {
            watcher.expect_turn(text, moment.now);
            return Progress::Ended(SendOutcome::Delivered);
        }
        if waited >= ENTER_RETRY {
            let may_retry = watcher.input.is_some()
                && watcher.status.state != State::Waiting
                && !self.met_person;
            if may_retry && enter.count < MAX_ENTERS {
                self.press_enter(text, watcher, moment, out);
            } else if waited >= ENTER_RETRY * 2 {
                return Progress::Ended(unconfirmed("the text is still in the input"));
            }
        }
        Progress::Pending
    }
}

/// Whether the input box holds anything, or else the text's end stands right before the cursor.
fn is_in_input(text: &str, watcher: &Watcher, screen: &Screen) -> bool {
    if watcher.cli.table().has_input_box {
        return watcher.input.as_ref().is_some_and(|input| !input.is_empty());
    }
    let cursor = screen.cursor();
    let shown = screen.row(cursor.row).before(cursor.column + 1).text();
    let backwards = |text: &str| -> Vec<char> {
        text.chars().rev().filter(|each| !each.is_whitespace()).take(TAIL_CHARS).collect()
    };
    let (shown, tail) = (backwards(&shown), backwards(text.lines().last().unwrap_or_default()));
    !shown.is_empty() && shown.iter().zip(&tail).all(|(one, other)| one == other)
}

fn unconfirmed(reason: &str) -> SendOutcome {
    SendOutcome::Unconfirmed { reason: reason.into() }
}
