//! `grant`. The tab's own machine keeps the setting, since that is where it is enforced.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use janus_protocol::link::calls::AddGrant;
use janus_protocol::{Destination, Grant, PushRule, plain_line};

use crate::tab::{Placement, Tab, Tabs};

const OTHERS_TIMEOUT: Duration = Duration::from_secs(2);

/// Returns what was done, and from when it holds.
pub async fn grant(tabs: &Arc<Tabs>, tab: &Tab, grant: Grant) -> Result<String> {
    tab.ensure_not_adopted()?;
    let placement = tab.placement();
    let id = placement.workspace.with_context(|| {
        format!("{tab} has no workspace, so it already reaches all that you can.")
    })?;
    ensure!(
        placement.clone.is_some(),
        "{tab} has no workspace yet. Try again once it has started."
    );
    let host = tabs.session_of(tab).reach().await;
    let host =
        host.with_context(|| format!("The link to {tab} is down. Try again once it is back."))?;
    let listens_on =
        |port| tab.read(|state| state.shown.status.ports.iter().any(|own| own.port == port));
    let when = match grant {
        _ if !placement.is_isolated() => format!("{tab} is not isolated, and did not need it."),
        Grant::Push(PushRule::All) => "It holds at once. Every workspace of that project can now \
            rewrite or delete any branch, the default one too. To undo it, grant push own."
            .into(),
        Grant::Port(Destination { address: Some(address), .. })
            if placement.is_offline() && !address.is_loopback() =>
        {
            format!("{tab} is offline, and reaches only ports of its machine's loopback.")
        }
        Grant::Port(Destination { address: None, port }) if listens_on(port) => {
            format!(
                "{tab} listens on {port} itself, so this holds once that server has stopped. It cannot listen there again."
            )
        }
        Grant::Port(Destination { address: None, port }) => {
            format!(
                "It holds at once. The project's workspaces can no longer listen on {port} themselves."
            )
        }
        Grant::Push(_) | Grant::Port(_) => "It holds at once.".into(),
        _ => format!("To give it to {tab} now: janus sleep {tab}; janus wake {tab}"),
    };
    let written = plain_line(&host.call(AddGrant { id, grant: grant.clone() }).await?);
    if let Grant::Port(_) = grant {
        tell_other_workspaces(tabs, &placement, &grant).await;
    }
    let machine = placement.machine().map(|machine| format!(" on {machine}")).unwrap_or_default();
    Ok(format!("{written}{machine}.\n{when}"))
}

/// The project's other workspaces there may have hosts of their own. One that is missed here reads
/// the settings at its next refusal.
async fn tell_other_workspaces(tabs: &Tabs, own: &Placement, grant: &Grant) {
    let source = |placement: &Placement| placement.clone.as_ref().map(|clone| clone.source.clone());
    let mut others = HashMap::new();
    for tab in tabs.registry.open() {
        let other = tab.placement();
        if other.machine() == own.machine()
            && source(&other) == source(own)
            && other.workspace != own.workspace
        {
            others.extend(other.workspace.zip(tab.client()));
        }
    }
    let calls = others.iter().map(|(&id, host)| host.call(AddGrant { id, grant: grant.clone() }));
    let _ = tokio::time::timeout(OTHERS_TIMEOUT, join_all(calls)).await;
}
