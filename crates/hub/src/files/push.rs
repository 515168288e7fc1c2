//! `push`. A branch of the project goes into a tab's workspace, as a parcel of refs alone.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_protocol::Step;
use janus_protocol::client::{Manifest, Reply};
use janus_protocol::files::Root;
use janus_protocol::link::calls::{ListKnown, SendParcel};
use janus_protocol::link::{Kinship, Receiver, Scope, Sender};

use super::{project_of, reach};
use crate::tab::{Tab, Tabs, carry};

pub async fn push(tabs: &Arc<Tabs>, tab: &Tab, reference: Option<String>) -> Result<Reply> {
    let git = project_of(tab).await?;
    let (parcel, reply) = plan(&git, &tab.label(), manifest(tabs, tab).await?, reference).await?;
    let id = tab.placement().workspace.context("The tab has no workspace.")?;
    let (from, to) = (tabs.local_session(), tabs.session_of(tab));
    let pushing = async |progress: &_| {
        carry((&from, parcel), (&to, Receiver::Workspace { id }), progress).await
    };
    tab.with_progress(Step::Sending, pushing).await.map(|_| reply)
}

pub async fn manifest(tabs: &Arc<Tabs>, tab: &Tab) -> Result<Manifest> {
    let known = match reach(tabs, tab).await? {
        (host, Root::Workspace { id }) => Some(host.call(ListKnown { id }).await?),
        _ => None,
    };
    Ok(Manifest { tab: tab.id, origin: tab.placement().clone.map(|clone| clone.origin), known })
}

/// Returns the call that makes the parcel, and what to say once it has arrived.
pub async fn plan(
    git: &Git,
    label: &str,
    Manifest { origin, known, .. }: Manifest,
    reference: Option<String>,
) -> Result<(SendParcel, Reply)> {
    let (name, commit) = git.as_local_branch(reference.as_deref()).await?;
    let known = known.with_context(|| {
        format!("{label} runs in your own checkout, so it has your commits already.")
    })?;
    let landmarks = known.get("").cloned().unwrap_or_default();
    ensure!(
        git.is_related(&Kinship { origin, landmarks }).await?,
        "The workspace of {label} has no commit in common with {}, so nothing was pushed.",
        git.folder().display()
    );
    let sender = Sender::Checkout { path: git.folder().display().to_string() };
    let parcel =
        SendParcel { sender, scope: Scope::Branch(reference), known, conversations: Vec::new() };
    let text =
        format!("{label} has {commit:.10} as {name} now, and can merge it or rebase onto it.");
    Ok((parcel, Reply::Text { text }))
}
