//! The text to the left of the cursor, and what a key would make of it.

use alacritty_terminal::term::cell::{Cell, Flags};
use unicode_width::UnicodeWidthChar;

use super::keys::Key;
use crate::Screen;

/// This stands in the second column of a wide character.
pub const SPACER: char = '\0';

/// It does not say which row it is in, since an input box moves while a reply grows above it.
#[derive(Clone, Default, PartialEq)]
pub struct Line {
    /// There is one for each column, so the length is the cursor's column.
    pub characters: Vec<char>,
    /// The person's present run of typing began in this column.
    start: usize,
}

impl Line {
    /// Begins a run of typing at the cursor.
    pub fn at_cursor(screen: &Screen) -> Self {
        let characters: Vec<_> = before_cursor(screen).collect();
        Self { start: characters.len(), characters }
    }

    pub fn is_on(&self, screen: &Screen) -> bool {
        before_cursor(screen).eq(self.characters.iter().copied())
    }

    /// Returns `None` if the key's effect cannot be guessed.
    pub fn after(&self, key: Key) -> Option<Self> {
        let mut next = self.clone();
        match key {
            Key::Character(character) => {
                next.characters.push(character);
                next.characters.extend((character.width() == Some(2)).then_some(SPACER));
            }
            Key::Backspace => while next.characters.pop() == Some(SPACER) {},
            Key::Other => return None,
        }
        // An empty input box gets its hint back, and may take the next key for a command.
        (next.characters.len() > self.start).then_some(next)
    }
}

fn before_cursor(screen: &Screen) -> impl Iterator<Item = char> {
    let cursor = screen.cursor();
    screen.row(cursor.row).cells().iter().take(cursor.column).map(character_of)
}

pub fn character_of(cell: &Cell) -> char {
    match cell.c {
        _ if cell.flags.contains(Flags::WIDE_CHAR_SPACER) => SPACER,
        '\u{a0}' => ' ',
        other => other,
    }
}
