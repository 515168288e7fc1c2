//! An emoji may be made of several characters. Agent CLIs and today's terminals give it two columns
//! in all, while the emulator would count each character by itself.

use alacritty_terminal::term::cell::{Cell, Flags};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const JOINER: char = '\u{200d}';
const AS_PICTURE: char = '\u{fe0f}';
const SKIN_TONES: std::ops::RangeInclusive<char> = '\u{1f3fb}'..='\u{1f3ff}';

/// Returns whether the character is a further part of an emoji in this cell.
pub fn goes_on(cell: &Cell, character: char) -> bool {
    let marks = cell.zerowidth().unwrap_or_default();
    let is_after_joiner = marks.last() == Some(&JOINER);
    if !is_after_joiner && character != AS_PICTURE && !SKIN_TONES.contains(&character) {
        return false;
    }
    let whole: String = [cell.c].iter().chain(marks).chain([&character]).collect();
    let is_wide = whole.width() == 2 || is_after_joiner && cell.flags.contains(Flags::WIDE_CHAR);
    is_wide && whole.graphemes(true).count() == 1
}
