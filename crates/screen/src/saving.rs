//! A screen as data, from which another process can go on in the middle of any sequence.

use std::borrow::Cow;

use alacritty_terminal::vte::ansi::{CharsetIndex, StandardCharset};
use janus_protocol::Size;
use serde::{Deserialize, Serialize};

use crate::scanner::Scanner;
use crate::scrollback::{SavedRows, Scrollback};
use crate::{Screen, snapshot};

const DESIGNATORS: [(CharsetIndex, u8); 4] = [
    (CharsetIndex::G0, b'('),
    (CharsetIndex::G1, b')'),
    (CharsetIndex::G2, b'*'),
    (CharsetIndex::G3, b'+'),
];
const SHIFT_OUT: u8 = 0x0e;

/// This is part of a stored format. Its bulk is kept beside it, as parts.
#[derive(Serialize, Deserialize)]
pub struct SavedScreen {
    size: Size,
    rows: SavedRows,
    scanner: Scanner,
    saved_titles: Vec<String>,
    last_printed: Option<char>,
}

impl SavedScreen {
    pub fn lacks_older_rows(&self) -> bool {
        self.rows.is_cut
    }
}

impl Screen {
    /// Keeps at least this many rows of the scrollback. They stay packed, so that costs only a copy.
    pub fn save(&self, rows: usize) -> (SavedScreen, Vec<Cow<'_, [u8]>>) {
        let terminal = &self.terminal;
        let mut drawing = snapshot::full(terminal, terminal.canvas.scrollback.end());
        for (index, designator) in DESIGNATORS {
            if terminal.canvas.grid().cursor.charsets[index] != StandardCharset::Ascii {
                drawing.extend([0x1b, designator, b'0']);
            }
        }
        drawing.extend((terminal.charset == CharsetIndex::G1).then_some(SHIFT_OUT));
        let (rows, blocks) = terminal.canvas.scrollback.save(rows);
        let parts = blocks.into_iter().map(Cow::from).chain([drawing.into()]).collect();
        let saved = SavedScreen {
            size: self.size(),
            rows,
            scanner: self.scanner.clone(),
            saved_titles: terminal.saved_titles.clone(),
            last_printed: terminal.last_printed,
        };
        (saved, parts)
    }

    pub fn restore(saved: SavedScreen, parts: &[&[u8]]) -> Option<Self> {
        let (drawing, blocks) = parts.split_last()?;
        let mut screen = Self::new(saved.size, 0);
        screen.feed(drawing);
        screen.scanner = saved.scanner;
        let terminal = &mut screen.terminal;
        terminal.canvas.scrollback = Scrollback::restore(&saved.rows, blocks)?;
        (terminal.saved_titles, terminal.last_printed) = (saved.saved_titles, saved.last_printed);
        Some(screen)
    }
}
