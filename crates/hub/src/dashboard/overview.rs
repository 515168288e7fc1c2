//! All that a page lists, and each change of it.

use anyhow::Result;
use janus_protocol::client::ClosedTab;
use janus_protocol::page::{News, Overview, PageTab};
use tokio::sync::mpsc;

use super::links::Grant;
use crate::listing::Follower;
use crate::recovery::DOWNTIME_NOTICE;
use crate::tab::Tab;
use crate::{Hub, resting};

const MAX_CLOSED: usize = 20;

pub async fn publish(hub: &Hub, grant: Grant, page: &mpsc::Sender<String>) -> Result<()> {
    let mut follower = Follower::new(hub);
    loop {
        let news = match follower.next(|tab| grant.covers(tab).then(|| describe(hub, tab))).await? {
            (tabs, false) => News::Tabs { tabs },
            (tabs, true) => News::Overview(Overview {
                may_type: !grant.is_view_only,
                may_manage: grant.may_manage(),
                closed: if grant.may_manage() {
                    notable(hub.store.closed_tabs(None).await?)
                } else {
                    Vec::new()
                },
                restore_on_start: hub
                    .home
                    .settings()
                    .is_ok_and(|settings| settings.restore.on_start),
                schedules: if grant.may_manage() {
                    crate::schedules::described(hub).await?
                } else {
                    Vec::new()
                },
                notifications: if grant.may_manage() {
                    crate::notifications::all(hub).await?
                } else {
                    Vec::new()
                },
                tabs,
            }),
        };
        page.send(serde_json::to_string(&news)?).await?;
    }
}

fn notable(closed: Vec<ClosedTab>) -> Vec<ClosedTab> {
    let is_notable = |tab: &ClosedTab| tab.failure.is_some() || !tab.rescue.is_empty();
    closed.into_iter().rev().filter(is_notable).take(MAX_CLOSED).collect()
}

fn describe(hub: &Hub, tab: &Tab) -> PageTab {
    let (project, feed_changes) =
        tab.read(|state| (state.record.project.clone(), state.feed_changes));
    let (info, is_restorable) = (tab.info(hub), resting::is_restorable(tab));
    PageTab {
        id: tab.id.to_string(),
        project,
        has_chat: ["agent", "joined"].contains(&info.kind.as_str())
            || janus_harness::known_names().any(|name| name == info.program),
        is_restorable,
        is_closing: tab.closing.is_cancelled(),
        is_overdue: is_restorable && info.notices.iter().any(|notice| notice == DOWNTIME_NOTICE),
        feed_changes,
        info,
    }
}
