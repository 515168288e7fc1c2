//! Keeps the requests that a program has described, and decides which one a person sees.

use std::time::{Duration, Instant};

use janus_protocol::client::Choice;
use janus_protocol::{Dialog, Inquiry, MAX_CHOICE_BYTES, Need, unique_number};
use serde::{Deserialize, Serialize};

use crate::menu::{list_of_choices, position_of};
use crate::request::{Asked, Subject, Verdict, Way, card, identify, question_in, visible};
use crate::watcher::Watcher;

const MAX_PENDING: usize = 50;
/// A dialog and its description come this far apart at most. After that the screen has to do.
const DESCRIPTION_LAG: Duration = Duration::from_secs(2);
/// A hook that has not told of an open dialog by then is unlikely to.
const HOOK_LAG: Duration = Duration::from_millis(700);
/// A program may say that it works between two of its dialogs.
const BETWEEN_DIALOGS: Duration = Duration::from_secs(1);
/// A request whose dialog has not opened by then was decided without one.
const UNSHOWN_LIFE: Duration = Duration::from_secs(20);

struct Pending {
    subject: Subject,
    key: String,
    notes: Vec<String>,
    always: Option<String>,
    /// It is gone once the answer is on its way.
    way: Option<Way>,
    /// It is as a person sees it now, and has a new id for each question.
    card: Dialog,
    answers: Vec<Vec<String>>,
    /// This is when it last could have been the open one.
    last_possible: Instant,
    /// This is the screen's dialog for which it was last shown, and since when.
    shown: Option<(u64, Instant)>,
}

/// What a person is to see in place of the screen's own dialog.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum View {
    /// The screen speaks for itself.
    #[default]
    Screen,
    /// A description, or the effect of an answer, is about to come.
    Passing,
    Card(Box<Dialog>),
}

/// What is left to do for an answer.
pub enum Step {
    /// Another question of the same request is open now.
    Done,
    /// The answer counts once the request with this key is settled.
    Await(String),
    /// This choice is to be made with keys.
    Press(Choice),
}

#[derive(Default)]
pub struct Requests {
    pending: Vec<Pending>,
    /// The program has been heard from, so it is expected to describe its requests.
    pub is_in_touch: bool,
    unexplained_since: Option<Instant>,
    pub view: View,
}

/// Of the requests, only those that are answered with keys would not be made again to a new host.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RequestsMemo {
    for_keys: Vec<(String, Subject, Vec<String>, Option<String>)>,
    is_in_touch: bool,
}

impl Requests {
    pub fn memo(&self) -> RequestsMemo {
        let for_keys = self.pending.iter().filter(|each| matches!(each.way, Some(Way::Keys)));
        let for_keys = for_keys.map(|Pending { key, subject, notes, always, .. }| {
            (key.clone(), subject.clone(), notes.clone(), always.clone())
        });
        RequestsMemo { for_keys: for_keys.collect(), is_in_touch: self.is_in_touch }
    }

    pub fn recall(&mut self, memo: RequestsMemo, now: Instant) {
        self.is_in_touch = memo.is_in_touch;
        for (key, subject, notes, always) in memo.for_keys {
            self.add(Asked { key, subject, notes, always, way: Way::Keys }, now);
        }
    }

    pub fn add(&mut self, Asked { key, subject, notes, always, way }: Asked, now: Instant) {
        if self.pending.len() == MAX_PENDING || self.has(&key) {
            return;
        }
        // The record and a hook may both tell of one request, and only the hook can be answered.
        let is_twin = |each: &Pending| each.subject == subject && each.notes == notes;
        let has_hook = |each: &Pending| matches!(each.way, Some(Way::Hook(_)));
        if matches!(way, Way::Hook(_)) {
            self.pending.retain(|each| !is_twin(each) || !matches!(each.way, Some(Way::Keys)));
        } else if self.pending.iter().any(|each| is_twin(each) && has_hook(each)) {
            return;
        }
        // A choice that would be cut must not be offered, since all of it would be granted.
        let always = always.filter(|what| visible(what).len() <= MAX_CHOICE_BYTES);
        let mut card = Dialog { id: unique_number(), ..card(&subject, &notes, 0) };
        if card.kind != Need::Question {
            let always = always.iter().map(|what| visible(what));
            card.choices =
                ["Allow".into()].into_iter().chain(always).chain(["Deny".into()]).collect();
        }
        let (way, answers) = (Some(way), Vec::new());
        self.pending.push(Pending {
            subject,
            key,
            notes,
            always,
            way,
            card,
            answers,
            last_possible: now,
            shown: None,
        });
    }

    pub fn is_description_late(&self, now: Instant) -> bool {
        self.unexplained_since.is_some_and(|since| now - since >= HOOK_LAG)
    }

