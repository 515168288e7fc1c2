//! Writes a terminal's state as sequences that any xterm-like terminal understands.

use std::io::Write;
use std::iter::repeat_n;

use alacritty_terminal::grid::{Cursor, Dimensions};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use janus_protocol::Size;

use crate::canvas::{Canvas, Grid};
use crate::modes::{RESTORE_DEFAULTS, SYNCHRONISED_UPDATE, encode_private_mode};
use crate::row::{Row, encode_pen};
use crate::terminal::Terminal;

const PLAIN_DRAWING: &[u8] = b"\x1b[?6l\x1b[r\x1b[4l\x1b[?7h\x1b[0m\x1b]8;;\x1b\\";
/// In two parts, because tmux and others copy a screen that is erased at once to their scrollback.
const ERASE: &[u8] = b"\x1b[2H\x1b[J\x1b[H\x1b[2K";

/// For a viewer whose scrollback ends before row number `from`.
pub fn full(terminal: &Terminal, from: u64) -> Vec<u8> {
    let (canvas, modes) = (&terminal.canvas, &terminal.modes);
    let mut out = Vec::new();
    encode_private_mode(SYNCHRONISED_UPDATE, true, &mut out);
    out.extend_from_slice(b"\x1b[<99u\x1b[?1049l");
    out.extend_from_slice(RESTORE_DEFAULTS.as_bytes());
    out.extend_from_slice(PLAIN_DRAWING);
    out.extend_from_slice(ERASE);
    scroll_history_in(canvas, from, &mut out);
    if let Some(primary) = &canvas.covered {
        paint(primary, &mut out);
        restore_cursor(primary, &primary.cursor, 0, &mut out);
        modes.other_keyboard.encode(&mut out);
        out.extend_from_slice(b"\x1b[?1049h");
        out.extend_from_slice(PLAIN_DRAWING);
        out.extend_from_slice(ERASE);
    }
    let grid = canvas.grid();
    paint(grid, &mut out);
    restore_tab_stops(canvas, &mut out);
    restore_cursor(grid, &grid.saved_cursor, 0, &mut out);
    out.extend_from_slice(b"\x1b7");
    out.extend_from_slice(PLAIN_DRAWING);
    if canvas.region != (0..canvas.rows()) {
        let _ = write!(out, "\x1b[{};{}r", canvas.region.start + 1, canvas.region.end);
    }
    if canvas.has_mode(TermMode::ORIGIN) {
        out.extend_from_slice(b"\x1b[?6h");
    }
    restore_cursor(grid, &grid.cursor, canvas.addressable_rows().start, &mut out);
    if !canvas.has_mode(TermMode::LINE_WRAP) {
        out.extend_from_slice(b"\x1b[?7l");
    }
    if canvas.has_mode(TermMode::INSERT) {
        out.extend_from_slice(b"\x1b[4h");
    }
    modes.encode(&mut out);
    if !terminal.title.is_empty() {
        let _ = write!(out, "\x1b]2;{}\x07", terminal.title);
    }
    for (name, value) in &terminal.palette {
        let _ = write!(out, "\x1b]{name};{value}\x07");
    }
    encode_private_mode(SYNCHRONISED_UPDATE, false, &mut out);
    out
}

/// A window with fewer rows shows those that end at the cursor or the last text, whichever is
/// lower.
pub fn visible(terminal: &Terminal, window: Size) -> Vec<u8> {
    let canvas = &terminal.canvas;
    let row = |index| Row::of(canvas.grid(), index);
    let last_text = (0..canvas.rows()).rposition(|index| !row(index).is_blank()).unwrap_or(0);
    let end = last_text.max(canvas.cursor_row()) + 1;
    let top = end.saturating_sub(window.rows().into());
    let mut out = Vec::new();
    encode_private_mode(SYNCHRONISED_UPDATE, true, &mut out);
    out.extend_from_slice(PLAIN_DRAWING);
    out.extend_from_slice(ERASE);
    for index in top..end {
        move_to(index - top, 0, &mut out);
        row(index).before(window.columns().into()).trimmed().encode(&mut out);
    }
    move_to(canvas.cursor_row().saturating_sub(top), canvas.cursor_column(), &mut out);
    encode_private_mode(SYNCHRONISED_UPDATE, false, &mut out);
    out
}

fn move_to(row: usize, column: usize, out: &mut Vec<u8>) {
    let _ = write!(out, "\x1b[{};{}H", row + 1, column + 1);
}

fn scroll_history_in(canvas: &Canvas, from: u64, out: &mut Vec<u8>) {
    let start = out.len();
    // A viewer that has earlier rows must not take them to be followed by these.
    if from > 0
        && let count @ 1.. = canvas.scrollback.dropped_since(from)
    {
        let _ = write!(out, "\x1b[2m[{count} rows are left out]\x1b[0m\r\n");
    }
    canvas.scrollback.replay(from, out);
    if out.len() > start {
        if !out.ends_with(b"\n") {
            // The last line goes on in the screen: make the viewer wrap it too.
            out.extend(repeat_n(b' ', canvas.columns()).chain([b'\r']));
        }
        // From the row below the history, this many line feeds push exactly the history off.
        out.extend(repeat_n(b'\n', canvas.rows() - 1));
    }
}

/// Expects a blank screen. Wrapped rows are left to wrap, so they copy and reflow as one line.
fn paint(grid: &Grid, out: &mut Vec<u8>) {
    for index in 0..grid.screen_lines() {
        let row = Row::of(grid, index);
        if row.is_wrapped() && index + 1 < grid.screen_lines() {
            move_to(index, 0, out);
            let content = row.without_wrap_padding();
            content.encode(out);
            // A blank of the width that wrapped here makes the viewer wrap in the same column.
            let blank = if content.columns() < grid.columns() { "\u{3000}\r\x1b[2X" } else { " " };
            out.extend_from_slice(blank.as_bytes());
        } else if !row.is_blank() {
            move_to(index, 0, out);
            row.trimmed().encode(out);
        }
    }
}

fn restore_tab_stops(canvas: &Canvas, out: &mut Vec<u8>) {
    if canvas.has_own_tab_stops() {
        set_tab_stops(canvas.tab_stops.iter().copied(), out);
    }
}

pub fn set_tab_stops(stops: impl Iterator<Item = bool>, out: &mut Vec<u8>) {
    out.extend_from_slice(b"\x1b[3g");
    for (column, _) in stops.enumerate().filter(|&(_, is_stop)| is_stop) {
        let _ = write!(out, "\x1b[{}G\x1bH", column + 1);
    }
}

fn restore_cursor(grid: &Grid, cursor: &Cursor<Cell>, top: usize, out: &mut Vec<u8>) {
    let row = cursor.point.line.0 as usize;
    if cursor.input_needs_wrap {
        // No sequence sets a pending wrap; writing the row's last character again does.
        let (column, last) = Row::of(grid, row).last_character();
        move_to(row.saturating_sub(top), column, out);
        last.encode(out);
    } else {
        move_to(row.saturating_sub(top), cursor.point.column.0, out);
    }
    encode_pen(&cursor.template, out);
}
