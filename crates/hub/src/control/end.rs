//! `sleep`, `stop-all` and `close` for one tab. Each takes effect even if its caller leaves.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use janus_command::text::closing_report;
use janus_protocol::client::{ClosedTab, Reply};
use janus_protocol::link::Disposal;

use crate::tab::{Event, Intent, Phase, Tab, TabState, Tabs, driver};

const UNSTORED: &str = "This is done, but not yet stored. Janus keeps trying, so free some space \
    before you stop or restart it";

/// Ends the program and keeps the tab. If the host is out of reach, that happens at the next
/// contact.
pub async fn end(tabs: &Arc<Tabs>, tab: &Arc<Tab>, intent: Intent) -> Result<()> {
    tab.ensure_program()?;
    // The program's first status can come a moment before the word that it has started.
    tab.wait_for(|state| state.record.phase != Phase::Launching || !state.is_hosted()).await;
    tab.ensure_open()?;
    if tab.phase() == Phase::Launching {
        bail!("{tab} has not started yet. Wait for it, or close it.");
    }
    tab.stop_dozing(tabs);
    driver::apply(tabs, tab, Event::End(intent));
    let wanted = match intent {
        Intent::Sleep => "asleep",
        Intent::Stop | Intent::Move => "stopped",
    };
    let out_of_reach =
        || format!("{tab} is out of reach. It will be {wanted} at the next contact.");
    until_removed(tabs, tab).await.with_context(out_of_reach)??;
    tabs.store.flush().await.context(UNSTORED)
}

/// Waits until the tab is off its host. Returns `None` if that is out of reach.
pub async fn until_removed(tabs: &Arc<Tabs>, tab: &Tab) -> Option<Result<()>> {
    let removed = tab.until(|state| match state.record.phase {
        Phase::Ending(_) => state.task_result(),
        _ => Some(Ok(())),
    });
    tokio::select! {
        biased;
        result = removed => Some(result.map_err(Into::into)),
        () = async { tabs.session_of(tab).is_out_of_reach().await } => None,
    }
}

pub async fn close_as(tabs: &Arc<Tabs>, chosen: &[Arc<Tab>], disposal: Disposal) -> Result<Reply> {
    let is_copying = |state: &TabState| {
        state.is_arriving() && chosen.iter().any(|tab| Some(tab.id) == state.parent)
    };
    if let Some(fork) =
        tabs.registry.matching(is_copying).first().filter(|_| disposal == Disposal::Discard)
    {
        bail!(
            "{fork} is still copying that work, so nothing was closed. Try again once it has started."
        );
    }
    for tab in chosen.iter().filter(|tab| disposal == Disposal::Discard && !tab.is_closing()) {
        tab.amend(tabs, |state| state.record.disposal = disposal);
    }
    Ok(close(tabs, chosen).await)
}

/// Closing a tab whose close already waits for its host hides it.
pub async fn close(tabs: &Arc<Tabs>, chosen: &[Arc<Tab>]) -> Reply {
    for tab in chosen {
        let is_linked =
            tabs.hosts.session(tab.host()).is_some_and(|session| session.client().is_some());
        if tab.is_closing() && !is_linked && !tab.placement().is_local() {
            tabs.hide(tab);
        }
        driver::apply(tabs, tab, Event::Close { failure: None });
    }
    let (mut closed, mut problems) = (Vec::new(), Vec::new());
    for result in join_all(chosen.iter().map(|tab| until_closed(tabs, tab))).await {
        match result {
            Ok(tab) => closed.push(tab),
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    if let Err(error) = tabs.store.flush().await.context(UNSTORED) {
        problems.push(format!("{error:#}"));
    }
    if problems.is_empty() {
        return Reply::Closed { tabs: closed };
    }
    Reply::Report { done: vec![closed.iter().map(closing_report).collect()], problems }
}

/// Also returns when the close has to wait for a host that is out of reach.
async fn until_closed(tabs: &Tabs, tab: &Tab) -> Result<ClosedTab> {
    let finished = tab.until(|state| match state.is_waiting_to_close() {
        true => Some(Ok(())),
        false => state.task_result(),
    });
    finished
        .await
        .with_context(|| format!("{tab} is not closed yet. `janus close {tab}` tries again"))?;
    tab.record().as_closed(&tabs.recorder).context("The tab did not close.")
}