    pub fn has(&self, key: &str) -> bool {
        self.pending.iter().any(|each| each.key == key)
    }

    /// Returns whether a command that may be open has an escape, which can hide text on a screen.
    pub fn may_hide_text(&self) -> bool {
        let hides =
            |subject: &Subject| matches!(subject, Subject::Command(it) if it.contains('\x1b'));
        self.pending.iter().any(|each| hides(&each.subject))
    }

    pub fn has_card(&self, id: Option<u64>) -> bool {
        self.pending.iter().any(|each| Some(each.card.id) == id)
    }

    pub fn settle(&mut self, key: &str) {
        if self.has(key) {
            self.pending.retain(|each| each.key != key);
            // Its dialog stays on the screen for a moment.
            self.unexplained_since = None;
        }
    }

    pub fn is_unsettled(&self) -> bool {
        self.view == View::Passing || self.view == View::Screen && !self.pending.is_empty()
    }

    pub fn observe(&mut self, watcher: &Watcher, now: Instant) {
        let is_request =
            |open: &&Dialog| matches!(open.kind, Need::Permission | Need::Plan | Need::Question);
        let open = watcher.status.request.as_ref().filter(is_request);
        self.pending.retain_mut(|each| each.may_be_open(open, watcher.last_key, now));
        let place = self.choose(open, watcher);
        let is_unexplained = place.is_none() && open.is_some() && self.is_in_touch;
        self.unexplained_since = is_unexplained.then(|| self.unexplained_since.unwrap_or(now));
        self.view = match place.map(|place| &mut self.pending[place]) {
            Some(Pending { way: None, .. }) => View::Passing,
            Some(pending) => pending.show(open, now).map_or(View::Screen, View::Card),
            None if self.unexplained_since.is_some_and(|since| now - since < DESCRIPTION_LAG) => {
                View::Passing
            }
            None => View::Screen,
        };
    }

    fn choose(&self, open: Option<&Dialog>, watcher: &Watcher) -> Option<usize> {
        let first = |test: &dyn Fn(&Pending) -> bool| self.pending.iter().position(test);
        let certain = first(&|each| matches!(each.way, None | Some(Way::Call { .. })));
        certain.or_else(|| {
            let open = open?;
            let is_hook = |each: &Pending| matches!(each.way, Some(Way::Hook(_)));
            let is_shown = |each: &Pending| each.shown.is_some_and(|(id, _)| id == open.id);
            // With the list full, the open request may be one that found no room in it.
            let known = self.pending.iter().filter(|_| self.pending.len() < MAX_PENDING);
            let subjects: Vec<_> = known.map(|each| &each.subject).collect();
            first(&|each| is_hook(each) && is_shown(each))
                .or_else(|| identify(&subjects, &watcher.menu.as_ref()?.question))
                // A plan is drawn as rich text, but each one replaces the last.
                .or_else(|| {
                    self.pending
                        .iter()
                        .rposition(|each| open.kind == Need::Plan && each.card.kind == Need::Plan)
                })
                .or_else(|| first(&is_hook))
        })
    }

    /// Returns whether the reason for a denial goes to the program with it.
    pub fn takes_reason(&self, id: u64) -> bool {
        self.pending.iter().any(|each| {
            let takes =
                matches!(each.way, Some(Way::Hook(_) | Way::Call { takes_reason: true, .. }));
            each.card.id == id && takes
        })
    }

    pub fn answer(&mut self, card: &Dialog, choice: &Choice) -> Result<Step, String> {
        let pending = self.pending.iter_mut().find(|each| each.card.id == card.id);
        let pending = pending.filter(|each| each.way.is_some()).ok_or(crate::answering::GONE)?;
        if card.is_cut && !choice.is_denial() {
            return Err("The request is too long to show whole. Answer it in the terminal.".into());
        }
        if matches!(pending.way, Some(Way::Keys)) {
            return keys_for(card, choice).map(Step::Press);
        }
        let verdict = match (choice, &pending.subject) {
            (Choice::Deny, _) => Verdict::Deny(None),
            (Choice::DenyBecause(reason), _) => Verdict::Deny(Some(reason.clone())),
            (_, Subject::Questions(all)) => {
                let answer = answer_to(&all[pending.answers.len()], card, choice)?;
                pending.answers.push(answer);
                if pending.answers.len() < all.len() {
                    pending.ask(pending.answers.len());
                    return Ok(Step::Done);
                }
                Verdict::Answers(std::mem::take(&mut pending.answers))
            }
            _ => match place_in(card, choice)? {
                0 => Verdict::Allow,
                1 if pending.always.is_some() => Verdict::Always,
                _ => Verdict::Deny(None),
            },
        };
        if let Some(Way::Hook(reply) | Way::Call { reply, .. }) = pending.way.take() {
            reply(verdict);
        }
        Ok(Step::Await(pending.key.clone()))
    }
}

