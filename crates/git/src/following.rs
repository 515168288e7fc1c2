//! Makes a tab's later work follow what the user has merged of its earlier work.
//!
//! Each fetch of uncommitted work makes a new commit beside the last. Merging one after the other
//! would conflict wherever the agent has gone on in the same lines.

use std::collections::HashSet;

use anyhow::Result;

use crate::{Git, Work};

const MAX_BRANCHES: usize = 200;
const MESSAGE: &str = "Merge a tab's work with what was fetched of it before\n";

/// How a fetch stands to the earlier fetches that the user has merged.
pub(crate) enum Sequel {
    /// This commit has the work's files, and descends from all that the user has merged.
    Joined(String),
    /// The tab has undone its changes to this file, which the user has merged. Merging a commit
    /// that joins the two would undo them for the user too, and say nothing.
    Apart { undone: String },
}

impl Git {
    /// Relates the work to what the user's own branches have of `last`.
    pub(crate) async fn following(&self, last: &str, work: Work<'_>) -> Result<Sequel> {
        let commit = work.commit;
        let as_it_is = || Ok(Sequel::Joined(commit.into()));
        if self.is_ancestor(last, commit).await? {
            return as_it_is();
        }
        if work.is_of_edits && self.substance(last).await? == self.substance(commit).await? {
            return Ok(Sequel::Joined(last.into()));
        }
        let Some(taken) = self.part_in_own_branches(last).await? else { return as_it_is() };
        let base = self.find(&["merge-base", &taken, commit]).await?;
        let Some(base) = base.filter(|base| *base != taken) else { return as_it_is() };
        let (earlier, later, since) = tokio::try_join!(
            self.changed_paths(&base, &taken),
            self.changed_paths(&base, commit),
            self.changed_paths(&taken, commit)
        )?;
        // Only a commit that Janus made may give way to another with the same files.
        if since.is_empty()
            && work.is_of_edits
            && self.is_ancestor(&format!("{commit}^"), &taken).await?
        {
            return Ok(Sequel::Joined(taken));
        } else if let Some(undone) = earlier.difference(&later).min() {
            return Ok(Sequel::Apart { undone: String::from_utf8_lossy(undone).into() });
        }
        let tree = format!("{commit}^{{tree}}");
        self.as_janus()
            .text_given(&["commit-tree", &tree, "-p", commit, "-p", &taken], MESSAGE)
            .await
            .map(Sequel::Joined)
    }

    /// Returns the commit's tree, parents and message, which is all of it but who made it and when.
    async fn substance(&self, commit: &str) -> Result<String> {
        self.text(&["rev-list", "-1", "--format=%T %P%n%B", commit, "--"])
            .await
            .map(|text| text.lines().skip(1).collect())
    }

    /// Returns the newest commit that `last` shares with a branch that no fetch has made.
    async fn part_in_own_branches(&self, last: &str) -> Result<Option<String>> {
        let listing =
            ["for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads"];
        let listing = self.text(&listing).await?;
        let is_fetched = |name: &&str| {
            name.starts_with("refs/heads/janus/") || name.starts_with("refs/heads/janus-")
        };
        let own: Vec<_> =
            listing.lines().filter(|name| !is_fetched(name)).take(MAX_BRANCHES).collect();
        if own.is_empty() {
            return Ok(None);
        }
        self.find(&[&["merge-base", last], &own[..]].concat()).await
    }

    async fn changed_paths(&self, from: &str, to: &str) -> Result<HashSet<Vec<u8>>> {
        let listing =
            ["diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", from, to];
        let names = self.bytes_given(&listing, &[]).await?;
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect())
    }
}
