//! A tab that only holds a session, and perhaps a workspace, while work or a command travels.
//!
//! Since it is a tab, the usual close cleans up after it, even if the hub is killed meanwhile.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_protocol::client::Origin;
use janus_protocol::link::Disposal;
use janus_protocol::{Address, Reporter, Step};
use tokio::time::timeout;

use super::{Event, Kind, Passage, Record, Tab, Tabs, driver};
use crate::hosts::{self, HostClient, Session};

/// A sign-in that takes longer than this may be asking something.
const QUIET_SIGN_IN: Duration = Duration::from_secs(2);
const MAX_STEM_CHARS: usize = 36;

/// Dropping it closes its tab.
pub struct Stopover {
    tabs: Arc<Tabs>,
    pub tab: Arc<Tab>,
    pub session: Arc<Session>,
}

impl Stopover {
    /// `served` is the tab whose work is to travel.
    pub fn open(
        tabs: &Arc<Tabs>,
        served: &Record,
        address: Option<Address>,
        origin: &Origin,
    ) -> Result<Self> {
        let record = Record {
            main_worktree: served.main_worktree.clone(),
            variables: served.variables.clone(),
            ..Record::new(Kind::Stopover, served.project.clone(), tabs.place_at(address)?)
        };
        let stem: String = served.label.chars().take(MAX_STEM_CHARS).collect();
        Self::of(tabs, record, &format!("{stem}-move"), origin.clone().into())
    }

    /// `record` has the place, and is of the kind for a stopover.
    pub fn of(tabs: &Arc<Tabs>, record: Record, stem: &str, origin: hosts::Origin) -> Result<Self> {
        let tab = tabs.register(Record { disposal: Disposal::Discard, ..record }, None, stem)?;
        let session = tabs.open_session(&tab, origin);
        Ok(Self { tabs: tabs.clone(), tab, session })
    }

    /// The tab is listed for as long as ssh may need a person.
    pub async fn host(&self, progress: &Reporter) -> Result<HostClient> {
        if let Ok(host) = timeout(QUIET_SIGN_IN, self.session.current_version()).await {
            return host;
        }
        progress.report(Step::SigningIn, 0, None);
        self.set_listed(true);
        let host = self.session.current_version().await;
        self.set_listed(false);
        host
    }

    pub fn set_listed(&self, is_listed: bool) {
        self.tab.set_passage(is_listed.then(Passage::default));
        self.tabs.registry.announce();
    }

    pub fn close(&self) {
        driver::apply(&self.tabs, &self.tab, Event::Close { failure: None });
    }
}

impl Drop for Stopover {
    /// Its owner may be dropped while a tab's lock is held, so the close is a task of its own.
    fn drop(&mut self) {
        let (tabs, tab) = (self.tabs.clone(), self.tab.clone());
        tokio::spawn(async move {
            tab.set_passage(None);
            tabs.registry.announce();
            if !tab.is_closing() {
                driver::apply(&tabs, &tab, Event::Close { failure: None });
            }
        });
    }
}
