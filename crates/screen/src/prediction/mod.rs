//! Shows a viewer's keys before a slow link has echoed them.
//!
//! A guess is that a key appears at the cursor. Guesses show only after the program has echoed a key
//! of the same run of typing, and the host bars them unless that program edits ordinary text. So a
//! password never shows. They are erased before any output is passed on, so they leave nothing behind.

mod keys;
mod line;
mod overlay;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use janus_protocol::Size;
use janus_protocol::link::Echo;

use crate::Screen;
use keys::Key;
use line::Line;
use overlay::Overlay;

/// On a quicker link nobody notices the wait.
const MIN_ROUND_TRIP: Duration = Duration::from_millis(30);
/// The shortest of this many round trips counts, so a busy moment is not taken for a slow link.
const ROUND_TRIPS_KEPT: usize = 8;
/// After this long without a key, the program may be reading in another way.
const PAUSE: Duration = Duration::from_secs(3);
const MAX_PENDING_KEYS: usize = 100;

/// Whether the program echoes this run of typing.
#[derive(Clone, Copy, PartialEq)]
enum Trust {
    Unconfirmed,
    Confirmed,
    /// The host says that the program may be about to read a password.
    Barred,
}

/// It stands between a host's output and one viewer. Each method returns what the viewer is to get.
pub struct Predictor {
    /// This is the viewer's screen without any guess.
    screen: Screen,
    /// This is how the line read after the last key that is no longer pending.
    line: Line,
    /// These keys have not been seen on the screen. Each has the number of its batch.
    pending: VecDeque<(u64, Key)>,
    trust: Trust,
    overlay: Option<Overlay>,
    /// The host has acknowledged this many batches of keys. The others were sent at these times.
    acknowledged: u64,
    in_flight: VecDeque<Instant>,
    last_keys: Option<Instant>,
    round_trips: VecDeque<Duration>,
}

impl Predictor {
    pub fn new(window: Size) -> Self {
        Self {
            screen: Screen::new(window, 0),
            line: Line::default(),
            pending: VecDeque::new(),
            trust: Trust::Unconfirmed,
            overlay: None,
            acknowledged: 0,
            in_flight: VecDeque::new(),
            last_keys: None,
            round_trips: VecDeque::new(),
        }
    }

    /// Takes a batch of keys that is on its way to the host.
    pub fn keys(&mut self, bytes: &[u8], now: Instant) -> Vec<u8> {
        let mut out = self.withdraw();
        let has_paused = self.last_keys.replace(now).is_none_or(|last| now - last > PAUSE);
        if self.pending.is_empty() && (has_paused || !self.line.is_on(&self.screen)) {
            self.begin_run();
        }
        self.in_flight.push_back(now);
        let batch = self.acknowledged + self.in_flight.len() as u64;
        self.pending.extend(keys::read(bytes).into_iter().map(|key| (batch, key)));
        if self.pending.len() > MAX_PENDING_KEYS {
            self.pending = [(batch, Key::Other)].into();
        }
        self.draw(&mut out);
        out
    }

    pub fn output(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut out = self.withdraw();
        out.extend(self.screen.feed(bytes).for_typist());
        if !self.screen.is_mid_frame() {
            self.drop_echoed_keys();
        }
        self.draw(&mut out);
        out
    }

    /// The program has had the time `grace` to echo the oldest batch, and all that it wrote has come.
    pub fn acknowledge(&mut self, echo: Echo, grace: Duration, now: Instant) -> Vec<u8> {
        let Some(sent) = self.in_flight.pop_front() else { return Vec::new() };
        let mut out = self.withdraw();
        self.acknowledged += 1;
        self.round_trips.push_front((now - sent).saturating_sub(grace));
        self.round_trips.truncate(ROUND_TRIPS_KEPT);

        let overdue = self.overdue_keys();
        if overdue > 0 {
            self.distrust();
            // A program that has done nothing yet may only be slow, so its keys stay pending.
            if !self.line.is_on(&self.screen) || self.expected_lines().count() < overdue {
                self.pending.drain(..overdue);
                self.begin_run();
            }
        }
        self.trust = match (echo, self.trust) {
            (Echo::Hidden, _) => Trust::Barred,
            (Echo::Possible, Trust::Barred) => Trust::Unconfirmed,
            (Echo::Possible, trust) => trust,
        };
        self.draw(&mut out);
        out
    }

    pub fn resize(&mut self, window: Size) -> Vec<u8> {
        let out = self.withdraw();
        self.screen.resize(window);
        self.distrust();
        out
    }

    /// Takes the guesses off the viewer's screen.
    pub fn withdraw(&mut self) -> Vec<u8> {
        let mut out = Vec::new();
        if let Some(overlay) = self.overlay.take() {
            overlay.erase(&self.screen, &mut out);
        }
        out
    }

    fn distrust(&mut self) {
        if self.trust == Trust::Confirmed {
            self.trust = Trust::Unconfirmed;
        }
    }

    fn begin_run(&mut self) {
        self.line = Line::at_cursor(&self.screen);
        self.distrust();
    }

    fn overdue_keys(&self) -> usize {
        self.pending.iter().take_while(|(batch, _)| *batch <= self.acknowledged).count()
    }

    /// Returns the line after each pending key, for as far as that can be guessed.
    fn expected_lines(&self) -> impl Iterator<Item = Line> {
        self.pending.iter().scan(self.line.clone(), |line, (_, key)| {
            *line = line.after(*key)?;
            Some(line.clone())
        })
    }

    fn drop_echoed_keys(&mut self) {
        if self.line.is_on(&self.screen) {
            return;
        }
        let found = self.expected_lines().enumerate().find(|(_, line)| line.is_on(&self.screen));
        let Some((last, line)) = found else { return };
        self.pending.drain(..=last);
        // Some password prompts show a star, a dot or an x for each key.
        let is_proof = |each: &char| each.is_alphanumeric() && !"xX".contains(*each);
        let mut added = line.characters.iter().skip(self.line.characters.len());
        if self.trust == Trust::Unconfirmed && added.any(is_proof) {
            self.trust = Trust::Confirmed;
        }
        self.line = line;
    }

    fn draw(&mut self, out: &mut Vec<u8>) {
        let is_slow = self.round_trips.iter().min().is_some_and(|&time| time > MIN_ROUND_TRIP);
        if is_slow
            && self.trust == Trust::Confirmed
            && self.overdue_keys() == 0
            && !self.screen.is_mid_frame()
            && self.line.is_on(&self.screen)
        {
            let fitting =
                self.expected_lines().take_while(|it| overlay::has_room(&self.screen, it));
            self.overlay = fitting.last().and_then(|line| Overlay::draw(&self.screen, &line, out));
        }
    }
}
