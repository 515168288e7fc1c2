//! The picture. ratatui draws the list and the last row. The pane's rows go out as the screen model
//! spells them, since a ratatui cell holds neither links nor all the kinds of colour and underline.

use std::io::Write;

use anyhow::Result;
use janus_protocol::client::TabInfo;
use janus_protocol::{Outcome, Progress, Size, State, plain_line};
use janus_screen::{MouseUse, RESTORE_DEFAULTS};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Widget};
use unicode_width::UnicodeWidthStr;

use super::pager::{Pager, first_row};
use super::prompt::Prompt;
use super::{Console, Mode};

const LIST_COLUMNS: std::ops::RangeInclusive<u16> = 24..=38;
const MIN_COLUMNS_WITH_LIST: u16 = 50;
const ROWS_PER_TAB: u16 = 2;
const GAUGE_CELLS: u64 = 10;
const WELCOME: &str = "
  No tabs yet. Press Ctrl+] then : and type

    harness claude
    harness codex on devbox with fix the tests
    agent

  Ctrl+] then ? shows all keys.";

pub struct Layout {
    list: Rect,
    pub pane: Rect,
    bar: Rect,
}

impl Layout {
    pub fn of(window: Size, is_zoomed: bool) -> Self {
        let (columns, rows) = (window.columns(), window.rows() - 1);
        let is_narrow = is_zoomed || columns < MIN_COLUMNS_WITH_LIST;
        let left = if is_narrow {
            0
        } else {
            (columns / 4).clamp(*LIST_COLUMNS.start(), *LIST_COLUMNS.end())
        };
        Self {
            list: Rect::new(0, 0, left, rows),
            pane: Rect::new(left, 0, columns - left, rows),
            bar: Rect::new(0, rows, columns, 1),
        }
    }

    pub fn pane_size(&self) -> Size {
        Size::new(self.pane.width, self.pane.height)
    }

    /// The list turns by pages, so that a click never moves it.
    fn listed(&self, selected: Option<usize>) -> std::ops::Range<usize> {
        let room = usize::from(self.list.height / ROWS_PER_TAB).max(1);
        let first = selected.unwrap_or(0) / room * room;
        first..first + room
    }

    pub fn tab_at(&self, row: u16, selected: Option<usize>) -> Option<usize> {
        self.listed(selected).nth((row / ROWS_PER_TAB).into())
    }
}

/// Knows what the terminal shows, and sends only the difference.
#[derive(Default)]
pub struct Painter {
    frame: Buffer,
    pane: Rect,
    rows: Vec<Vec<u8>>,
    modes: Vec<u8>,
    cursor: Option<(u16, u16)>,
}

impl Painter {
    pub fn paint(&mut self, console: &Console) -> Result<Vec<u8>> {
        let (layout, mut out) = (console.layout(), Vec::new());
        let mut frame = Buffer::empty(layout.pane.union(layout.bar));
        if self.pane != layout.pane {
            (self.frame, self.pane, self.rows) = (frame.clone(), layout.pane, Vec::new());
            out.extend(b"\x1b[0m\x1b[2J");
        }
        let modes = modes(console);
        if modes != self.modes {
            out.extend(&modes);
            self.modes = modes;
        }
        list(console, &layout, &mut frame);
        let prompt_cursor =
            bar(console, layout.bar, &mut frame).map(|column| (column, layout.bar.y));
        if frame != self.frame {
            CrosstermBackend::new(&mut out).draw(self.frame.diff(&frame).into_iter())?;
            self.frame = frame;
        }
        let (mut rows, pane_cursor) = pane(console, &layout);
        rows.resize(layout.pane.height.into(), Vec::new());
        for (index, row) in
            rows.iter().enumerate().filter(|(index, row)| self.rows.get(*index) != Some(row))
        {
            write!(out, "\x1b[{};{}H\x1b[K", index + 1, layout.pane.x + 1)?;
            out.extend(row);
        }
        let cursor = prompt_cursor.or(pane_cursor);
        let has_moved = std::mem::replace(&mut self.cursor, cursor) != cursor;
        self.rows = rows;
        if out.is_empty() && !has_moved {
            return Ok(out);
        }
        let place =
            cursor.map(|(column, row)| format!("\x1b[{};{}H\x1b[?25h", row + 1, column + 1));
        Ok([
            b"\x1b[?2026h\x1b[?25l",
            &out[..],
            place.unwrap_or_else(|| "\x1b[?25l".into()).as_bytes(),
            b"\x1b[?2026l",
        ]
        .concat())
    }
}

