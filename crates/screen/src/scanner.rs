//! Cuts a byte stream into whole characters and escape sequences, holding back a bounded rest.

use std::str;

use serde::{Deserialize, Serialize};

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const DEL: u8 = 0x7f;

const MAX_SEQUENCE_BYTES: usize = 256;
/// Large, because the clipboard travels in an OSC.
const MAX_OSC_BYTES: usize = 1 << 20;

pub enum Token<'a> {
    /// Printable ASCII, the bulk of all output.
    Ascii(&'a [u8]),
    Unicode(&'a str),
    Control(u8),
    /// Whole, from ESC to the final byte.
    Escape(&'a [u8]),
    /// Whole, from ESC to the final byte.
    Csi(&'a [u8]),
    Osc {
        body: &'a [u8],
        terminator: &'static str,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum State {
    #[default]
    Ground,
    Utf8,
    Escape,
    Csi,
    Osc,
    /// DCS, APC, PM or SOS: images and queries that this terminal does not support.
    IgnoredString,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scanner {
    state: State,
    held: Vec<u8>,
    overflowed: bool,
}

impl Scanner {
    pub fn scan(&mut self, mut bytes: &[u8], mut emit: impl FnMut(Token)) {
        while !bytes.is_empty() {
            let used = match self.state {
                State::Ground => self.ground(bytes, &mut emit),
                State::Utf8 => self.continue_utf8(bytes[0], &mut emit),
                State::Escape | State::Csi => self.sequence(bytes, &mut emit),
                State::Osc | State::IgnoredString => self.string(bytes, &mut emit),
            };
            bytes = &bytes[used..];
        }
    }

    pub fn is_between_tokens(&self) -> bool {
        self.state == State::Ground
    }

    fn enter(&mut self, state: State, held: &[u8]) {
        self.state = state;
        self.overflowed = false;
        self.held.clear();
        self.held.shrink_to(MAX_SEQUENCE_BYTES);
        self.held.extend_from_slice(held);
    }

    fn hold(&mut self, bytes: &[u8], limit: usize) {
        self.overflowed |= self.held.len() + bytes.len() > limit;
        if !self.overflowed {
            self.held.extend_from_slice(bytes);
        }
    }

    fn ground(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        match bytes[0] {
            ESC => self.enter(State::Escape, &[ESC]),
            DEL => {}
            b' '..DEL => {
                let length = printable_length(bytes);
                emit(Token::Ascii(&bytes[..length]));
                return length;
            }
            0x80.. => return self.unicode(bytes, emit),
            control => emit(Token::Control(control)),
        }
        1
    }

    fn unicode(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        let length = run(bytes, |byte| !byte.is_ascii());
        let mut used = 0;
        for chunk in bytes[..length].utf8_chunks() {
            emit(Token::Unicode(chunk.valid()));
            let invalid = chunk.invalid();
            used += chunk.valid().len() + invalid.len();
            if used == bytes.len() && is_unfinished(invalid) {
                self.enter(State::Utf8, invalid);
            } else if !invalid.is_empty() {
                emit(Token::Unicode("\u{fffd}"));
            }
        }
        length
    }

    fn continue_utf8(&mut self, byte: u8, emit: &mut impl FnMut(Token)) -> usize {
        self.held.push(byte);
        if is_unfinished(&self.held) {
            return 1;
        }
        self.state = State::Ground;
        let character = str::from_utf8(&self.held);
        emit(Token::Unicode(character.unwrap_or("\u{fffd}")));
        // A byte that broke the character begins the next token.
        usize::from(character.is_ok())
    }

    fn sequence(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        let first_final = if self.state == State::Csi { b'@' } else { b'0' };
        let length = run(bytes, |byte| (b' '..first_final).contains(&byte));
        self.hold(&bytes[..length], MAX_SEQUENCE_BYTES);
        let Some(&byte) = bytes.get(length) else { return length };
        let follows_escape = self.held == [ESC];
        match byte {
            ESC => self.enter(State::Escape, &[ESC]),
            CAN | SUB => self.state = State::Ground,
            ..b' ' => emit(Token::Control(byte)),
            DEL.. => {}
            b'[' if follows_escape => self.enter(State::Csi, b"\x1b["),
            b']' if follows_escape => self.enter(State::Osc, &[]),
            b'P' | b'X' | b'^' | b'_' if follows_escape => self.state = State::IgnoredString,
            _ => {
                self.held.push(byte);
                match self.state {
                    _ if self.overflowed => {}
                    State::Csi => emit(Token::Csi(&self.held)),
                    _ => emit(Token::Escape(&self.held)),
                }
                self.state = State::Ground;
            }
        }
        length + 1
    }

    fn string(&mut self, bytes: &[u8], emit: &mut impl FnMut(Token)) -> usize {
        let is_osc = self.state == State::Osc;
        let length = run(bytes, |byte| byte >= b' ');
        if is_osc {
            self.hold(&bytes[..length], MAX_OSC_BYTES);
        }
        let Some(&byte) = bytes.get(length) else { return length };
        if is_osc && matches!(byte, BEL | ESC) && !self.overflowed {
            let terminator = if byte == BEL { "\x07" } else { "\x1b\\" };
            emit(Token::Osc { body: &self.held, terminator });
        }
        match byte {
            ESC => self.enter(State::Escape, &[ESC]),
            CAN | SUB => self.enter(State::Ground, &[]),
            BEL if is_osc => self.enter(State::Ground, &[]),
            _ => {}
        }
        length + 1
    }
}

/// Returns how many of the first bytes are printable ASCII.
pub fn printable_length(bytes: &[u8]) -> usize {
    let is_text = |byte| (b' '..DEL).contains(&byte);
    // With no early exit, a block is checked in one step.
    let is_all_text = |block: &&[u8; 16]| block.iter().fold(true, |all, &byte| all & is_text(byte));
    let checked = bytes.as_chunks::<16>().0.iter().take_while(is_all_text).count() * 16;
    checked + run(&bytes[checked..], is_text)
}

pub fn run(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !belongs(byte)).unwrap_or(bytes.len())
}

fn is_unfinished(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none())
}
