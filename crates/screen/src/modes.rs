//! Modes that change how a viewer's terminal behaves, but not what its cells hold.

use std::collections::BTreeMap;
use std::io::Write;

pub const APPLICATION_CURSOR_KEYS: u16 = 1;
pub const BRACKETED_PASTE: u16 = 2004;
pub const SYNCHRONISED_UPDATE: u16 = 2026;
pub const SGR_MOUSE: u16 = 1006;
pub const CURSOR_VISIBLE: u16 = 25;
const MOUSE_TRACKING: [u16; 3] = [1000, 1002, 1003];
const MOUSE_ENCODING: [u16; 2] = [1005, SGR_MOUSE];
const CURSOR_BLINKS: u16 = 12;
const FOCUS_REPORTS: u16 = 1004;
const WHEEL_SENDS_ARROWS: u16 = 1007;
const MAX_KEYBOARD_STACK: usize = 16;

/// Takes a terminal from any state that the display stream can cause back to its defaults, on the
/// screen that it shows. The cursor stays where it is.
pub const RESTORE_DEFAULTS: &str = "\x1b7\x1b[r\x1b8\x1b[0m\x1b]8;;\x1b\\\x1b[4l\x1b[?7h\x1b[?25h\
    \x1b[?1l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1005l\x1b[?1006l\x1b[?2004l\
    \x1b>\x1b[0 q\x1b[>4m\x1b[<99u\x1b[=0u";

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq)]
pub enum MouseUse {
    None,
    Clicks,
    Drags,
    Motion,
}

#[derive(Clone, Default, PartialEq)]
pub struct Modes {
    /// Only those that the program has touched: terminals differ in their defaults.
    private: BTreeMap<u16, bool>,
    pub application_keypad: bool,
    pub cursor_style: u16,
    pub modify_other_keys: u16,
    /// The kitty keyboard protocol keeps a stack for each screen.
    pub keyboard: KeyboardStack,
    pub other_keyboard: KeyboardStack,
}

impl Modes {
    pub fn knows(mode: u16) -> bool {
        MOUSE_TRACKING.contains(&mode)
            || MOUSE_ENCODING.contains(&mode)
            || matches!(
                mode,
                APPLICATION_CURSOR_KEYS
                    | CURSOR_BLINKS
                    | CURSOR_VISIBLE
                    | FOCUS_REPORTS
                    | WHEEL_SENDS_ARROWS
                    | BRACKETED_PASTE
                    | SYNCHRONISED_UPDATE
            )
    }

    pub fn is_set(&self, mode: u16) -> bool {
        self.private.get(&mode).copied().unwrap_or(mode == CURSOR_VISIBLE)
    }

    pub fn set(&mut self, mode: u16, on: bool) {
        if MOUSE_TRACKING.contains(&mode) {
            self.private.retain(|other, _| !MOUSE_TRACKING.contains(other));
        } else if on && MOUSE_ENCODING.contains(&mode) {
            self.private.retain(|other, _| !MOUSE_ENCODING.contains(other));
        }
        let is_default_everywhere =
            on == (mode == CURSOR_VISIBLE) && !matches!(mode, CURSOR_BLINKS | WHEEL_SENDS_ARROWS);
        if is_default_everywhere {
            self.private.remove(&mode);
        } else {
            self.private.insert(mode, on);
        }
    }

    pub fn mouse_use(&self) -> MouseUse {
        let mut uses =
            MOUSE_TRACKING.into_iter().zip([MouseUse::Clicks, MouseUse::Drags, MouseUse::Motion]);
        uses.find(|&(mode, _)| self.is_set(mode)).map_or(MouseUse::None, |(_, used)| used)
    }

    pub fn for_keyboard(&self) -> Self {
        let mut modes = self.clone();
        modes.private.retain(|mode, _| [APPLICATION_CURSOR_KEYS, FOCUS_REPORTS].contains(mode));
        modes
    }

    /// Sets these modes in a terminal that has its defaults.
    pub fn encode(&self, out: &mut Vec<u8>) {
        for (&mode, &on) in self.private.iter().filter(|(mode, _)| **mode != SYNCHRONISED_UPDATE) {
            encode_private_mode(mode, on, out);
        }
        if self.application_keypad {
            out.extend_from_slice(b"\x1b=");
        }
        if self.cursor_style != 0 {
            let _ = write!(out, "\x1b[{} q", self.cursor_style);
        }
        if self.modify_other_keys != 0 {
            let _ = write!(out, "\x1b[>4;{}m", self.modify_other_keys);
        }
        self.keyboard.encode(out);
    }
}

pub fn encode_private_mode(mode: u16, on: bool, out: &mut Vec<u8>) {
    let _ = write!(out, "\x1b[?{mode}{}", if on { 'h' } else { 'l' });
}

#[derive(Clone, Default, PartialEq)]
pub struct KeyboardStack {
    pub flags: u16,
    earlier: Vec<u16>,
}

impl KeyboardStack {
    pub fn push(&mut self, flags: u16) {
        if self.earlier.len() == MAX_KEYBOARD_STACK {
            self.earlier.remove(0);
        }
        self.earlier.push(self.flags);
        self.flags = flags;
    }

    pub fn pop(&mut self, count: usize) {
        for _ in 0..count.min(MAX_KEYBOARD_STACK + 1) {
            self.flags = self.earlier.pop().unwrap_or(0);
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        for (depth, flags) in self.earlier.iter().chain([&self.flags]).enumerate() {
            if depth > 0 || *flags != 0 {
                let _ = write!(out, "\x1b[{}{flags}u", if depth == 0 { '=' } else { '>' });
            }
        }
    }
}
