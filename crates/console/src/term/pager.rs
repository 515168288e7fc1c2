//! Lines that stand still, to scroll, search and select in: a tab's scrollback, or a command's
//! result.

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

pub struct Pager {
    lines: Vec<Line>,
    height: usize,
    top: usize,
    /// The top at which it shows just what the live screen did.
    live_top: Option<usize>,
    /// While its screen has no scrollback, which may be on its way: how far it has been scrolled in
    /// vain.
    owed_scroll: Option<isize>,
    pub search: Option<Prompt>,
    wanted: String,
    found: Option<(usize, Range<usize>)>,
    /// Where a drag began, and where it is.
    selection: Option<(Place, Place)>,
    pub answer: Option<Answer>,
    /// This is the id of the request that it shows.
    pub request: Option<u64>,
}

/// The row that a pane of this height begins with, so that the cursor and the last text show.
pub fn first_row(screen: &Screen, height: usize) -> usize {
    if usize::from(screen.size().rows()) <= height {
        return 0;
    }
    let last_text = screen.rows().rposition(|row| !row.text().is_empty()).unwrap_or(0);
    (last_text.max(screen.cursor().row) + 1).saturating_sub(height)
}

impl Pager {
    pub fn of_screen(screen: &Screen, size: Size) -> Self {
        let (mut lines, height) = (screen.history(), size.rows().into());
        let top = lines.len() + first_row(screen, height);
        let owed_scroll = (lines.is_empty() || screen.is_mid_frame()).then_some(0);
        lines.extend(screen.rows().map(|row| row.before(size.columns().into()).to_line()));
        Self {
            lines,
            height,
            top,
            live_top: Some(top),
            owed_scroll,
            search: None,
            wanted: String::new(),
            found: None,
            selection: None,
            answer: None,
            request: None,
        }
    }

    pub fn of_text(text: &str, size: Size) -> Self {
        let mut screen = Screen::new(size, MAX_TEXT_ROWS);
        let lines: Vec<_> = text.lines().map(janus_protocol::plain_line).collect();
        screen.feed(lines.join("\r\n").as_bytes());
        Self { top: 0, live_top: None, owed_scroll: None, ..Self::of_screen(&screen, size) }
    }

    /// A tab's screen comes ahead of a long scrollback, and a person may scroll or search in
    /// between.
    pub fn take_late_scrollback(&mut self, screen: &Screen, size: Size) {
        let owed = self.owed_scroll.filter(|&rows| rows < 0 || self.is_searching());
        let Some(rows) = owed.filter(|_| !screen.is_mid_frame()) else { return };
        let whole = Self::of_screen(screen, size);
        if whole.owed_scroll.is_none() {
            let (search, wanted) = (self.search.take(), std::mem::take(&mut self.wanted));
            *self = Self { search, wanted, ..whole };
            self.scroll(rows);
            self.find(true);
        }
    }

    /// Takes the other's lines, and shows their end unless it has been scrolled away from that.
    pub fn grow_into(&mut self, other: Self) {
        let is_at_end = self.top + self.height >= self.lines.len();
        (self.lines, self.height) = (other.lines, other.height);
        self.scroll(if is_at_end { isize::MAX } else { 0 });
    }

    pub fn is_where_it_began(&self) -> bool {
        self.live_top.is_some_and(|top| self.top >= top) && !self.is_searching()
    }

    fn is_searching(&self) -> bool {
        self.search.is_some() || !self.wanted.is_empty()
    }

