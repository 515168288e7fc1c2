//! `db` and `browser`. They act on the hub's machine for whoever asks, and each use shows in that tab's feed.

mod browser;
mod chromium;
mod database;
#[path = "proxy.rs"]
mod gate;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::client::Reply;
use janus_protocol::feed::Entry;
use janus_protocol::team::{BrowserOrder, DatabaseOrder};
use janus_sys::locked;

use crate::errands::Asker;
use crate::tab::Tab;
use crate::{Hub, feed};

/// Of any one result.
const MAX_RESULT_BYTES: usize = 256 << 10;

/// What is open for one tab, or for people who name none.
#[derive(Default)]
struct Kit {
    databases: Mutex<HashMap<String, Arc<Mutex<rusqlite::Connection>>>>,
    browser: tokio::sync::Mutex<Option<browser::Browser>>,
    /// Known without waiting for a page that is loading.
    browser_id: Mutex<Option<String>>,
}

#[derive(Default)]
pub struct Tools(Mutex<HashMap<Option<TabId>, Arc<Kit>>>);

impl Tools {
    fn kit(&self, tab: Option<&Tab>) -> Arc<Kit> {
        locked(&self.0).entry(tab.map(|tab| tab.id)).or_default().clone()
    }

    pub fn connections(&self, tab: Option<TabId>) -> Vec<String> {
        let Some(kit) = locked(&self.0).get(&tab).cloned() else { return Vec::new() };
        let mut names: Vec<_> =
            locked(&kit.databases).keys().map(|name| format!("sqlite:{name}")).collect();
        names.sort();
        names.extend(locked(&kit.browser_id).iter().map(|id| format!("browser:{id}")));
        names
    }

    pub async fn disconnect(&self, tab: Option<&Tab>, name: &str) {
        let kit = self.kit(tab);
        match name.strip_prefix("sqlite:") {
            Some(database) => drop(locked(&kit.databases).remove(database)),
            None => browser::close(&kit).await,
        }
    }

    pub async fn forget(&self, tab: Option<TabId>) {
        let kit = locked(&self.0).remove(&tab);
        if let Some(kit) = kit {
            browser::close(&kit).await;
        }
    }

    pub async fn forget_all(&self) {
        let tabs: Vec<_> = locked(&self.0).keys().copied().collect();
        futures_util::future::join_all(tabs.into_iter().map(|tab| self.forget(tab))).await;
    }
}

pub async fn database(
    hub: &Arc<Hub>,
    asker: &Asker,
    tab: Option<Arc<Tab>>,
    order: DatabaseOrder,
) -> Result<Reply> {
    let input = serde_json::to_string(&order)?;
    let project = match &tab {
        Some(tab) => tab.read(|state| state.record.project.clone()),
        None => asker.project().await?,
    };
    let result =
        database::run(hub, &hub.tools.kit(tab.as_deref()), project, asker.is_confined(), order)
            .await;
    note(hub, tab, "db", input, result).await
}

pub async fn browser(
    hub: &Arc<Hub>,
    asker: &Asker,
    tab: Option<Arc<Tab>>,
    order: BrowserOrder,
) -> Result<Reply> {
    let input = serde_json::to_string(&order)?;
    let result = browser::run(hub, asker, tab.as_deref(), order).await;
    note(hub, tab, "browser", input, result).await
}

async fn note(
    hub: &Hub,
    tab: Option<Arc<Tab>>,
    name: &str,
    input: String,
    result: Result<Reply>,
) -> Result<Reply> {
    if let Some(tab) = tab {
        let output = match &result {
            Ok(
                Reply::Text { text }
                | Reply::Listing { text, .. }
                | Reply::Path { path: text }
                | Reply::Image { path: text, .. },
            ) => text.clone(),
            Ok(_) => String::new(),
            Err(error) => format!("{error:#}"),
        };
        feed::add(hub, &tab, Entry::Tool { name: name.into(), input, output: Some(output) })
            .await?;
    }
    result
}
