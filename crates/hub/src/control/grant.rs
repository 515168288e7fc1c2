//! `grant`. The tab's own machine keeps the setting, since that is where it is enforced.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_protocol::link::calls::AddGrant;
use janus_protocol::{Grant, PushRule, plain_line};

use crate::tab::{Tab, Tabs};

/// Returns what was done, and from when it holds.
pub async fn grant(tabs: &Arc<Tabs>, tab: &Tab, grant: Grant) -> Result<String> {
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
    let when = match grant {
        _ if !placement.is_isolated() => format!("{tab} is not isolated, and did not need it."),
        Grant::Push(PushRule::All) => "It holds at once. Every workspace of that project can now \
            rewrite or delete any branch, the default one too. To undo it, grant push own."
            .into(),
        Grant::Push(_) => "It holds at once.".into(),
        _ => format!("To give it to {tab} now: janus sleep {tab}; janus wake {tab}"),
    };
    let written = plain_line(&host.call(AddGrant { id, grant }).await?);
    let machine = placement.machine().map(|machine| format!(" on {machine}")).unwrap_or_default();
    Ok(format!("{written}{machine}.\n{when}"))
}
