//! Which tabs show, and which of them has the focus.
//!
//! Only the pane with the focus gets keys, gives its tab a size and counts as seen.

use std::task::Poll;

use janus_protocol::client::{Listing, TabInfo};
use ratatui::layout::Rect;

use super::layout::{Layout, ListPlace, size_of};
use super::splits::{Axis, MAX_PANES, Splits};
use super::{Console, View};

#[derive(Default)]
pub struct Panes {
    /// It is empty only while there is no tab.
    pub views: Vec<View>,
    pub splits: Splits,
    pub focus: usize,
}

/// Where output has arrived.
pub enum Output {
    /// This is what the program asks of the clipboard.
    Focused(Vec<u8>),
    Watched,
}

impl Panes {
    pub fn focused(&self) -> Option<&View> {
        self.views.get(self.focus)
    }

    pub fn focused_mut(&mut self) -> Option<&mut View> {
        self.views.get_mut(self.focus)
    }

    pub fn showing(&self, id: &str) -> Option<usize> {
        self.views.iter().position(|view| view.id == id)
    }

    /// Every pane gets a turn, so that a flood in one holds up no other.
    pub async fn next_output(&mut self) -> Output {
        std::future::poll_fn(|context| {
            let mut output = None;
            for (pane, view) in self.views.iter_mut().enumerate() {
                match view.poll_output(context) {
                    Some(clipboard) if pane == self.focus => {
                        output = Some(Output::Focused(clipboard));
                    }
                    Some(_) => output = output.or(Some(Output::Watched)),
                    None => {}
                }
            }
            output.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    fn remove(&mut self, pane: usize) {
        tokio::spawn(self.views.remove(pane).finish());
        self.splits.remove(pane);
        if pane <= self.focus {
            self.focus = self.focus.saturating_sub(1);
        }
    }
}

impl Console {
    pub(super) fn layout(&self) -> Layout {
        let window = Rect::new(0, 0, self.window.columns(), self.window.rows());
        let list = match self.list_place {
            _ if self.is_zoomed => ListPlace::Hidden,
            // The headings and the line below the list take a row each.
            ListPlace::Top(_) => ListPlace::Top(self.tabs.all.len() + 2),
            place => place,
        };
        Layout::of(window, list, &self.panes.splits, self.panes.focus)
    }

    /// Returns the place in the list of the tab that has the focus.
    pub(super) fn selected(&self) -> Option<usize> {
        self.tabs.position(&self.panes.focused()?.id)
    }

    pub(super) fn tab(&self) -> Option<&TabInfo> {
        self.tabs.get(&self.panes.focused()?.id)
    }

    /// Goes to the pane that shows the tab, or else shows it in the pane that has the focus.
    pub(super) fn select(&mut self, index: usize) {
        let Some(id) = self.tabs.all.get(index).map(|tab| tab.id.clone()) else { return };
        if let Some(pane) = self.panes.showing(&id) {
            return self.focus(pane);
        }
        self.leave_tab();
        self.connect(self.panes.focus, id);
        self.settle();
    }

    pub(super) fn focus(&mut self, pane: usize) {
        if pane != self.panes.focus {
            self.leave_tab();
            self.panes.focus = pane;
            self.settle();
        }
    }

    fn leave_tab(&mut self) {
        if let Some(request) = self.notice_shown() {
            self.tell(request);
        }
        (self.sheet, self.list_anchor) = (None, None);
    }

    fn wants_typing(&self, pane: usize, id: &str) -> bool {
        self.tabs.is_current && pane == self.panes.focus && !self.tabs.view_only.contains(id)
    }

    fn new_view(&self, pane: usize, id: String) -> View {
        let (size, is_typing) =
            (size_of(self.layout().screen_of(pane)), self.wants_typing(pane, &id));
        if self.tabs.is_current { View::open(id, size, is_typing) } else { View::closed(id, size) }
    }

    fn connect(&mut self, pane: usize, id: String) {
        let view = self.new_view(pane, id);
        match self.panes.views.get_mut(pane) {
            Some(place) => drop(tokio::spawn(std::mem::replace(place, view).finish())),
            None => self.panes.views.push(view),
        }
    }

    /// Fits everything to the layout and the focus as they are now.
    ///
    /// A pane that has lost the focus keeps its connection. Otherwise a tab narrower than 80 columns
    /// would spring back to its earlier size, and be drawn anew each time that the focus moved.
    pub(super) fn settle(&mut self) {
        let (layout, focus) = (self.layout(), self.panes.focus);
        if let Some(view) = self.panes.focused() {
            self.tabs.marked.remove(&view.id);
            if self.tabs.is_current && view.is_typing != self.wants_typing(focus, &view.id) {
                self.connect(focus, view.id.clone());
            }
        }
        for (pane, view) in self.panes.views.iter_mut().enumerate() {
            let size = size_of(layout.screen_of(pane));
            if pane == focus {
                view.resize(size);
            }
            if let Some(pager) = &mut view.scrollback {
                pager.resize(size);
            }
        }
        if let Some(sheet) = &mut self.sheet {
            sheet.resize(size_of(layout.stage));
        }
    }

    /// Watches the tab, or else the next one that does not show, in a new pane. With no `axis`, the
    /// largest pane is divided along its longer side.
    pub(super) fn split(&mut self, tab: Option<usize>, axis: Option<Axis>) {
        let (count, place) = (self.tabs.all.len(), self.selected().unwrap_or(0));
        let is_hidden = |&index: &usize| self.panes.showing(&self.tabs.all[index].id).is_none();
        let index = match tab {
            Some(index) if !is_hidden(&index) => return self.say("That tab shows already."),
            _ => tab.or_else(|| (1..count).map(|step| (place + step) % count).find(is_hidden)),
        };
        if self.panes.views.len() == MAX_PANES {
            return self.say("Four panes are the most. Ctrl+] q closes one.");
        }
        let Some(index) = index else {
            return self.say("No other tab is left. Ctrl+] n opens one.");
        };
        let layout = self.layout();
        let places = match axis {
            Some(axis) => vec![(self.panes.focus, axis)],
            None => roomiest_first(&layout),
        };
        let divided = places.into_iter().find_map(|(pane, axis)| {
            let mut splits = self.panes.splits.clone();
            splits.divide(pane, axis);
            splits.place(layout.stage).map(|_| (pane + 1, splits))
        });
        let Some((pane, splits)) = divided else {
            return self.say("There is no room for another pane.");
        };
        self.panes.splits = splits;
        self.panes.focus += usize::from(pane <= self.panes.focus);
        let view = self.new_view(pane, self.tabs.all[index].id.clone());
        self.panes.views.insert(pane, view);
        self.sheet = None;
        self.settle();
    }

    pub(super) fn grow_pane(&mut self, axis: Axis, percent: i32) {
        self.panes.splits.grow(self.panes.focus, axis, percent);
        self.settle();
    }

    pub(super) fn close_pane(&mut self, pane: usize) {
        if self.panes.views.len() == 1 {
            return self.say("This is the only pane. Ctrl+] d leaves.");
        }
        if pane == self.panes.focus {
            self.leave_tab();
        }
        self.panes.remove(pane);
        self.settle();
    }

    pub(super) fn take_listing(&mut self, listing: Listing) {
        let (place, is_whole) = (self.selected().unwrap_or(0), listing.is_whole);
        if self.tabs.update(listing, self.panes.focused().map(|view| &*view.id)) {
            self.aside.push(b'\x07');
        }
        if is_whole {
            for pane in (0..self.panes.views.len()).rev() {
                let view = &self.panes.views[pane];
                if self.tabs.get(&view.id).is_none() {
                    self.panes.remove(pane);
                } else if view.has_ended() {
                    self.connect(pane, view.id.clone());
                }
            }
            let neighbour = self.tabs.all.get(place).or(self.tabs.all.last());
            if let Some(tab) = neighbour.filter(|_| self.panes.views.is_empty()) {
                // The sheet stays, since it may say where the work of the closed tab went.
                self.connect(0, tab.id.clone());
            }
            self.settle();
        }
        self.show_expected();
    }

    pub(super) fn show_expected(&mut self) {
        let Some((name, is_typing)) = &self.expected else { return };
        let Some(id) = self.tabs.named(name).map(|tab| tab.id.clone()) else { return };
        if *is_typing {
            self.tabs.view_only.remove(&id);
        } else {
            self.tabs.view_only.insert(id.clone());
        }
        (self.expected, self.sheet) = (None, None);
        if let Some(index) = self.tabs.position(&id) {
            self.select(index);
        }
        self.settle();
    }
}

/// Returns the ways to divide a pane, beginning with the one that leaves the most useful halves.
fn roomiest_first(layout: &Layout) -> Vec<(usize, Axis)> {
    /// A terminal looks balanced with about this many columns for each row.
    const COLUMNS_PER_ROW: u16 = 3;
    let mut panes = layout.panes.clone();
    panes.sort_by_key(|area| area.screen.area());
    let ways = panes.into_iter().rev().flat_map(|area| {
        let mut axes = [Axis::Beside, Axis::Below];
        if area.screen.width < area.screen.height * COLUMNS_PER_ROW {
            axes.reverse();
        }
        axes.map(|axis| (area.pane, axis))
    });
    ways.collect()
}