    pub fn describe(&self) -> String {
        match self.found {
            None if !self.wanted.is_empty() => format!("Not found: {}", self.wanted),
            _ => format!("{}/{}", self.lines.len().min(self.top + self.height), self.lines.len()),
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.owed_scroll = self.owed_scroll.map(|owed| owed.saturating_add(rows));
        self.top =
            self.top.saturating_add_signed(rows).min(self.lines.len().saturating_sub(self.height));
    }

    /// Returns whether the pager stays.
    pub fn press(&mut self, key: Key, bytes: &[u8]) -> bool {
        let page = self.height as isize - 1;
        match (&mut self.search, key) {
            (Some(_), Key::Escape | Key::Control('c')) => self.search = None,
            (Some(search), Key::Enter) => {
                (self.wanted, self.found, self.search) =
                    (std::mem::take(&mut search.text), None, None);
                self.find(self.live_top.is_some());
            }
            (Some(search), _) => search.press(key, bytes, &[]),
            (_, Key::Escape | Key::Enter | Key::Char('q') | Key::Control('c')) => return false,
            (_, Key::Char('/')) => self.search = Some(Prompt::default()),
            (_, Key::Char(letter @ ('n' | 'N'))) => {
                self.find((letter == 'n') == self.live_top.is_some())
            }
            (_, Key::Up) => self.scroll(-1),
            (_, Key::Down) => self.scroll(1),
            (_, Key::PageUp) => self.scroll(-page),
            (_, Key::PageDown | Key::Char(' ')) => self.scroll(page),
            (_, Key::Home) => self.scroll(isize::MIN),
            (_, Key::End) => self.scroll(isize::MAX),
            _ => {}
        }
        !(matches!(key, Key::PageDown | Key::End) && self.is_where_it_began())
    }

    /// Letter case counts only if the text has a capital. The search goes round at the ends.
    fn find(&mut self, is_upwards: bool) {
        let count = self.lines.len();
        let start =
            if is_upwards { count.min(self.top + self.height) } else { self.top + count - 1 };
        let from = self.found.as_ref().map_or(start, |(row, _)| *row);
        let rows = (1..=count)
            .map(|step| if is_upwards { from + count - step } else { from + step } % count);
        self.found = rows.filter(|_| !self.wanted.is_empty()).find_map(|row| {
            let text = &self.lines[row].text;
            let text = if self.wanted.contains(char::is_uppercase) {
                text.clone()
            } else {
                text.to_lowercase()
            };
            let column = text[..text.find(&self.wanted)?].width();
            Some((row, column..column + self.wanted.width()))
        });
        if let Some((row, _)) =
            self.found.clone().filter(|(row, _)| !(self.top..self.top + self.height).contains(row))
        {
            self.top = row;
            self.scroll(-(self.height as isize) / 2);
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

    /// Sequences for each row in sight, for a pane that begins at column `left`.
    pub fn draw(&self, left: u16) -> Vec<Vec<u8>> {
        let in_sight = self.lines.iter().enumerate().skip(self.top).take(self.height);
        in_sight
            .map(|(row, line)| {
                let found =
                    self.found.clone().filter(|(at, _)| *at == row).map(|(_, columns)| columns);
                let marked = self.selected_in(row).or(found).map(|columns| {
                    let (column, text) = cut(&line.text, columns);
                    format!("\x1b[{}G\x1b[7m{text}\x1b[0m", usize::from(left) + column + 1)
                });
                [&line.sequences, marked.unwrap_or_default().as_bytes()].concat()
            })
            .collect()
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
    use super::{Key, Pager, Screen, Size};

    fn pressed_ahead_of_the_scrollback(keys: &[Key]) -> Pager {
        let size = Size::new(20, 5);
        let (mut tab, mut shown) = (Screen::new(size, 500), Screen::new(size, 500));
        tab.feed(["row\r\n".repeat(99), "x\r\n".into(), "row\r\n".repeat(199)].concat().as_bytes());
        shown.feed(&tab.repaint(size));
        let mut pager = Pager::of_screen(&shown, size);
        for &key in keys {
            pager.press(key, &[]);
        }
        for piece in tab.snapshot().chunks(100) {
            shown.feed(piece);
            pager.take_late_scrollback(&shown, size);
        }
        pager
    }

    #[test]
    fn scrolling_ahead_of_the_scrollback_counts_once_that_has_come() {
        assert_eq!(pressed_ahead_of_the_scrollback(&[Key::PageUp]).describe(), "296/300");
        assert_eq!(pressed_ahead_of_the_scrollback(&[Key::Home]).describe(), "5/300");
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
