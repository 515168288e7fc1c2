//! One line of input, for a command or a search.

use crate::input::Key;

/// The words after these commands may be a passphrase or a key.
const SECRET_COMMANDS: [&str; 3] = ["keys", "answer", "token"];

/// Returns whether a history may keep the line.
pub fn may_be_kept(line: &str) -> bool {
    let words = line.split(|each: char| !each.is_alphanumeric());
    let name = words.filter(|word| !word.is_empty()).find(|word| *word != "janus");
    !SECRET_COMMANDS.iter().any(|secret| name.is_some_and(|name| name.eq_ignore_ascii_case(secret)))
}

#[derive(Default)]
pub struct Prompt {
    pub text: String,
    /// How many bytes lie after the cursor.
    tail: usize,
    /// How far back in the history the text came from.
    age: usize,
    /// This was typed before the person went back in the history.
    draft: String,
    /// The words that the last completion could not choose between.
    pub offers: Vec<String>,
}

impl Prompt {
    pub fn starting(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.text.len() - self.tail]
    }

    pub fn press(&mut self, key: Key, bytes: &[u8], history: &[String]) {
        let cursor = self.before_cursor().len();
        let previous = self.text.floor_char_boundary(cursor.saturating_sub(1));
        self.offers.clear();
        match key {
            Key::Char(character) => self.text.insert(cursor, character),
            Key::Pasted => self
                .text
                .insert_str(cursor, &janus_protocol::plain_line(&String::from_utf8_lossy(bytes))),
            Key::Backspace => self.text.replace_range(previous..cursor, ""),
            Key::Control('u') => self.text.replace_range(..cursor, ""),
            Key::Control('w') => {
                let start = self.before_cursor().trim_end().rfind(' ').map_or(0, |space| space + 1);
                self.text.replace_range(start..cursor, "");
            }
            Key::Left => self.tail = self.text.len() - previous,
            Key::Right => self.tail = self.text.len() - self.text.ceil_char_boundary(cursor + 1),
            Key::Home | Key::Control('a') => self.tail = self.text.len(),
            Key::End | Key::Control('e') => self.tail = 0,
            Key::Up | Key::Down => {
                if self.age == 0 {
                    self.draft = self.text.clone();
                }
                self.age = if key == Key::Up {
                    history.len().min(self.age + 1)
                } else {
                    self.age.saturating_sub(1)
                };
                (self.text, self.tail) =
                    (history.get(history.len() - self.age).unwrap_or(&self.draft).clone(), 0);
            }
            _ => {}
        }
    }

    /// Takes what all the lines that complete `line` have in common, unless more was typed since.
    pub fn complete(&mut self, line: &str, lines: Vec<String>) {
        let Some(mut common) = lines.first().cloned().filter(|_| self.text == line) else { return };
        while !lines.iter().all(|each| each.starts_with(&common)) {
            common.pop();
        }
        (self.text, self.tail) = (common, 0);
        if lines.len() > 1 {
            self.offers = lines
                .iter()
                .filter_map(|each| each.split_whitespace().last())
                .map(Into::into)
                .collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Key, Prompt, may_be_kept};

    #[test]
    fn what_was_typed_comes_back_after_a_look_at_the_history() {
        let (mut prompt, history) = (Prompt::starting("typed".into()), ["earlier".to_owned()]);
        let texts = [Key::Down, Key::Up, Key::Down].map(|key| {
            prompt.press(key, b"", &history);
            prompt.text.clone()
        });
        assert_eq!(texts, ["typed", "earlier", "typed"]);
    }

    #[test]
    fn a_line_that_may_hold_a_secret_is_not_kept_however_it_is_spelled() {
        for line in ["keys a hunter2 Enter", " janus  answer a --text x", "'token' set", "KEYS a"] {
            assert!(!may_be_kept(line), "{line}");
        }
        assert!(may_be_kept("send a rotate the keys"));
    }
}
