//! Gives fetched work a branch, without ever moving one that holds the user's own.

use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::link::Kinship;
use walkdir::{DirEntry, WalkDir};

use crate::Git;
use crate::following::Sequel;

/// How many of the latest commits are compared with work that may be among them.
const MAX_COMMITS_COMPARED: &str = "--max-count=10000";
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
/// Each version of git refuses to move a branch that is in use with one of these.
const IN_USE: [&str; 2] = ["cannot force update the branch", "cannot force update the current"];

/// The newest commit of a tab's work.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub commit: &'a str,
    /// Janus made it of what was not committed.
    pub is_of_edits: bool,
}

/// Why a branch cannot take the work.
enum Obstacle {
    OtherCommits,
    CheckedOut,
    BranchesBelow,
}

impl Obstacle {
    fn describe(&self, branch: &str) -> String {
        let reason = match self {
            Self::OtherCommits => "has other commits",
            Self::CheckedOut => "is checked out",
            Self::BranchesBelow => "is a folder of other branches",
        };
        format!(" {branch} {reason}, and was left alone.")
    }
}

impl Git {
    /// Points `janus/<label>`, else the next free number of it, at the commit, and says so once
    /// that is on the disk. `origin` names where the work comes from. A branch that is still as the
    /// last fetch from there left it may move anywhere, and any other branch only forwards.
    pub async fn land(&self, label: &str, origin: &str, work: Work<'_>) -> Result<String> {
        let (marker, last) = (marker_of(origin), self.last_landed(origin).await?);
        let sequel = match &last {
            Some(last) => self.following(last, work).await?,
            None => Sequel::Joined(work.commit.into()),
        };
        let commit = if let Sequel::Joined(commit) = &sequel { commit } else { work.commit };
        // A branch called `janus` leaves no room for a folder of that name.
        let separator = if self.resolve("refs/heads/janus").await?.is_some() { '-' } else { '/' };
        let stem = format!("janus{separator}{}", as_part_of_a_ref(label));
        let (mut branch, mut number, mut passed_over) = (stem.clone(), 1, None);
        while let Some(obstacle) = self.move_branch(&branch, commit, last.as_deref()).await? {
            passed_over.get_or_insert(obstacle.describe(&branch));
            number += 1;
            branch = format!("{stem}-{number}");
            // The fetch that first went to this branch has said why.
            if last.is_some() && self.resolve(&format!("refs/heads/{branch}")).await? == last {
                passed_over = None;
            }
        }
        self.clear_stale_locks(&marker).await?;
        self.text(&["update-ref", &marker, commit]).await?;
        self.sync_refs(&[&format!("refs/heads/{branch}"), &marker]).await?;
        let mut remarks = passed_over.unwrap_or_default();
        if let Some(last) = last
            && !self.is_ancestor(&last, commit).await?
        {
            remarks += &format!(" The fetch before this one is commit {last:.12}.");
        }
        if let Sequel::Apart { undone } = &sequel {
            remarks += &format!(
                " The tab has undone its changes to {undone:?}, which you have merged. \
                 Merging this branch will not undo them, and may conflict in other files that you have merged; \
                 `git merge -X theirs` takes the tab's side there."
            );
        }
        Ok(format!("Fetched into the branch {branch} of {}.{remarks}", self.folder().display()))
    }

    /// Returns the commit that last landed from `origin`.
    pub async fn last_landed(&self, origin: &str) -> Result<Option<String>> {
        self.resolve(&marker_of(origin)).await
    }

    /// Returns what this repository has, for a fetch from `origin`. The sender does not keep the commit
    /// that it made of its edits last time, so the large files of that are named as well.
    pub async fn kinship_for_fetch(&self, origin: &str) -> Result<Kinship> {
        let (mut kinship, last) = tokio::try_join!(self.kinship(), self.last_landed(origin))?;
        if let Some(last) = last {
            kinship.landmarks.extend(self.largest_files(&last).await?);
        }
        Ok(kinship)
    }

