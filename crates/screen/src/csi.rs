//! Control sequences: which are applied, which are answered, and which viewers get to see.
//!
//! Anything not named here is dropped, so no query that we do not know can reach a viewer's
//! terminal and come back as typing.

use std::io::Write;

use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler};

use crate::Effects;
use crate::modes::{Modes, encode_private_mode};
use crate::pen;
use crate::terminal::Terminal;

const INSERT: u16 = 4;
const ORIGIN: u16 = 6;
const AUTO_WRAP: u16 = 7;
const ALTERNATE_SCREEN: [u16; 3] = [47, 1047, 1049];
const MAX_SAVED_TITLES: usize = 8;
const CELL_PIXELS: (usize, usize) = (8, 16);
const SOFT_RESET: [&[u8]; 9] = [
    b"\x1b[?6l",
    b"\x1b[r",
    b"\x1b[4l",
    b"\x1b[?7h",
    b"\x1b[?25h",
    b"\x1b[?1l",
    b"\x1b[0m",
    b"\x1b[H",
    b"\x1b[s",
];

struct Csi<'a> {
    prefix: Option<u8>,
    parameters: &'a [u8],
    /// Intermediate bytes and the final one.
    action: &'a [u8],
}

impl<'a> Csi<'a> {
    fn parse(sequence: &'a [u8]) -> Self {
        let body = &sequence[2..];
        let prefix = body.first().copied().filter(|byte| (b'<'..=b'?').contains(byte));
        let body = &body[usize::from(prefix.is_some())..];
        let length = body.iter().take_while(|byte| (b'0'..=b';').contains(byte)).count();
        Self { prefix, parameters: &body[..length], action: &body[length..] }
    }

    fn numbers(&self) -> impl Iterator<Item = u16> {
        self.parameters.split(|&byte| byte == b';').map(|field| {
            let digits = field.iter().take_while(|byte| byte.is_ascii_digit());
            digits.fold(0u16, |sum, digit| {
                sum.saturating_mul(10).saturating_add((digit - b'0').into())
            })
        })
    }

    fn number(&self, index: usize) -> u16 {
        self.numbers().nth(index).unwrap_or(0)
    }

    fn count(&self) -> usize {
        self.number(0).max(1).into()
    }
}

impl Terminal {
    pub fn csi(&mut self, sequence: &[u8], effects: &mut Effects) {
        let csi = Csi::parse(sequence);
        if self.draw(&csi, sequence) || self.move_cursor(&csi) || self.set_input_mode(&csi) {
            effects.display.extend_from_slice(sequence);
        } else {
            self.translate(&csi, effects);
            self.answer(&csi, &mut effects.replies);
        }
    }

    fn draw(&mut self, csi: &Csi, sequence: &[u8]) -> bool {
        let canvas = &mut self.canvas;
        match (csi.prefix, csi.action) {
            (None, b"m") if pen::set_common(canvas, csi.parameters).is_some() => {}
            (None, b"m" | b"T") => canvas.run(sequence),
            (None, b"L" | b"M") => {
                canvas.run(sequence);
                canvas.term.carriage_return();
            }
            (None, b"S") => canvas.scroll_up(csi.count()),
            (None, b"J") if csi.number(0) == 2 => canvas.clear(),
            (None, b"J") if csi.number(0) == 3 => canvas.scrollback.clear(),
            (None, b"P") => {
                // The emulator would also blank cells to the left of the cursor.
                canvas
                    .term
                    .delete_chars(csi.count().min(canvas.columns() - canvas.cursor_column()));
                canvas.mend_wide_characters();
            }
            (None, b"@" | b"X" | b"K" | b"J") => {
                if csi.action == b"J" && csi.number(0) == 1 && canvas.cursor_row() == 1 {
                    // The emulator leaves the top row when it is the only one above.
                    let line = canvas.grid().cursor.point.line;
                    canvas.term.grid_mut().reset_region(..line);
                }
                canvas.run(sequence);
                canvas.mend_wide_characters();
            }
            _ => return false,
        }
        true
    }

