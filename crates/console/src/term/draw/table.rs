//! One row for each tab, across the whole window.

use janus_command::text::glance::{self, fit};
use janus_protocol::client::TabInfo;
use janus_protocol::plain_line;
use ratatui::buffer::Buffer;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{cut, wording};
use crate::term::roster::Roster;
use crate::term::tabs::Tabs;

/// A row begins with the tab's digit and its mark.
const LEAD: &str = "    ";
const GAP: usize = 2;

struct Column {
    heading: &'static str,
    cell: fn(&TabInfo, &Tabs) -> Option<String>,
    /// It takes at most this many hundredths of the window.
    share: usize,
    /// In a narrow window, the columns with the lowest number go first.
    worth: u8,
}

const COLUMNS: [Column; 8] = [
    Column {
        heading: "TAB",
        cell: |tab, tabs| Some(format!("{}{}", tab.label, wording::flags(tab, tabs))),
        share: 22,
        worth: 7,
    },
    Column {
        heading: "STATE",
        cell: |tab, tabs| Some(wording::condition(tab, tabs).into()),
        share: 15,
        worth: 6,
    },
    Column { heading: "HOST", cell: |tab, _| Some(wording::host(tab)), share: 12, worth: 1 },
    Column { heading: "BRANCH", cell: |tab, _| wording::branch(tab), share: 14, worth: 2 },
    Column { heading: "CHANGE", cell: |tab, _| glance::change(tab), share: 20, worth: 5 },
    Column { heading: "CTX", cell: |tab, _| glance::context(tab), share: 10, worth: 4 },
    Column { heading: "COST", cell: |tab, _| glance::cost(tab), share: 12, worth: 3 },
    Column {
        heading: "TASK",
        cell: |tab, _| tab.task.as_deref().map(plain_line),
        share: 18,
        worth: 0,
    },
];

pub fn draw(roster: &Roster, tabs: &Tabs, frame: &mut Buffer) {
    let width = usize::from(roster.headings.width);
    let columns = fitting(roster, tabs, width);
    let padded = |text: &str, room: usize| {
        let text = fit(text, room);
        format!("{text}{}", " ".repeat(room + GAP - text.width()))
    };
    let headings: String =
        columns.iter().map(|(column, room)| padded(column.heading, *room)).collect();
    format!("{LEAD}{headings}DOING").dim().render(roster.headings, frame);
    for &(index, area) in &roster.slots {
        let tab = &tabs.all[index];
        let tone = wording::tone(tab, tabs);
        let mut line = Line::from(vec![
            wording::digit(index),
            " ".into(),
            wording::mark(tab, tabs),
            " ".into(),
        ]);
        for (place, (column, room)) in columns.iter().enumerate() {
            let style = [Style::new().bold(), tone].get(place).copied();
            let cell = padded(&(column.cell)(tab, tabs).unwrap_or_default(), *room);
            line.push_span(Span::styled(cell, style.unwrap_or(Style::new().dim())));
        }
        line.push_span(Span::styled(wording::ports(tab) + &wording::doing(tab), tone));
        cut(line, width).render(area, frame);
    }
}

/// Returns the columns that have content and leave room for what the tabs are doing, with widths.
fn fitting(roster: &Roster, tabs: &Tabs, width: usize) -> Vec<(&'static Column, usize)> {
    let filled = COLUMNS.iter().filter_map(|column| {
        let cells = roster.slots.iter().filter_map(|&(at, _)| (column.cell)(&tabs.all[at], tabs));
        let widest = cells.map(|cell| cell.width()).max()?.min(width * column.share / 100);
        Some((column, widest.max(column.heading.len())))
    });
    let mut columns: Vec<_> = filled.collect();
    let used = |columns: &[(_, usize)]| columns.iter().map(|(_, room)| room + GAP).sum::<usize>();
    while columns.len() > 2 && LEAD.len() + used(&columns) > width * 3 / 4 {
        let lowest = columns.iter().map(|(column, _)| column.worth).min();
        columns.retain(|(column, _)| Some(column.worth) != lowest);
    }
    columns
}
