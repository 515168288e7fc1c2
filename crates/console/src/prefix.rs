//! For `attach`: passes every key on but Ctrl+] and the one after it.

use crate::input::{Key, Splitter};

#[derive(Default)]
pub struct Prefix {
    pub splitter: Splitter,
    is_armed: bool,
}

impl Prefix {
    /// Returns the keys for the program, and whether the person asked to leave.
    pub fn feed(&mut self, bytes: &[u8]) -> (Vec<u8>, bool) {
        let (mut keys, mut leaves) = (Vec::with_capacity(bytes.len()), false);
        self.splitter.feed(bytes, |key, bytes| match (key, self.is_armed) {
            _ if leaves => {}
            (Key::Char('d'), true) => leaves = true,
            (Key::Prefix, false) => self.is_armed = true,
            _ => {
                keys.extend(bytes);
                self.is_armed &= matches!(key, Key::Incidental | Key::Mouse(_));
            }
        });
        (keys, leaves)
    }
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
        keys.extend(prefix.feed(&[]).0);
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
