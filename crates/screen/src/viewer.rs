//! What to send one viewer next, so that it is never far behind and never holds the program up.
//!
//! A viewer that keeps pace gets the display stream. One that falls behind, or whose window has
//! another size, gets pictures of the visible screen instead. When the output calms down it gets
//! the scrollback that it missed, and is back on the stream.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use janus_protocol::{CREDIT_STEP, Size, VIEW_WINDOW, frame_cost};

use crate::modes::RESTORE_DEFAULTS;
use crate::{Screen, snapshot};

/// How much of the stream may wait behind the window before the viewer skips.
const MAX_BACKLOG_BYTES: usize = 64 << 10;
const MAX_PIECE_BYTES: usize = 16 << 10;
const PICTURE_INTERVAL: Duration = Duration::from_millis(16);
/// For this long after a key, pictures come sooner, wait for no credit and are never put behind the
/// scrollback. So the prompt follows a Ctrl-C within one round trip.
const AFTER_KEYS: Duration = Duration::from_millis(200);
const QUICK_INTERVAL: Duration = Duration::from_millis(4);
const QUICK_WINDOW: usize = VIEW_WINDOW / 4;
/// Output below this between two pictures is no longer a flood.
const CALM_BYTES: usize = 8 << 10;
/// A viewer that lacks more of the scrollback than this sees a picture while the rows arrive.
const PREVIEW_ROWS: u64 = 200;

/// Nobody can read this much in that time, so even a viewer that could keep pace skips it.
const FLOOD_BYTES: usize = 256 << 10;
const FLOOD_TIME: Duration = Duration::from_millis(100);

enum Mode {
    Streaming { backlog: usize },
    Skipping(Skipping),
}

struct Skipping {
    /// The first scrollback row that the viewer lacks.
    history_from: u64,
    unseen_bytes: usize,
    last_picture: Option<Instant>,
    /// That picture only went ahead of a long scrollback, which follows whatever happens meanwhile.
    is_preview: bool,
    shown_modes: Option<Vec<u8>>,
}

pub struct Viewer {
    window: Size,
    mode: Mode,
    outbox: VecDeque<u8>,
    in_flight: usize,
    last_keys: Option<Instant>,
    /// This much has been streamed since that moment.
    recent: Option<(usize, Instant)>,
}

impl Viewer {
    /// A viewer that returns names the first scrollback row that it lacks, so that none is doubled.
    pub fn new(window: Size, history_from: u64) -> Self {
        Self {
            window,
            mode: skipping(history_from),
            outbox: VecDeque::new(),
            in_flight: 0,
            last_keys: None,
            recent: None,
        }
    }

    /// How much of the scrollback the pieces so far hold, when that is known.
    pub fn scrolled(&self, screen: &Screen) -> Option<u64> {
        (matches!(self.mode, Mode::Streaming { .. }) && self.outbox.is_empty())
            .then(|| screen.rows_scrolled())
    }

    /// Whether a long scrollback is to be written for it next.
    pub fn awaits_history(&self) -> bool {
        matches!(self.mode, Mode::Skipping(Skipping { is_preview: true, .. }))
    }

    pub fn window(&self) -> Size {
        self.window
    }

    /// Call after this viewer's window or the screen changed size.
    pub fn redraw(&mut self, screen: &Screen, window: Size) {
        self.window = window;
        self.mode = skipping(match &self.mode {
            Mode::Streaming { .. } => screen.rows_scrolled(),
            Mode::Skipping(skipping) => skipping.history_from,
        });
    }

    /// Takes the display stream that brought `screen` to its present state.
    pub fn show(&mut self, screen: &Screen, display: &[u8]) {
        match &mut self.mode {
            Mode::Skipping(skipping) => skipping.unseen_bytes += display.len(),
            Mode::Streaming { backlog } => {
                self.outbox.extend(display);
                *backlog += display.len();
                self.recent = self.recent.map(|(bytes, since)| (bytes + display.len(), since));
                if *backlog > MAX_BACKLOG_BYTES
                    || self.recent.is_some_and(|(bytes, _)| bytes > FLOOD_BYTES)
                {
                    self.mode = Mode::Skipping(Skipping {
                        unseen_bytes: CALM_BYTES,
                        ..Skipping::from(screen.rows_scrolled())
                    });
                }
            }
        }
    }

