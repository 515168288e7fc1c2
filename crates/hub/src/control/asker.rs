//! Who makes a team request, and from where.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::client::Origin;

use crate::tab::{Project, Tab, Tabs};

pub struct Asker {
    /// The tab that asks. With none, a person does.
    pub tab: Option<Arc<Tab>>,
    /// The tab that a person is looking at.
    pub current: Option<Arc<Tab>>,
    pub origin: Origin,
}

impl Asker {
    pub fn is_confined(&self) -> bool {
        self.tab.as_ref().is_some_and(|tab| tab.is_confined())
    }

    /// Returns the tab that is named, else the one that the asker is or looks at.
    pub fn subject(&self, tabs: &Tabs, label: Option<&str>) -> Result<Option<Arc<Tab>>> {
        match label {
            Some(label) => tabs.registry.find(label).map(Some),
            None => Ok(self.tab.clone().or(self.current.clone())),
        }
    }

    pub async fn project(&self) -> Result<String> {
        Ok(match self.tab.as_ref().or(self.current.as_ref()) {
            Some(tab) => tab.read(|state| state.record.project.clone()),
            None => Project::find(&self.origin).await?.root,
        })
    }
}
