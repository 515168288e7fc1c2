//! One row of cells, read as text or written as characters and colour sequences.

use std::io::Write;

use alacritty_terminal::index;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::canvas::Grid;

const DEFAULT_FOREGROUND: Color = Color::Named(NamedColor::Foreground);
const DEFAULT_BACKGROUND: Color = Color::Named(NamedColor::Background);
const LAYOUT: Flags = Flags::WRAPLINE
    .union(Flags::WIDE_CHAR)
    .union(Flags::WIDE_CHAR_SPACER)
    .union(Flags::LEADING_WIDE_CHAR_SPACER);
const ATTRIBUTES: [(Flags, &[u8]); 11] = [
    (Flags::BOLD, b";1"),
    (Flags::DIM, b";2"),
    (Flags::ITALIC, b";3"),
    (Flags::UNDERLINE, b";4"),
    (Flags::DOUBLE_UNDERLINE, b";4:2"),
    (Flags::UNDERCURL, b";4:3"),
    (Flags::DOTTED_UNDERLINE, b";4:4"),
    (Flags::DASHED_UNDERLINE, b";4:5"),
    (Flags::INVERSE, b";7"),
    (Flags::HIDDEN, b";8"),
    (Flags::STRIKEOUT, b";9"),
];
/// A program can switch links with a few bytes, and each switch costs a whole address here.
const MAX_ROW_BYTES_WITH_LINKS: usize = 16 << 10;

/// A row that has left its grid.
pub struct Line {
    pub sequences: Vec<u8>,
    pub text: String,
    pub is_wrapped: bool,
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    cells: &'a [Cell],
}

impl<'a> Row<'a> {
    pub(crate) fn new(cells: &'a [Cell]) -> Self {
        Self { cells }
    }

    pub(crate) fn of(grid: &'a Grid, index: usize) -> Self {
        Self::new(&grid[index::Line(index as i32)][..])
    }

    /// The first `columns` cells, less a wide character that would be cut in two.
    pub fn before(self, columns: usize) -> Self {
        match &self.cells[..columns.min(self.cells.len())] {
            [rest @ .., last] if last.flags.contains(Flags::WIDE_CHAR) => Self::new(rest),
            cells => Self::new(cells),
        }
    }

    /// The blank ones at the end may be missing, though never in the cursor's row.
    pub(crate) fn cells(self) -> &'a [Cell] {
        self.cells
    }

    pub(crate) fn columns(self) -> usize {
        self.cells.len()
    }

    /// Whether the line goes on in the next row.
    pub fn is_wrapped(self) -> bool {
        self.cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
    }

    /// Can only be compared: some programs mark a choice by its background alone.
    pub fn background(self, column: usize) -> impl PartialEq {
        self.cells.get(column).map_or(DEFAULT_BACKGROUND, |cell| cell.bg)
    }

    pub fn text(self) -> String {
        let mut text = self.padded_text();
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// What draws it on a blank row.
    pub fn sequences(self) -> Vec<u8> {
        let mut out = Vec::new();
        self.trimmed().encode(&mut out);
        out
    }

    pub fn to_line(self) -> Line {
        let is_wrapped = self.is_wrapped();
        Line {
            sequences: self.sequences(),
            text: if is_wrapped { self.padded_text() } else { self.text() },
            is_wrapped,
        }
    }

    /// The text without its faint parts, which is how programs draw a hint in an empty input box.
    pub fn text_without_hints(self) -> String {
        let cells = &self.cells[..self.cells.len().min(self.trimmed().cells.len() + 1)];
        collect_text(cells.iter().filter(|cell| !cell.flags.contains(Flags::DIM)))
    }

    pub(crate) fn padded_text(self) -> String {
        collect_text(self.without_wrap_padding().cells.iter())
    }

    pub(crate) fn is_blank(self) -> bool {
        self.trimmed().cells.is_empty()
    }

    /// Leaves out the cell that a wide character skipped on its way to the next row.
    pub(crate) fn without_wrap_padding(self) -> Self {
        match self.cells {
            [rest @ .., last]
                if last.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER) && is_blank(last) =>
            {
                Self::new(rest)
            }
            _ => self,
        }
    }

    pub(crate) fn trimmed(self) -> Self {
        let used = self
            .cells
            .iter()
            .rposition(|cell| !(cell.c == ' ' && is_simple(cell) || is_blank(cell)));
        Self::new(&self.cells[..used.map_or(0, |index| index + 1)])
    }

    /// The last character alone, and its column.
    pub(crate) fn last_character(self) -> (usize, Self) {
        let start = self.cells.iter().rposition(|cell| !is_spacer(cell)).unwrap_or(0);
        (start, Self::new(&self.cells[start..]))
    }

    /// Starts from the default pen and returns to it, so each row stands alone.
    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        let (plain, start) = (Cell::default(), out.len());
        let mut pen = &plain;
        let mut link = None;
        // Most rows are plain from end to end, and this takes a third of the time.
        let (simple, rest) = self.cells.split_at(
            self.cells.iter().position(|cell| !is_simple(cell)).unwrap_or(self.cells.len()),
        );
        out.reserve(self.cells.len());
        out.extend(simple.iter().map(|cell| cell.c as u8));
        for cell in rest.iter().filter(|cell| !is_spacer(cell)) {
            if !looks_alike(pen, cell) {
                encode_style(cell, out);
                pen = cell;
            }
            if link.is_some() || cell.extra.is_some() {
                let next =
                    cell.hyperlink().filter(|_| out.len() - start < MAX_ROW_BYTES_WITH_LINKS);
                if next.as_ref().map(|link| link.uri()) != link.as_ref().map(uri) {
                    encode_link(next.as_ref().map(uri), out);
                    link = next;
                }
            }
            push_char(cell.c, out);
            cell.zerowidth().into_iter().flatten().for_each(|&mark| push_char(mark, out));
        }
        if !looks_alike(pen, &plain) {
            out.extend_from_slice(b"\x1b[0m");
        }
        if link.is_some() {
            encode_link(None, out);
        }
    }
}

