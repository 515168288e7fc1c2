//! Lines that stand still, to scroll, search and select in: a tab's scrollback or transcript, or a
//! command's result.

use std::ops::Range;

use janus_protocol::Size;
use janus_screen::{Line, Screen};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::answer::Answer;
use super::prompt::Prompt;
use crate::input::Key;

const MAX_TEXT_ROWS: usize = 100_000;

/// A row and a column.
type Place = (usize, usize);

enum Source {
    /// At this top, the pager shows just what the live screen did.
    Screen {
        live_top: usize,
    },
    Text(String),
    Transcript(String),
}

/// What follows from a key.
#[derive(Debug, PartialEq)]
pub enum Reaction {
    Stays,
    Closes,
    /// The key is none of the pager's.
    Declines,
    /// The scrollback has no older match for the search.
    RunsOut,
}

pub struct Pager {
    source: Source,
    lines: Vec<Line>,
    size: Size,
    top: usize,
    /// Without them, every letter belongs to the program.
    pub has_letter_keys: bool,
    /// While its screen has no scrollback, which may be on its way: how far it has been scrolled in
    /// vain.
    owed_scroll: Option<isize>,
    pub search: Option<Prompt>,
    wanted: String,
    found: Option<(usize, Range<usize>)>,
    /// Where a drag began, and where it is.
    selection: Option<(Place, Place)>,
    pub answer: Option<Answer>,
    /// These are the ids of a tab and of its request, which the pager shows.
    pub request: Option<(String, u64)>,
}

/// Returns the rows of the screen that a pane of this height shows.
///
/// An agent leaves a gap between its last words and its input box. So in a pane that is too low,
/// runs of blank rows give way first, and only then the top.
pub fn rows_in_sight(screen: &Screen, height: usize) -> Vec<usize> {
    if screen.rows().len() <= height {
        return (0..screen.rows().len()).collect();
    }
    let is_blank = |row: usize| row != screen.cursor().row && screen.row(row).text().is_empty();
    let blanks: Vec<_> = (0..screen.rows().len()).map(is_blank).collect();
    let end = blanks.iter().rposition(|is_blank| !is_blank).map_or(0, |last| last + 1);
    let (mut excess, mut rows) = (end.saturating_sub(height), Vec::new());
    for row in (0..end).rev() {
        if excess > 0 && blanks[row] && blanks[row + 1] {
            excess -= 1;
        } else if rows.len() < height {
            rows.push(row);
        }
    }
    rows.reverse();
    rows
}

/// Returns the column at which the text has what is wanted. Letter case counts only if that has a
/// capital.
pub fn place_of(wanted: &str, text: &str) -> Option<usize> {
    let text = if wanted.contains(char::is_uppercase) { text.into() } else { text.to_lowercase() };
    Some(text[..text.find(wanted)?].width())
}

fn laid_out(text: &str, size: Size) -> Vec<Line> {
    let mut screen = Screen::new(size, MAX_TEXT_ROWS);
    let lines: Vec<_> = text.lines().map(janus_protocol::plain_line).collect();
    screen.feed(lines.join("\r\n").as_bytes());
    let mut lines = screen.history();
    lines.extend(screen.rows().map(|row| row.to_line()));
    lines
}

impl Pager {
    fn new(source: Source, lines: Vec<Line>, size: Size) -> Self {
        Self {
            source,
            lines,
            size,
            top: 0,
            has_letter_keys: true,
            owed_scroll: None,
            search: None,
            wanted: String::new(),
            found: None,
            selection: None,
            answer: None,
            request: None,
        }
    }

    pub fn of_screen(screen: &Screen, size: Size) -> Self {
        let (mut lines, shown) = (screen.history(), rows_in_sight(screen, size.rows().into()));
        let (history, first) = (lines.len(), shown.first().copied().unwrap_or(0));
        let top = history + first;
        lines.extend((0..first).chain(shown).map(|row| screen.row(row).to_line()));
        let blank = || Line { sequences: Vec::new(), text: String::new(), is_wrapped: false };
        lines.resize_with(top + usize::from(size.rows()), blank);
        Self {
            top,
            has_letter_keys: false,
            owed_scroll: (history == 0 || screen.is_mid_frame()).then_some(0),
            ..Self::new(Source::Screen { live_top: top }, lines, size)
        }
    }

