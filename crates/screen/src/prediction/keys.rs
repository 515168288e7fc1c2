//! Sorts what a viewer types by what can be guessed of it.

use unicode_width::UnicodeWidthChar;

/// More than this at once was pasted.
const MAX_TYPED_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Character(char),
    Backspace,
    /// Nothing can be said of what follows it.
    Other,
}

pub fn read(bytes: &[u8]) -> Vec<Key> {
    let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_TYPED_BYTES);
    let Some(mut rest) = text else { return vec![Key::Other] };
    let mut keys = Vec::new();
    while let Some(first) = rest.chars().next()
        && keys.last() != Some(&Key::Other)
    {
        if let Some(after) = after_release(rest) {
            rest = after;
            continue;
        }
        // An emoji may join its neighbour, and terminals disagree on the width of symbols.
        let is_letter = first.is_alphanumeric() && first.width().is_some_and(|width| width > 0);
        keys.push(match first {
            '\x08' | '\x7f' => Key::Backspace,
            ' '..='~' => Key::Character(first),
            _ if is_letter => Key::Character(first),
            _ => Key::Other,
        });
        rest = &rest[first.len_utf8()..];
    }
    keys
}

/// Under kitty's keyboard protocol a terminal also tells when a key comes up again.
fn after_release(text: &str) -> Option<&str> {
    let (parameters, rest) = text.strip_prefix("\x1b[")?.split_once(":3u")?;
    parameters.bytes().all(|byte| (b'0'..=b';').contains(&byte)).then_some(rest)
}
