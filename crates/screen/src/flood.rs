//! Lines that would scroll straight off the screen go into the scrollback without entering the grid.
//!
//! That takes lines of plain characters and common colours, arriving on a blank bottom row. The last
//! screenful of them goes the usual way, so the result is the same as if all had.

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::StandardCharset;
use unicode_width::UnicodeWidthChar;

use crate::row::{Row, encode_style, looks_alike};
use crate::scanner::{printable_length, run};
use crate::scrollback::{LINE_ENDS, LINE_GOES_ON};
use crate::terminal::Terminal;
use crate::{Effects, Screen, pen};

/// From here on, a character may join the one before it.
const FIRST_EMOJI: char = '\u{1f000}';
const MAX_COLOUR_BYTES: usize = 64;

/// Lines, encoded as the scrollback keeps them.
#[derive(Default)]
struct Rows {
    bytes: Vec<u8>,
    count: u64,
    /// The open row has this many columns, and its last character has this style.
    columns: usize,
    style: Cell,
}

/// How things stood at the start of a line.
struct Mark {
    read: usize,
    written: usize,
    rows: u64,
    pen: Cell,
}

impl Screen {
    pub(crate) fn feed_flood(&mut self, mut bytes: &[u8], effects: &mut Effects) {
        while !bytes.is_empty() {
            let mut examined = 0;
            if self.scanner.is_between_tokens() && self.terminal.can_skip_lines() {
                let skipped;
                (skipped, examined) = self.terminal.skip_lines(bytes);
                effects.display.extend_from_slice(&bytes[..skipped]);
                (bytes, examined) = (&bytes[skipped..], examined - skipped);
            }
            let rest_of_line = memchr::memchr(b'\n', &bytes[examined..]);
            let (usual, rest) =
                bytes.split_at(rest_of_line.map_or(bytes.len(), |at| examined + at + 1));
            self.scanner.scan(usual, |token| self.terminal.apply(token, effects));
            bytes = rest;
        }
    }
}

impl Terminal {
    fn pen(&self) -> &Cell {
        &self.canvas.grid().cursor.template
    }

    fn can_skip_lines(&self) -> bool {
        let (canvas, blank) = (&self.canvas, Cell::default());
        (canvas.cursor_row() + 1, canvas.cursor_column()) == (canvas.rows(), 0)
            && canvas.covered.is_none()
            && canvas.region == (0..canvas.rows())
            && canvas.has_mode(TermMode::LINE_WRAP)
            && !canvas.has_mode(TermMode::INSERT)
            && self.active_charset() == StandardCharset::Ascii
            && self.pen().extra.is_none()
            && Row::of(canvas.grid(), canvas.cursor_row()).cells().iter().all(|cell| *cell == blank)
    }

    /// Returns how many bytes it has dealt with, and up to where the lines were plain.
    fn skip_lines(&mut self, bytes: &[u8]) -> (usize, usize) {
        let mut rows = Rows { bytes: Vec::with_capacity(bytes.len()), ..Rows::default() };
        let (mut marks, mut read, last_printed) = (Vec::new(), 0, self.last_printed);
        loop {
            marks.push(Mark {
                read,
                written: rows.bytes.len(),
                rows: rows.count,
                pen: self.pen().clone(),
            });
            match self.encode_line(&bytes[read..], &mut rows) {
                Some(length) => read += length,
                None => break,
            }
        }
        let mark = marks.swap_remove(marks.len().saturating_sub(self.canvas.rows()));
        self.canvas.term.grid_mut().cursor.template = mark.pen;
        if mark.read == 0 {
            self.last_printed = last_printed;
        } else {
            self.canvas.scroll_all_off();
            self.canvas.scrollback.push_encoded(&rows.bytes[..mark.written], mark.rows);
        }
        (mark.read, read)
    }

    /// Returns the line's length, or `None` if it is unfinished or not plain. It moves the pen.
    fn encode_line(&mut self, line: &[u8], rows: &mut Rows) -> Option<usize> {
        let (width, mut rest) = (self.canvas.columns(), line);
        loop {
            let length = match rest {
                [b'\r', b'\n', ..] => {
                    rows.end(LINE_ENDS, self.pen())?;
                    return Some(line.len() - rest.len() + 2);
                }
                [0x1b, b'[', sequence @ ..] => {
                    let length = run(sequence, |byte| (b'0'..=b';').contains(&byte));
                    sequence
                        .get(length)
                        .filter(|&&last| last == b'm' && length <= MAX_COLOUR_BYTES)?;
                    pen::set_common(&mut self.canvas, &sequence[..length])?;
                    length + 3
                }
                [b' '..=b'~', ..] => {
                    rows.make_room(1, width, self.pen())?;
                    let text = &rest[..printable_length(rest).min(width - rows.columns)];
                    rows.add(text, text.len(), self.pen());
                    self.last_printed = text.last().map(|&byte| char::from(byte));
                    text.len()
                }
                [0x80..=0xff, ..] => {
                    let text = str::from_utf8(&rest[..run(rest, |byte| !byte.is_ascii())]).ok()?;
                    for each in text.chars() {
                        let columns = each.width().filter(|columns| (1..=2).contains(columns));
                        let columns = columns.filter(|_| each < FIRST_EMOJI)?;
                        rows.make_room(columns, width, self.pen())?;
                        rows.add(each.encode_utf8(&mut [0; 4]).as_bytes(), columns, self.pen());
                        self.last_printed = Some(each);
                    }
                    text.len()
                }
                _ => return None,
            };
            rest = &rest[length..];
        }
    }
}

impl Rows {
    fn make_room(&mut self, columns: usize, width: usize, pen: &Cell) -> Option<()> {
        if self.columns + columns > width { self.end(LINE_GOES_ON, pen) } else { Some(()) }
    }

    fn add(&mut self, text: &[u8], columns: usize, pen: &Cell) {
        if !looks_alike(&self.style, pen) {
            encode_style(pen, &mut self.bytes);
            self.style.clone_from(pen);
        }
        self.bytes.extend_from_slice(text);
        self.columns += columns;
    }

    /// Returns `None` if the pen has a background, with which the next row would be filled.
    fn end(&mut self, mark: u8, pen: &Cell) -> Option<()> {
        let plain = Cell::default();
        if !looks_alike(&self.style, &plain) {
            encode_style(&plain, &mut self.bytes);
        } else if mark == LINE_ENDS {
            while self.bytes.pop_if(|last| *last == b' ').is_some() {}
        }
        self.bytes.push(mark);
        (self.count, self.columns) = (self.count + 1, 0);
        self.style = plain;
        (pen.bg == self.style.bg).then_some(())
    }
}
