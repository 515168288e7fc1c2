//! Which tabs the list or the picker shows, and where each one goes. Drawing and clicks share this.

use std::ops::Range;

use janus_command::text::glance::{self, fit};
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::layout::{Layout, ListPlace, MIN_WIDE_COLUMNS, cut_rows};
use super::{Console, Mode};

/// The fourth line is blank.
const MAX_CARD_LINES: usize = 4;
/// In the strip, a tab has its number, its mark and a space.
const CHIP_COLUMNS: u16 = 3;
const MAX_STRIP_LABEL_COLUMNS: usize = 14;
pub const STRIP_BUTTON: &str = " ≡ ";

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A tab has as many lines as there is room for.
    Cards,
    /// A tab has one row, below a row of headings.
    Table,
    Strip,
}

pub struct Roster {
    pub shape: Shape,
    /// Each has a tab's place in the whole list, and its area.
    pub slots: Vec<(usize, Rect)>,
    /// This tab is highlighted.
    pub chosen: Option<usize>,
    /// Of the tabs that it could show, it shows these.
    pub page: Range<usize>,
    pub total: usize,
    pub headings: Rect,
    pub footer: Rect,
    pub footer_lines: Vec<String>,
}

impl Roster {
    pub fn tab_at(&self, place: Position) -> Option<usize> {
        self.slots.iter().find(|(_, area)| area.contains(place)).map(|(index, _)| *index)
    }

    /// The page holds the tab at `anchor`. It turns as a whole, so that a click never moves it.
    fn in_rows(shape: Shape, area: Rect, tabs: &[usize], anchor: usize, limits: &[String]) -> Self {
        let (headings, area) = cut_rows(area, (shape == Shape::Table).into());
        let mut footer_lines = wrapped(limits, area.width.into());
        footer_lines.truncate((area.height / 3).into());
        let mut room = usize::from(area.height) - footer_lines.len();
        let counts_pages = tabs.len() > room && room > 1;
        room -= usize::from(counts_pages);
        let lines = match shape {
            Shape::Cards => (room / tabs.len().max(1)).clamp(1, MAX_CARD_LINES),
            _ => 1,
        };
        let page = page_with(anchor, room / lines, tabs.len());
        if counts_pages {
            footer_lines.insert(0, format!("{}–{} of {}", page.start + 1, page.end, tabs.len()));
        }
        let slots = tabs[page.clone()].iter().enumerate().map(|(place, &index)| {
            (index, Rect { y: area.y + (place * lines) as u16, height: lines as u16, ..area })
        });
        let (slots, footer) = (slots.collect(), cut_rows(area, room as u16).1);
        Self { shape, slots, chosen: None, page, total: tabs.len(), headings, footer, footer_lines }
    }
}

fn page_with(anchor: usize, room: usize, total: usize) -> Range<usize> {
    let first = anchor.min(total.saturating_sub(1)).checked_div(room).unwrap_or(0) * room;
    first..total.min(first + room)
}

/// Breaks the lines after their commas, where they are too long.
fn wrapped(lines: &[String], width: usize) -> Vec<String> {
    let mut rows = Vec::<String>::new();
    for line in lines {
        for (place, part) in line.split_inclusive(", ").enumerate() {
            match rows.last_mut().filter(|_| place > 0) {
                Some(row) if row.width() + part.width() <= width => *row += part,
                Some(_) => rows.push(format!("  {part}")),
                None => rows.push(part.into()),
            }
        }
    }
    rows
}

pub fn strip_label(label: &str) -> String {
    format!(" {} ", fit(label, MAX_STRIP_LABEL_COLUMNS))
}

impl Console {
    pub(super) fn roster(&self, layout: &Layout) -> Roster {
        if let Mode::Picking(picker) = &self.mode {
            let (matches, (_, area)) = (picker.matches(&self.tabs), cut_rows(layout.body(), 1));
            let cursor = picker.cursor(&matches, &self.tabs);
            let shape = if area.width < MIN_WIDE_COLUMNS { Shape::Cards } else { Shape::Table };
            let limits = glance::limits(&self.tabs.all);
            let roster = Roster::in_rows(shape, area, &matches, cursor.unwrap_or(0), &limits);
            return Roster { chosen: cursor.map(|place| matches[place]), ..roster };
        }
        let (all, chosen) = ((0..self.tabs.all.len()).collect::<Vec<_>>(), self.selected());
        let (list, anchor) = (layout.list, self.list_anchor.or(chosen).unwrap_or(0));
        let roster = match layout.list_place {
            ListPlace::Left => {
                let inside = Rect { width: list.width - 1, ..list };
                Roster::in_rows(Shape::Cards, inside, &all, anchor, &self.tabs.limits)
            }
            // The line below it has the limits.
            ListPlace::Top(_) => {
                Roster::in_rows(Shape::Table, cut_rows(list, list.height - 1).0, &all, anchor, &[])
            }
            ListPlace::Strip | ListPlace::Hidden => self.strip(list, anchor),
        };
        Roster { chosen, ..roster }
    }

    fn strip(&self, area: Rect, anchor: usize) -> Roster {
        let (button, total) = (STRIP_BUTTON.width() as u16, self.tabs.all.len());
        let room = area.width.saturating_sub(button + MAX_STRIP_LABEL_COLUMNS as u16 + 3);
        let page = page_with(anchor, (room / CHIP_COLUMNS).max(1).into(), total);
        let (selected, mut x) = (self.selected(), button);
        let slots = page.clone().map(|index| {
            let label = (Some(index) == selected).then(|| strip_label(&self.tabs.all[index].label));
            let width = CHIP_COLUMNS + label.map_or(0, |label| label.width() as u16);
            x += width;
            (index, Rect { x: x - width, width, ..area }.intersection(area))
        });
        Roster {
            shape: Shape::Strip,
            slots: slots.filter(|(_, area)| !area.is_empty()).collect(),
            chosen: None,
            page,
            total,
            headings: Rect { width: button, ..area }.intersection(area),
            footer: Rect::ZERO,
            footer_lines: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_anchored_tab_shows_and_no_slot_leaves_its_room() {
        let limits = ["claude: 5h limit 42%, 7d limit 12%".to_owned()];
        for (rows, total) in (0..30).flat_map(|rows| (0..40).map(move |total| (rows, total))) {
            let (area, tabs) = (Rect::new(0, 1, 23, rows), (0..total).collect::<Vec<_>>());
            for shape in [Shape::Cards, Shape::Table] {
                let roster = Roster::in_rows(shape, area, &tabs, total / 2, &limits);
                let mut top = roster.headings.bottom();
                for (_, slot) in &roster.slots {
                    assert_eq!(slot.y, top);
                    top = slot.bottom();
                }
                assert!(top <= roster.footer.y && roster.footer.bottom() == area.bottom());
                assert!(rows < 2 || total == 0 || roster.page.contains(&(total / 2)));
            }
        }
    }
}