    /// The emulator's own relative moves ignore the margins and misread origin mode.
    fn move_cursor(&mut self, csi: &Csi) -> bool {
        let canvas = &mut self.canvas;
        let (row, column, count) = (canvas.cursor_row(), canvas.cursor_column(), csi.count());
        let top = if row >= canvas.region.start { canvas.region.start } else { 0 };
        let bottom = if row < canvas.region.end { canvas.region.end } else { canvas.rows() } - 1;
        let (up, down) = (row.saturating_sub(count).max(top), (row + count).min(bottom));
        match (csi.prefix, csi.action) {
            (None, b"A") => canvas.place_cursor(up, column),
            (None, b"B" | b"e") => canvas.place_cursor(down, column),
            (None, b"C" | b"a") => canvas.place_cursor(row, column + count),
            (None, b"D") => canvas.place_cursor(row, column.saturating_sub(count)),
            (None, b"E") => canvas.place_cursor(down, 0),
            (None, b"F") => canvas.place_cursor(up, 0),
            (None, b"G" | b"`") => canvas.place_cursor(row, count - 1),
            (None, b"d") => canvas.term.goto_line(count as i32 - 1),
            (None, b"H" | b"f") => {
                canvas.term.goto(count as i32 - 1, usize::from(csi.number(1).max(1)) - 1);
            }
            (None, b"I") => canvas.tab_forward(count),
            (None, b"Z") => canvas.tab_backward(count),
            (None, b"g") if csi.number(0) == 0 => canvas.tab_stops[column] = false,
            (None, b"g") if csi.number(0) == 3 => canvas.tab_stops.fill(false),
            (None, b"s") if csi.parameters.is_empty() => canvas.term.save_cursor_position(),
            (None, b"u") => self.restore_cursor(),
            (None, b"r") => {
                let end = match usize::from(csi.number(1)) {
                    0 => canvas.rows(),
                    end => end.min(canvas.rows()),
                };
                if count >= end {
                    return false;
                }
                canvas.set_region(count - 1..end);
            }
            _ => return false,
        }
        true
    }

    fn set_input_mode(&mut self, csi: &Csi) -> bool {
        let modes = &mut self.modes;
        match (csi.prefix, csi.action) {
            (None, b" q") => modes.cursor_style = csi.number(0),
            (Some(b'>'), b"m") if csi.number(0) == 4 => modes.modify_other_keys = csi.number(1),
            (Some(b'>'), b"u") => modes.keyboard.push(csi.number(0)),
            (Some(b'<'), b"u") => modes.keyboard.pop(csi.count()),
            (Some(b'='), b"u") => match csi.number(1) {
                2 => modes.keyboard.flags |= csi.number(0),
                3 => modes.keyboard.flags &= !csi.number(0),
                _ => modes.keyboard.flags = csi.number(0),
            },
            _ => return false,
        }
        true
    }

    /// Sequences that reach viewers in another form.
    fn translate(&mut self, csi: &Csi, effects: &mut Effects) {
        match (csi.prefix, csi.action) {
            (Some(b'?'), b"h" | b"l") => {
                for mode in csi.numbers() {
                    self.set_private_mode(mode, csi.action == b"h", effects);
                }
            }
            (None, b"h" | b"l") if csi.numbers().any(|mode| mode == INSERT) => {
                let sequence = [b"\x1b[4", csi.action].concat();
                self.canvas.run(&sequence);
                effects.display.extend(sequence);
            }
            (None, b"b") => {
                // Real programs repeat within a row; more would let a few bytes cost seconds.
                if let Some(character) = self.last_printed {
                    let count = csi.count().min(self.canvas.columns());
                    (0..count).for_each(|_| self.print(character, effects));
                }
            }
            (None, b"!p") => self.soft_reset(effects),
            (None, b"t") if csi.number(0) == 22 && self.saved_titles.len() < MAX_SAVED_TITLES => {
                self.saved_titles.push(self.title.clone());
            }
            (None, b"t") if csi.number(0) == 23 => {
                if let Some(title) = self.saved_titles.pop() {
                    self.set_title(title, effects);
                }
            }
            _ => {}
        }
    }

