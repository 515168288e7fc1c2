//! Follows the tabs for a client, at a cost that grows with the changes and not with the tabs.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use janus_protocol::TabId;
use janus_protocol::client::Listing;
use janus_protocol::wire::Writer;
use serde::Serialize;
use tokio::io::AsyncWrite;
use tokio::sync::watch;

use crate::tab::{Registry, Tab, Tabs};

/// Changes within this time go out as one.
const PACE: Duration = Duration::from_millis(30);

pub struct Follower<'a> {
    registry: &'a Registry,
    announcements: watch::Receiver<()>,
    waits: FuturesUnordered<BoxFuture<'static, Arc<Tab>>>,
    /// These are hashes of each tab's last description, which most changes leave as it was.
    digests: HashMap<TabId, u64>,
    hasher: RandomState,
}

impl<'a> Follower<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let mut announcements = registry.changes();
        announcements.mark_changed();
        Self {
            registry,
            announcements,
            waits: FuturesUnordered::new(),
            digests: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    /// Returns the tabs that have changed. If any came or went it returns them all, and `true`.
    pub async fn next<T: Serialize>(
        &mut self,
        describe: impl Fn(&Tab) -> Option<T>,
    ) -> Result<(Vec<T>, bool)> {
        loop {
            if !self.digests.is_empty() {
                tokio::time::sleep(PACE).await;
            }
            let (mut tabs, is_whole) = tokio::select! {
                biased;
                _ = self.announcements.changed() => (self.registry.listed(), true),
                Some(tab) = self.waits.next() => (vec![tab], false),
            };
            if is_whole {
                (self.waits, self.digests) = Default::default();
            }
            tabs.extend(std::iter::from_fn(|| self.waits.next().now_or_never()?));
            let mut changed = Vec::new();
            for tab in tabs {
                let mut changes = tab.changes();
                let Some(description) = describe(&tab) else { continue };
                let digest = self.hasher.hash_one(serde_json::to_vec(&description)?);
                changed.extend(
                    (self.digests.insert(tab.id, digest) != Some(digest)).then_some(description),
                );
                self.waits.push(async move { changes.changed().map(|_| tab).await }.boxed());
            }
            if is_whole || !changed.is_empty() {
                return Ok((changed, is_whole));
            }
        }
    }
}

pub async fn publish(tabs: &Tabs, mut client: Writer<impl AsyncWrite + Unpin>) -> Result<()> {
    let mut follower = Follower::new(&tabs.registry);
    loop {
        let (changed, is_whole) = follower.next(|tab| Some(tab.info(tabs))).await?;
        client.message(&Listing { tabs: changed, is_whole }).await?;
    }
}