/// The terminal takes on the program's modes, so that it encodes keys as the program asked.
fn modes(console: &Console) -> Vec<u8> {
    let has_keys = console.pager.is_none() && matches!(console.mode, Mode::Live | Mode::Armed);
    let screen =
        console.view.as_ref().filter(|view| has_keys && view.is_typing).map(|view| &view.screen);
    let tracking = if screen.is_some_and(|screen| screen.mouse_use() == MouseUse::Motion) {
        1003
    } else {
        1002
    };
    let own = format!("\x1b[?{tracking}h\x1b[?1006h\x1b[?2004h\x1b[?7l");
    [
        RESTORE_DEFAULTS.as_bytes(),
        &screen.map(|screen| screen.keyboard_modes()).unwrap_or_default(),
        own.as_bytes(),
    ]
    .concat()
}

/// Its rows, and where its cursor shows.
fn pane(console: &Console, layout: &Layout) -> (Vec<Vec<u8>>, Option<(u16, u16)>) {
    let Rect { x: left, width, height, .. } = layout.pane;
    let screen = match (&console.pager, &console.view) {
        (Some(pager), _) => return (pager.draw(left), None),
        (None, None) => return (Pager::of_text(WELCOME, layout.pane_size()).draw(left), None),
        (None, Some(view)) => &view.screen,
    };
    let (first, cursor) = (first_row(screen, height.into()), screen.cursor());
    let rows = screen
        .rows()
        .skip(first)
        .take(height.into())
        .map(|row| row.before(width.into()).sequences());
    let shows = screen.shows_cursor() && cursor.row >= first && cursor.column < usize::from(width);
    (rows.collect(), shows.then(|| (left + cursor.column as u16, (cursor.row - first) as u16)))
}

fn list(console: &Console, layout: &Layout, frame: &mut Buffer) {
    let block = Block::new().borders(Borders::RIGHT).border_style(Color::DarkGray);
    let (area, selected) = (block.inner(layout.list), console.selected());
    block.render(layout.list, frame);
    let listed = layout.listed(selected).zip((0..area.height).step_by(ROWS_PER_TAB.into()));
    for (index, y) in listed.take_while(|(index, _)| *index < console.tabs.len()) {
        let tab = &console.tabs[index];
        let (dot, colour) = if has_failed(tab) { ("!", Color::Red) } else { dot(tab.status.state) };
        let number = if index < 10 { format!("{} ", (index + 1) % 10) } else { "  ".into() };
        let is_marked =
            console.marked.contains(&tab.label) || tab.unread && selected != Some(index);
        let host = tab.host.as_deref().unwrap_or("local");
        let title = Line::from(vec![
            number.dim(),
            dot.fg(colour),
            Span::from(format!(" {}", tab.label)).bold(),
            Span::from(if is_marked { " *" } else { "" }).yellow().bold(),
            Span::from(format!(" {host}")).dim(),
        ]);
        let detail = Line::from(format!("    {}{}", ports(tab), doing(tab)));
        let detail = match tab.status.state {
            State::Waiting => detail.fg(colour),
            _ if has_failed(tab) => detail.fg(colour),
            _ if tab.progress.is_some() => detail.cyan(),
            _ => detail.dim(),
        };
        let title = if selected == Some(index) { title.reversed() } else { title };
        title.render(Rect { y, height: 1, ..area }, frame);
        detail.render(Rect { y: y + 1, height: 1, ..area }.intersection(area), frame);
    }
}

fn dot(state: State) -> (&'static str, Color) {
    match state {
        State::Working => ("●", Color::Green),
        State::Waiting => ("◆", Color::Yellow),
        State::Idle => ("○", Color::Reset),
        State::Provisioning | State::Reconnecting => ("◌", Color::Cyan),
        State::Asleep | State::Stopped | State::Adopted => ("·", Color::DarkGray),
        State::Offline => ("×", Color::Red),
    }
}

/// Returns how many of `parts` equal parts are done, if the total is known.
fn parts_done(progress: Progress, parts: u64) -> Option<u64> {
    let done = progress.done.saturating_mul(parts).checked_div(progress.total?)?;
    Some(done.min(parts))
}

fn gauge(progress: Progress) -> String {
    let Some(filled) = parts_done(progress, GAUGE_CELLS) else { return progress.to_string() };
    let cells = (0..GAUGE_CELLS).map(|cell| if cell < filled { '█' } else { '░' });
    format!("{} {progress}", cells.collect::<String>())
}

fn has_failed(tab: &TabInfo) -> bool {
    tab.status.state == State::Idle
        && tab.status.outcome == Some(Outcome::Error)
        && tab.status.reason.is_some()
}

/// The list is narrow, so it names the first port and counts the others.
fn ports(tab: &TabInfo) -> String {
    match &tab.status.ports[..] {
        [] => String::new(),
        [only] => format!(":{} ", only.port),
        [first, others @ ..] => format!(":{}+{} ", first.port, others.len()),
    }
}

