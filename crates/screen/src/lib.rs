//! A terminal's screen: bytes go in; state, replies and what viewers should see come out.
//!
//! Viewers never get the program's bytes as they came. They get the *display stream*: whole
//! characters and sequences only, less every query and all that a snapshot could not restore.

mod canvas;
mod csi;
mod emoji;
mod flood;
mod modes;
mod osc;
mod pen;
mod prediction;
mod report;
mod row;
mod saving;
mod scanner;
mod scrollback;
mod snapshot;
mod terminal;
mod viewer;

use janus_protocol::Size;

pub use modes::{MouseUse, RESTORE_DEFAULTS};
pub use prediction::Predictor;
pub use report::{Blocker, Report, Reported};
pub use row::{Line, Row};
pub use saving::SavedScreen;
pub use viewer::Viewer;

use scanner::Scanner;
use terminal::Terminal;

/// What a piece of output asks of the screen's owner.
#[derive(Debug, Default, PartialEq)]
pub struct Effects {
    /// The display stream, for viewers and the recording.
    pub display: Vec<u8>,
    /// Answers to queries, for the program.
    pub replies: Vec<u8>,
    /// The newest request to set the clipboard, for the viewer that types.
    pub clipboard: Option<Vec<u8>>,
    /// What the program said about itself (OSC 7501).
    pub reports: Vec<Report>,
}

impl Effects {
    /// Returns what goes to the terminal of a person who types.
    pub fn for_typist(mut self) -> Vec<u8> {
        self.display.extend(self.clipboard.unwrap_or_default());
        self.display
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

pub struct Screen {
    scanner: Scanner,
    terminal: Terminal,
}

impl Screen {
    pub fn new(size: Size, scrollback_lines: usize) -> Self {
        Self { scanner: Scanner::default(), terminal: Terminal::new(size, scrollback_lines) }
    }

    /// Takes the program's next bytes, which may end anywhere.
    pub fn feed(&mut self, bytes: &[u8]) -> Effects {
        let mut effects =
            Effects { display: Vec::with_capacity(bytes.len()), ..Effects::default() };
        self.terminal.canvas.expand();
        // With fewer lines than fill the screen, none scrolls straight off.
        if memchr::memchr_iter(b'\n', bytes).nth(self.terminal.canvas.rows()).is_some() {
            self.feed_flood(bytes, &mut effects);
        } else {
            self.scanner.scan(bytes, |token| self.terminal.apply(token, &mut effects));
        }
        effects
    }

    /// Compresses the scrollback. A flood is spared that, since most of its rows are soon dropped.
    pub fn pack_history(&mut self) {
        self.terminal.canvas.scrollback.pack();
    }

    /// Frees the blank ends of the rows until the next output.
    pub fn shrink(&mut self) {
        self.terminal.canvas.shrink();
    }

    pub fn size(&self) -> Size {
        self.terminal.canvas.size()
    }

    pub fn resize(&mut self, size: Size) {
        self.terminal.canvas.resize(size);
    }

    pub fn cursor(&self) -> Cursor {
        let point = self.terminal.canvas.grid().cursor.point;
        Cursor { row: point.line.0 as usize, column: point.column.0 }
    }

    pub fn shows_cursor(&self) -> bool {
        self.terminal.modes.is_set(modes::CURSOR_VISIBLE)
    }

    pub fn title(&self) -> &str {
        &self.terminal.title
    }

    pub fn wants_bracketed_paste(&self) -> bool {
        self.terminal.modes.is_set(modes::BRACKETED_PASTE)
    }

    pub fn wants_application_cursor_keys(&self) -> bool {
        self.terminal.modes.is_set(modes::APPLICATION_CURSOR_KEYS)
    }

    pub fn mouse_use(&self) -> MouseUse {
        self.terminal.modes.mouse_use()
    }

    pub fn wants_sgr_mouse(&self) -> bool {
        self.terminal.modes.is_set(modes::SGR_MOUSE)
    }

    /// Sequences that make a terminal encode keys, and shape its cursor, as the program has asked.
    pub fn keyboard_modes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.terminal.modes.for_keyboard().encode(&mut out);
        out
    }

    pub fn is_alternate(&self) -> bool {
        self.terminal.canvas.covered.is_some()
    }

    /// Returns how many rows have ever left the screen.
    pub fn rows_scrolled(&self) -> u64 {
        self.terminal.canvas.scrollback.end()
    }

    pub fn history(&self) -> Vec<Line> {
        self.terminal.canvas.scrollback.lines()
    }

    /// Whether the program has begun a synchronised update and not ended it.
    pub fn is_mid_frame(&self) -> bool {
        self.terminal.modes.is_set(modes::SYNCHRONISED_UPDATE)
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        Row::of(self.terminal.canvas.grid(), index)
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator {
        (0..usize::from(self.size().rows())).map(|index| self.row(index))
    }

    /// The visible text. A line that the terminal wrapped is one line here.
    pub fn text(&self) -> String {
        self.text_after(String::new())
    }

    /// The scrollback, then the visible text.
    pub fn text_with_history(&self) -> String {
        self.text_after(self.terminal.canvas.scrollback.text())
    }

    fn text_after(&self, mut text: String) -> String {
        for row in self.rows() {
            if row.is_wrapped() {
                text.push_str(&row.padded_text());
            } else {
                text.push_str(&row.text());
                text.push('\n');
            }
        }
        text.truncate(text.trim_end().len());
        if !text.is_empty() {
            text.push('\n');
        }
        text
    }

    /// Sequences that rebuild the scrollback, both screens and all modes in a terminal of this
    /// size.
    pub fn snapshot(&self) -> Vec<u8> {
        snapshot::full(&self.terminal, 0)
    }

    /// Sequences that draw this screen, for keeping. Wrapping or colour can split a secret within
    /// them, so a screen that shows one is kept as plain text, which `mask` can clean.
    pub fn picture(&self, history: bool, mask: impl Fn(&str) -> String) -> String {
        let text = if history { self.text_with_history() } else { self.text() };
        let masked = mask(&text);
        if masked != text {
            return masked.trim_end().replace('\n', "\r\n");
        }
        mask(&String::from_utf8_lossy(&if history {
            self.snapshot()
        } else {
            self.repaint(self.size())
        }))
    }

    /// Sequences that return a terminal which has been shown this screen's stream to its defaults,
    /// with the cursor on a fresh line below the text.
    pub fn undo(mut self) -> Vec<u8> {
        let mut effects = self.feed(b"");
        self.terminal.switch_screen(false, &mut effects);
        self.terminal.reset_palette(&mut effects);
        let last_text = self.rows().rposition(|row| !row.is_blank());
        let place = last_text.map_or("\x1b[H".into(), |row| format!("\x1b[{}H\r\n", row + 1));
        let mut out = effects.display;
        out.extend(format!("\x1b[?2026l\x1b[?6l{RESTORE_DEFAULTS}").bytes());
        if self.terminal.canvas.has_own_tab_stops() {
            snapshot::set_tab_stops(
                (0..self.size().columns().into()).map(canvas::is_default_tab_stop),
                &mut out,
            );
        }
        out.extend(place.bytes());
        out
    }

    /// Sequences that draw what fits of the visible screen in a terminal of any size.
    pub fn repaint(&self, window: Size) -> Vec<u8> {
        snapshot::visible(&self.terminal, window)
    }
}
