//! `db` and `browser`. They act on the hub's machine for whoever asks, and each use shows in that
//! tab's feed.

mod browser;
mod chromium;
mod database;
mod proxy;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::client::Reply;
use janus_protocol::feed::Entry;
use janus_protocol::team::{BrowserOrder, DatabaseOrder};
use janus_sys::locked;

use crate::access::Access;
use crate::control::Asker;
use crate::tab::{Tab, Tabs, feed};

/// This limits any one result.
const MAX_RESULT_BYTES: usize = 256 << 10;

/// What is open for one tab, or for people who name none.
#[derive(Default)]
struct Kit {
    databases: Mutex<HashMap<String, Arc<Mutex<rusqlite::Connection>>>>,
    browser: tokio::sync::Mutex<Option<browser::Browser>>,
    /// This is known without waiting for a page that is loading.
    browser_id: Mutex<Option<String>>,
}

pub struct Tools {
    tabs: Arc<Tabs>,
    access: Arc<Access>,
    kits: Mutex<HashMap<Option<TabId>, Arc<Kit>>>,
    /// Two databases must not be given one name.
    naming_databases: tokio::sync::Mutex<()>,
}

impl Tools {
    pub fn new(tabs: Arc<Tabs>, access: Arc<Access>) -> Arc<Self> {
        // A hub that was killed has left its browsers' profiles.
        let _ = janus_sys::files::remove_tree(&tabs.home.path().join("browsers"));
        Arc::new(Self {
            tabs,
            access,
            kits: Mutex::default(),
            naming_databases: Default::default(),
        })
    }

    /// A tab's kit goes when the tab begins to close.
    fn kit(self: &Arc<Self>, tab: Option<&Arc<Tab>>) -> Arc<Kit> {
        let open = || {
            if let Some(tab) = tab.cloned() {
                let tools = self.clone();
                tokio::spawn(async move {
                    tab.wait_for(|state| state.record.phase.is_closing()).await;
                    tools.forget(Some(tab.id)).await;
                });
            }
            Arc::default()
        };
        locked(&self.kits).entry(tab.map(|tab| tab.id)).or_insert_with(open).clone()
    }

    pub fn in_use(&self, tab: Option<TabId>) -> Vec<Tool> {
        let Some(kit) = locked(&self.kits).get(&tab).cloned() else { return Vec::new() };
        let mut names: Vec<_> = locked(&kit.databases).keys().cloned().collect();
        names.sort();
        let browser = locked(&kit.browser_id).clone().map(Tool::Browser);
        names.into_iter().map(Tool::Database).chain(browser).collect()
    }

    pub async fn disconnect(self: &Arc<Self>, tab: Option<&Arc<Tab>>, tool: &Tool) {
        let kit = self.kit(tab);
        match tool {
            Tool::Database(name) => drop(locked(&kit.databases).remove(name)),
            Tool::Browser(_) => browser::close(&kit).await,
        }
    }

    async fn forget(&self, tab: Option<TabId>) {
        let kit = locked(&self.kits).remove(&tab);
        if let Some(kit) = kit {
            browser::close(&kit).await;
        }
    }

    pub async fn forget_all(&self) {
        let tabs: Vec<_> = locked(&self.kits).keys().copied().collect();
        futures_util::future::join_all(tabs.into_iter().map(|tab| self.forget(tab))).await;
    }
}

/// A database by its name, or a browser by its id.
#[derive(Clone, PartialEq)]
pub enum Tool {
    Database(String),
    Browser(String),
}

pub async fn database(
    tools: &Arc<Tools>,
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
        database::run(tools, &tools.kit(tab.as_ref()), project, asker.is_confined(), order).await;
    note(tools, tab, "db", input, result).await
}

pub async fn browser(
    tools: &Arc<Tools>,
    asker: &Asker,
    tab: Option<Arc<Tab>>,
    order: BrowserOrder,
) -> Result<Reply> {
    let input = serde_json::to_string(&order)?;
    let result = browser::run(tools, asker, tab.as_ref(), order).await;
    note(tools, tab, "browser", input, result).await
}

async fn note(
    tools: &Tools,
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
        feed::add(
            &tools.tabs,
            &tab,
            Entry::Tool { name: name.into(), input, output: Some(output) },
        )
        .await;
    }
    result
}
