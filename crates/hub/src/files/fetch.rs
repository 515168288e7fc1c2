//! `fetch`. The host's pack goes straight from the link into git, and is never held whole.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_git::{Git, Work};
use janus_protocol::client::Reply;
use janus_protocol::link::calls::{Pack, Packed};
use janus_protocol::stream::Stream;
use janus_protocol::{Failure, Reporter, Step, TabId};
use tokio::io::AsyncWriteExt;

use super::{project_of, reach};
use crate::tab::{Tab, Tabs};

pub async fn fetch(tabs: &Arc<Tabs>, tab: &Tab, message: Option<String>) -> Result<Reply> {
    let git = project_of(tab).await?;
    let packed = tab.with_progress(Step::Reading, async |progress| {
        transfer(tabs, tab, &git, message, progress).await
    });
    let packed = packed.await;
    ensure!(
        packed.is_ok() || !tab.is_closing(),
        "{tab} was closed during the fetch. `janus rescue list` shows where its work is."
    );
    land(&git, (tab.id, &tab.label()), packed?).await
}

/// Lets a reopened tab's fetches go on in the branch that the closed tab's went to.
pub async fn continue_from(closed: TabId, tab: &Tab) -> Result<()> {
    let Ok(git) = project_of(tab).await else { return Ok(()) };
    git.continue_landings(&closed.to_string(), &tab.id.to_string()).await
}

/// Makes a branch of a pack that has been stored.
pub async fn land(git: &Git, (id, tab): (TabId, &str), packed: Packed) -> Result<Reply> {
    let Packed { commit, is_of_edits, has_changes, left_out } = packed;
    ensure_whole(git, &commit).await?;
    let (has_work, origin) = (has_changes || !left_out.is_empty(), id.to_string());
    if !has_work && git.last_landed(&origin).await?.is_some_and(|last| last != commit) {
        let done =
            format!("{tab} has no changes now. What the last fetch brought is left as it is.");
        return Ok(Reply::Report { done: vec![done], problems: Vec::new() });
    }
    let landed = git.land(tab, &origin, Work { commit: &commit, is_of_edits }).await?;
    let done = match has_work {
        true => landed,
        false => {
            format!("{tab} has no changes, so only the commit that it is at came. {landed}")
        }
    };
    let problem = |name| {
        format!(
            "The work inside {name} did not come. If that is a repository of its own or a file that Git \
             LFS holds, push it from the tab. Otherwise it cannot be read: check its owner and mode."
        )
    };
    Ok(Reply::Report { done: vec![done], problems: left_out.iter().map(problem).collect() })
}

async fn transfer(
    tabs: &Arc<Tabs>,
    tab: &Tab,
    git: &Git,
    message: Option<String>,
    progress: &Reporter,
) -> Result<Packed> {
    let project = git.kinship_for_fetch(&tab.id.to_string()).await?;
    let (host, root) = reach(tabs, tab).await?;
    let receiving = async |stream: &mut Stream| receive(git, stream, progress).await;
    let (packed, ()) =
        match host.call_with_stream(Pack { root, project, message }, progress, receiving).await {
            Err(error) if error.is::<Failure>() => return Err(tabs.session_of(tab).blame(error)),
            result => {
                result.with_context(|| format!("Cannot fetch into {}", git.folder().display()))?
            }
        };
    Ok(packed)
}

async fn ensure_whole(git: &Git, commit: &str) -> Result<()> {
    ensure!(janus_git::is_object_id(commit), "The host named no commit.");
    // Storing a pack does not check that all which the commit needs has come.
    let check = git.text(&["rev-list", "--objects", "--quiet", commit, "--not", "--all"]).await;
    check.with_context(|| {
        format!(
            "Some of what the work builds on is not in the project, as when the workspace is a \
             shallow clone. Run `git fetch origin` in {}, then try again",
            git.folder().display()
        )
    })?;
    Ok(())
}

async fn receive(git: &Git, stream: &mut Stream, progress: &Reporter) -> Result<()> {
    let Some(first) = stream.read().await? else { return Ok(()) };
    let advance = |done| progress.report(Step::Receiving, first.len() as u64 + done, None);
    git.store_pack("fetch", async |mut input| {
        input.write_all(&first).await?;
        stream.read_into(input, u64::MAX, advance).await
    })
    .await
}
