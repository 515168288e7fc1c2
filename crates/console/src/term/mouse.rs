//! The mouse: it picks a tab, goes to a program that wants it, or scrolls and selects.

use janus_screen::{MouseUse, Screen};
use ratatui::layout::Position;

use super::Console;
use crate::input::Mouse;

const BUTTON: u32 = 3;
const MOTION: u32 = 32;
const WHEEL: u32 = 64;
const WHEEL_ROWS: usize = 3;

impl Console {
    pub(super) fn point(&mut self, mouse: Mouse) {
        let layout = self.layout();
        let is_press = mouse.code & (MOTION | WHEEL) == 0 && !mouse.is_release;
        if !layout.pane.contains(Position::new(mouse.column, mouse.row))
            && (is_press || mouse.code & WHEEL != 0)
        {
            let clicked = layout.tab_at(mouse.row, self.selected()).filter(|_| is_press);
            return clicked.into_iter().for_each(|index| self.select(index));
        }
        // A drag may leave the pane, and must still end.
        let (column, row) =
            (mouse.column.saturating_sub(layout.pane.x), mouse.row.min(layout.pane.height - 1));
        let mouse = Mouse { column, row, ..mouse };
        if let Some(view) = self.view.as_mut().filter(|view| view.is_typing && self.pager.is_none())
            && let Some(bytes) = for_program(mouse, &view.screen)
        {
            return view.press(&bytes);
        }
        let place = (usize::from(row), usize::from(column));
        match (mouse.code & (BUTTON | MOTION | WHEEL), mouse.is_release) {
            (WHEEL, _) => {
                self.open_pager().into_iter().for_each(|pager| pager.scroll(-(WHEEL_ROWS as isize)))
            }
            (code, _) if code == WHEEL + 1 => {
                self.pager.iter_mut().for_each(|pager| pager.scroll(WHEEL_ROWS as isize));
                self.pager.take_if(|pager| pager.is_where_it_began());
            }
            (0, false) => {
                self.open_pager().into_iter().for_each(|pager| pager.begin_selection(place))
            }
            (MOTION, _) => self.pager.iter_mut().for_each(|pager| pager.extend_selection(place)),
            (0, true) => {
                if let Some(text) = self.pager.as_mut().and_then(|pager| pager.take_selection()) {
                    self.copy(&text);
                }
                self.pager.take_if(|pager| pager.is_where_it_began());
            }
            _ => {}
        }
    }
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