fn uri(link: &alacritty_terminal::term::cell::Hyperlink) -> &str {
    link.uri()
}

fn collect_text<'a>(cells: impl Iterator<Item = &'a Cell>) -> String {
    let mut text = String::with_capacity(cells.size_hint().0);
    for cell in cells.filter(|cell| !is_spacer(cell)) {
        text.push(cell.c);
        if let Some(marks) = cell.zerowidth() {
            text.extend(marks);
        }
    }
    text
}

fn is_spacer(cell: &Cell) -> bool {
    cell.flags.contains(Flags::WIDE_CHAR_SPACER)
}

#[inline(always)]
fn is_simple(cell: &Cell) -> bool {
    cell.c.is_ascii()
        & (cell.fg == DEFAULT_FOREGROUND)
        & (cell.bg == DEFAULT_BACKGROUND)
        & cell.flags.is_empty()
        & cell.extra.is_none()
}

fn is_blank(cell: &Cell) -> bool {
    cell.c == ' '
        && cell.bg == DEFAULT_BACKGROUND
        && cell.fg == DEFAULT_FOREGROUND
        && cell.flags.difference(Flags::WRAPLINE | Flags::LEADING_WIDE_CHAR_SPACER).is_empty()
        && (cell.extra.is_none()
            || cell.hyperlink().is_none()
                && cell.underline_color().is_none()
                && cell.zerowidth().is_none_or(<[char]>::is_empty))
}

#[inline(always)]
pub fn looks_alike(one: &Cell, other: &Cell) -> bool {
    one.fg == other.fg
        && one.bg == other.bg
        && (one.flags ^ other.flags).difference(LAYOUT).is_empty()
        && (one.extra.is_none() && other.extra.is_none()
            || one.underline_color() == other.underline_color())
}

fn push_char(character: char, out: &mut Vec<u8>) {
    if character.is_ascii() {
        out.push(character as u8);
    } else {
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
}

/// Sets the colours, attributes and link that the next character gets.
pub fn encode_pen(pen: &Cell, out: &mut Vec<u8>) {
    encode_style(pen, out);
    encode_link(pen.hyperlink().as_ref().map(uri), out);
}

fn encode_link(uri: Option<&str>, out: &mut Vec<u8>) {
    let _ = write!(out, "\x1b]8;;{}\x1b\\", uri.unwrap_or_default());
}

pub fn encode_style(cell: &Cell, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\x1b[0");
    for (flag, code) in ATTRIBUTES {
        if cell.flags.contains(flag) {
            out.extend_from_slice(code);
        }
    }
    encode_color(cell.fg, 30, out);
    encode_color(cell.bg, 40, out);
    if let Some(color) = cell.underline_color() {
        encode_color(color, 50, out);
    }
    out.push(b'm');
}

fn encode_color(color: Color, base: u8, out: &mut Vec<u8>) {
    let mut parameters =
        |values: &[u8]| values.iter().for_each(|&value| push_parameter(value, out));
    match color {
        Color::Named(name) => match name as usize {
            index @ 0..8 => parameters(&[base + index as u8]),
            index @ 8..16 => parameters(&[base + 52 + index as u8]),
            _ => {}
        },
        Color::Indexed(index) => parameters(&[base + 8, 5, index]),
        Color::Spec(rgb) => parameters(&[base + 8, 2, rgb.r, rgb.g, rgb.b]),
    }
}

/// `write!` here would double the cost of coloured output.
fn push_parameter(value: u8, out: &mut Vec<u8>) {
    out.push(b';');
    if value >= 100 {
        out.push(b'0' + value / 100);
    }
    if value >= 10 {
        out.push(b'0' + value / 10 % 10);
    }
    out.push(b'0' + value % 10);
}
