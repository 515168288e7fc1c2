//! Finds Ctrl+] among the keys, in each of the ways that a terminal can encode it.

const ESC: u8 = 0x1b;
const CTRL_BRACKET: u8 = 0x1d;
const MAX_SEQUENCE_BYTES: usize = 32;
const CTRL: u32 = 4;
/// Caps Lock and Num Lock.
const LOCKS: u32 = 64 | 128;
const RELEASE: u32 = 3;
/// The kitty protocol's codes for the modifier keys themselves.
const MODIFIER_KEYS: std::ops::RangeInclusive<u32> = 57441..=57454;

#[derive(PartialEq)]
enum Key {
    Prefix,
    Leave,
    /// Not a key press: a release, a modifier, or a mouse or focus report.
    Incidental,
    Other,
}

#[derive(Default)]
pub struct Prefix {
    held: Vec<u8>,
    is_armed: bool,
    is_pasting: bool,
}

impl Prefix {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Returns the keys for the program, and whether the person asked to leave.
    pub fn feed(&mut self, bytes: &[u8]) -> (Vec<u8>, bool) {
        let mut keys = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            if byte == ESC {
                keys.extend(self.flush());
            }
            self.held.push(byte);
            let is_unfinished =
                matches!(self.held[..], [ESC] | [ESC, b'['] | [ESC, b'[', .., b'0'..=b'?']);
            if is_unfinished && self.held.len() < MAX_SEQUENCE_BYTES {
                continue;
            }
            match &self.held[..] {
                b"\x1b[200~" => self.is_pasting = true,
                b"\x1b[201~" => self.is_pasting = false,
                _ => {}
            }
            match (if self.is_pasting { Key::Other } else { classify(&self.held) }, self.is_armed) {
                (Key::Leave, true) => {
                    *self = Self::default();
                    return (keys, true);
                }
                (Key::Prefix, false) => self.is_armed = true,
                (Key::Incidental, _) => keys.extend(&self.held),
                _ => keys.extend(self.flush()),
            }
            self.held.clear();
        }
        (keys, false)
    }

    /// Gives up waiting for the rest of a sequence.
    pub fn flush(&mut self) -> Vec<u8> {
        self.is_armed &= self.held.is_empty();
        std::mem::take(&mut self.held)
    }
}

fn classify(key: &[u8]) -> Key {
    let (code, modifiers, event) = match key {
        [CTRL_BRACKET] => return Key::Prefix,
        [b'd'] => return Key::Leave,
        [ESC, b'[', b'I' | b'O'] | [ESC, b'[', b'<', ..] => return Key::Incidental,
        [ESC, b'[', body @ .., b'u'] => {
            (number(body, 0, 0), number(body, 1, 0), number(body, 1, 1))
        }
        [ESC, b'[', body @ .., b'~'] if number(body, 0, 0) == 27 => {
            (number(body, 2, 0), number(body, 1, 0), 0)
        }
        _ => return Key::Other,
    };
    match (char::from_u32(code), modifiers.saturating_sub(1) & !LOCKS) {
        _ if event == RELEASE || MODIFIER_KEYS.contains(&code) => Key::Incidental,
        (Some(']'), CTRL) => Key::Prefix,
        (Some('d'), 0) => Key::Leave,
        _ => Key::Other,
    }
}

fn number(body: &[u8], field: usize, part: usize) -> u32 {
    let text =
        str::from_utf8(body).ok().and_then(|body| body.split(';').nth(field)?.split(':').nth(part));
    text.and_then(|text| text.parse().ok()).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::Prefix;

    fn feed(input: &str, read: usize) -> (String, bool) {
        let (mut prefix, mut keys, mut left) = (Prefix::default(), Vec::new(), false);
        for bytes in input.as_bytes().chunks(read) {
            let (more, leaves) = prefix.feed(bytes);
            keys.extend(more);
            left |= leaves;
        }
        keys.extend(prefix.flush());
        (String::from_utf8(keys).unwrap(), left)
    }

    #[test]
    fn every_encoding_of_the_prefix_works_whole_and_split() {
        for prefix in ["\x1d", "\x1b[93;5u", "\x1b[93;133u", "\x1b[27;5;93~"] {
            for (d, read) in [("d", 100), ("d", 1), ("\x1b[100u", 2), ("\x1b[100;129:1u", 100)] {
                assert_eq!(feed(&format!("ab{prefix}{d}"), read), ("ab".into(), true));
            }
            assert_eq!(feed(&format!("{prefix}{prefix}d"), 3), (format!("{prefix}d"), false));
        }
    }

    #[test]
    fn releasing_the_keys_does_not_disarm_the_prefix() {
        assert!(feed("\x1b[93;5u\x1b[93;5:3u\x1b[57442;1:3ud", 4).1);
    }

    #[test]
    fn all_else_passes_unchanged_and_a_paste_cannot_leave() {
        let input = "d é\x1b\x1b[A\x1bOP\x1b[13;2u\x1b[200~\x1dd\x1b[201~\x1b";
        assert_eq!(feed(input, 1), (input.into(), false));
    }
}
