//! Answers a dialog as a person would: moves the mark, sees that it moved, and presses Enter.
//!
//! Each key is pressed only while the request that the answer was meant for is still the open one.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use janus_protocol::client::Choice;
use janus_protocol::{Dialog, Need};

use crate::menu::{Menu, TICK, list_of_choices, position_of};
use crate::watcher::Watcher;
use crate::{Action, Moment, keys};

/// CLIs ignore keys just after a dialog opens, and a person's key may be about to close it.
const SETTLE: Duration = Duration::from_millis(400);
/// Gemini CLI forgets an Enter that comes while it is still finishing the frame with the moved
/// mark.
const MARK_SETTLE: Duration = Duration::from_millis(200);
const ARROW_TIMEOUT: Duration = Duration::from_secs(3);
/// Whoever hears that an answer was ignored gives it again, and a late program would take both.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const MENU_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_KEYS: usize = 40;
pub const IGNORED: &str =
    "The answer was given, but the same request still shows. Attach to see why.";
pub const GONE: &str = "That request is no longer open, so nothing was answered.";
const UNREADABLE: &str =
    "Janus cannot give that answer to this dialog. Answer in the terminal, or use `janus keys`.";

/// Where the mark is to go, and what is typed there.
pub struct Aim {
    choice: Option<Choice>,
    /// After the first of these the dialog may change, so the rest follow while any question is open.
    typing: VecDeque<String>,
}

impl Aim {
    /// The program has not described this dialog, so only its plain choices are safe.
    pub fn at_unknown(choice: Choice, watcher: &Watcher) -> Result<Self, String> {
        let is_line = watcher.menu.is_none() && !watcher.cli.table().has_input_box;
        let is_agents_request =
            watcher.cli.table().has_input_box && watcher.need == Some(Need::Permission);
        match choice {
            Choice::Text(text) if is_line && watcher.need != Some(Need::Password) => {
                match text.contains(char::is_control) {
                    true => Err("The answer must be one line.".into()),
                    false => Ok(Self { choice: None, typing: [text + "\r"].into() }),
                }
            }
            Choice::Text(_) | Choice::Several(_) => Err(UNREADABLE.into()),
            _ if choice.is_denial() && is_agents_request => Ok(Self::denying()),
            Choice::DenyBecause(_) => Ok(Self::choosing(Choice::Deny)),
            choice => Ok(Self::choosing(choice)),
        }
    }

    pub fn at_described(choice: Choice, card: &Dialog, watcher: &Watcher) -> Self {
        let count = watcher.menu.as_ref().map_or(0, |menu| menu.choices.len());
        match choice {
            Choice::Deny => Self::denying(),
            Choice::Text(text) => {
                let (key, paste) = (watcher.cli.table().own_answer_key, keys::paste(&text));
                let back =
                    watcher.cli.table().previous_question_key.filter(|_| !is_last_question(card));
                let typing =
                    [key.into(), paste, "Enter".into()].into_iter().chain(back.map(Into::into));
                Self {
                    choice: Some(Choice::Named(format!("#{count}"))),
                    typing: typing.filter(|part| !part.is_empty()).collect(),
                }
            }
            Choice::Several(numbers) => {
                let choices = watcher.menu.iter().flat_map(|menu| &menu.choices);
                let is_wrong = (1..)
                    .zip(choices)
                    .map(|(number, text)| text.starts_with(TICK) != numbers.contains(&number));
                let mut typing = VecDeque::new();
                let mut here = 0;
                for (place, _) in is_wrong.enumerate().filter(|(_, is_wrong)| *is_wrong) {
                    typing.extend(vec!["Down".into(); place - std::mem::replace(&mut here, place)]);
                    typing.push_back("Space".into());
                }
                typing.push_back("Enter".into());
                Self { choice: Some(Choice::Named("#1".into())), typing }
            }
            choice => Self::choosing(choice),
        }
    }

    /// A CLI's own "No" may open a box for the reason.
    fn denying() -> Self {
        Self { choice: None, typing: ["Esc".into()].into() }
    }

    fn choosing(choice: Choice) -> Self {
        Self { choice: Some(choice), typing: ["Enter".into()].into() }
    }
}

#[derive(Clone, Copy)]
enum Pressed {
    Nothing,
    /// An arrow is to move the mark away from here.
    Arrow {
        from: usize,
    },
    Typing,
}

pub struct Answering {
    dialog: u64,
    aim: Aim,
    pressed: Pressed,
    /// This is when the last key was pressed, or else when the answer came.
    since: Instant,
    /// When the mark was first seen where the last arrow took it.
    moved: Option<Instant>,
    arrows: usize,
    has_retried: bool,
}