    fn set_private_mode(&mut self, mode: u16, on: bool, effects: &mut Effects) {
        if ALTERNATE_SCREEN.contains(&mode) {
            self.switch_screen(on, effects);
        } else if matches!(mode, ORIGIN | AUTO_WRAP) {
            let start = effects.display.len();
            encode_private_mode(mode, on, &mut effects.display);
            self.canvas.run(&effects.display[start..]);
            if mode == ORIGIN {
                self.canvas.term.goto(0, 0);
            }
        } else if Modes::knows(mode) {
            self.modes.set(mode, on);
            encode_private_mode(mode, on, &mut effects.display);
        }
    }

    fn soft_reset(&mut self, effects: &mut Effects) {
        let (row, column) = (self.canvas.cursor_row(), self.canvas.cursor_column());
        self.canvas.term.grid_mut().cursor.charsets = Default::default();
        self.select_charset(CharsetIndex::G0);
        self.modes.application_keypad = false;
        effects.display.extend_from_slice(b"\x1b>");
        SOFT_RESET.iter().for_each(|sequence| self.csi(sequence, effects));
        self.csi(format!("\x1b[{};{}H", row + 1, column + 1).as_bytes(), effects);
    }

    fn answer(&self, csi: &Csi, out: &mut Vec<u8>) {
        let canvas = &self.canvas;
        let (rows, columns) = (canvas.rows(), canvas.columns());
        let (cell_width, cell_height) = CELL_PIXELS;
        let _ = match (csi.prefix, csi.action, csi.number(0)) {
            (None, b"c", 0) => write!(out, "\x1b[?62;22c"),
            (Some(b'>'), b"c", 0) => write!(out, "\x1b[>1;4000;0c"),
            (Some(b'>'), b"q", 0) => {
                write!(out, "\x1bP>|janus {}\x1b\\", env!("CARGO_PKG_VERSION"))
            }
            (None, b"n", 5) => write!(out, "\x1b[0n"),
            (None | Some(b'?'), b"n", 6) => {
                let row = canvas.cursor_row().saturating_sub(canvas.addressable_rows().start);
                let prefix = if csi.prefix.is_some() { "?" } else { "" };
                write!(out, "\x1b[{prefix}{};{}R", row + 1, canvas.cursor_column() + 1)
            }
            (None, b"t", 14) => {
                write!(out, "\x1b[4;{};{}t", rows * cell_height, columns * cell_width)
            }
            (None, b"t", 16) => write!(out, "\x1b[6;{cell_height};{cell_width}t"),
            (None, b"t", 18) => write!(out, "\x1b[8;{rows};{columns}t"),
            (Some(b'?'), b"u", _) => write!(out, "\x1b[?{}u", self.modes.keyboard.flags),
            (Some(b'?'), b"m", 4) => write!(out, "\x1b[>4;{}m", self.modes.modify_other_keys),
            (Some(b'?'), b"$p", mode) => {
                write!(out, "\x1b[?{mode};{}$y", mode_report(self.private_mode(mode)))
            }
            (None, b"$p", mode) => {
                let state = (mode == INSERT).then(|| canvas.has_mode(TermMode::INSERT));
                write!(out, "\x1b[{mode};{}$y", mode_report(state))
            }
            _ => Ok(()),
        };
    }

    fn private_mode(&self, mode: u16) -> Option<bool> {
        match mode {
            ORIGIN => Some(self.canvas.has_mode(TermMode::ORIGIN)),
            AUTO_WRAP => Some(self.canvas.has_mode(TermMode::LINE_WRAP)),
            _ if ALTERNATE_SCREEN.contains(&mode) => Some(self.canvas.covered.is_some()),
            _ => Modes::knows(mode).then(|| self.modes.is_set(mode)),
        }
    }
}

fn mode_report(state: Option<bool>) -> u8 {
    match state {
        None => 0,
        Some(true) => 1,
        Some(false) => 2,
    }
}
