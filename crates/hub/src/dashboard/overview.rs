//! All that a page lists, and each change of it.

use anyhow::Result;
use janus_protocol::client::ClosedTab;
use janus_protocol::page::{News, Overview, PageTab};
use tokio::sync::mpsc;

use crate::access::Grant;
use crate::api::{self, Hub};
use crate::control::listing::Follower;
use crate::tab::{Kind, Notice, Tab, Tabs, refusal_notice};
use crate::teams::{notifications, schedules};

const MAX_CLOSED: usize = 20;
/// This many tabs that closed with nothing to report are offered for reopening.
const MAX_PLAIN_CLOSED: usize = 5;

pub async fn publish(hub: &Hub, grant: Grant, page: &mpsc::Sender<String>) -> Result<()> {
    if !grant.is_view_only {
        hub.ports.previews.listen().unwrap_or_else(janus_sys::log);
    }
    let mut follower = Follower::new(&hub.tabs.registry);
    loop {
        let news = match follower
            .next(|tab| grant.covers(tab).then(|| describe(&hub.tabs, tab, grant)))
            .await?
        {
            (tabs, false) => News::Tabs { tabs },
            (tabs, true) => News::Overview(overview(hub, grant, tabs).await?),
        };
        page.send(serde_json::to_string(&news)?).await?;
    }
}

/// Returns the last messages for a page, once a person has stopped Janus.
pub async fn farewell(hub: &Hub, grant: Grant) -> Result<[News; 2]> {
    let listed = hub.tabs.registry.listed();
    let tabs =
        listed.iter().filter(|tab| grant.covers(tab)).map(|tab| describe(&hub.tabs, tab, grant));
    Ok([News::Overview(overview(hub, grant, tabs.collect()).await?), News::Stopped])
}

async fn overview(hub: &Hub, grant: Grant, tabs: Vec<PageTab>) -> Result<Overview> {
    let mut overview = Overview {
        may_type: !grant.is_view_only,
        may_manage: grant.may_manage(),
        tabs,
        closed: Vec::new(),
        schedules: Vec::new(),
        notifications: Vec::new(),
    };
    if grant.may_manage() {
        overview.closed = notable(api::closed_tabs(&hub.tabs).await?);
        overview.schedules = schedules::described(&hub.teams).await?;
        overview.notifications = notifications::all(&hub.tabs).await?;
    }
    Ok(overview)
}

fn notable(closed: Vec<ClosedTab>) -> Vec<ClosedTab> {
    let is_notable = |tab: &ClosedTab| tab.failure.is_some() || !tab.rescue.is_empty();
    let (notable, plain): (Vec<_>, Vec<_>) = closed.into_iter().rev().partition(is_notable);
    let latest = plain.into_iter().filter(|tab| tab.can_reopen).take(MAX_PLAIN_CLOSED);
    notable.into_iter().take(MAX_CLOSED).chain(latest).collect()
}

fn describe(tabs: &Tabs, tab: &Tab, grant: Grant) -> PageTab {
    let mut info = tab.info(tabs);
    // The page offers each refusal with a button, in place of the command.
    for refusal in &info.status.refused {
        let notice = refusal_notice(*refusal, &info.label);
        info.notices.retain(|other| *other != notice);
        info.notice_details.retain(|other| other.text != notice);
    }
    if grant.is_view_only {
        info.status.ports.iter_mut().for_each(|port| port.url = None);
    }
    tab.read(|state| {
        let record = &state.record;
        let is_restorable = record.phase.is_restorable();
        PageTab {
            project: record.project.clone(),
            has_chat: match &record.kind {
                Kind::Shell | Kind::Joined => true,
                Kind::Harness(harness) => {
                    janus_harness::known_names().any(|name| name == harness.name)
                }
                Kind::Navigator | Kind::Stopover => false,
            },
            is_restorable,
            is_closing: record.phase.is_closing(),
            is_overdue: is_restorable && record.notices.contains(&Notice::DownTooLong),
            feed_changes: state.feed_changes,
            info,
        }
    })
}
