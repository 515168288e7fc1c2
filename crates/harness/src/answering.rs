//! Answers a dialog as a person would: moves the mark, sees that it moved, and presses Enter.
//!
//! Each key is pressed only while the request that the answer was meant for is still the open one.

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use janus_protocol::client::Choice;

use crate::evidence::Need;
use crate::menu::{Menu, position_of};
use crate::watcher::Watcher;
use crate::{Action, Moment, keys};

/// CLIs ignore keys just after a dialog opens, and a person's key may be about to close it.
const SETTLE: Duration = Duration::from_millis(400);
/// Gemini CLI forgets an Enter that comes while it is still finishing the frame with the moved
/// mark.
const MARK_SETTLE: Duration = Duration::from_millis(200);
const ARROW_TIMEOUT: Duration = Duration::from_secs(3);
/// Whoever hears that an answer was ignored gives it again, and a late program would take both.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const MENU_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_KEYS: usize = 40;
const IGNORED: &str = "The key was pressed, but the same request still shows. Attach to see why.";
const GONE: &str = "That request is no longer open, so nothing was answered.";

struct Job {
    dialog: u64,
    choice: Choice,
    began: Instant,
    pressed: Option<Pressed>,
    /// When the mark was first seen where the last arrow took it.
    moved: Option<Instant>,
    keys: usize,
    has_retried: bool,
    /// What `-y` is allowing, if this answer is its own.
    automatic: Option<String>,
}

struct Pressed {
    at: Instant,
    /// Where the mark was, if the key was meant to move it.
    moved_from: Option<usize>,
}

pub struct Answering {
    job: Option<Job>,
    allows_all: bool,
    /// `-y` leaves the open request to a person.
    is_stuck: bool,
    /// The last request that `-y` took on. One that it cannot settle is left to a person.
    tried: Option<u64>,
}

impl Answering {
    pub fn new(allows_all: bool) -> Self {
        Self { job: None, allows_all, is_stuck: false, tried: None }
    }

    pub fn begin(
        &mut self,
        watcher: &Watcher,
        dialog: u64,
        choice: Choice,
        now: Instant,
    ) -> Result<(), String> {
        if self.job.is_some() {
            return Err("Another answer came first.".into());
        } else if !is_open(watcher, dialog) {
            return Err(GONE.into());
        }
        self.job = Some(Job {
            dialog,
            choice,
            began: now,
            pressed: None,
            moved: None,
            keys: 0,
            has_retried: false,
            automatic: None,
        });
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    pub fn is_automatic(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.automatic.is_some())
    }

    pub fn abandon(&mut self) -> Option<Action> {
        let job = self.job.take()?;
        job.conclusion(job.result_when_closed())
    }

    pub fn advance(&mut self, watcher: &mut Watcher, moment: &Moment, out: &mut Vec<Action>) {
        self.is_stuck &= watcher.need.is_some();
        if let Some(job) = &mut self.job
            && let Some(result) = job.advance(watcher, moment, out)
        {
            // A key that changed nothing would change nothing the next time either.
            self.is_stuck =
                job.automatic.is_some() && result.as_ref().is_err_and(|error| error == IGNORED);
            out.extend(job.conclusion(result));
            self.job = None;
        }
        if let Some(open) =
            watcher.status.request.as_ref().filter(|open| Some(open.id) != self.tried)
            && self.allows_all
            && !self.is_stuck
            && watcher.need == Some(Need::Permission)
            && self.begin(watcher, open.id, Choice::Allow, moment.now).is_ok()
        {
            self.tried = Some(open.id);
            self.job.iter_mut().for_each(|job| job.automatic = Some(open.text.clone()));
        }
    }
}

fn is_open(watcher: &Watcher, dialog: u64) -> bool {
    watcher.status.request.as_ref().is_some_and(|open| open.id == dialog)
}

impl Job {
    fn conclusion(&self, result: Result<(), String>) -> Option<Action> {
        match &self.automatic {
            Some(request) => match result {
                Ok(()) => Some(Action::Noted(format!("Allowed once by -y: {request}"))),
                Err(error) if error == GONE => None,
                Err(error) => {
                    Some(Action::Noted(format!("-y left this to you. {error}\n{request}")))
                }
            },
            None => Some(Action::Answered(result)),
        }
    }

    fn result_when_closed(&self) -> Result<(), String> {
        match self.pressed {
            Some(Pressed { moved_from: None, .. }) => Ok(()),
            _ => Err(GONE.into()),
        }
    }

    fn advance(
        &mut self,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Option<Result<(), String>> {
        let now = moment.now;
        if !is_open(watcher, self.dialog) {
            return Some(self.result_when_closed());
        }
        let selected = watcher.menu.as_ref().map(|menu| menu.selected);
        if let Some(pressed) = &self.pressed
            && (pressed.moved_from.is_none()
                || selected.is_none()
                || pressed.moved_from == selected)
        {
            if now - pressed.at < pressed.moved_from.map_or(ANSWER_TIMEOUT, |_| ARROW_TIMEOUT) {
                return None;
            } else if pressed.moved_from.is_none() || self.has_retried {
                watcher.close_dialog();
                // So that it is read again, as a new request, though the program prints nothing.
                watcher.last_activity = now;
                return Some(Err(IGNORED.into()));
            }
            // An arrow answers nothing, so one that was ignored can be pressed again.
            self.has_retried = true;
        }
        let Some(menu) = &watcher.menu else {
            let complaint =
                "The tab shows no choices that Janus can read. Attach to it, or use `janus keys`.";
            return (now - self.began >= MENU_TIMEOUT).then(|| Err(complaint.into()));
        };
        self.automatic.iter_mut().for_each(|request| request.clone_from(&menu.question));
        let (key, moved_from) = match self.next_key(menu, watcher.need) {
            Ok(step) => step,
            Err(complaint) => return Some(Err(complaint)),
        };
        let is_settled = now
            - watcher.dialog_since.max(watcher.last_key.unwrap_or(watcher.dialog_since))
            >= SETTLE;
        let follows_an_arrow = moved_from.is_none() && self.pressed.is_some();
        let is_too_soon = follows_an_arrow && now - *self.moved.get_or_insert(now) < MARK_SETTLE;
        if is_settled && !is_too_soon && !(moment.has_unread_input)() {
            out.push(Action::Type(keys::encode(key, moment.screen)));
            self.pressed = Some(Pressed { at: now, moved_from });
            self.keys += 1;
            self.moved = None;
            if moved_from.is_none() {
                watcher.last_key = Some(now);
            }
        }
        None
    }

    fn next_key(
        &self,
        menu: &Menu,
        need: Option<Need>,
    ) -> Result<(&'static str, Option<usize>), String> {
        let is_question = need == Some(Need::Question) && !matches!(self.choice, Choice::Named(_));
        let target = position_of(&self.choice, &menu.choices)
            .filter(|_| !is_question && self.keys < MAX_KEYS);
        match target.map(|target| target.cmp(&menu.selected)) {
            Some(Ordering::Less) => Ok((menu.arrows[0], Some(menu.selected))),
            Some(Ordering::Greater) => Ok((menu.arrows[1], Some(menu.selected))),
            Some(Ordering::Equal) => Ok(("Enter", None)),
            None if self.choice == Choice::Deny => Ok(("Esc", None)),
            None => {
                let titles = menu.titles().into_iter().enumerate();
                let list: String =
                    titles.map(|(index, title)| format!("\n  {}. {title}", index + 1)).collect();
                Err(format!("That is not one of the choices. Answer with a number:{list}"))
            }
        }
    }
}
