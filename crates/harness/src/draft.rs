//! Whether a person has typed something and not submitted it.

use std::time::{Duration, Instant};

use janus_screen::Screen;

use crate::evidence::{Moment, cursor_line};
use crate::keys::Key;
use crate::watcher::Watcher;

/// The time that a program gets to show a key.
const ECHO_TIME: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    None,
    Draft,
    TooSoonToTell,
}

#[derive(Default)]
pub struct Draft {
    /// The cursor's line before the first key.
    pub empty_line: Option<String>,
    last_key: Option<Instant>,
}

impl Draft {
    pub fn saw_key(&mut self, key: Key, screen: &Screen, now: Instant) {
        if matches!(key, Key::Enter | Key::Cancel) {
            *self = Self::default();
        } else {
            self.empty_line.get_or_insert_with(|| cursor_line(screen));
            self.last_key = Some(now);
        }
    }

    /// Returns whether a person has pressed a key since the line was last submitted or empty.
    pub fn has_keys(&self) -> bool {
        self.empty_line.is_some()
    }

    /// Takes the text of a message that was given up for a draft, so that the next message is not
    /// added to it. `line_before` is the cursor's line before that text.
    pub fn adopt(&mut self, line_before: String) {
        self.empty_line = Some(line_before);
    }

    pub fn presence(&mut self, watcher: &Watcher, moment: &Moment) -> Presence {
        if self.last_key.is_some_and(|key| moment.now - key < ECHO_TIME) {
            return Presence::TooSoonToTell;
        }
        if self.empty_line.as_ref().is_some_and(|line| *line == cursor_line(moment.screen)) {
            self.empty_line = None;
        }
        let exists =
            watcher.input.as_ref().map_or(self.empty_line.is_some(), |input| !input.is_empty());
        if exists { Presence::Draft } else { Presence::None }
    }
}
