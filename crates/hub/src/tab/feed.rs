//! Keeps each tab's feed up to date from its host, and reads it back.

use std::time::Duration;

use anyhow::Result;
use janus_protocol::TabId;
use janus_protocol::client::{FollowTranscript, Transcript, TranscriptChanges};
use janus_protocol::feed::{Change, Entry, Update};
use janus_protocol::link::calls::{FeedPage, ReadFeed};
use janus_protocol::{MAX_LINE_BYTES, shorten};

use super::{Tab, TabState, Tabs, glance};
use crate::hosts::HostClient;

/// A CLI writes the end of a turn up to this long after it says that the turn is over.
const WRITE_LAG: Duration = Duration::from_millis(400);
const MAX_LIMITS: usize = 8;

/// Runs until the host no longer answers for the tab.
pub(super) async fn follow(tabs: &Tabs, tab: &Tab, host: &HostClient) {
    while fetch(tabs, tab, host, true).await.is_ok() {
        // On a full disk the entries wait in memory, so no more are fetched until they are stored.
        if tabs.store.flush().await.is_err() {
            tabs.store.is_caught_up().await;
            count_usage(tabs, tab).await;
            tab.change(|state| state.feed_changes += 1);
        }
    }
}

/// Fetches all that the conversation holds now.
pub(super) async fn catch_up(tabs: &Tabs, tab: &Tab, host: &HostClient) {
    while fetch(tabs, tab, host, false).await.unwrap_or(false) {}
}

/// Returns whether the bookmark moved.
async fn fetch(tabs: &Tabs, tab: &Tab, host: &HostClient, wait: bool) -> Result<bool> {
    let from = tab.read(|state| state.record.bookmark.clone());
    let FeedPage { updates, mut bookmark } =
        host.call(ReadFeed { tab: tab.id, bookmark: from.clone(), wait }).await?;
    // Another reader has been past here meanwhile, and this may be older than what it stored.
    if tab.read(|state| state.record.bookmark != from) {
        return Ok(true);
    }
    for text in [&mut bookmark.model, &mut bookmark.conversation, &mut bookmark.gauges.title]
        .into_iter()
        .flatten()
    {
        shorten(text, MAX_LINE_BYTES);
    }
    bookmark.gauges.limits.iter_mut().for_each(|limits| limits.truncate(MAX_LIMITS));
    let has_usage =
        updates.iter().any(|update| matches!(update.change, Change::Put(Entry::Usage(_))));
    let (has_moved, has_entries) = (bookmark != from, !updates.is_empty());
    bookmark.gauges.title = bookmark.gauges.title.map(|title| tabs.mask.text(&title));
    // The store writes in order and drops nothing, so the bookmark is never ahead of the entries.
    store(tabs, tab, updates);
    if has_moved {
        tab.amend(tabs, |state| state.record.bookmark = bookmark);
    }
    if has_usage {
        count_usage(tabs, tab).await;
    }
    if has_entries {
        glance::read_feed(tabs, tab).await;
    }
    Ok(has_moved)
}

fn store(tabs: &Tabs, tab: &Tab, mut updates: Vec<Update>) {
    if updates.is_empty() {
        return;
    }
    for update in &mut updates {
        update.change.shorten();
        update.change.texts().into_iter().for_each(|text| *text = tabs.mask.text(text));
    }
    let has_acted = updates.iter().any(|update| {
        matches!(
            update.change,
            Change::Output(_) | Change::Put(Entry::Edit { .. } | Entry::Command { .. })
        )
    });
    tabs.store.update_feed(tab.id, updates);
    tab.change(|state| {
        state.feed_changes += 1;
        state.glance.stirrings += u64::from(has_acted);
    });
}

async fn count_usage(tabs: &Tabs, tab: &Tab) {
    if let Ok(total) = tabs.store.total_usage(tab.id).await
        && total != Default::default()
    {
        tab.amend(tabs, |state| state.record.tokens = Some(total));
    }
}

/// Adds an entry for something that happened in the hub itself.
pub async fn add(tabs: &Tabs, tab: &Tab, entry: Entry) {
    // The entry should follow the prompt that led to it.
    if let Some(host) = tab.client() {
        let _ = tokio::time::timeout(WRITE_LAG, catch_up(tabs, tab, &host)).await;
    }
    let key = format!("hub:{}", janus_protocol::unique_number());
    store(tabs, tab, vec![Update { key, change: Change::Put(entry) }]);
}

/// Returns once the CLI's record and the feed both have the turn that has just ended.
pub async fn settle(tabs: &Tabs, tab: &Tab) {
    if let Some(host) = tab.client() {
        let since = jiff::Timestamp::now().duration_since(tab.read(|state| state.shown.since));
        if tab.read(TabState::is_agent) {
            tokio::time::sleep(WRITE_LAG.saturating_sub(since.unsigned_abs())).await;
        }
        catch_up(tabs, tab, &host).await;
    }
}

pub async fn transcript(tabs: &Tabs, label: &str, after: i64) -> Result<Transcript> {
    let id = if after == 0 { settled(tabs, label).await? } else { tabs.latest(label).await? };
    let (entries, more) = tabs.store.feed_page(id, after).await?;
    Ok(Transcript { entries, more })
}

pub async fn last_reply(tabs: &Tabs, label: &str) -> Result<String> {
    tabs.store.last_reply(settled(tabs, label).await?).await
}

/// Returns the id of the open or closed tab, once its feed is up to date.
async fn settled(tabs: &Tabs, label: &str) -> Result<TabId> {
    if let Ok(tab) = tabs.registry.find(label) {
        settle(tabs, &tab).await;
    }
    tabs.latest(label).await
}

pub async fn changes(tabs: &Tabs, query: &FollowTranscript) -> Result<TranscriptChanges> {
    let id = tabs.latest(&query.label).await?;
    loop {
        let open = tabs.registry.get(id).filter(|tab| !tab.read(|state| state.is_gone()));
        let seen = open.as_ref().map(|tab| tab.read(|state| state.feed_changes));
        let (entries, revision) = tabs.store.feed_changes(id, query.after).await?;
        match open {
            Some(tab) if entries.is_empty() && query.waits => {
                tab.wait_for(|state| Some(state.feed_changes) != seen || state.is_gone()).await
            }
            _ => {
                let is_closed = seen.is_none();
                return Ok(TranscriptChanges { id: id.to_string(), entries, revision, is_closed });
            }
        }
    }
}
