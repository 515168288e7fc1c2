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
        let mut passed = None;
        for number in 1.. {
            let name = if number == 1 {
                format!("janus/{label}")
            } else {
                format!("janus/{label}-{number}")
            };
            let full = format!("refs/heads/{name}");
            let old = self.find(&["rev-parse", "--quiet", "--verify", &full]).await?;
            let may_move = match &old {
                Some(old) if last.as_ref() != Some(old) => {
                    self.find(&["merge-base", "--is-ancestor", old, commit]).await?.is_some()
                }
                _ => true,
            };
            let obstacle = match old {
                Some(old) if old == commit => None,
                _ if !may_move => Some("has other commits"),
                // Git refuses a branch that any worktree has checked out or is rebasing.
                old => match self.text(&["branch", "--force", "--no-track", &name, commit]).await {
                    Err(_) if old.is_some() => Some("is checked out"),
                    moved => moved
                        .map(|_| None)
                        .with_context(|| format!("Cannot make the branch {name}"))?,
                },
            };
            if let Some(obstacle) = obstacle {
                passed = passed.or(Some(format!(" {name} {obstacle}, and was left alone.")));
                continue;
            }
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
