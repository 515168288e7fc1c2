//! `sleep.after`: an agent that has been idle for that long goes to sleep, and a message wakes it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_protocol::State;
use janus_protocol::event::Happening;
use janus_protocol::link::calls::{HasDetachedJobs, IsAtRest};
use tokio::time::{Instant, sleep};

use super::wake::{self, Waker};
use crate::tab::{Event, Intent, Kind, Phase, Tab, TabState, Tabs, driver};

/// This never returns.
pub async fn keep(tabs: &Arc<Tabs>) {
    let look_after = |tab: Arc<Tab>| {
        if tab.read(|state| matches!(state.record.kind, Kind::Harness(_))) {
            tokio::spawn(look_after(tabs.clone(), tab));
        }
    };
    let mut last = tabs.events.last();
    tabs.registry.open().into_iter().for_each(look_after);
    loop {
        let news = tabs.events.after(last).await;
        last = news.last;
        let opened = news.events.iter().filter(|it| matches!(it.what, Happening::Opened { .. }));
        opened.filter_map(|event| tabs.registry.get(event.id)).for_each(look_after);
    }
}

async fn look_after(tabs: Arc<Tabs>, tab: Arc<Tab>) {
    loop {
        tab.wait_for(|state| is_idle(state) || is_wanted(state) || state.is_gone()).await;
        if tab.read(TabState::is_gone) {
            return;
        } else if tab.read(is_wanted) {
            // A failure becomes a notice of the tab's, and is not tried again unasked.
            let _ = wake::wake(&tabs, &tab, Waker::default()).await;
            tab.stop_dozing(&tabs);
            continue;
        }
        let entries = tab.read(|state| state.shown.entries);
        tokio::select! {
            () = tab.wait_for(|state| !is_idle(state) || state.shown.entries != entries) => {}
            () = doze_in_time(&tabs, &tab) => {}
        }
    }
}

/// Only a conversation can be opened again where it was, and a server would end with the agent. A
/// failed turn stays in sight.
fn is_idle(state: &TabState) -> bool {
    state.record.phase == Phase::Running
        && state.state() == State::Idle
        && !state.has_failed()
        && state.record.conversation.is_some()
        && state.queue.is_empty()
        && state.passage.is_none()
        && state.shown.status.ports.is_empty()
}

fn is_wanted(state: &TabState) -> bool {
    state.is_about_to_wake() && state.record.phase.is_at_rest() && state.passage.is_none()
}

/// Returns only once it has ended the program.
async fn doze_in_time(tabs: &Arc<Tabs>, tab: &Arc<Tab>) {
    let setting = || -> Option<Duration> { tabs.home.settings().ok()?.sleep.after };
    while let Some(time) = setting() {
        let began = Instant::now();
        sleep(time).await;
        tab.attention.lapse().await;
        if setting() == Some(time)
            && is_at_rest(tab).await.unwrap_or(false)
            && !tab.attention.is_renewed_since(began)
            && tab.read(is_idle)
        {
            tab.amend(tabs, |state| state.record.is_dozing = true);
            return driver::apply(tabs, tab, Event::End(Intent::Sleep));
        }
    }
    std::future::pending().await
}

async fn is_at_rest(tab: &Tab) -> Result<bool> {
    let Some(host) = tab.client() else { return Ok(false) };
    let jobs = HasDetachedJobs { tab: tab.id, workspace: tab.placement().workspace };
    Ok(!host.call(jobs).await? && host.call(IsAtRest { tab: tab.id }).await?)
}
