//! The terminal's whole state, and what text, control characters and plain escapes do to it.

use std::collections::BTreeMap;
use std::mem;

use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use janus_protocol::Size;

use crate::Effects;
use crate::canvas::Canvas;
use crate::modes::Modes;
use crate::scanner::Token;

pub struct Terminal {
    pub canvas: Canvas,
    pub modes: Modes,
    pub title: String,
    pub saved_titles: Vec<String>,
    /// Colours that the program has set, by the OSC prefix that names them (`4;1`, `11`).
    pub palette: BTreeMap<String, String>,
    pub last_printed: Option<char>,
    pub charset: CharsetIndex,
}

impl Terminal {
    pub fn new(size: Size, scrollback_lines: usize) -> Self {
        Self {
            canvas: Canvas::new(size, scrollback_lines),
            modes: Modes::default(),
            title: String::new(),
            saved_titles: Vec::new(),
            palette: BTreeMap::new(),
            last_printed: None,
            charset: CharsetIndex::G0,
        }
    }

    pub fn apply(&mut self, token: Token, effects: &mut Effects) {
        match token {
            Token::Ascii(text) if self.active_charset() == StandardCharset::Ascii => {
                self.canvas.print_ascii(text);
                self.last_printed = text.last().map(|&byte| char::from(byte));
                effects.display.extend_from_slice(text);
            }
            Token::Ascii(text) => text.iter().for_each(|&byte| self.print(byte.into(), effects)),
            Token::Unicode(text) => text.chars().for_each(|each| self.print(each, effects)),
            Token::Control(byte) => self.control(byte, effects),
            Token::Escape(sequence) => self.escape(sequence, effects),
            Token::Csi(sequence) => self.csi(sequence, effects),
            Token::Osc { body, terminator } => self.osc(body, terminator, effects),
        }
    }

    pub fn active_charset(&self) -> StandardCharset {
        self.canvas.grid().cursor.charsets[self.charset]
    }

    /// Line-drawing characters reach viewers as Unicode, so viewers have no charset to restore.
    pub fn print(&mut self, character: char, effects: &mut Effects) {
        let character = self.active_charset().map(character);
        if self.canvas.print(character) {
            self.last_printed = Some(character);
            effects.display.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }

    pub fn select_charset(&mut self, index: CharsetIndex) {
        self.charset = index;
        self.canvas.term.set_active_charset(index);
    }

    fn control(&mut self, byte: u8, effects: &mut Effects) {
        match byte {
            0x07 => {}
            0x08 => self.canvas.term.backspace(),
            b'\t' => self.canvas.tab_forward(1),
            b'\n' | 0x0b | 0x0c => self.canvas.line_feed(),
            b'\r' => self.canvas.term.carriage_return(),
            0x0e => return self.select_charset(CharsetIndex::G1),
            0x0f => return self.select_charset(CharsetIndex::G0),
            _ => return,
        }
        effects.display.push(byte);
    }

    fn escape(&mut self, sequence: &[u8], effects: &mut Effects) {
        match &sequence[1..] {
            b"D" => self.canvas.line_feed(),
            b"E" => {
                self.canvas.line_feed();
                self.canvas.term.carriage_return();
            }
            b"H" => {
                let column = self.canvas.cursor_column();
                self.canvas.tab_stops[column] = true;
            }
            b"M" => {
                self.canvas.term.reverse_index();
                self.canvas.place_cursor(self.canvas.cursor_row(), self.canvas.cursor_column());
            }
            b"7" | b"#8" => self.canvas.run(sequence),
            b"8" => self.restore_cursor(),
            b"=" | b">" => self.modes.application_keypad = sequence[1] == b'=',
            b"c" => {
                self.switch_screen(false, effects);
                self.reset_palette(effects);
                self.canvas.reset();
                self.modes = Modes::default();
                self.charset = CharsetIndex::G0;
            }
            [b'('..=b'+', b'0' | b'B'] => return self.canvas.run(sequence),
            _ => return,
        }
        effects.display.extend_from_slice(sequence);
    }

    pub fn restore_cursor(&mut self) {
        self.canvas.term.restore_cursor_position();
        self.canvas.confine_cursor();
    }

    pub fn switch_screen(&mut self, alternate: bool, effects: &mut Effects) {
        if alternate == self.canvas.covered.is_some() {
            return;
        }
        if alternate {
            self.canvas.enter_alternate_screen();
            effects.display.extend_from_slice(b"\x1b[?1049h");
        } else {
            // A snapshot cannot reach the keyboard stack of a hidden alternate screen, so it ends
            // here.
            if mem::take(&mut self.modes.keyboard) != Default::default() {
                effects.display.extend_from_slice(b"\x1b[<99u");
            }
            self.canvas.leave_alternate_screen();
            effects.display.extend_from_slice(b"\x1b[?1049l");
        }
        mem::swap(&mut self.modes.keyboard, &mut self.modes.other_keyboard);
    }
}
