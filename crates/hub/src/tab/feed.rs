//! Keeps each tab's feed up to date from its host, and reads it back.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_protocol::client::Reply;
use janus_protocol::feed::{Change, Entry, Update};
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{MAX_LINE_BYTES, shorten};

use crate::Hub;
use crate::link::HostClient;
use crate::tab::{Body, Tab};

const WRITE_LAG: Duration = Duration::from_millis(400);

/// Runs for as long as this link carries the tab.
pub fn follow(hub: &Arc<Hub>, tab: &Arc<Tab>, host: &HostClient) {
    let (hub, tab, host) = (hub.clone(), tab.clone(), host.clone());
    tokio::spawn(async move { while fetch(&hub, &tab, &host, true).await.is_ok() {} });
}

/// Fetches all that the record holds now.
pub async fn catch_up(hub: &Hub, tab: &Tab, host: &HostClient) {
    while fetch(hub, tab, host, false).await.unwrap_or(false) {}
}

/// Returns whether the bookmark moved.
async fn fetch(hub: &Hub, tab: &Tab, host: &HostClient, wait: bool) -> Result<bool> {
    let from = tab.read(|state| state.record.bookmark.clone());
    let reply =
        host.request(HostRequest::ReadFeed { tab: tab.id, bookmark: from.clone(), wait }).await?;
    let HostReply::Feed { mut updates, mut bookmark } = reply else {
        return Err(reply.unexpected().into());
    };
    // The other reader has been past here meanwhile, and this may be older than what it stored.
    if tab.read(|state| state.record.bookmark != from) {
        return Ok(true);
    }
    [&mut bookmark.model, &mut bookmark.conversation]
        .into_iter()
        .flatten()
        .for_each(|text| shorten(text, MAX_LINE_BYTES));
    updates.iter_mut().for_each(|update| clean(hub, update));
    // The store works in order, so the bookmark is never ahead of the entries.
    let has_updates = !updates.is_empty();
    let stored = hub.store.update_feed(tab.id, updates);
    let has_moved = bookmark != from;
    if has_moved {
        tab.amend(hub, |state| state.record.bookmark = bookmark);
    }
    if let Some(tokens) = stored.await? {
        tab.amend(hub, |state| state.record.tokens = Some(tokens));
    }
    if has_updates {
        tab.change(|state| state.feed_changes += 1);
    }
    Ok(has_moved)
}

fn clean(hub: &Hub, update: &mut Update) {
    update.change.shorten();
    update.change.texts().into_iter().for_each(|text| *text = hub.mask.text(text));
}

/// For what happens in the hub itself.
pub async fn add(hub: &Hub, tab: &Tab, entry: Entry) -> Result<()> {
    // So that it follows the prompt that led to it.
    if let Body::Hosted(host) = tab.body() {
        let _ = tokio::time::timeout(WRITE_LAG, catch_up(hub, tab, &host)).await;
    }
    let mut update = Update {
        key: format!("hub:{}", janus_protocol::unique_number()),
        change: Change::Put(entry),
    };
    clean(hub, &mut update);
    hub.store.update_feed(tab.id, vec![update]).await?;
    tab.change(|state| state.feed_changes += 1);
    Ok(())
}

pub async fn transcript(hub: &Hub, label: &str, after: i64) -> Result<Reply> {
    if let Some(tab) = hub.registry.find(label).ok().filter(|_| after == 0)
        && let Body::Hosted(host) = tab.body()
    {
        // A CLI writes the end of a turn just after it says that the turn is over.
        let since = jiff::Timestamp::now().duration_since(tab.read(|state| state.since));
        tokio::time::sleep(WRITE_LAG.saturating_sub(since.unsigned_abs())).await;
        catch_up(hub, &tab, &host).await;
    }
    let id = hub.latest_tab(label).await?;
    let (entries, more) = hub.store.feed_page(id, after).await?;
    Ok(Reply::Transcript { entries, more })
}
