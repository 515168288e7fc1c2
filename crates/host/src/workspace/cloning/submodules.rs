//! Fills a clone's submodules.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use janus_git::Git;

/// They come from the source's own checkouts, with no network. The folder of each that is
/// filled is added to `filled`. Returns the paths that stay empty.
pub async fn fill(git: &Git, source: &Path, filled: &mut Vec<PathBuf>) -> Result<Vec<String>> {
    let mut empty = Vec::new();
    if !git.folder().join(".gitmodules").exists() {
        return Ok(empty);
    }
    let listing = git
        .find(&[
            "config",
            "--file",
            ".gitmodules",
            "--null",
            "--get-regexp",
            r"^submodule\..*\.path$",
        ])
        .await?;
    for (key, path) in
        listing.unwrap_or_default().split('\0').filter_map(|entry| entry.split_once('\n'))
    {
        let (copy, own) = (source.join(path), git.exactly_at(&git.folder().join(path)));
        let url = format!("{}url", key.trim_end_matches("path"));
        let filling = async {
            ensure!(copy.join(".git").exists());
            // Given a plain path, git would link the objects.
            let address = format!("file://{}", copy.display()).replace('%', "%25");
            git.text(&["config", "--", &url, &address]).await?;
            git.text(&["config", "--", &format!("{}active", key.trim_end_matches("path")), "true"])
                .await?;
            let updated =
                git.text(&["submodule", "--quiet", "update", "--checkout", "--", path]).await;
            git.text(&["submodule", "--quiet", "sync", "--", path]).await?;
            updated?;
            // The source has these commits, so closing need not keep the workspace for them.
            let tips = own.text(&["rev-list", "--no-walk", "--all", "--reflog"]).await?;
            let updates: String =
                tips.lines().map(|id| format!("update refs/remotes/janus/{id} {id}\n")).collect();
            own.text_given(&["update-ref", "--stdin"], &updates).await?;
            git.lend_identity(&own).await?;
            filled.push(own.folder().into());
            Box::pin(fill(&own, &copy, filled)).await
        };
        match filling.await {
            Ok(inner) => empty.extend(inner.into_iter().map(|inner| format!("{path}/{inner}"))),
            Err(_) => empty.push(path.into()),
        }
    }
    Ok(empty)
}
