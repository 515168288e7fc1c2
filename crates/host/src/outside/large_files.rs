//! Moves Git LFS files between a workspace and its origin, with the user's own `git lfs`.
//!
//! The server's token stays outside, since some servers accept it for pushes too.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_protocol::PushRule;

use super::origin::Visit;
use super::wire::DATA;

/// The files pass through the source's own store, so the next workspace finds them there.
fn lfs_git(visit: &Visit) -> Git {
    // The workspace's own `git lfs` has chosen the files already.
    let git = visit.git().with_setting("lfs.fetchinclude", "").with_setting("lfs.fetchexclude", "");
    git.with("GIT_LFS_SKIP_SMUDGE", "0")
}

pub async fn download(visit: &Visit<'_>, id: &str, size: u64) -> Result<bool> {
    ensure!(janus_git::is_object_id(id), "that is no object");
    let git = lfs_git(visit);
    let pointer =
        format!("version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize {size}\n");
    let send = async |content| visit.session.send(DATA, content).await;
    git.read_output(&["lfs", "smudge"], &pointer, send).await.map(|()| true)
}

/// The file's name at the server is worked out here, so it cannot replace another.
pub async fn upload(visit: &Visit<'_>) -> Result<bool> {
    ensure!(
        visit.shared.push_rule()? != PushRule::None,
        "this project's workspaces may not push. A person can allow it with: janus grant {} push own",
        visit.shared.facts.label
    );
    let git = lfs_git(visit);
    let mut cleaning = git.start(&["lfs", "clean"], Stdio::piped())?;
    visit.session.receive(cleaning.stdin.take().context("no pipe")?, u64::MAX).await?;
    let pointer = String::from_utf8(cleaning.wait_with_output().await?.stdout)?;
    let id = pointer.lines().find_map(|line| line.strip_prefix("oid sha256:"));
    let id =
        id.filter(|id| janus_git::is_object_id(id)).context("git lfs did not take the file")?;
    git.text(&["lfs", "push", "--object-id", "origin", id]).await.map(|_| true)
}
