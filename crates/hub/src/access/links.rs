//! The links that have been handed out, and what each may do.
//!
//! A link is `/<path>/#<key>`. Every request names the path. The key never leaves the browser: a
//! socket proves that it has it, so a program that takes over the port learns nothing from a page
//! that tries to reconnect.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use janus_home::Home;
use janus_protocol::page::Subscription;
use janus_protocol::{Secret, TabId};
use janus_sys::files;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::tab::{Tab, Tabs};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// With no tab, the grant covers them all.
    pub tab: Option<TabId>,
    pub is_view_only: bool,
}

impl Grant {
    pub fn may_manage(self) -> bool {
        self.tab.is_none() && !self.is_view_only
    }

    pub fn covers(self, tab: &Tab) -> bool {
        self.tab.is_none_or(|id| id == tab.id)
    }

    /// A tab beyond the grant is answered like one that does not exist.
    pub fn watch(self, tabs: &Tabs, label: &str) -> Result<Arc<Tab>> {
        let tab = tabs.registry.find(label).ok().filter(|tab| self.covers(tab));
        tab.with_context(|| format!("No tab is called {label:?}."))
    }

    pub fn type_into(self, tabs: &Tabs, label: &str) -> Result<Arc<Tab>> {
        ensure!(!self.is_view_only, "This link is view only.");
        self.watch(tabs, label)
    }

    pub fn manage(self) -> Result<()> {
        ensure!(self.may_manage(), "This link cannot do that. `janus url` gives one that can.");
        Ok(())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    #[serde(rename = "door")]
    path: Secret,
    key: Secret,
    pub grant: Grant,
}

impl Link {
    /// The host is part of it, so that a proof given to another port is worth nothing here.
    pub fn proof(&self, speaker: &str, host: &str, nonce: &str) -> Result<Secret> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.expose().as_bytes())?
            .chain_update(format!("{speaker} {host} {nonce}"));
        Ok(Secret::new(BASE64_STANDARD.encode(mac.finalize().into_bytes())))
    }
}

/// The browsers that have asked for Web Push. They end with the links that they came by.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Push {
    /// The hub signs each push with this key.
    pub key: Option<Secret>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Links {
    pub port: u16,
    pub folder: Option<String>,
    links: Vec<Link>,
    #[serde(default)]
    pub push: Push,
}

impl Links {
    fn file(home: &Home) -> PathBuf {
        home.hub().join("links.json")
    }

    pub fn read(home: &Home) -> Result<Self> {
        match std::fs::read(Self::file(home)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        }
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        files::replace(&Self::file(home), &serde_json::to_vec(self)?)
            .context("Cannot store the dashboard's links")
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    pub fn clear(&mut self) {
        self.links.clear();
        self.push.subscriptions.clear();
    }

    pub fn with_path(&self, path: &str) -> Option<Link> {
        self.links.iter().find(|link| link.path == Secret::new(path)).cloned()
    }

    /// Returns the path of the link that may do everything, if there is one. It is without the key.
    pub fn full_path(&self) -> Option<String> {
        let link = self.links.iter().find(|link| link.grant.may_manage())?;
        Some(format!("/{}/", link.path.expose()))
    }

    /// The same grant gets the same link.
    pub fn path_for(&mut self, grant: Grant) -> String {
        let index = self.links.iter().position(|link| link.grant == grant).unwrap_or_else(|| {
            self.links.push(Link { path: Secret::random(), key: Secret::random(), grant });
            self.links.len() - 1
        });
        format!("/{}/#{}", self.links[index].path.expose(), self.links[index].key.expose())
    }
}
