//! Some CLIs draw their input box a while before they stop throwing keys away. Before the first
//! message, one letter is typed until it shows, and then erased.

use std::time::{Duration, Instant};

use crate::Action;

const LETTER: u8 = b'x';
const BACKSPACE: u8 = 0x7f;
const RETRY: Duration = Duration::from_millis(700);
const MAX_LETTERS: usize = 40;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum WarmUp {
    #[default]
    Cold,
    Probing {
        letters: usize,
        last: Instant,
    },
    Erasing {
        since: Instant,
    },
    Done,
}

impl WarmUp {
    pub fn is_under_way(self) -> bool {
        matches!(self, Self::Probing { .. } | Self::Erasing { .. })
    }

    /// Call only while no dialog shows.
    pub fn advance(&mut self, input: &str, now: Instant, out: &mut Vec<Action>) {
        let mut probe = |letters| {
            out.push(Action::Type(vec![LETTER]));
            Self::Probing { letters, last: now }
        };
        *self = match *self {
            Self::Cold => probe(1),
            // Keys arrive in order, so this also erases the letters that have yet to show.
            Self::Probing { letters, .. } if !input.is_empty() || letters == MAX_LETTERS => {
                out.push(Action::Type(vec![BACKSPACE; letters]));
                Self::Erasing { since: now }
            }
            Self::Probing { letters, last } if now - last >= RETRY => probe(letters + 1),
            // If something stays, it is a draft like any other.
            Self::Erasing { since } if input.is_empty() || now - since >= RETRY * 10 => Self::Done,
            unchanged => unchanged,
        };
    }
}
