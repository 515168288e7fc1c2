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

use crate::Hub;
use crate::tab::Tab;

/// Changes within this time go out as one.
const PACE: Duration = Duration::from_millis(30);

pub struct Follower<'a> {
    hub: &'a Hub,
    registry: watch::Receiver<()>,
    waits: FuturesUnordered<BoxFuture<'static, Arc<Tab>>>,
    /// Of each tab's last description. Most changes of a tab leave that as it was.
    digests: HashMap<TabId, u64>,
    hasher: RandomState,
}

impl<'a> Follower<'a> {
    pub fn new(hub: &'a Hub) -> Self {
        let mut registry = hub.registry.changes();
        registry.mark_changed();
        Self {
            hub,
            registry,
            waits: FuturesUnordered::new(),
            digests: HashMap::new(),
            hasher: RandomState::new(),
        }
    }

    /// The tabs that have changed, or all of them if any came or went, which the flag says.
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
                _ = self.registry.changed() => (self.hub.registry.tabs(), true),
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

pub async fn publish(hub: &Hub, mut client: Writer<impl AsyncWrite + Unpin>) -> Result<()> {
    let mut follower = Follower::new(hub);
    loop {
        let (tabs, is_whole) = follower.next(|tab| Some(tab.info(hub))).await?;
        client.message(&Listing { tabs, is_whole }).await?;
    }
}