    /// Passes on a sequence that is no part of the screen, unless the viewer is far behind.
    pub fn pass(&mut self, sequence: &[u8]) {
        if self.outbox.len() <= MAX_BACKLOG_BYTES {
            self.outbox.extend(sequence);
        }
    }

    pub fn saw_keys(&mut self, now: Instant) {
        // Keys that keep coming must not keep putting the picture off.
        if self.last_keys.is_none_or(|last| now - last >= QUICK_INTERVAL * 2) {
            self.last_keys = Some(now);
        }
    }

    fn recent_keys(&self, now: Instant) -> Option<Instant> {
        self.last_keys.filter(|&keys| now - keys < AFTER_KEYS)
    }

    /// The viewer has taken pieces that cost this much.
    pub fn credit(&mut self, cost: usize) {
        self.in_flight = self.in_flight.saturating_sub(cost);
    }

    pub fn next_piece(&mut self, screen: &Screen, now: Instant) -> Option<Vec<u8>> {
        if self.recent.is_none_or(|(_, since)| now - since > FLOOD_TIME) {
            self.recent = Some((0, now));
        }
        if self.due(screen, now).is_some_and(|due| due <= now) {
            self.catch_up(screen, now);
        }
        if self.outbox.is_empty() || self.in_flight >= VIEW_WINDOW {
            return None;
        }
        let piece: Vec<u8> = self.outbox.drain(..self.outbox.len().min(MAX_PIECE_BYTES)).collect();
        self.in_flight += frame_cost(piece.len());
        if let Mode::Streaming { backlog } = &mut self.mode {
            *backlog = self.outbox.len().min(*backlog);
        }
        if self.outbox.is_empty() {
            self.outbox.shrink_to(MAX_PIECE_BYTES);
        }
        Some(piece)
    }

    /// When `next_piece` will have something new without further output or credit.
    pub fn due(&self, screen: &Screen, now: Instant) -> Option<Instant> {
        let Mode::Skipping(skipping) = &self.mode else { return None };
        let keys = self.recent_keys(now);
        if self.in_flight >= keys.map_or(CREDIT_STEP, |_| QUICK_WINDOW) || !self.outbox.is_empty() {
            return None;
        }
        match (skipping.last_picture, keys) {
            (None, _) => Some(now),
            _ if skipping.unseen_bytes == 0 && self.window != screen.size() => None,
            (_, Some(keys)) if skipping.unseen_bytes == 0 => Some(keys + AFTER_KEYS),
            (Some(last), Some(keys)) => Some(last.max(keys) + QUICK_INTERVAL),
            (Some(last), None) => Some(last + PICTURE_INTERVAL),
        }
    }

    fn catch_up(&mut self, screen: &Screen, now: Instant) {
        let is_typing = self.recent_keys(now).is_some();
        let Mode::Skipping(skipping) = &mut self.mode else { return };
        let is_first = skipping.last_picture.is_none();
        let is_calm = skipping.unseen_bytes < CALM_BYTES && (is_first || !is_typing);
        if self.window == screen.size() && (is_calm || skipping.is_preview) {
            let lacking = screen.rows_scrolled().saturating_sub(skipping.history_from);
            if is_first && lacking > PREVIEW_ROWS {
                self.outbox = screen.repaint(self.window).into();
                (skipping.last_picture, skipping.is_preview) = (Some(now), true);
            } else {
                self.outbox = snapshot::full(&screen.terminal, skipping.history_from).into();
                (self.mode, self.recent) = (Mode::Streaming { backlog: 0 }, None);
            }
            return;
        }
        let mut modes = Vec::from(RESTORE_DEFAULTS);
        screen.terminal.modes.encode(&mut modes);
        // Setting a mode again is not silent: a terminal may answer with a focus report.
        if skipping.shown_modes.as_ref() != Some(&modes) {
            self.outbox.extend(&modes);
            skipping.shown_modes = Some(modes);
        }
        self.outbox.extend(screen.repaint(self.window));
        skipping.unseen_bytes = 0;
        skipping.last_picture = Some(now);
    }
}

impl From<u64> for Skipping {
    fn from(history_from: u64) -> Self {
        Self {
            history_from,
            unseen_bytes: 0,
            last_picture: None,
            is_preview: false,
            shown_modes: None,
        }
    }
}

fn skipping(history_from: u64) -> Mode {
    Mode::Skipping(history_from.into())
}