impl Answering {
    pub fn new(dialog: u64, aim: Aim, now: Instant) -> Self {
        let pressed = Pressed::Nothing;
        Self { dialog, aim, pressed, since: now, moved: None, arrows: 0, has_retried: false }
    }

    pub fn has_typed(&self) -> bool {
        matches!(self.pressed, Pressed::Typing)
    }

    /// The same request has been drawn anew, as this dialog.
    pub fn follow(&mut self, dialog: u64) {
        if !self.has_typed() {
            self.dialog = dialog;
        }
    }

    pub fn result_when_closed(&self) -> Result<(), String> {
        match self.pressed {
            Pressed::Typing if self.aim.typing.is_empty() => Ok(()),
            _ => Err(GONE.into()),
        }
    }

    pub fn advance(
        &mut self,
        watcher: &mut Watcher,
        moment: &Moment,
        out: &mut Vec<Action>,
    ) -> Option<Result<(), String>> {
        let (now, waited) = (moment.now, moment.now - self.since);
        let open = watcher.status.request.as_ref().map(|open| (open.id, open.kind));
        if let (Pressed::Typing, Some((id, Need::Question))) = (self.pressed, open)
            && !self.aim.typing.is_empty()
            && watcher.last_key == Some(self.since)
        {
            self.dialog = id;
            if waited >= MARK_SETTLE && !(moment.has_unread_input)() {
                self.type_next(watcher, moment, out);
            }
            return None;
        }
        if open.is_none_or(|(id, _)| id != self.dialog) {
            return Some(self.result_when_closed());
        }
        let selected = watcher.menu.as_ref().map(|menu| menu.selected);
        match self.pressed {
            Pressed::Typing => return (waited >= ANSWER_TIMEOUT).then(|| give_up(watcher, now)),
            Pressed::Arrow { from } if selected.is_none_or(|selected| selected == from) => {
                if waited < ARROW_TIMEOUT {
                    return None;
                } else if std::mem::replace(&mut self.has_retried, true) {
                    return Some(give_up(watcher, now));
                }
                // An arrow answers nothing, so one that was ignored can be pressed again.
            }
            _ => {}
        }
        let arrow = match (&self.aim.choice, &watcher.menu) {
            (None, _) => None,
            (Some(_), None) => return (waited >= MENU_TIMEOUT).then(|| Err(UNREADABLE.into())),
            (Some(choice), Some(menu)) => match self.place_of(choice, menu, watcher.need) {
                Some(place) => match place.cmp(&menu.selected) {
                    Ordering::Less => Some((menu.arrows[0], menu.selected)),
                    Ordering::Greater => Some((menu.arrows[1], menu.selected)),
                    Ordering::Equal => None,
                },
                None if *choice == Choice::Deny => {
                    self.aim.typing = ["Esc".into()].into();
                    None
                }
                None => return Some(Err(list_of_choices(&menu.titles()))),
            },
        };
        let is_settled = now
            - watcher.dialog_since.max(watcher.last_key.unwrap_or(watcher.dialog_since))
            >= SETTLE
            || watcher.menu.is_none();
        let follows_an_arrow = arrow.is_none() && self.arrows > 0;
        let is_too_soon = follows_an_arrow && now - *self.moved.get_or_insert(now) < MARK_SETTLE;
        if is_settled && !is_too_soon && !(moment.has_unread_input)() {
            match arrow {
                Some((key, from)) => {
                    out.push(Action::Type(keys::encode(key, moment.screen)));
                    (self.pressed, self.since, self.moved) = (Pressed::Arrow { from }, now, None);
                    self.arrows += 1;
                }
                None => self.type_next(watcher, moment, out),
            }
        }
        None
    }

    fn place_of(&self, choice: &Choice, menu: &Menu, need: Option<Need>) -> Option<usize> {
        let is_question = need == Some(Need::Question) && !matches!(choice, Choice::Named(_));
        position_of(choice, &menu.choices).filter(|_| !is_question && self.arrows < MAX_KEYS)
    }

    fn type_next(&mut self, watcher: &mut Watcher, moment: &Moment, out: &mut Vec<Action>) {
        let part = self.aim.typing.pop_front().unwrap_or_default();
        out.push(Action::Type(keys::encode(&part, moment.screen)));
        (self.pressed, self.since, watcher.last_key) =
            (Pressed::Typing, moment.now, Some(moment.now));
    }
}

pub fn is_last_question(card: &Dialog) -> bool {
    card.questions.as_ref().is_some_and(|all| Some(all.len() - 1) == card.question)
}

fn give_up(watcher: &mut Watcher, now: Instant) -> Result<(), String> {
    watcher.close_dialog();
    // So that it is read again, as a new request, though the program prints nothing.
    watcher.last_activity = now;
    Err(IGNORED.into())
}
