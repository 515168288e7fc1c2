//! All that a page lists, sent again whenever any of it changes.

use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::select_all;
use janus_protocol::client::ClosedTab;
use janus_protocol::page::{News, Overview, PageTab};
use tokio::sync::mpsc;

use super::links::Grant;
use crate::recovery::DOWNTIME_NOTICE;
use crate::tab::Tab;
use crate::{Hub, resting};

/// Changes within this time go out as one.
const PACE: Duration = Duration::from_millis(30);
const MAX_CLOSED: usize = 20;

pub async fn publish(hub: &Hub, grant: Grant, page: &mpsc::Sender<String>) -> Result<()> {
    let mut listing = hub.registry.changes();
    let (mut sent, mut closed) = (String::new(), Vec::new());
    listing.mark_changed();
    loop {
        if listing.borrow_and_update().has_changed() && grant.may_manage() {
            closed = notable(hub.store.closed_tabs(None).await?);
        }
        let tabs: Vec<_> =
            hub.registry.tabs().into_iter().filter(|tab| grant.covers(tab)).collect();
        let mut changes: Vec<_> = tabs.iter().map(|tab| tab.changes()).collect();
        let tabs: Vec<_> = tabs.iter().map(|tab| describe(hub, tab)).collect();
        let is_overdue = |tab: &PageTab| {
            tab.is_restorable && tab.info.notices.iter().any(|notice| notice == DOWNTIME_NOTICE)
        };
        let overview = serde_json::to_string(&News::Overview(Overview {
            may_type: !grant.is_view_only,
            may_manage: grant.may_manage(),
            closed: closed.clone(),
            restore_on_start: hub.home.settings().is_ok_and(|settings| settings.restore.on_start),
            asks_to_restore: tabs.iter().any(is_overdue),
            tabs,
        }))?;
        if overview != sent {
            sent.clone_from(&overview);
            page.send(overview).await?;
        }
        tokio::time::sleep(PACE).await;
        // A copy, so that the change is still unseen at the top of the loop.
        let mut listing = listing.clone();
        let any_tab = changes.iter_mut().map(|tab| tab.changed().boxed());
        let _ = select_all(any_tab.chain([listing.changed().boxed()])).await;
    }
}

fn notable(closed: Vec<ClosedTab>) -> Vec<ClosedTab> {
    let is_notable = |tab: &ClosedTab| tab.failure.is_some() || !tab.rescue.is_empty();
    closed.into_iter().rev().filter(is_notable).take(MAX_CLOSED).collect()
}

fn describe(hub: &Hub, tab: &Tab) -> PageTab {
    let (project, feed_changes) =
        tab.read(|state| (state.record.project.clone(), state.feed_changes));
    let info = tab.info(hub);
    PageTab {
        id: tab.id.to_string(),
        project,
        has_chat: janus_harness::known_names().any(|name| name == info.program),
        is_restorable: resting::is_restorable(tab),
        feed_changes,
        info,
    }
}
