//! Gives fetched work a branch, without ever moving one that holds the user's own.

use anyhow::{Context, Result};

use crate::Git;

impl Git {
    /// Points `janus/<label>`, else the next free number of it, at the commit, and says so.
    /// `origin` names where the work comes from: a branch that is still as the last fetch from there
    /// left it may move anywhere, and another only forwards.
    pub async fn land(&self, label: &str, origin: &str, commit: &str) -> Result<String> {
        let marker = format!("refs/janus/fetched/{origin}");
        let last = self.find(&["rev-parse", "--quiet", "--verify", &marker]).await?;
        let worktrees = self.text(&["worktree", "list", "--porcelain"]).await?;
        let mut passed = None;
        for number in 1.. {
            let name = if number == 1 {
                format!("janus/{label}")
            } else {
                format!("janus/{label}-{number}")
            };
            let full = format!("refs/heads/{name}");
            let old = self.find(&["rev-parse", "--quiet", "--verify", &full]).await?;
            if let Some(old) = old.as_ref().filter(|old| *old != commit) {
                let is_behind =
                    self.find(&["merge-base", "--is-ancestor", old, commit]).await?.is_some();
                let is_checked_out =
                    worktrees.lines().any(|line| line.strip_prefix("branch ") == Some(&full));
                if is_checked_out || !is_behind && last.as_ref() != Some(old) {
                    let reason =
                        if is_checked_out { "is checked out" } else { "has other commits" };
                    passed = passed.or(Some(format!(" {name} {reason}, and was left alone.")));
                    continue;
                }
            }
            let old = old.unwrap_or_default();
            self.text(&["update-ref", "-m", "janus fetch", &full, commit, &old])
                .await
                .with_context(|| format!("Cannot make the branch {name}"))?;
            self.text(&["update-ref", &marker, commit]).await?;
            return Ok(format!(
                "Fetched into the branch {name} of {}.{}",
                self.folder().display(),
                passed.unwrap_or_default()
            ));
        }
        unreachable!("some number is free")
    }
}
