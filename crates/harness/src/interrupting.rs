//! Ends the running turn as a person would, and sees that it has ended.

use std::time::{Duration, Instant};

use janus_protocol::State;

use crate::cli::Restored;
use crate::keys::{self, Key};
use crate::watcher::Watcher;
use crate::{Action, Moment};

/// Two keys that come closer than this may be read as one. Each further try allows this much more.
const KEY_GAP: Duration = Duration::from_millis(120);
/// At rest, the same keys would open a CLI's history. So they are repeated only after this long.
const RETRY: Duration = Duration::from_secs(3);
const TIMEOUT: Duration = Duration::from_secs(12);
/// Some CLIs put the prompt back into their input box within this time.
const RESTORING: Duration = Duration::from_millis(400);

pub struct Interrupting {
    began: Instant,
    turns_ended: u64,
    /// This is how many keys have been pressed, and when the last was.
    pressed: Option<(usize, Instant)>,
    restores: Restored,
    prompt: Prompt,
}

/// What has become of the interrupted prompt, and since when.
#[derive(Clone, Copy)]
enum Prompt {
    Gone,
    Awaited(Instant),
    /// It came back, and the key that takes it out has been pressed. A second press would exit.
    Clearing(Instant),
    LeavingMode(Instant),
}

impl Interrupting {
    pub fn new(watcher: &Watcher, now: Instant) -> Self {
        let had_draft = watcher.input.as_ref().is_some_and(|input| !input.is_empty());
        let restores = match watcher.cli.table().restores {
            // What is in the box then is not Janus's to touch.
            _ if had_draft => Restored::Nothing,
            Restored::Prompt if watcher.owes_turn => Restored::Queue,
            restores => restores,
        };
        Self {
            began: now,
            turns_ended: watcher.turns_ended,
            pressed: None,
            restores,
            prompt: Prompt::Gone,
        }
    }

    pub fn advance(
        &mut self,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Option<Result<(), String>> {
        let (now, table) = (moment.now, watcher.cli.table());
        let is_busy = matches!(watcher.status.state, State::Working | State::Waiting);
        if !is_busy || watcher.turns_ended != self.turns_ended {
            return self.tidy(watcher, moment, out).then_some(Ok(()));
        } else if now - self.began >= TIMEOUT {
            return Some(Err("The program has not stopped. Attach to see why.".into()));
        }
        if let Some((_, last)) = &mut self.pressed
            && (moment.has_unread_input)()
        {
            // The gap counts from when the program has read the key.
            *last = now;
        }
        let (count, last) = self.pressed.unwrap_or((0, now));
        let (tries, place) =
            (count / table.interrupt_keys.len(), count % table.interrupt_keys.len());
        let gap = if place == 0 { RETRY } else { KEY_GAP * (tries as u32 + 1) };
        let is_due = count == 0 || now - last >= gap;
        // A prompt that was just submitted may not have begun its turn yet.
        let has_begun = watcher.is_in_turn || watcher.is_in_command();
        if is_due && (has_begun || watcher.status.state == State::Waiting) {
            out.push(Action::Type(keys::encode(table.interrupt_keys[place], moment.screen)));
            watcher.saw_key(Key::Escape, now);
            self.pressed = Some((count + 1, now));
        }
        None
    }

    /// Text that came back would hold up the queue as a draft. So a prompt is cleared, and messages
    /// that had been queued are submitted. Returns whether all is done.
    fn tidy(&mut self, watcher: &mut Watcher, moment: &Moment, out: &mut Vec<Action>) -> bool {
        let Some((_, last)) = self.pressed else { return true };
        if self.restores == Restored::Nothing || watcher.last_key > Some(last) {
            return true;
        }
        let now = moment.now;
        match (self.prompt, watcher.input.clone().as_deref()) {
            // Claude Code stays in its mode for shell commands once the command is gone.
            (Prompt::Clearing(since), Some("!")) => {
                out.push(Action::Type(keys::encode("Backspace", moment.screen)));
                self.prompt = Prompt::LeavingMode(since);
                false
            }
            (Prompt::Clearing(since) | Prompt::LeavingMode(since), input) => {
                input == Some("") || now - since >= TIMEOUT
            }
            (_, Some(input)) if !input.is_empty() => {
                let is_queue = self.restores == Restored::Queue;
                let key = if is_queue { "Enter" } else { "C-c" };
                out.push(Action::Type(keys::encode(key, moment.screen)));
                if is_queue {
                    watcher.expect_turn(input, now);
                }
                self.prompt = Prompt::Clearing(now);
                false
            }
            (Prompt::Gone, _) => {
                self.prompt = Prompt::Awaited(now);
                false
            }
            // A slow program is still drawing the turn's end, and the prompt may be part of that.
            (Prompt::Awaited(since), _) => {
                now - since.max(watcher.last_output) >= RESTORING || now - since >= RETRY
            }
        }
    }
}