    pub fn of_text(text: &str, size: Size) -> Self {
        Self::new(Source::Text(text.into()), laid_out(text, size), size)
    }

    /// It opens at the newest match.
    pub fn of_transcript(text: &str, wanted: String, size: Size) -> Self {
        let source = Source::Transcript(text.into());
        let mut pager = Self { wanted, ..Self::new(source, laid_out(text, size), size) };
        pager.scroll(isize::MAX);
        pager.find(true);
        pager
    }

    fn height(&self) -> usize {
        self.size.rows().into()
    }

    pub fn wanted(&self) -> &str {
        &self.wanted
    }

    /// A tab's screen comes ahead of a long scrollback, and a person may scroll or search in
    /// between.
    pub fn take_late_scrollback(&mut self, screen: &Screen) {
        let owed = self.owed_scroll.filter(|&rows| rows < 0 || self.is_searching());
        let Some(rows) = owed.filter(|_| !screen.is_mid_frame()) else { return };
        let whole = Self::of_screen(screen, self.size);
        if whole.owed_scroll.is_none() {
            let (search, wanted) = (self.search.take(), std::mem::take(&mut self.wanted));
            *self = Self { search, wanted, has_letter_keys: self.has_letter_keys, ..whole };
            self.scroll(rows);
            self.find(true);
        }
    }

    /// Adds to its text, and shows the end unless it has been scrolled away from that.
    pub fn append(&mut self, more: &str) {
        let is_at_end = self.top + self.height() >= self.lines.len();
        if let Source::Text(text) = &mut self.source {
            *text += more;
            self.lines = laid_out(text, self.size);
        }
        self.scroll(if is_at_end { isize::MAX } else { 0 });
    }

    pub fn resize(&mut self, size: Size) {
        if std::mem::replace(&mut self.size, size) == size {
            return;
        }
        if let Source::Text(text) | Source::Transcript(text) = &self.source {
            (self.lines, self.found, self.selection) = (laid_out(text, size), None, None);
            self.scroll(0);
            self.find(self.searches_upwards());
        }
        self.scroll(0);
    }

    pub fn is_where_it_began(&self) -> bool {
        let last_top = self.lines.len().saturating_sub(self.height());
        matches!(self.source, Source::Screen { live_top } if self.top >= live_top.min(last_top))
            && !self.is_searching()
    }

    /// What a tab has shown is searched from its newest end.
    fn searches_upwards(&self) -> bool {
        !matches!(self.source, Source::Text(_))
    }

    fn is_searching(&self) -> bool {
        self.search.is_some() || !self.wanted.is_empty()
    }

