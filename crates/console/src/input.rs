//! Cuts what a terminal sends into keys, and knows each in all the ways that it can be encoded.

const ESC: u8 = 0x1b;
const PREFIX: u8 = 0x1d;
const MAX_SEQUENCE_BYTES: usize = 32;
const SHIFT: u32 = 1;
const CTRL: u32 = 4;
/// Caps Lock and Num Lock.
const LOCKS: u32 = 64 | 128;
const RELEASE: u32 = 3;
/// The kitty protocol's codes for the modifier keys themselves.
const MODIFIER_KEYS: std::ops::RangeInclusive<u32> = 57441..=57454;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// Ctrl+].
    Prefix,
    Char(char),
    Control(char),
    Enter,
    Escape,
    Tab,
    Backspace,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    /// One of the two marks around a paste.
    PasteMark,
    Pasted,
    Mouse(Mouse),
    /// Not a key press: a release, a modifier or a focus report.
    Incidental,
    Other,
}

/// Columns and rows count from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mouse {
    pub code: u32,
    pub column: u16,
    pub row: u16,
    pub is_release: bool,
}

#[derive(Default)]
pub struct Splitter {
    held: Vec<u8>,
    is_pasting: bool,
}

impl Splitter {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Each key comes with its bytes. No bytes mean that the rest of a sequence is not coming.
    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(Key, &[u8])) {
        if bytes.is_empty() {
            self.release(&mut take);
        }
        for &byte in bytes {
            // Esc and then the prefix must not be taken for Alt: the command would go to the
            // program.
            if byte == ESC || byte == PREFIX {
                self.release(&mut take);
            }
            self.held.push(byte);
            let is_unfinished = match self.held[..] {
                [ESC] | [ESC, b'[' | b'O'] | [ESC, b'[', .., b'0'..=b'?'] => true,
                _ => str::from_utf8(&self.held).is_err_and(|error| error.error_len().is_none()),
            };
            if !is_unfinished || self.held.len() == MAX_SEQUENCE_BYTES {
                self.release(&mut take);
            }
        }
    }

    fn release(&mut self, take: &mut impl FnMut(Key, &[u8])) {
        let key = match &self.held[..] {
            [] => return,
            mark @ (b"\x1b[200~" | b"\x1b[201~") => {
                self.is_pasting = mark[4] == b'0';
                Key::PasteMark
            }
            _ if self.is_pasting => Key::Pasted,
            bytes => decode(bytes),
        };
        take(key, &self.held);
        self.held.clear();
    }
}

fn decode(bytes: &[u8]) -> Key {
    let (body, last) = match bytes {
        [ESC, b'[' | b'O', body @ .., last] => (body, *last),
        _ => {
            return str::from_utf8(bytes)
                .ok()
                .and_then(|text| text.parse().ok())
                .map_or(Key::Other, plain);
        }
    };
    let number = |field, part| number(body.strip_prefix(b"<").unwrap_or(body), field, part);
    let modifiers = number(1, 0).saturating_sub(1) & !LOCKS;
    match (last, number(0, 0)) {
        (b'M' | b'm', code) if body.starts_with(b"<") => {
            let [column, row] = [1, 2].map(|field| number(field, 0).saturating_sub(1) as u16);
            Key::Mouse(Mouse { code, column, row, is_release: last == b'm' })
        }
        (b'I' | b'O', _) => Key::Incidental,
        (_, code) if number(1, 1) == RELEASE || MODIFIER_KEYS.contains(&code) => Key::Incidental,
        (b'u', _) if modifiers == SHIFT && number(0, 1) != 0 => coded(number(0, 1), 0),
        (b'u', code) => coded(code, modifiers),
        (b'~', 27) => coded(number(2, 0), modifiers),
        _ if modifiers != 0 => Key::Other,
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'H', _) | (b'~', 1) => Key::Home,
        (b'F', _) | (b'~', 4) => Key::End,
        (b'~', 5) => Key::PageUp,
        (b'~', 6) => Key::PageDown,
        _ => Key::Other,
    }
}

fn plain(character: char) -> Key {
    match character {
        '\x1d' => Key::Prefix,
        '\r' | '\n' => Key::Enter,
        '\x1b' => Key::Escape,
        '\t' => Key::Tab,
        '\x7f' | '\x08' => Key::Backspace,
        '\x01'..='\x1a' => Key::Control(char::from(character as u8 | 0x60)),
        _ if character.is_control() => Key::Other,
        _ => Key::Char(character),
    }
}

fn coded(code: u32, modifiers: u32) -> Key {
    match (char::from_u32(code), modifiers) {
        (Some(']'), CTRL) => Key::Prefix,
        (Some(letter), CTRL) => Key::Control(letter),
        // A terminal that does not name the shifted key leaves only the usual layout to go by.
        (Some('/'), SHIFT) => Key::Char('?'),
        (Some(';'), SHIFT) => Key::Char(':'),
        (Some('\\'), SHIFT) => Key::Char('|'),
        (Some(','), SHIFT) => Key::Char('<'),
        (Some('.'), SHIFT) => Key::Char('>'),
        (Some(character), SHIFT) => plain(character.to_ascii_uppercase()),
        (Some(character), 0) => plain(character),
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
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn split(input: &[u8], read: usize) -> Vec<(Key, Vec<u8>)> {
        let (mut splitter, mut keys) = (Splitter::default(), Vec::new());
        for bytes in input.chunks(read).chain([&[][..]]) {
            splitter.feed(bytes, |key, bytes| keys.push((key, bytes.to_vec())));
        }
        keys
    }

    #[test]
    fn a_key_is_the_same_in_every_encoding() {
        for (key, encodings) in [
            (Key::Char('?'), &["?", "\x1b[47:63;2u", "\x1b[47;2u", "\x1b[27;2;63~"][..]),
            (Key::Up, &["\x1b[A", "\x1bOA", "\x1b[1;129:1A"]),
            (Key::Escape, &["\x1b", "\x1b[27u"]),
            (Key::Incidental, &["\x1b[1;1:3A", "\x1b[I", "\x1b[57441;2u"]),
            (Key::Char('é'), &["é", "\x1b[233u"]),
        ] {
            for bytes in encodings.iter().map(|text| text.as_bytes()) {
                assert_eq!(split(bytes, 1), [(key, bytes.into())]);
            }
        }
    }

    #[test]
    fn the_prefix_counts_right_after_escape() {
        assert_eq!(split(b"\x1b\x1d", 2), [(Key::Escape, vec![ESC]), (Key::Prefix, vec![PREFIX])]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_byte_is_lost_and_reads_may_end_anywhere(input in "(\x1b\\[?|[0-9;:<]|[uM~OA]|\x1b\\[20[01]~|.){0,40}", read in 1..9usize) {
            let keys = split(input.as_bytes(), read);
            prop_assert_eq!(keys.iter().flat_map(|(_, bytes)| bytes.clone()).collect::<Vec<_>>(), input.as_bytes());
            prop_assert_eq!(keys, split(input.as_bytes(), 1000));
        }
    }
}
