//! The mouse: it picks a tab or a pane, drags a border, goes to a program that wants it, or scrolls
//! and selects.

use janus_screen::{MouseUse, Screen};
use ratatui::layout::{Position, Rect};

use super::layout::{Layout, size_of};
use super::roster::Shape;
use super::splits::Border;
use super::{Console, Mode, Pager};
use crate::input::Mouse;

const BUTTON: u32 = 3;
const RIGHT_BUTTON: u32 = 2;
/// This is Alt or Ctrl. Terminals keep Shift for their own selection.
const MODIFIERS: u32 = 8 | 16;
const MOTION: u32 = 32;
const WHEEL: u32 = 64;
const WHEEL_ROWS: usize = 3;

/// What gets the mouse until its button is released, wherever it goes meanwhile.
#[derive(Clone, Copy)]
pub enum Drag {
    Border(Border),
    Contents,
    /// The press has done all that there was to do.
    Spent,
}

impl Mouse {
    fn place(self) -> Position {
        Position::new(self.column, self.row)
    }

    fn is_press(self) -> bool {
        self.code & (MOTION | WHEEL) == 0 && !self.is_release
    }

    /// Returns -1 for up, and 1 for down.
    fn wheel(self) -> Option<isize> {
        (self.code & (WHEEL | 2) == WHEEL).then_some(if self.code & 1 == 0 { -1 } else { 1 })
    }

    fn within(self, area: Rect) -> Self {
        let column = self.column.saturating_sub(area.x).min(area.width.saturating_sub(1));
        let row = self.row.saturating_sub(area.y).min(area.height.saturating_sub(1));
        Self { column, row, ..self }
    }
}

impl Console {
    pub(super) fn point(&mut self, mouse: Mouse) {
        let (layout, place) = (self.layout(), mouse.place());
        if mouse.is_press() {
            self.drag = Some(Drag::Spent);
            self.press_button(mouse, &layout);
        } else if let Some(direction) = mouse.wheel() {
            self.turn_wheel(mouse, direction, &layout);
        } else {
            match self.drag {
                Some(Drag::Border(border)) => self.panes.splits.drag(border, place),
                Some(Drag::Contents) => self.point_at(self.panes.focus, mouse, &layout),
                None if layout.screen_of(self.panes.focus).contains(place) => {
                    self.point_at(self.panes.focus, mouse, &layout);
                }
                Some(Drag::Spent) | None => {}
            }
        }
        // The program gets a new size once, and not for every column that a border passes.
        if let Some(Drag::Border(_)) = self.drag.take_if(|_| mouse.is_release) {
            self.settle();
        }
    }

    fn press_button(&mut self, mouse: Mouse, layout: &Layout) {
        let place = mouse.place();
        if matches!(self.mode, Mode::Picking(_)) || layout.list.contains(place) {
            return self.press_in_list(mouse, layout);
        }
        if self.sheet.is_none() {
            if let Some(area) = layout.panes.iter().find(|it| it.close_button().contains(place)) {
                return self.close_pane(area.pane);
            }
            if let Some(border) = layout.borders.iter().find(|it| it.line.contains(place)) {
                self.drag = Some(Drag::Border(*border));
                return;
            }
            let others = layout.panes.iter().filter(|area| area.pane != self.panes.focus);
            let mut hit = others.filter(|it| it.title.contains(place) || it.screen.contains(place));
            if let Some(pane) = hit.next().map(|area| area.pane) {
                return self.focus(pane);
            }
        }
        let contents =
            if self.sheet.is_some() { layout.stage } else { layout.screen_of(self.panes.focus) };
        if contents.contains(place) {
            self.drag = Some(Drag::Contents);
            self.point_at(self.panes.focus, mouse, layout);
        }
    }

    fn press_in_list(&mut self, mouse: Mouse, layout: &Layout) {
        let roster = self.roster(layout);
        let Some(index) = roster.tab_at(mouse.place()) else {
            if roster.shape == Shape::Strip {
                self.open_picker();
            }
            return;
        };
        if matches!(self.mode, Mode::Picking(_)) {
            self.mode = Mode::Live;
        }
        if mouse.code & BUTTON == RIGHT_BUTTON || mouse.code & MODIFIERS != 0 {
            self.split(Some(index), None);
        } else {
            self.select(index);
        }
    }

