//! The picture. ratatui draws all but the terminals. Their rows go out as the screen model spells
//! them, since a ratatui cell holds neither links nor all the kinds of colour and underline.

mod bar;
mod list;
mod table;
mod wording;

use std::io::Write;

use anyhow::Result;
use janus_command::text::glance::fit;
use janus_screen::{MouseUse, RESTORE_DEFAULTS};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Widget};

use super::layout::{Layout, PaneArea, size_of};
use super::pager::{Pager, rows_in_sight};
use super::splits::Axis;
use super::{Console, Mode, View};

const WELCOME: &str = "
  No tabs yet. Press Ctrl+] then : and type

    harness claude
    harness codex on devbox with fix the tests
    agent

  Ctrl+] then ? shows all keys.";

/// What one pane, or a sheet, shows.
#[derive(Clone, Default)]
struct Picture {
    rows: Vec<Vec<u8>>,
    cursor: Option<Position>,
}

/// Knows what the terminal shows, and sends only the difference.
#[derive(Default)]
pub struct Painter {
    frame: Buffer,
    areas: Vec<Rect>,
    pictures: Vec<Picture>,
    modes: Vec<u8>,
    cursor: Option<Position>,
}

impl Painter {
    pub fn paint(&mut self, console: &Console) -> Result<Vec<u8>> {
        let (layout, mut out) = (console.layout(), Vec::new());
        let mut frame = Buffer::empty(layout.body().union(layout.bar));
        let (areas, pictures): (Vec<_>, Vec<_>) = pictures(console, &layout).into_iter().unzip();
        if self.areas != areas || self.frame.area != frame.area {
            (self.frame, self.areas, self.pictures) = (frame.clone(), areas, Vec::new());
            out.extend(b"\x1b[0m\x1b[2J");
        }
        // Half a frame may have reset the modes and not yet have set them again.
        if self.modes.is_empty() || !console.panes.focused().is_some_and(View::is_held) {
            let modes = modes(console);
            if modes != self.modes {
                out.extend(&modes);
                self.modes = modes;
            }
        }
        let prompt_cursor = surroundings(console, &layout, &mut frame);
        if frame != self.frame {
            CrosstermBackend::new(&mut out).draw(self.frame.diff(&frame).into_iter())?;
            self.frame = frame;
        }
        self.pictures.resize(pictures.len(), Picture::default());
        for ((area, shown), picture) in self.areas.iter().zip(&mut self.pictures).zip(pictures) {
            if let Some(picture) = picture {
                shown.change_into(picture, *area, &mut out)?;
            }
        }
        let cursor = prompt_cursor.or(self.pictures.iter().find_map(|picture| picture.cursor));
        let has_moved = std::mem::replace(&mut self.cursor, cursor) != cursor;
        if out.is_empty() && !has_moved {
            return Ok(out);
        }
        let place = cursor.map(|Position { x, y }| format!("\x1b[{};{}H\x1b[?25h", y + 1, x + 1));
        Ok([
            b"\x1b[?2026h\x1b[?25l",
            &out[..],
            place.unwrap_or_else(|| "\x1b[?25l".into()).as_bytes(),
            b"\x1b[?2026l",
        ]
        .concat())
    }
}

impl Picture {
    fn of_pager(pager: &Pager, area: Rect) -> Self {
        Self { rows: pager.draw(area.width), cursor: None }
    }

    fn of_view(view: &View, area: Rect, has_focus: bool) -> Self {
        let (screen, width) = (&view.screen, usize::from(area.width));
        let (shown, cursor) = (rows_in_sight(screen, area.height.into()), screen.cursor());
        let has_cursor = has_focus && screen.shows_cursor() && cursor.column < width;
        let cursor_row = shown.iter().position(|&row| has_cursor && row == cursor.row);
        Self {
            rows: shown.iter().map(|&row| screen.row(row).before(width).sequences()).collect(),
            cursor: cursor_row
                .map(|row| Position::new(area.x + cursor.column as u16, area.y + row as u16)),
        }
    }

    fn change_into(&mut self, mut next: Self, area: Rect, out: &mut Vec<u8>) -> Result<()> {
        next.rows.resize(area.height.into(), Vec::new());
        for ((index, row), y) in next.rows.iter().enumerate().zip(area.y..) {
            if self.rows.get(index).map_or(!row.is_empty(), |shown| shown != row) {
                write!(out, "\x1b[{};{}H\x1b[{}X", y + 1, area.x + 1, area.width)?;
                out.extend(row);
            }
        }
        *self = next;
        Ok(())
    }
}