fn doing(tab: &TabInfo) -> String {
    if let Some(progress) = tab.progress.filter(|_| tab.status.state != State::Waiting) {
        // The list is narrow and cuts off the amounts, so the share comes first.
        return match parts_done(progress, 100) {
            Some(percent) => format!("{percent}% {progress}"),
            None => progress.to_string(),
        };
    }
    let queued = if tab.queued > 0 { format!(", {} queued", tab.queued) } else { String::new() };
    plain_line(&match (tab.status.state, tab.status.reason.as_ref().or(tab.status.held.as_ref())) {
        (State::Waiting, Some(reason)) => reason.clone(),
        (State::Idle, Some(reason)) if has_failed(tab) => format!("{reason}{queued}"),
        (state, Some(reason)) => format!("{state}{queued}: {reason}"),
        (state, None) => format!("{state}{queued}"),
    })
}

/// Returns the cursor's column if the bar has it.
fn bar(console: &Console, area: Rect, frame: &mut Buffer) -> Option<u16> {
    let search = console.pager.as_ref().and_then(|pager| pager.search.as_ref());
    let (text, hint) = match (&console.mode, &console.note, &console.pager) {
        (Mode::Command(typed), ..) => return Some(prompt(':', typed, area, frame)),
        (Mode::Armed, ..) => (
            "Ctrl+] …".bold(),
            "j waiting  a read  y/x answer  : command  d leave  ? all keys".into(),
        ),
        (Mode::Closing { label }, ..) => {
            (format!("Close {label}, and end all that it runs? [y/N]").yellow(), String::new())
        }
        _ if search.is_some() => return search.map(|typed| prompt('/', typed, area, frame)),
        (_, Some(note), _) => (
            plain_line(&note.text).fg(if note.expiry.is_none() {
                Color::Red
            } else {
                Color::Reset
            }),
            String::new(),
        ),
        _ if !console.is_linked => {
            ("The hub is away. Waiting for it; Enter starts it.".yellow(), "Ctrl+] d leaves".into())
        }
        (.., Some(pager)) => {
            (pager.describe().cyan(), "PgUp PgDn scroll  / search  n N next  q back".into())
        }
        _ => {
            let waiting =
                console.tabs.iter().filter(|tab| tab.status.state == State::Waiting).count();
            let waiting = if waiting > 0 { format!("{waiting} waiting  ") } else { String::new() };
            (summary(console), format!("{waiting}Ctrl+] ?"))
        }
    };
    let room = area.width.saturating_sub(hint.width() as u16 + 1);
    Line::from(text).render(Rect { width: room, ..area }, frame);
    Line::from(hint).dim().right_aligned().render(area, frame);
    None
}

fn summary(console: &Console) -> Span<'static> {
    let Some(tab) = console.tab() else { return Span::default() };
    let manner = if console.view_only.contains(&tab.label) { "view only" } else { "typing" };
    let notice = tab.notices.last();
    let (detail, colour) = match (tab.status.state, tab.progress) {
        (State::Waiting, _) => (format!("Ctrl+] a reads it all · {}", doing(tab)), Color::Yellow),
        _ if has_failed(tab) => (doing(tab), Color::Red),
        (State::Reconnecting, _) => {
            let notice = notice.map(|notice| format!(" · {notice}")).unwrap_or_default();
            (format!("reconnecting; keys are not sent; Ctrl+] r tries now{notice}"), Color::Cyan)
        }
        (_, Some(progress)) => (gauge(progress), Color::Cyan),
        (state, None) if state.has_ended() => (format!("{state}; Ctrl+] w wakes it"), Color::Reset),
        _ if !tab.status.refused.is_empty() => {
            let refused: Vec<_> = tab.status.refused.iter().map(ToString::to_string).collect();
            (
                format!("Ctrl+] g grants a port that it was refused: {}", refused.join(", ")),
                Color::Yellow,
            )
        }
        _ => {
            let ports: Vec<_> =
                tab.status.ports.iter().map(|open| format!(":{}", open.port)).collect();
            let served = (!ports.is_empty()).then(|| format!("Ctrl+] b opens {}", ports.join(" ")));
            let parts = janus_command::text::glance::context(tab)
                .into_iter()
                .chain(served)
                .chain(notice.or(tab.cwd.as_ref()).cloned());
            (parts.collect::<Vec<_>>().join(" · "), Color::Reset)
        }
    };
    plain_line(&format!("{} · {manner} · {detail}", tab.label)).fg(colour)
}

fn prompt(mark: char, typed: &Prompt, area: Rect, frame: &mut Buffer) -> u16 {
    let mut before = typed.before_cursor();
    let after = &typed.text[before.len()..];
    before = &before
        [before.floor_char_boundary(before.len().saturating_sub(usize::from(area.width) * 4))..];
    while before.width() + 2 > usize::from(area.width) {
        before = &before[before.ceil_char_boundary(1)..];
    }
    let offers = format!("   {}", typed.offers.join("  "));
    Line::from(vec![Span::from(format!("{mark}{before}{after}")), offers.dim()])
        .render(area, frame);
    before.width() as u16 + 1
}