    pub fn describe(&self) -> String {
        let (count, last) = (self.lines.len(), self.top + self.height());
        match (&self.found, &self.source) {
            (None, _) if !self.wanted.is_empty() => format!("Not found: {}", self.wanted),
            (_, Source::Transcript(_)) => format!("Transcript {}/{count}", count.min(last)),
            _ => format!("{}/{count}", count.min(last)),
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.owed_scroll = self.owed_scroll.map(|owed| owed.saturating_add(rows));
        let last_top = self.lines.len().saturating_sub(self.height());
        self.top = self.top.saturating_add_signed(rows).min(last_top);
    }

    pub fn press(&mut self, key: Key, bytes: &[u8]) -> Reaction {
        let page = self.height() as isize - 1;
        match (&mut self.search, key) {
            (Some(_), Key::Escape | Key::Control('c')) => self.search = None,
            (Some(search), Key::Enter) => {
                (self.wanted, self.found, self.search) =
                    (std::mem::take(&mut search.text), None, None);
                return self.find(self.searches_upwards());
            }
            (Some(search), _) => search.press(key, bytes, &[]),
            (_, Key::Escape) => return Reaction::Closes,
            (_, Key::Up) => self.scroll(-1),
            (_, Key::Down) => self.scroll(1),
            (_, Key::PageUp) => self.scroll(-page),
            (_, Key::Home) => self.scroll(isize::MIN),
            (_, Key::PageDown | Key::End) => {
                self.scroll(if key == Key::End { isize::MAX } else { page });
                if self.is_where_it_began() {
                    return Reaction::Closes;
                }
            }
            _ if !self.has_letter_keys => return Reaction::Declines,
            (_, Key::Enter | Key::Char('q') | Key::Control('c')) => return Reaction::Closes,
            (_, Key::Char('/')) => self.search = Some(Prompt::default()),
            (_, Key::Char(letter @ ('n' | 'N'))) if !self.wanted.is_empty() => {
                return self.find((letter == 'n') == self.searches_upwards());
            }
            (_, Key::Char(' ')) => self.scroll(page),
            _ => return Reaction::Declines,
        }
        Reaction::Stays
    }

    /// Returns the columns of a match that begins in the row. It may go on in the rows below.
    fn match_in(&self, row: usize) -> Option<Range<usize>> {
        let own = &self.lines[row].text;
        let mut text = own.clone();
        for pair in self.lines[row..].windows(2) {
            if !pair[0].is_wrapped || text.len() > own.len() + self.wanted.len() {
                break;
            }
            text += &pair[1].text;
        }
        let column = place_of(&self.wanted, &text).filter(|&column| column < own.width())?;
        Some(column..column + self.wanted.width())
    }

    /// The search goes round at the ends.
    fn find(&mut self, is_upwards: bool) -> Reaction {
        if self.wanted.is_empty() {
            return Reaction::Stays;
        }
        let (count, in_sight) = (self.lines.len(), self.top..self.top + self.height());
        let start = if is_upwards { count.min(in_sight.end) } else { self.top + count - 1 };
        let earlier = self.found.as_ref().map(|(row, _)| *row);
        let from = earlier.unwrap_or(start);
        let mut rows = (1..=count)
            .map(|step| if is_upwards { from + count - step } else { from + step } % count);
        self.found = rows.find_map(|row| Some((row, self.match_in(row)?)));
        let row = self.found.as_ref().map(|(row, _)| *row);
        if let Some(row) = row.filter(|row| !in_sight.contains(row)) {
            self.top = row;
            self.scroll(-(self.height() as isize) / 2);
        }
        let has_run_out = row.is_none_or(|row| earlier.is_some_and(|earlier| row >= earlier));
        if is_upwards && has_run_out && matches!(self.source, Source::Screen { .. }) {
            Reaction::RunsOut
        } else {
            Reaction::Stays
        }
    }

    pub fn begin_selection(&mut self, (row, column): Place) {
        self.selection = Some(((self.top + row, column), (self.top + row, column)));
    }

    pub fn extend_selection(&mut self, (row, column): Place) {
        self.selection.iter_mut().for_each(|(_, end)| *end = (self.top + row, column));
    }

    fn selected_in(&self, row: usize) -> Option<Range<usize>> {
        let (one, other) = self.selection.filter(|(one, other)| one != other)?;
        let (first, last) = (one.min(other), one.max(other));
        let columns = if row == first.0 { first.1 } else { 0 }..if row == last.0 {
            last.1 + 1
        } else {
            usize::MAX
        };
        (first.0..=last.0).contains(&row).then_some(columns)
    }

    /// A line that the terminal wrapped is one line here.
    pub fn take_selection(&mut self) -> Option<String> {
        let parts = self.lines.iter().enumerate().filter_map(|(row, line)| {
            Some(
                cut(&line.text, self.selected_in(row)?).1 + if line.is_wrapped { "" } else { "\n" },
            )
        });
        let text = parts.collect::<String>().trim_end_matches('\n').to_owned();
        self.selection = None;
        Some(text).filter(|text| !text.is_empty())
    }

    /// Returns sequences for each row in sight, none of which is wider than the pane.
    pub fn draw(&self, width: u16) -> Vec<Vec<u8>> {
        // Whatever is too wide piles up in two spare columns.
        let mut page = Screen::new(Size::new(width + 2, self.size.rows()), 0);
        page.feed(b"\x1b[?7l");
        for (row, line) in self.lines.iter().enumerate().skip(self.top).take(self.height()) {
            page.feed(format!("\x1b[{}H", row - self.top + 1).as_bytes());
            page.feed(&line.sequences);
            let found = self.found.clone().filter(|(at, _)| *at == row).map(|(_, columns)| columns);
            if let Some(columns) = self.selected_in(row).or(found) {
                let (column, text) = cut(&line.text, columns);
                page.feed(format!("\x1b[{}G\x1b[7m{text}\x1b[0m", column + 1).as_bytes());
            }
        }
        page.rows().map(|row| row.before(width.into()).sequences()).collect()
    }
}

/// The characters that touch these columns, and the column of the first.
fn cut(text: &str, columns: Range<usize>) -> (usize, String) {
    let (mut start, mut end, mut first, mut part) = (0, 0, None, String::new());
    for character in text.chars() {
        if let Some(width @ 1..) = character.width() {
            (start, end) = (end, end + width);
        }
        if start < columns.end && end > columns.start {
            first.get_or_insert(start);
            part.push(character);
        }
    }
    (first.unwrap_or(0), part)
}

#[cfg(test)]
mod tests {
    use super::{Key, Pager, Reaction, Screen, Size, rows_in_sight};

