//! `wait`.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use janus_command::Wait;
use janus_protocol::client::{List, Reply, Request};
use janus_protocol::{Failure, FailureCode, State};

use crate::{hub, print};

/// A shorter timeout would run out before the hub could say that the wait is already over.
const MIN_TIMEOUT: Duration = Duration::from_millis(250);

pub async fn run(wait: Wait) -> Result<()> {
    let Some(limit) = wait.timeout else { return report(&wait).await };
    let timed_out = |_| {
        Failure::with_code(
            FailureCode::TimedOut,
            format!("Timed out after {} s.", limit.as_secs_f64()),
        )
    };
    tokio::time::timeout(limit.max(MIN_TIMEOUT), report(&wait)).await.map_err(timed_out)?
}

/// Prints each tab's state as it gets there.
async fn report(wait: &Wait) -> Result<()> {
    let ids = OnceCell::new();
    // A hub that restarts is asked again, and by then a label may be another tab's.
    let learn_ids = async {
        if let Ok(listing) = hub::query(List {}).await {
            let _ = ids.set(listing.tabs.into_iter().map(|tab| (tab.label, tab.id)).collect());
        }
        std::future::pending().await
    };
    tokio::select! {
        biased;
        result = report_each(wait, &ids) => result,
        never = learn_ids => never,
    }
}

async fn report_each(wait: &Wait, ids: &OnceCell<HashMap<String, String>>) -> Result<()> {
    let one = async |label: &String| {
        let name = || ids.get().and_then(|ids| ids.get(label)).unwrap_or(label).clone();
        until(name, wait.states.clone(), wait.text.clone()).await
    };
    if let ([label], false) = (&wait.labels[..], wait.is_for_any) {
        return print::text(one(label).await?.name());
    }
    if wait.is_for_any {
        // A label that names no open tab must not lose the race, and go unreported.
        let tabs = hub::outlasting(async || hub::query(List {}).await).await?.tabs;
        let is_open = |name: &String| tabs.iter().any(|tab| [&tab.label, &tab.id].contains(&name));
        if let Some(label) = wait.labels.iter().find(|label| !is_open(label)) {
            one(label).await?;
        }
    }
    let mut waits: FuturesUnordered<_> =
        wait.labels.iter().map(|label| async move { (label, one(label).await) }).collect();
    let mut problems = Vec::new();
    while let Some((label, result)) = waits.next().await {
        let result = match result.map_err(Failure::from) {
            Err(failure) if failure.code == FailureCode::Disconnected => return Err(failure.into()),
            result => result,
        };
        print::text(&format!(
            "{label} {}",
            result.as_ref().map_or("failed", |state| state.name())
        ))?;
        problems.extend(result.err().map(|failure| failure.message));
        if wait.is_for_any {
            break;
        }
    }
    ensure!(problems.is_empty(), problems.join("\n"));
    Ok(())
}

/// `name` gives the tab's label or id, each time that a hub is asked.
pub async fn until(
    name: impl Fn() -> String,
    states: Vec<State>,
    text: Option<String>,
) -> Result<State> {
    let request = || Request::Wait { label: name(), states: states.clone(), text: text.clone() };
    match hub::outlasting(async || hub::ask(request()).await).await? {
        Reply::State { state } => Ok(state),
        _ => anyhow::bail!("The hub named no state."),
    }
}
