//! A terminal's viewers. The one that typed last sets the size and gets the clipboard.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use bytes::Bytes;
use janus_protocol::link::{Echo, FromHost};
use janus_protocol::{Body, CREDIT_STEP, Size, frame_cost};
use janus_screen::{Cursor, Screen, Viewer};

use super::input::Credit;
use crate::link::{Link, ViewOrder};

const MIN_ROOMY_COLUMNS: u16 = 80;
/// Any program has this long to finish its answer to a key.
const SHORTEST_GRACE: Duration = Duration::from_millis(50);
const BACKSPACE: u8 = 0x7f;

/// Keys whose echo a viewer may be guessing at.
struct Batch {
    came: Instant,
    cursor: Cursor,
    /// The program has this long, if it has not moved the cursor by then.
    grace: Duration,
}

impl Batch {
    fn new(keys: &[u8], screen: &Screen, grace: Duration, now: Instant) -> Self {
        // Nothing is guessed after any other key until that is acknowledged, so it must not wait.
        let is_text = keys.iter().all(|&byte| !byte.is_ascii_control() || byte == BACKSPACE);
        let grace = if is_text { grace.max(SHORTEST_GRACE) } else { SHORTEST_GRACE };
        Self { came: now, cursor: screen.cursor(), grace }
    }

    fn due(&self, screen: &Screen) -> Instant {
        let has_answered = screen.cursor().column != self.cursor.column && !screen.is_mid_frame();
        self.came + if has_answered { SHORTEST_GRACE } else { self.grace }
    }
}

struct View {
    link: Link,
    stream: u32,
    typing: bool,
    viewer: Viewer,
    scrolled: u64,
    /// The cost of its keys since the last credit.
    owed: usize,
    /// It takes the terminal's size.
    mirrors: bool,
    told_size: Option<Size>,
    /// If it guesses at echoes, these batches of its keys have yet to be acknowledged.
    acknowledgements: Option<VecDeque<Batch>>,
}

impl View {
    /// A tmux window may type too, but is there whether or not a person is.
    fn is_typist(&self) -> bool {
        self.typing && !self.mirrors
    }

    /// Acknowledges the oldest batches for as long as they are due.
    fn acknowledge(&mut self, echo: Echo, now: Instant, is_due: impl Fn(&Batch) -> bool) {
        while let Some(batches) = &mut self.acknowledgements
            && batches.front().is_some_and(&is_due)
            && let Some(batch) = batches.pop_front()
        {
            self.link.tell(&FromHost::Typed { stream: self.stream, echo, grace: now - batch.came });
        }
    }
}

#[derive(Default)]
pub struct Views {
    /// The views are in the order in which they last typed or arrived.
    all: Vec<View>,
    /// The last size that was not a phone's.
    roomy: Option<Size>,
}

impl Views {
    /// Returns keys that are to reach the program, which has the time `grace` to echo them.
    pub fn obey(
        &mut self,
        link: &Link,
        stream: u32,
        order: ViewOrder,
        screen: &Screen,
        grace: Duration,
        now: Instant,
    ) -> Option<(Bytes, Option<Credit>)> {
        let index = self.all.iter().position(|view| view.stream == stream && view.link.is(link));
        match order {
            ViewOrder::Open { size, typing, history_from, predicts } => {
                let viewer = Viewer::new(size.unwrap_or(screen.size()), history_from);
                self.all.push(View {
                    link: link.clone(),
                    stream,
                    typing,
                    viewer,
                    scrolled: history_from,
                    owed: 0,
                    mirrors: size.is_none(),
                    told_size: None,
                    acknowledgements: predicts.then(VecDeque::new),
                });
            }
            ViewOrder::Resize(size) => self.all[index?].viewer.redraw(screen, size),
            ViewOrder::Credit(cost) => self.all[index?].viewer.credit(cost),
            ViewOrder::Close => drop(self.all.remove(index?)),
            ViewOrder::Keys(keys) => {
                let index = index.filter(|&index| self.all[index].typing)?;
                self.all[index..].rotate_left(1);
                let View { viewer, owed, acknowledgements, .. } = self.all.last_mut()?;
                if let Some(batches) = acknowledgements {
                    batches.push_back(Batch::new(&keys, screen, grace, now));
                }
                viewer.saw_keys(now);
                *owed += frame_cost(keys.len());
                let credit = (*owed >= CREDIT_STEP).then(|| Credit {
                    link: link.clone(),
                    stream,
                    cost: std::mem::take(owed),
                });
                return Some((keys, credit));
            }
        }
        None
    }

    pub fn has_typist(&self) -> bool {
        self.all.iter().any(View::is_typist)
    }

    pub fn await_history(&self) -> bool {
        self.all.iter().any(|view| view.viewer.awaits_history())
    }

    /// With no typist the size stays, unless the last one left it narrow.
    pub fn wanted_size(&mut self, current: Size) -> Option<Size> {
        if current.columns() >= MIN_ROOMY_COLUMNS {
            self.roomy = Some(current);
        }
        self.all
            .iter()
            .rfind(|view| view.is_typist())
            .map(|view| view.viewer.window())
            .or(self.roomy)
    }

    pub fn redraw(&mut self, screen: &Screen) {
        for view in &mut self.all {
            view.viewer
                .redraw(screen, if view.mirrors { screen.size() } else { view.viewer.window() });
        }
    }

    pub fn show(&mut self, screen: &Screen, display: &[u8]) {
        self.all.iter_mut().for_each(|view| view.viewer.show(screen, display));
    }

    pub fn copy(&mut self, sequence: &[u8]) {
        if let Some(view) = self.all.iter_mut().rfind(|view| view.is_typist()) {
            view.viewer.pass(sequence);
        }
    }

    pub fn owes_acknowledgement(&self) -> bool {
        self.all.iter().flat_map(|view| &view.acknowledgements).any(|batches| !batches.is_empty())
    }

    pub fn flush(&mut self, screen: &Screen, echo: Echo, now: Instant) {
        for view in &mut self.all {
            if echo == Echo::Hidden {
                // This must reach the viewer before any echo does.
                view.acknowledge(echo, now, |_| true);
            }
            while let Some(piece) = view.viewer.next_piece(screen, now) {
                let size = screen.size();
                if view.mirrors && view.told_size.replace(size) != Some(size) {
                    view.link.tell(&FromHost::Sized { stream: view.stream, size });
                }
                view.link.send(Body::Terminal { stream: view.stream, bytes: piece.into() });
            }
            if let Some(row) = view.viewer.scrolled(screen).filter(|&row| row != view.scrolled) {
                view.scrolled = row;
                view.link.tell(&FromHost::Scrolled { stream: view.stream, row });
            }
            view.acknowledge(echo, now, |batch| batch.due(screen) <= now);
        }
    }

    pub fn due(&self, screen: &Screen, now: Instant) -> Option<Instant> {
        let pictures = self.all.iter().filter_map(|view| view.viewer.due(screen, now));
        let acknowledgements =
            self.all.iter().filter_map(|view| view.acknowledgements.as_ref()?.front());
        pictures.chain(acknowledgements.map(|batch| batch.due(screen))).min()
    }
}