    /// Lets the fetches from `origin` go on where those from `earlier` ended.
    pub async fn continue_landings(&self, earlier: &str, origin: &str) -> Result<()> {
        if let Some(last) = self.last_landed(earlier).await? {
            self.text(&["update-ref", &marker_of(origin), &last]).await?;
        }
        Ok(())
    }

    pub async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        Ok(self.find(&["merge-base", "--is-ancestor", older, newer]).await?.is_some())
    }

    async fn move_branch(
        &self,
        branch: &str,
        commit: &str,
        last_fetched: Option<&str>,
    ) -> Result<Option<Obstacle>> {
        let full = format!("refs/heads/{branch}");
        self.clear_stale_locks(&full).await?;
        let moving = ["branch", "--force", "--no-track", branch, commit];
        let Some(old) = self.resolve(&full).await? else {
            if !self.text(&["for-each-ref", "--count=1", &format!("{full}/")]).await?.is_empty() {
                return Ok(Some(Obstacle::BranchesBelow));
            }
            self.text(&moving).await.with_context(|| format!("Cannot make the branch {branch}"))?;
            return Ok(None);
        };
        if old == commit {
            return Ok(None);
        }
        let may_move = last_fetched == Some(&old) || self.is_ancestor(&old, commit).await?;
        if !may_move {
            return Ok(Some(Obstacle::OtherCommits));
        }
        // Git refuses a branch that any worktree has checked out or is rebasing, and only its
        // words tell that from another failure.
        match self.text(&moving).await {
            Ok(_) => Ok(None),
            Err(error)
                if IN_USE.iter().any(|words| error.to_string().to_lowercase().contains(words)) =>
            {
                Ok(Some(Obstacle::CheckedOut))
            }
            Err(error) => Err(error.context(format!("Cannot move the branch {branch}"))),
        }
    }

    /// Removes the locks that a crash or a power cut left on one of Janus's own refs, or in a folder
    /// of them. A git that still runs holds such a lock only for a moment.
    pub async fn clear_stale_locks(&self, name: &str) -> Result<()> {
        let path = self.common_folder().await?.join(name);
        let below = WalkDir::new(&path).into_iter().flatten().map(DirEntry::into_path);
        let locks: Vec<_> =
            below.filter(|path| path.extension() == Some("lock".as_ref())).collect();
        for lock in locks.into_iter().chain([path.with_added_extension("lock")]) {
            let made = || lock.metadata().and_then(|metadata| metadata.modified()).ok();
            let Some(first) = made() else { continue };
            let age = first.elapsed().unwrap_or_default();
            tokio::time::sleep(LOCK_PATIENCE.saturating_sub(age)).await;
            if made() == Some(first) {
                // If this fails, git names the lock.
                let _ = std::fs::remove_file(&lock);
            }
        }
        Ok(())
    }

    async fn resolve(&self, name: &str) -> Result<Option<String>> {
        self.find(&["rev-parse", "--quiet", "--verify", name]).await
    }

    /// Returns a commit with exactly this tree, among those that `refs` reach and `base` does not.
    /// Each commit that Janus makes of the same uncommitted work has another id, but the same tree.
    pub async fn find_tree(&self, tree: &str, base: &str, refs: &[&str]) -> Option<String> {
        let listing = ["rev-list", MAX_COMMITS_COMPARED, "--format=%T %H"];
        let commits = self.text(&[&listing, refs, &["--not", base, "--"]].concat()).await.ok()?;
        commits.lines().find_map(|line| Some(line.strip_prefix(tree)?.trim().into()))
    }
}

fn marker_of(origin: &str) -> String {
    format!("refs/janus/fetched/{origin}")
}

/// A label may end in `.` or `.lock`, which the name of a ref may not.
fn as_part_of_a_ref(label: &str) -> String {
    let label = label.trim_end_matches('.');
    label.strip_suffix(".lock").map_or(label.into(), |start| format!("{start}-lock"))
}
