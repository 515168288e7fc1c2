//! The tabs that the hub holds, and their labels.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use janus_protocol::client::{MAX_LABEL_CHARS, check_label};
use janus_protocol::{Failure, HostId, TabId};
use janus_sys::locked;
use tokio::sync::watch;

use super::events::Told;
use super::{Kind, Record, Tab, TabState, Tabs, glance, queue};

#[derive(Default)]
struct Held {
    oldest_first: Vec<Arc<Tab>>,
    by_id: HashMap<TabId, Arc<Tab>>,
}

/// A tab is held until its close has finished, even if it has left the list before that.
#[derive(Default)]
pub struct Registry {
    held: Mutex<Held>,
    changes: watch::Sender<()>,
}

impl Registry {
    pub fn held(&self) -> Vec<Arc<Tab>> {
        locked(&self.held).oldest_first.clone()
    }

    pub fn matching(&self, is_wanted: impl Fn(&TabState) -> bool) -> Vec<Arc<Tab>> {
        let held = locked(&self.held);
        held.oldest_first.iter().filter(|tab| tab.read(&is_wanted)).cloned().collect()
    }

    /// Returns the tabs that a person sees, oldest first.
    pub fn listed(&self) -> Vec<Arc<Tab>> {
        self.matching(|state| !state.is_gone())
    }

    /// Returns the tabs that have not begun to close, oldest first.
    pub fn open(&self) -> Vec<Arc<Tab>> {
        self.matching(|state| !state.record.phase.is_closing() && !state.is_gone())
    }

    pub fn on_host(&self, host: HostId) -> Vec<Arc<Tab>> {
        self.matching(|state| state.record.placement.host == host)
    }

    pub fn labels(&self) -> Vec<String> {
        self.listed().iter().map(|tab| tab.label()).collect()
    }

    /// A tab's id does as well as its label.
    pub fn find(&self, label: &str) -> Result<Arc<Tab>> {
        let by_id = TabId::try_from(label.to_owned()).ok().and_then(|id| self.get(id));
        let by_label =
            || self.matching(|state| state.record.label == label && !state.is_gone()).pop();
        by_id.filter(|tab| !tab.read(TabState::is_gone)).or_else(by_label).with_context(|| {
            format!("No tab is called {label:?}. `janus list` shows the open ones.")
        })
    }

    pub fn get(&self, id: TabId) -> Option<Arc<Tab>> {
        locked(&self.held).by_id.get(&id).cloned()
    }

    /// Returns the tab unless it has begun to close.
    pub fn get_open(&self, id: TabId) -> Option<Arc<Tab>> {
        self.get(id).filter(|tab| !tab.is_closing())
    }

    /// Tabs have come or gone, or something else has changed that no tab reports.
    pub fn announce(&self) {
        self.changes.send_replace(());
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    fn hold(&self, tab: &Arc<Tab>) {
        let mut held = locked(&self.held);
        held.oldest_first.push(tab.clone());
        held.by_id.insert(tab.id, tab.clone());
        self.announce();
    }

    pub(super) fn release(&self, id: TabId) {
        let mut held = locked(&self.held);
        held.oldest_first.retain(|tab| tab.id != id);
        held.by_id.remove(&id);
        self.announce();
    }

    /// Returns `stem` if no listed tab has that label, else `stem` with the first free number.
    pub fn free_label(&self, stem: &str) -> String {
        let taken = self.labels();
        let numbered = (2..).map(|number| {
            let ending = format!("-{number}");
            format!("{stem:.*}{ending}", MAX_LABEL_CHARS - ending.len())
        });
        let mut labels = [stem.to_owned()].into_iter().chain(numbered);
        labels.find(|label| !taken.contains(label)).unwrap_or_default()
    }
}

impl Tabs {
    /// Labels the record, and holds and stores its tab. With no `wanted` label, `stem` gets a
    /// number.
    pub fn register(&self, record: Record, wanted: Option<String>, stem: &str) -> Result<Arc<Tab>> {
        let label = wanted.unwrap_or_else(|| self.registry.free_label(stem));
        check_label(&label).map_err(Failure::usage)?;
        if let Ok(holder) = self.registry.find(&label) {
            self.take_label_from(&holder)?;
        }
        let link = self.hosts.session(record.placement.host).map(|session| session.link());
        let tab = Tab::new(record.labelled(label), self.events.clone());
        tab.amend(self, |state| {
            if let Some(link) = link {
                state.link = link;
            }
            state.refresh();
        });
        self.registry.hold(&tab);
        Ok(tab)
    }

    pub fn rename(&self, tab: &Tab, label: String) -> Result<()> {
        check_label(&label).map_err(Failure::usage)?;
        tab.ensure_open()?;
        ensure!(
            tab.read(|state| state.record.kind != Kind::Joined),
            "{tab} has joined under that label, and would not learn of another."
        );
        if let Some(holder) = self.registry.find(&label).ok().filter(|holder| holder.id != tab.id) {
            self.take_label_from(&holder)?;
        }
        tab.amend(self, |state| state.record.label = label);
        self.registry.announce();
        Ok(())
    }

    /// Holds a tab that the last hub left, and applies nothing to it yet.
    pub async fn take_up(&self, record: Record) -> Result<Arc<Tab>> {
        let picture = self.store.picture(record.id).await?.map(Arc::new);
        let tab = Tab::new(record, self.events.clone());
        tab.change(|state| {
            state.told = Told::earlier(state);
            state.picture = picture;
            state.refresh();
        });
        queue::load(self, &tab).await?;
        glance::read_feed(self, &tab).await;
        self.registry.hold(&tab);
        Ok(tab)
    }

    /// A tab that is listed only to show why it failed, or that its close is waiting, must not
    /// block the next launch.
    fn take_label_from(&self, holder: &Tab) -> Result<()> {
        holder.ensure_gives_up_label()?;
        if holder.read(TabState::is_waiting_to_close) {
            let label = self.registry.free_label(&format!("closing-{}", holder.id.short()));
            holder.amend(self, |state| state.record.label = label);
        } else {
            self.hide(holder);
        }
        Ok(())
    }

    /// Takes a closing tab off the list. Its close goes on.
    pub fn hide(&self, tab: &Tab) {
        tab.amend(self, |state| {
            if let Some(closure) = &mut state.record.closure {
                closure.is_hidden = true;
            }
        });
        self.registry.announce();
    }
}

impl Tab {
    /// A new tab may take the label only of one that has failed, or whose close waits for its host.
    pub fn ensure_gives_up_label(&self) -> Result<()> {
        ensure!(
            self.read(|state| state.is_waiting_to_close() || state.failure().is_some()),
            "A tab is already called {self}. Choose another label, or close that one."
        );
        Ok(())
    }
}
