//! Key names, and what a person's keys mean.

use janus_screen::Screen;

const NAMED: [(&str, &str); 23] = [
    ("Enter", "\r"),
    ("Esc", "\x1b"),
    ("Escape", "\x1b"),
    ("Tab", "\t"),
    ("BTab", "\x1b[Z"),
    ("Space", " "),
    ("Backspace", "\x7f"),
    ("Insert", "\x1b[2~"),
    ("Delete", "\x1b[3~"),
    ("PageUp", "\x1b[5~"),
    ("PageDown", "\x1b[6~"),
    ("F1", "\x1bOP"),
    ("F2", "\x1bOQ"),
    ("F3", "\x1bOR"),
    ("F4", "\x1bOS"),
    ("F5", "\x1b[15~"),
    ("F6", "\x1b[17~"),
    ("F7", "\x1b[18~"),
    ("F8", "\x1b[19~"),
    ("F9", "\x1b[20~"),
    ("F10", "\x1b[21~"),
    ("F11", "\x1b[23~"),
    ("F12", "\x1b[24~"),
];
const CURSOR: [(&str, u8); 6] =
    [("Up", b'A'), ("Down", b'B'), ("Right", b'C'), ("Left", b'D'), ("Home", b'H'), ("End", b'F')];

/// The bytes for a key's name. Any other word stands for itself.
pub fn encode(word: &str, screen: &Screen) -> Vec<u8> {
    named(word, screen).unwrap_or_else(|| word.into())
}

/// Returns the text as a terminal would paste it.
pub fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

fn named(word: &str, screen: &Screen) -> Option<Vec<u8>> {
    if let Some((_, bytes)) = NAMED.iter().find(|(name, _)| *name == word) {
        return Some(bytes.as_bytes().into());
    }
    if let Some(&(_, last)) = CURSOR.iter().find(|(name, _)| *name == word) {
        return Some(vec![
            0x1b,
            if screen.wants_application_cursor_keys() { b'O' } else { b'[' },
            last,
        ]);
    }
    match word.split_at_checked(2)? {
        ("C-", "Space") => Some(vec![0]),
        ("C-", key) => match key.to_ascii_uppercase().as_bytes() {
            [letter @ b'@'..=b'_'] => Some(vec![letter & 0x1f]),
            _ => None,
        },
        ("M-", key) if !key.starts_with("M-") => {
            let bytes =
                named(key, screen).or_else(|| (key.chars().count() == 1).then(|| key.into()))?;
            Some([&[0x1b], &bytes[..]].concat())
        }
        _ => None,
    }
}

/// What a burst of keys ended with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Enter,
    Escape,
    /// Ctrl-C.
    Cancel,
    Text,
    Other,
}

/// `None` for what a terminal sends of its own accord: focus and mouse reports.
pub fn classify(bytes: &[u8]) -> Option<Key> {
    let ends_with =
        |endings: &[&str]| endings.iter().any(|ending| bytes.ends_with(ending.as_bytes()));
    if bytes.is_empty()
        || ["\x1b[I", "\x1b[O", "\x1b[<", "\x1b[M"]
            .iter()
            .any(|start| bytes.starts_with(start.as_bytes()))
    {
        None
    } else if ends_with(&["\r", "\n", "\x1b[13u"]) {
        Some(Key::Enter)
    } else if ends_with(&["\x1b", "\x1b[27u"]) {
        Some(Key::Escape)
    } else if ends_with(&["\x03", "\x1b[99;5u", "\x1b[27;5;99~"]) {
        Some(Key::Cancel)
    } else if bytes.iter().any(u8::is_ascii_control) && !bytes.starts_with(b"\x1b[200~") {
        Some(Key::Other)
    } else {
        Some(Key::Text)
    }
}