    fn pressed_ahead_of_the_scrollback(keys: &[Key]) -> Pager {
        let size = Size::new(20, 5);
        let (mut tab, mut shown) = (Screen::new(size, 500), Screen::new(size, 500));
        tab.feed(["row\r\n".repeat(99), "x\r\n".into(), "row\r\n".repeat(199)].concat().as_bytes());
        shown.feed(&tab.repaint(size));
        let mut pager = Pager::of_screen(&shown, size);
        pager.has_letter_keys = true;
        for &key in keys {
            pager.press(key, &[]);
        }
        for piece in tab.snapshot().chunks(100) {
            shown.feed(piece);
            pager.take_late_scrollback(&shown);
        }
        pager
    }

    #[test]
    fn scrolling_ahead_of_the_scrollback_counts_once_that_has_come() {
        assert_eq!(pressed_ahead_of_the_scrollback(&[Key::PageUp]).describe(), "296/300");
        assert_eq!(pressed_ahead_of_the_scrollback(&[Key::Home]).describe(), "5/300");
    }

    #[test]
    fn a_low_pane_drops_the_gap_above_an_input_box_before_any_text() {
        let mut screen = Screen::new(Size::new(20, 40), 0);
        screen.feed(b"asked\r\nreplied\x1b[38H> ");
        assert_eq!(rows_in_sight(&screen, 4), [0, 1, 36, 37]);
        assert_eq!(rows_in_sight(&screen, 3), [1, 36, 37]);
    }

    #[test]
    fn a_match_may_go_on_in_the_next_row() {
        let pager = Pager::of_transcript("one two three", "two three".into(), Size::new(8, 4));
        assert_eq!(pager.found, Some((0, 4..13)));
    }

    #[test]
    fn a_search_runs_out_after_its_oldest_match() {
        let mut pager = pressed_ahead_of_the_scrollback(&[]);
        let reactions = [Key::Char('/'), Key::Char('w'), Key::Enter, Key::Char('n')]
            .map(|key| pager.press(key, &[]));
        assert!(reactions.iter().all(|reaction| *reaction == Reaction::Stays));
        let mut single =
            pressed_ahead_of_the_scrollback(&[Key::Char('/'), Key::Char('x'), Key::Enter]);
        assert_eq!(single.press(Key::Char('n'), &[]), Reaction::RunsOut);
    }

    #[test]
    fn a_scrollback_wider_than_its_pane_stays_inside_it() {
        let mut screen = Screen::new(Size::new(40, 2), 10);
        screen.feed("123456789漢 and much more\r\n\r\n".as_bytes());
        let mut pager = Pager::of_screen(&screen, Size::new(10, 2));
        pager.press(Key::Home, &[]);
        assert_eq!(pager.draw(10)[0], b"123456789");
    }

    #[test]
    fn a_search_ahead_of_the_scrollback_finds_what_is_in_it() {
        let keys = [Key::Char('/'), Key::Char('x'), Key::Enter];
        assert_eq!(pressed_ahead_of_the_scrollback(&keys).found, Some((99, 0..1)));
        let mut still_typing = pressed_ahead_of_the_scrollback(&keys[..2]);
        still_typing.press(Key::Enter, &[]);
        assert_eq!(still_typing.found, Some((99, 0..1)));
    }
}
