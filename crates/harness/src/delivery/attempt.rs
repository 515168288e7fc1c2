//! Types one message and submits it.
//!
//! The text is typed, and Enter follows only once the program has read the text and shows no
//! dialog. A fixed delay would not do, since a busy program reads both at once and takes the Enter
//! for part of the paste.

use std::time::{Duration, Instant};

use janus_protocol::link::SendOutcome;
use janus_protocol::{Need, State};
use janus_screen::Screen;
use serde::{Deserialize, Serialize};

use crate::evidence::cursor_line;
use crate::watcher::Watcher;
use crate::{Action, Moment, commands, keys};

pub(super) const SHOW_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const ENTER_RETRY: Duration = Duration::from_secs(2);
/// A list of commands that still offers another after this long will not change.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const BACKSPACE: u8 = 0x7f;
const MAX_ENTERS: u32 = 4;
/// A system that edits lines drops what exceeds 1,024 bytes on macOS and 4,095 on Linux.
const LINE_PIECE_BYTES: usize = 1000;
/// In the middle of a line, this hands over what was typed so far and adds nothing.
const FLUSH_LINE: u8 = 0x04;
const TAIL_CHARS: usize = 12;

/// The first message in the queue, once it has been typed.
pub(super) struct Attempt {
    pub typed: Instant,
    pub part: Part,
    pub line_before: String,
    /// For a CLI's own command, these are the rows before its list opened.
    pub rows_before: Vec<String>,
    /// Since when the program has had it all, and what its input box has shown.
    pub taken: Option<(Instant, Option<String>)>,
    pub met_dialog: bool,
    pub met_person: bool,
    pub enter: Option<Enter>,
}

/// What has been typed of a message. A command that has more words is first typed alone, since only
/// then does the CLI's list show whether there is such a command.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Part {
    Command,
    CommandErased,
    #[default]
    Whole,
}

pub(super) struct Enter {
    pub pressed: Instant,
    pub count: u32,
    pub was_in_turn: bool,
}

impl Enter {
    /// A turn that ran already has opened a request. Only the input box can tell, once it is back.
    pub fn may_be_swallowed(&self, watcher: &Watcher) -> bool {
        self.was_in_turn
            && watcher.cli.table().has_input_box
            && watcher.input.is_none()
            && matches!(watcher.need, Some(Need::Permission | Need::Question))
    }
}

pub(super) enum Progress {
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
    pub fn begin(
        text: &str,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Self {
        let command = commands::to_look_up(text, watcher.cli.table());
        let first = command.unwrap_or(text);
        out.push(Action::Type(keystrokes(first, watcher, moment)));
        watcher.last_activity = moment.now;
        let rows = moment.screen.rows().filter(|_| command.is_some());
        Self {
            rows_before: rows.map(|row| row.text()).collect(),
            typed: moment.now,
            part: if first == text { Part::Whole } else { Part::Command },
            line_before: cursor_line(moment.screen),
            taken: None,
            met_dialog: false,
            met_person: false,
            enter: None,
        }
    }

    pub fn leftover(&self, text: &str, watcher: &Watcher, screen: &Screen) -> Option<Leftover> {
        let line_before = self.line_before.clone();
        if self.met_person {
            return Some(Leftover::WithPerson { line_before });
        }
        is_in_input(text, watcher, screen).then_some(Leftover::InView { line_before })
    }

    pub fn submit(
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
        if self.part == Part::CommandErased {
            return self.type_whole(text, steady_for, watcher, moment, out);
        }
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
        if let Some(command) = commands::to_look_up(text, table)
            && (command == text || self.part == Part::Command)
        {
            let erase = Action::Type(vec![BACKSPACE; command.chars().count()]);
            match commands::objection(text, table, moment.screen, &self.rows_before) {
                Some(_) if steady_for < LIST_TIMEOUT => return Progress::Pending,
                Some(reason) => {
                    out.push(erase);
                    return Progress::Ended(SendOutcome::Refused { reason });
                }
                None if self.part == Part::Command => {
                    out.push(erase);
                    (self.part, self.taken) = (Part::CommandErased, None);
                    return Progress::Pending;
                }
                None => {}
            }
        }
        self.press_enter(text, watcher, moment, out);
        Progress::Pending
    }

    fn type_whole(
        &mut self,
        text: &str,
        steady_for: Duration,
        watcher: &Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Progress {
        if watcher.input.as_ref().is_some_and(String::is_empty) {
            out.push(Action::Type(keystrokes(text, watcher, moment)));
            (self.part, self.taken, self.typed) = (Part::Whole, None, moment.now);
        } else if steady_for >= SHOW_TIMEOUT {
            return Progress::Ended(unconfirmed("the command's name is still in the input"));
        }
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

    pub fn confirm(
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

pub(super) fn unconfirmed(reason: &str) -> SendOutcome {
    SendOutcome::Unconfirmed { reason: reason.into() }
}