    fn turn_wheel(&mut self, mouse: Mouse, direction: isize, layout: &Layout) {
        let place = mouse.place();
        if let Mode::Picking(picker) = &mut self.mode {
            picker.step(direction, &self.tabs);
        } else if layout.list.contains(place) {
            let page = self.roster(layout).page;
            let anchor = if direction < 0 { page.start.saturating_sub(1) } else { page.end };
            self.list_anchor = Some(anchor);
        } else if let Some(area) = layout.panes.iter().find(|area| area.screen.contains(place)) {
            self.point_at(area.pane, mouse, layout);
        }
    }

    /// The mouse is over this pane, or over the sheet that covers it.
    fn point_at(&mut self, pane: usize, mouse: Mouse, layout: &Layout) {
        let (area, has_focus) = (layout.screen_of(pane), pane == self.panes.focus);
        let selected = match (&mut self.sheet, self.panes.views.get_mut(pane)) {
            (Some(sheet), _) => point_in(sheet, mouse.within(layout.stage)),
            (None, Some(view)) => {
                let (mouse, is_live) = (mouse.within(area), view.scrollback.is_none());
                if has_focus
                    && is_live
                    && view.is_typing
                    && let Some(bytes) = for_program(mouse, &view.screen)
                {
                    return view.press(&bytes);
                }
                if is_live && !mouse.is_press() && mouse.wheel() != Some(-1) {
                    return;
                }
                let selected = point_in(view.scroll_back(size_of(area)), mouse);
                if mouse.is_release || mouse.wheel() == Some(1) {
                    view.scrollback.take_if(|pager| pager.is_where_it_began());
                }
                selected
            }
            (None, None) => None,
        };
        if let Some(text) = selected {
            self.copy(&text);
        }
    }
}

/// Returns the text of a selection that has just ended.
fn point_in(pager: &mut Pager, mouse: Mouse) -> Option<String> {
    let place = (usize::from(mouse.row), usize::from(mouse.column));
    match (mouse.wheel(), mouse.code & (BUTTON | MOTION | WHEEL), mouse.is_release) {
        (Some(direction), ..) => pager.scroll(direction * WHEEL_ROWS as isize),
        (_, 0, false) => pager.begin_selection(place),
        (_, MOTION, _) => pager.extend_selection(place),
        (_, 0, true) => return pager.take_selection(),
        _ => {}
    }
    None
}

/// What the program's own terminal would send it. `None` if it has no use for the mouse.
fn for_program(mouse: Mouse, screen: &Screen) -> Option<Vec<u8>> {
    let Mouse { code, column, row, is_release } = mouse;
    let (is_motion, is_drag) = (code & MOTION != 0, code & BUTTON != BUTTON);
    let is_wanted = match screen.mouse_use() {
        // On its alternate screen, a terminal turns the wheel into arrows.
        MouseUse::None if screen.is_alternate() && code & (WHEEL | 2) == WHEEL => {
            let start = if screen.wants_application_cursor_keys() { b'O' } else { b'[' };
            return Some([0x1b, start, b'A' + (code & 1) as u8].repeat(WHEEL_ROWS));
        }
        MouseUse::None => return None,
        MouseUse::Clicks => !is_motion,
        MouseUse::Drags => !is_motion || is_drag,
        MouseUse::Motion => true,
    };
    let [column, row] = [column, row].map(|place| u32::from(place) + 1);
    Some(match (is_wanted, screen.wants_sgr_mouse()) {
        (false, _) => Vec::new(),
        (true, true) => {
            format!("\x1b[<{code};{column};{row}{}", if is_release { 'm' } else { 'M' }).into()
        }
        (true, false) => {
            let fields = [if is_release { code | BUTTON } else { code }, column, row];
            b"\x1b[M"
                .iter()
                .copied()
                .chain(fields.map(|field| field.saturating_add(32).min(255) as u8))
                .collect()
        }
    })
}
