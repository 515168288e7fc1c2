//! `push`. A branch of the project goes into a tab's workspace, as a parcel of refs alone.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use janus_protocol::Step;
use janus_protocol::client::Reply;
use janus_protocol::files::Root;
use janus_protocol::link::calls::{ListKnown, SendParcel};
use janus_protocol::link::{Kinship, Receiver, Scope, Sender};

use super::{project_of, reach};
use crate::tab::{Tab, Tabs, carry};

pub async fn push(tabs: &Arc<Tabs>, tab: &Tab, reference: Option<String>) -> Result<Reply> {
    let git = project_of(tab).await?;
    let (name, commit) = git.as_local_branch(reference.as_deref()).await?;
    let (host, Root::Workspace { id }) = reach(tabs, tab).await? else {
        bail!("{tab} runs in your own checkout, so it has your commits already.")
    };
    let known = host.call(ListKnown { id }).await?;
    let origin = tab.placement().clone.map(|clone| clone.origin);
    let landmarks = known.get("").cloned().unwrap_or_default();
    ensure!(
        git.is_related(&Kinship { origin, landmarks }).await?,
        "The workspace of {tab} has no commit in common with {}, so nothing was pushed.",
        git.folder().display()
    );
    let sender = Sender::Checkout { path: git.folder().display().to_string() };
    let parcel =
        SendParcel { sender, scope: Scope::Branch(reference), known, conversations: Vec::new() };
    let (from, to) = (tabs.local_session(), tabs.session_of(tab));
    let pushing = async |progress: &_| {
        carry((&from, parcel), (&to, Receiver::Workspace { id }), progress).await
    };
    tab.with_progress(Step::Sending, pushing).await?;
    let text = format!("{tab} has {commit:.10} as {name} now, and can merge it or rebase onto it.");
    Ok(Reply::Text { text })
}