/// A pane that is in the middle of a frame has no picture, and keeps its last one.
fn pictures(console: &Console, layout: &Layout) -> Vec<(Rect, Option<Picture>)> {
    let covering = |pager| vec![(layout.stage, Some(Picture::of_pager(pager, layout.stage)))];
    match (&console.mode, &console.sheet) {
        (Mode::Picking(_), _) => return Vec::new(),
        (_, Some(sheet)) => return covering(sheet),
        _ if console.panes.views.is_empty() => {
            return covering(&Pager::of_text(WELCOME, size_of(layout.stage)));
        }
        _ => {}
    }
    let panes = layout.panes.iter().map(|&PaneArea { pane, screen, .. }| {
        let view = &console.panes.views[pane];
        let picture = match &view.scrollback {
            Some(pager) => Some(Picture::of_pager(pager, screen)),
            None if view.is_held() => None,
            None => Some(Picture::of_view(view, screen, pane == console.panes.focus)),
        };
        (screen, picture)
    });
    panes.collect()
}

/// The terminal takes on the program's modes, so that it encodes keys as the program asked.
fn modes(console: &Console) -> Vec<u8> {
    let has_keys = console.sheet.is_none() && matches!(console.mode, Mode::Live | Mode::Armed);
    let view = console.panes.focused().filter(|view| has_keys && view.is_typing);
    let screen = view.map(|view| &view.screen);
    let wants_motion = screen.is_some_and(|screen| screen.mouse_use() == MouseUse::Motion);
    let tracking = if wants_motion { 1003 } else { 1002 };
    let own = format!("\x1b[?{tracking}h\x1b[?1006h\x1b[?2004h\x1b[?7l");
    [
        RESTORE_DEFAULTS.as_bytes(),
        &screen.map(|screen| screen.keyboard_modes()).unwrap_or_default(),
        own.as_bytes(),
    ]
    .concat()
}

/// Draws all but the terminals. Returns the cursor's place if a prompt has it.
fn surroundings(console: &Console, layout: &Layout, frame: &mut Buffer) -> Option<Position> {
    let cursor = bar::draw(console, layout.bar, frame);
    if let Mode::Picking(picker) = &console.mode {
        return Some(list::picker(console, picker, layout, frame));
    }
    list::draw(console, layout, frame);
    if console.sheet.is_none() {
        for border in layout.borders.iter().filter(|border| border.axis == Axis::Beside) {
            rule(Borders::LEFT, border.line, frame);
        }
        for area in layout.panes.iter().filter(|area| !area.title.is_empty()) {
            title(console, area, frame);
        }
    }
    cursor
}

fn rule(side: Borders, area: Rect, frame: &mut Buffer) {
    Block::new().borders(side).border_style(Style::new().dark_gray()).render(area, frame);
}

fn title(console: &Console, area: &PaneArea, frame: &mut Buffer) {
    let view = &console.panes.views[area.pane];
    let Some(tab) = console.tabs.get(&view.id) else { return };
    let has_focus = area.pane == console.panes.focus;
    let manner = match &view.scrollback {
        Some(_) => "scrolled back",
        None if has_focus => wording::manner(tab, &console.tabs),
        None if view.screen.size().columns() > area.screen.width => "watching, cropped",
        None => "watching",
    };
    let room = area.title.width - area.close_button().width;
    let label = Span::from(format!(" {} ", fit(&tab.label, usize::from(room) / 2))).bold();
    let line = Line::from(vec![
        " ".into(),
        wording::mark(tab, &console.tabs),
        label,
        format!("{manner} ").dim(),
    ]);
    rule(Borders::TOP, area.title, frame);
    let used = Rect { width: room.min(line.width() as u16), ..area.title };
    frame.set_style(used, Style::reset());
    if has_focus { line.reversed() } else { line }.render(used, frame);
    " × ".reset().dim().render(area.close_button(), frame);
}

/// Draws `right` at the right end, if that leaves `left` whole or at least `kept` columns.
fn both_ends(left: Line, right: Line, kept: usize, area: Rect, frame: &mut Buffer) {
    let width = usize::from(area.width);
    let room = width.saturating_sub(right.width() + 1);
    if right.width() > 0 && room >= left.width().min(kept) {
        right.right_aligned().render(area, frame);
        cut(left, room).render(Rect { width: room as u16, ..area }, frame);
    } else {
        cut(left, width).render(area, frame);
    }
}

/// Cuts the line to that many columns, and marks the cut.
fn cut(mut line: Line, mut room: usize) -> Line {
    for span in &mut line.spans {
        span.content = fit(&span.content, room).into();
        room -= span.width().min(room);
    }
    line
}
