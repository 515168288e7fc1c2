//! The open tabs and sessions, and who uses what.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use janus_protocol::{HostId, TabId, WorkspaceId};
use janus_sys::locked;
use tokio::sync::watch;

use crate::session::Session;
use crate::tab::Tab;

#[derive(Default)]
struct Inner {
    /// What a person sees, oldest first.
    listed: Vec<Arc<Tab>>,
    /// The tabs that a host may still speak of. A closed one stays until it is cleaned up.
    held: BTreeMap<TabId, Arc<Tab>>,
    workspace_users: HashMap<WorkspaceId, usize>,
    sessions: HashMap<HostId, Arc<Session>>,
}

#[derive(Default)]
pub struct Registry(Mutex<Inner>, watch::Sender<()>);

impl Registry {
    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        locked(&self.0).listed.clone()
    }

    /// Tabs have come or gone, or something else has changed that no tab reports.
    pub fn announce(&self) {
        self.1.send_replace(());
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.1.subscribe()
    }

    pub fn find(&self, label: &str) -> Result<Arc<Tab>> {
        let tab = locked(&self.0).listed.iter().find(|tab| tab.label == label).cloned();
        tab.with_context(|| {
            format!("No tab is called {label:?}. `janus list` shows the open ones.")
        })
    }

    /// Only if it runs on that host, which is how a link is kept to its own tabs.
    pub fn hosted_by(&self, host: HostId, tab: TabId) -> Option<Arc<Tab>> {
        locked(&self.0).held.get(&tab).filter(|tab| tab.host == host).cloned()
    }

    pub fn listed(&self, tab: TabId) -> Option<Arc<Tab>> {
        locked(&self.0).listed.iter().find(|listed| listed.id == tab).cloned()
    }

    pub fn host_of(&self, tab: TabId) -> Option<HostId> {
        locked(&self.0).held.get(&tab).map(|tab| tab.host)
    }

    pub fn held(&self) -> Vec<Arc<Tab>> {
        locked(&self.0).held.values().cloned().collect()
    }

    pub fn sessions(&self) -> Vec<Arc<Session>> {
        locked(&self.0).sessions.values().cloned().collect()
    }

    pub fn all_on(&self, host: HostId) -> Vec<Arc<Tab>> {
        locked(&self.0).held.values().filter(|tab| tab.host == host).cloned().collect()
    }

    /// Chooses the label and adds the tab in one step. With no `wanted`, `stem` gets a number.
    pub fn add(
        &self,
        wanted: Option<String>,
        stem: &str,
        make: impl FnOnce(String) -> Result<Arc<Tab>>,
    ) -> Result<Arc<Tab>> {
        let mut inner = locked(&self.0);
        // A failed launch only stays to show why, and must not block the next try.
        inner.listed.retain(|tab| {
            wanted.as_ref() != Some(&tab.label) || tab.read(|state| state.failure.is_none())
        });
        let is_free = |label: &String| inner.listed.iter().all(|tab| tab.label != *label);
        let numbered =
            (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}-{number}") });
        let label = wanted.into_iter().chain(numbered.filter(is_free)).next().unwrap_or_default();
        ensure!(
            is_free(&label),
            "A tab is already called {label}. Choose another label, or close that one."
        );
        let tab = make(label)?;
        inner.listed.push(tab.clone());
        inner.hold(&tab);
        self.announce();
        Ok(tab)
    }

    pub fn add_unlisted(&self, tab: &Arc<Tab>) {
        locked(&self.0).hold(tab);
    }

    pub fn unlist(&self, tab: &Tab) {
        locked(&self.0).listed.retain(|other| other.id != tab.id);
        self.announce();
    }

    /// Returns the workspace if this was its last user.
    pub fn leave_workspace(&self, tab: &Tab) -> Option<WorkspaceId> {
        let (id, users) = (tab.workspace?, &mut locked(&self.0).workspace_users);
        let count = users.get_mut(&id)?;
        *count -= 1;
        (*count == 0).then(|| users.remove(&id)).map(|_| id)
    }

    /// Returns the remote session if this was its last user. The local one stays.
    pub fn release(&self, tab: &Tab) -> Option<Arc<Session>> {
        let mut inner = locked(&self.0);
        inner.held.remove(&tab.id);
        let is_used =
            tab.host == HostId::LOCAL || inner.held.values().any(|other| other.host == tab.host);
        if is_used { None } else { inner.sessions.remove(&tab.host) }
    }

    pub fn session(&self, host: HostId) -> Option<Arc<Session>> {
        locked(&self.0).sessions.get(&host).cloned()
    }

    /// A local session that failed is replaced, so that a later launch tries again.
    pub fn session_or(&self, host: HostId, open: impl FnOnce() -> Arc<Session>) -> Arc<Session> {
        let mut inner = locked(&self.0);
        if host == HostId::LOCAL
            && inner.sessions.get(&host).is_some_and(|session| session.has_failed())
        {
            inner.sessions.remove(&host);
        }
        inner.sessions.entry(host).or_insert_with(open).clone()
    }
}

impl Inner {
    fn hold(&mut self, tab: &Arc<Tab>) {
        self.held.insert(tab.id, tab.clone());
        if let Some(workspace) = tab.workspace {
            *self.workspace_users.entry(workspace).or_default() += 1;
        }
    }
}
