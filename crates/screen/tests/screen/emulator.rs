//! Janus's own layer against the bare emulator beneath it.

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::Processor;
use janus_protocol::Size;
use janus_screen::Screen;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::outputs::{piece, seeded, size};

const KNOWN_CONTROLS: [&str; 18] = [
    "\r\n", "\n", "\r", "\t", "\x08", "\x0e", "\x0f", "\x1b7", "\x1b8", "\x1bM", "\x1bD", "\x1bE",
    "\x1bH", "\x1bc", "\x1b(0", "\x1b(B", "\x1b)0", "\x1b#8",
];

struct Bare {
    term: Term<VoidListener>,
    parser: Processor,
}

impl Bare {
    fn new(size: Size) -> Self {
        let size = TermSize::new(size.columns().into(), size.rows().into());
        Self { term: Term::new(Config::default(), &size, VoidListener), parser: Processor::new() }
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.term, bytes);
        self.parser.stop_sync(&mut self.term);
    }

    /// Returns each cell that is not blank, and the cursor.
    fn picture(&self) -> Vec<String> {
        let look = |cell: &Cell| {
            let character = if cell.c == '\t' { ' ' } else { cell.c };
            let (marks, flags) = (
                cell.zerowidth().unwrap_or_default(),
                cell.flags - Flags::WRAPLINE - Flags::LEADING_WIDE_CHAR_SPACER,
            );
            (character, marks.to_vec(), cell.fg, cell.bg, flags)
        };
        // The cell that a wide character skips at the edge has no style in Janus.
        let cells = (self.term.grid().display_iter())
            .filter(|cell| cell.point.column != self.term.last_column() || !cell.c.is_whitespace())
            .filter(|cell| look(cell) != look(&Cell::default()))
            .map(|cell| format!("{:?} {:?}", cell.point, look(&cell)));
        let cursor = &self.term.grid().cursor;
        cells.chain([format!("{:?} {}", cursor.point, cursor.input_needs_wrap)]).collect()
    }

    /// Returns whether this is one of the cases in which Janus means to differ from the emulator.
    fn would_depart(&self, piece: &[u8], has_margins: bool) -> bool {
        let (grid, mode) = (self.term.grid(), self.term.mode());
        let (cursor, text) = (&grid.cursor, String::from_utf8_lossy(piece));
        let action = text.strip_prefix("\x1b[").and_then(|rest| rest.chars().last());
        let is_one_of = |actions: &str| action.is_some_and(|action| actions.contains(action));
        let digits = text.chars().skip(2).take_while(char::is_ascii_digit);
        let count: usize = digits.collect::<String>().parse().unwrap_or(0);
        let is_wide = |flags: Flags| flags.intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER);
        let is_near_wide = grid.display_iter().any(|cell| is_wide(cell.flags));
        let is_text = !text.starts_with(char::is_control);
        let cases = [
            // Bytes that are no whole character or sequence are held back or dropped.
            text.contains('\u{fffd}')
                || text.len() < 4
                    && text.contains(char::is_control)
                    && !KNOWN_CONTROLS.contains(&&*text),
            text.contains(['\u{200d}', '\u{fe0f}']),
            // The emulator lacks these.
            ["\x1b[!p", "\x1b[?47h", "\x1b[?47l"].contains(&&*text),
            // Its relative moves ignore the margins, and count the top one twice in origin mode.
            has_margins
                && (is_one_of("ABCDEFG")
                    || mode.contains(TermMode::ORIGIN) && is_one_of("u")
                    || text == "\x1b8"),
            // It takes margins that leave no two rows, and does not go home as origin mode ends.
            is_one_of("r") && count + 1 > grid.screen_lines() || text == "\x1b[?6l",
            // It repeats more than a row's worth, and stays put if no tab stop is to its left.
            is_one_of("b") && count > grid.columns() || is_one_of("Z"),
            // It stays in the column after lines are inserted or deleted.
            is_one_of("LM") && (cursor.point.column > 0),
            // It blanks too much for a long deletion, and too little above the second row.
            is_one_of("P") || text == "\x1b[1J" && cursor.point.line == 1,
            // It leaves half of a wide character behind.
            is_near_wide && (is_one_of("@XKJb") || is_text && mode.contains(TermMode::INSERT)),
            // It does not insert a wide character that wraps, and takes any number of marks.
            mode.contains(TermMode::INSERT) && (!text.is_ascii() || is_one_of("b")),
            is_one_of("b") && grid.display_iter().any(|cell| cell.zerowidth().is_some()),
            // It still wraps after the cursor has left the last column's character.
            cursor.input_needs_wrap
                && (["\n", "\t", "\x1bD", "\x1bM"].contains(&&*text) || is_one_of("I")),
        ];
        cases.contains(&true)
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_snapshot_shows_what_the_bare_emulator_would(pieces in vec(piece(), 0..40), size in size()) {
        let (mut screen, mut bare, mut has_margins) = (Screen::new(size, 100), Bare::new(size), false);
        for piece in pieces {
            if bare.would_depart(&piece, has_margins) {
                continue;
            }
            has_margins |= piece.starts_with(b"\x1b[") && piece.ends_with(b"r");
            screen.feed(&piece);
            bare.feed(&piece);
            let mut copy = Bare::new(size);
            copy.feed(&screen.snapshot());
            prop_assert_eq!(copy.picture(), bare.picture(), "after {:?}", String::from_utf8_lossy(&piece));
        }
    }
}
