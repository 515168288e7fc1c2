//! The list of tabs in each of its places, and the picker.

use janus_command::text::glance::fit;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Borders, Widget};

use super::{bar, both_ends, cut, rule, table, wording};
use crate::term::Console;
use crate::term::layout::{Layout, ListPlace, cut_rows};
use crate::term::picker::Picker;
use crate::term::roster::{Roster, STRIP_BUTTON, Shape, strip_label};
use crate::term::tabs::{Tabs, is_waiting};

const INDENT: &str = "    ";
/// A branch is cut to no fewer columns than this to make room for the figures.
const MIN_BRANCH_COLUMNS: usize = 6;
/// A line has the figures only if that leaves this much for what the tab is doing.
const MIN_STORY_COLUMNS: usize = 14;

pub fn draw(console: &Console, layout: &Layout, frame: &mut Buffer) {
    match layout.list_place {
        ListPlace::Hidden => return,
        ListPlace::Left => rule(Borders::RIGHT, layout.list, frame),
        ListPlace::Top(_) => {
            let (_, line) = cut_rows(layout.list, layout.list.height - 1);
            rule(Borders::TOP, line, frame);
            let limits = console.tabs.limits.iter().map(|limit| format!(" {limit} ").reset().dim());
            cut(limits.collect(), line.width.into()).right_aligned().render(line, frame);
        }
        ListPlace::Strip => {}
    }
    tabs(&console.roster(layout), &console.tabs, frame);
}

/// Returns the cursor's place.
pub fn picker(console: &Console, picker: &Picker, layout: &Layout, frame: &mut Buffer) -> Position {
    let (roster, (top, rest)) = (console.roster(layout), cut_rows(layout.body(), 1));
    if roster.total == 0 {
        " No tab matches.".dim().render(rest, frame);
    } else {
        tabs(&roster, &console.tabs, frame);
    }
    let example =
        if picker.query.text.is_empty() { "label, task, branch, machine or state" } else { "" };
    bar::prompt("Find: ", &picker.query, example, top, frame)
}

fn tabs(roster: &Roster, tabs: &Tabs, frame: &mut Buffer) {
    match roster.shape {
        Shape::Table => table::draw(roster, tabs, frame),
        Shape::Strip => strip(roster, tabs, frame),
        Shape::Cards => cards(roster, tabs, frame),
    }
    if let Some(&(_, area)) = roster.slots.iter().find(|(index, _)| Some(*index) == roster.chosen) {
        // The strip has a space after each tab.
        let width = area.width - u16::from(roster.shape == Shape::Strip);
        frame.set_style(Rect { height: 1, width, ..area }, Style::reset().reversed().bold());
    }
    for (text, row) in roster.footer_lines.iter().zip(roster.footer.rows()) {
        fit(text, row.width.into()).dim().render(row, frame);
    }
}

fn strip(roster: &Roster, tabs: &Tabs, frame: &mut Buffer) {
    STRIP_BUTTON.bold().render(roster.headings, frame);
    for &(index, area) in &roster.slots {
        let tab = &tabs.all[index];
        let label = (Some(index) == roster.chosen).then(|| strip_label(&tab.label));
        let parts = [wording::digit(index), wording::mark(tab, tabs)];
        Line::from_iter(parts.into_iter().chain(label.map(Span::from))).render(area, frame);
    }
    if roster.page.len() < roster.total {
        let others = (0..roster.total).filter(|index| !roster.page.contains(index));
        let waits = others.map(|index| &tabs.all[index]).any(is_waiting);
        let more = if waits { "…".yellow() } else { "…".dim() };
        let row = Rect { width: frame.area.width, ..roster.headings };
        more.into_right_aligned_line().render(row, frame);
    }
}

fn cards(roster: &Roster, tabs: &Tabs, frame: &mut Buffer) {
    let name = |index: usize, room: usize| {
        let (tab, space) = (&tabs.all[index], Span::from(" "));
        let flags = wording::flags(tab, tabs);
        let label = fit(&tab.label, room.saturating_sub(INDENT.len() + flags.len()));
        Line::from(vec![
            wording::digit(index),
            space.clone(),
            wording::mark(tab, tabs),
            space,
            label.bold(),
            flags.yellow().bold(),
        ])
    };
    let widths = roster.slots.iter().map(|&(index, area)| name(index, name_room(area)).width());
    let widest = widths.max().unwrap_or(0);
    for &(index, area) in &roster.slots {
        let (tab, width) = (&tabs.all[index], usize::from(area.width));
        let story = format!("{}{}", wording::ports(tab), wording::story(tab, tabs));
        let story = Span::styled(story, wording::tone(tab, tabs));
        let host = tab.host.is_some().then(|| wording::host(tab));
        let (branch, figures) = (wording::branch(tab), wording::figures(tab));
        let rows: Vec<_> = area.rows().collect();
        let mut title = name(index, if rows.len() == 1 { name_room(area) } else { width });
        if let [only] = rows[..] {
            title.push_span(" ".repeat(widest + 1 - title.width()));
            title.push_span(story);
            both_ends(title, figures.dim().into(), widest + MIN_STORY_COLUMNS, only, frame);
            continue;
        }
        cut(Line::from(vec![INDENT.into(), story]), width).render(rows[1], frame);
        if let Some(&third) = rows.get(2) {
            title.extend(host.map(|host| format!(" {host}").dim()));
            cut(title, width).render(rows[0], frame);
            let kept = INDENT.len() + MIN_BRANCH_COLUMNS;
            let branch = branch.filter(|_| kept + figures.len() < width).unwrap_or_default();
            let left = format!("{INDENT}{branch}").dim();
            both_ends(left.into(), figures.dim().into(), INDENT.len(), third, frame);
            continue;
        }
        // The machine and the branch each show only if the label and the figures leave them room.
        let kept = title.width();
        for part in [host, branch].into_iter().flatten() {
            let part = format!(" {part}").dim();
            if title.width() + part.width() + figures.len() < width {
                title.push_span(part);
            }
        }
        both_ends(title, figures.dim().into(), kept, rows[0], frame);
    }
}

/// Returns how much of a tab's only line its name may take.
fn name_room(area: Rect) -> usize {
    (usize::from(area.width) * 2 / 5).max(16)
}
