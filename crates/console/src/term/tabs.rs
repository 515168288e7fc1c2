//! What the console knows of the tabs. It keeps them by id, since a label may change or be reused.

use std::collections::HashSet;
use std::time::Duration;

use janus_command::text::glance;
use janus_protocol::State;
use janus_protocol::client::{Listing, TabInfo};
use jiff::Timestamp;
use tokio::time::Instant;

#[derive(Default)]
pub struct Tabs {
    pub all: Vec<TabInfo>,
    /// Otherwise the hub is away, and all of this is only what was last known.
    pub is_current: bool,
    /// These have begun to wait, or have finished, while the person was elsewhere.
    pub marked: HashSet<String>,
    pub view_only: HashSet<String>,
    /// There is a line for each account.
    pub limits: Vec<String>,
    /// The first of those limits ends then.
    pub limits_expiry: Option<Instant>,
}

/// A request stays open while its machine is out of reach.
pub fn is_waiting(tab: &TabInfo) -> bool {
    match tab.status.state {
        State::Reconnecting => tab.last_state == State::Waiting,
        state => state == State::Waiting,
    }
}

impl Tabs {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.all.iter().position(|tab| tab.id == id)
    }

    pub fn get(&self, id: &str) -> Option<&TabInfo> {
        self.all.iter().find(|tab| tab.id == id)
    }

    /// Looks a tab up as the hub does, by its id or else its label.
    pub fn named(&self, name: &str) -> Option<&TabInfo> {
        self.get(name).or_else(|| self.all.iter().find(|tab| tab.label == name))
    }

    /// Returns whether a tab other than the `focused` one has news for the person.
    pub fn update(&mut self, listing: Listing, focused: Option<&str>) -> bool {
        let mut has_news = false;
        for tab in &listing.tabs {
            let Some(known) = self.all.iter_mut().find(|known| known.id == tab.id) else {
                self.marked.extend(tab.unread.then(|| tab.id.clone()));
                continue;
            };
            if known.unread && !tab.unread {
                self.marked.remove(&tab.id);
            }
            let (was, is) = (known.last_state, tab.last_state);
            let has_finished = was == State::Working && matches!(is, State::Idle | State::Offline);
            let began_to_wait = was != is && is == State::Waiting;
            let is_marked_by_hub = tab.unread && !known.unread;
            if Some(&*tab.id) != focused && (has_finished || began_to_wait || is_marked_by_hub) {
                self.marked.insert(tab.id.clone());
                has_news = true;
            }
            known.clone_from(tab);
        }
        if listing.is_whole {
            (self.all, self.is_current) = (listing.tabs, true);
            let is_listed = |id: &String| self.all.iter().any(|tab| tab.id == *id);
            self.marked.retain(is_listed);
            self.view_only.retain(is_listed);
        }
        self.word_limits();
        has_news
    }

    /// The lines leave out the time until a reset, which would need a timer to stay true.
    pub fn word_limits(&mut self) {
        let mut limited: Vec<_> =
            self.all.iter().filter(|tab| tab.limits.is_some()).cloned().collect();
        let mut times_left = Vec::new();
        for limits in limited.iter_mut().filter_map(|tab| tab.limits.as_mut()) {
            limits.retain_mut(|limit| {
                let Some(end) = limit.resets_at.take() else { return true };
                let left = Duration::try_from(end.duration_since(Timestamp::now())).ok();
                times_left.extend(left);
                left.is_some()
            });
        }
        self.limits = glance::limits(&limited);
        self.limits_expiry =
            times_left.into_iter().min().and_then(|left| Instant::now().checked_add(left));
    }
}
