//! The picker: every tab at the window's full width, narrowed down by what is typed.

use janus_command::text::glance;
use janus_protocol::client::TabInfo;

use super::tabs::{Tabs, is_waiting};
use super::{Console, Mode, Prompt};
use crate::input::Key;

const PAGE_TABS: isize = 10;

pub struct Picker {
    pub query: Prompt,
    /// This is an id, so that Enter opens the marked tab even if the matches have just changed.
    chosen: Option<String>,
}

impl Picker {
    /// Returns the places of the tabs that have every word. Those whose label matches come first.
    pub fn matches(&self, tabs: &Tabs) -> Vec<usize> {
        let query = self.query.text.to_lowercase();
        let has_every_word = |&index: &usize| {
            let text = searched_text(&tabs.all[index]);
            query.split_whitespace().all(|word| text.contains(word))
        };
        let mut found: Vec<_> = (0..tabs.all.len()).filter(has_every_word).collect();
        found.sort_by_cached_key(|&index| {
            let label = tabs.all[index].label.to_lowercase();
            let rank = |word| (label != word, label.find(word).map_or(2, |start| start.min(1)));
            query.split_whitespace().map(rank).min()
        });
        found
    }

    /// Returns the marked tab's place among the matches.
    pub fn cursor(&self, matches: &[usize], tabs: &Tabs) -> Option<usize> {
        matches.iter().position(|&index| Some(&tabs.all[index].id) == self.chosen.as_ref())
    }

    pub fn chosen(&self, tabs: &Tabs) -> Option<usize> {
        let matches = self.matches(tabs);
        self.cursor(&matches, tabs).map(|place| matches[place])
    }

    pub fn step(&mut self, steps: isize, tabs: &Tabs) {
        let matches = self.matches(tabs);
        let place = self.cursor(&matches, tabs).map_or(0, |at| at.saturating_add_signed(steps));
        self.chosen = matches.get(place).or(matches.last()).map(|&at| tabs.all[at].id.clone());
    }
}

fn searched_text(tab: &TabInfo) -> String {
    let parts = [
        tab.label.as_str(),
        tab.task.as_deref().unwrap_or_default(),
        tab.branch.as_deref().unwrap_or_default(),
        tab.host.as_deref().unwrap_or("local"),
        &tab.program,
        glance::condition(tab),
        if is_waiting(tab) { "waiting" } else { "" },
    ];
    parts.join(" ").to_lowercase()
}

impl Console {
    pub(super) fn open_picker(&mut self) {
        let chosen = self.tab().map(|tab| tab.id.clone());
        self.mode = Mode::Picking(Picker { query: Prompt::default(), chosen });
    }

    pub(super) fn press_in_picker(&mut self, mut picker: Picker, key: Key, bytes: &[u8]) {
        match key {
            Key::Escape | Key::Control('c') => return,
            Key::Enter | Key::Tab => match picker.chosen(&self.tabs) {
                Some(index) if key == Key::Enter => return self.select(index),
                Some(index) => return self.split(Some(index), None),
                None => {}
            },
            Key::Up | Key::Control('p') => picker.step(-1, &self.tabs),
            Key::Down | Key::Control('n') => picker.step(1, &self.tabs),
            Key::PageUp => picker.step(-PAGE_TABS, &self.tabs),
            Key::PageDown => picker.step(PAGE_TABS, &self.tabs),
            _ => {
                let before = picker.query.text.clone();
                picker.query.press(key, bytes, &[]);
                if picker.query.text != before {
                    picker.chosen = None;
                    picker.step(0, &self.tabs);
                }
            }
        }
        self.mode = Mode::Picking(picker);
    }
}