impl Pending {
    fn may_be_open(&mut self, open: Option<&Dialog>, key: Option<Instant>, now: Instant) -> bool {
        if matches!(self.way, None | Some(Way::Call { .. })) {
            return true;
        }
        let has_next_question = matches!(self.subject, Subject::Questions(_)) && open.is_some();
        let was_answered = self.shown.is_some_and(|(id, since)| {
            key >= Some(since) && open.is_none_or(|open| open.id != id) && !has_next_question
        });
        if open.is_some() {
            self.last_possible = now;
        }
        let life = if self.shown.is_some() { BETWEEN_DIALOGS } else { UNSHOWN_LIFE };
        !was_answered && now - self.last_possible < life
    }

    fn ask(&mut self, place: usize) {
        self.card = Dialog { id: unique_number(), ..card(&self.subject, &self.notes, place) };
    }

    fn show(&mut self, open: Option<&Dialog>, now: Instant) -> Option<Box<Dialog>> {
        if let Some(open) = open.filter(|open| self.shown.is_none_or(|(id, _)| id != open.id)) {
            self.shown = Some((open.id, now));
        }
        match (&self.way, open) {
            (Some(Way::Keys), Some(open)) if self.card.kind == Need::Question => {
                let place = question_in(&self.subject, &open.text)?;
                if self.card.question != Some(place) {
                    self.ask(place);
                }
            }
            (Some(Way::Keys), Some(open)) => {
                self.card.choices.clone_from(&open.choices);
                for (choice, name) in [(Choice::Allow, "Allow"), (Choice::Deny, "Deny")] {
                    if let Some(place) = position_of(&choice, &open.choices) {
                        self.card.choices[place] = name.into();
                    }
                }
            }
            _ => {}
        }
        Some(self.card.clone().into())
    }
}

fn place_in(card: &Dialog, choice: &Choice) -> Result<usize, String> {
    let is_question = card.kind == Need::Question;
    let place = match choice {
        Choice::Several(_) | Choice::Text(_) => {
            return Err(
                "This request takes allow, deny or one choice. To say why not, use: deny --reason"
                    .into(),
            );
        }
        Choice::Allow if is_question => None,
        Choice::Named(name) if !is_question && name.eq_ignore_ascii_case("yes") => {
            position_of(&Choice::Allow, &card.choices)
        }
        Choice::Named(name) if !is_question && name.eq_ignore_ascii_case("no") => {
            position_of(&Choice::Deny, &card.choices)
        }
        _ => position_of(choice, &card.choices),
    };
    place.ok_or_else(|| list_of_choices(&card.choices))
}

/// Returns the places of the chosen options, each once.
fn places_in(inquiry: &Inquiry, card: &Dialog, choice: &Choice) -> Result<Vec<usize>, String> {
    let Choice::Several(numbers) = choice else { return Ok(vec![place_in(card, choice)?]) };
    if !numbers.iter().all(|number| (1..=card.choices.len()).contains(number)) {
        return Err(list_of_choices(&card.choices));
    }
    let places: Vec<_> =
        (0..card.choices.len()).filter(|place| numbers.contains(&(place + 1))).collect();
    match places.len() {
        1 => Ok(places),
        2.. if inquiry.multiple => Ok(places),
        _ => Err("This question takes one choice.".into()),
    }
}

fn answer_to(inquiry: &Inquiry, card: &Dialog, choice: &Choice) -> Result<Vec<String>, String> {
    if let Choice::Text(text) = choice {
        return Ok(vec![text.clone()]);
    }
    let places = places_in(inquiry, card, choice)?;
    Ok(places.into_iter().map(|place| inquiry.options[place].label.clone()).collect())
}

/// Returns the same choice in the terms of the screen's dialog.
fn keys_for(card: &Dialog, choice: &Choice) -> Result<Choice, String> {
    let numbered = |place: usize| Choice::Named(format!("#{}", place + 1));
    Ok(match (choice, card.inquiry()) {
        (Choice::Deny | Choice::DenyBecause(_), _) => Choice::Deny,
        (Choice::Text(_), Some(_)) => choice.clone(),
        (_, Some(inquiry)) => match places_in(inquiry, card, choice)? {
            places if inquiry.multiple => Choice::Several(places.iter().map(|it| it + 1).collect()),
            places => numbered(places[0]),
        },
        (_, None) => match place_in(card, choice)? {
            place if card.choices[place] == "Deny" => Choice::Deny,
            place => numbered(place),
        },
    })
}
