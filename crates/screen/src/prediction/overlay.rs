//! Draws guesses over the cursor's row, and takes them away again without a trace.

use std::io::Write;
use std::ops::Range;

use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

use super::line::{Line, SPACER, character_of};
use crate::Screen;
use crate::row::{Row, encode_pen};

/// Input boxes end short of the screen's edge, and wrap a word before they are full.
const MARGIN: usize = 6;
/// Shells suggest the rest of a command in these colours.
const GREYS: [Color; 2] = [Color::Named(NamedColor::BrightBlack), Color::Indexed(8)];

/// These columns of the cursor's row have been drawn over.
pub struct Overlay(Range<usize>);

fn cells_of(screen: &Screen) -> &[Cell] {
    screen.row(screen.cursor().row).cells()
}

/// Returns whether the line would neither push other text aside nor wrap.
pub fn has_room(screen: &Screen, line: &Line) -> bool {
    let (cells, cursor) = (cells_of(screen), screen.cursor().column);
    let Some(ahead) = cells.get(cursor..=line.characters.len().max(cursor) + MARGIN) else {
        return false;
    };
    let is_free = |cell: &Cell| {
        let is_hint = cell.flags.contains(Flags::DIM) || GREYS.contains(&cell.fg);
        character_of(cell) == ' ' || is_hint && cell.c.is_ascii()
    };
    !screen.terminal.canvas.has_mode(TermMode::INSERT)
        && ahead.iter().all(is_free)
        && ahead[1..].iter().all(|cell| cell.bg == ahead[1].bg)
}

impl Overlay {
    /// Makes the row read as the line does, in the style of the character before the cursor.
    pub fn draw(screen: &Screen, line: &Line, out: &mut Vec<u8>) -> Option<Self> {
        let (cells, cursor, end) =
            (cells_of(screen), screen.cursor().column, line.characters.len());
        let pairs = cells[..cursor].iter().zip(&line.characters);
        let same = pairs.take_while(|(cell, guess)| character_of(cell) == **guess).count();
        let style = cells[..cursor].last().filter(|_| same < cursor.max(end))?;

        move_to(same, out);
        encode_pen(style, out);
        out.extend(
            line.characters[same..]
                .iter()
                .filter(|&&each| each != SPACER)
                .collect::<String>()
                .bytes(),
        );
        // A program that hides the cursor draws one of its own, which moves along.
        let caret = Some(&cells[cursor]).filter(|cell| cell.flags.contains(Flags::INVERSE));
        let covered = if caret.is_some() { cursor.max(end) + 1 } else { cursor.max(end) };
        for column in end..covered {
            encode_pen(caret.filter(|_| column == end).unwrap_or(&cells[covered]), out);
            out.push(b' ');
        }
        leave_at(screen, end, out);
        Some(Self(same..covered))
    }

    /// The screen must be as it was when this was drawn.
    pub fn erase(self, screen: &Screen, out: &mut Vec<u8>) {
        move_to(self.0.start, out);
        encode_pen(&Cell::default(), out);
        let _ = write!(out, "\x1b[{}X", self.0.len());
        Row::new(&cells_of(screen)[self.0]).trimmed().encode(out);
        leave_at(screen, screen.cursor().column, out);
    }
}

fn move_to(column: usize, out: &mut Vec<u8>) {
    let _ = write!(out, "\x1b[{}G", column + 1);
}

fn leave_at(screen: &Screen, column: usize, out: &mut Vec<u8>) {
    move_to(column, out);
    encode_pen(&screen.terminal.canvas.grid().cursor.template, out);
}
