//! What two repositories have in common, and where a workspace's own work begins.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::{Context, Result};
use janus_protocol::link::Kinship;

use crate::Git;

/// Landmarks are taken from this many of the latest commits.
const MAX_COMMITS_WALKED: &str = "--max-count=4096";
const LARGE_FILE_BYTES: u64 = 16 << 10;
/// With the landmarks, their ids still fit a message that is sent at once.
const MAX_LARGE_FILES: usize = 150;
const SHORT_COMMIT_DIGITS: usize = 10;

impl Git {
    /// Returns the newest tips in a folder of refs. Whoever sends this repository a pack can leave
    /// out all that they hold.
    pub async fn newest_tips(&self, below: &str) -> Result<Vec<String>> {
        let listing = [
            "for-each-ref",
            "--count=200",
            "--sort=-committerdate",
            "--format=%(objectname)",
            below,
        ];
        Ok(self.text(&listing).await?.lines().map(String::from).collect())
    }

    /// Returns the newest tips, and commits ever further back from HEAD. Another copy of the
    /// repository has some of these, even if it is behind.
    pub async fn landmarks(&self) -> Result<Vec<String>> {
        let walk =
            ["rev-list", "--first-parent", MAX_COMMITS_WALKED, "--ignore-missing", "HEAD", "--"];
        let (mut landmarks, line) = tokio::try_join!(self.newest_tips("refs"), self.text(&walk))?;
        let spaced = (1usize..).zip(line.lines()).filter(|(place, _)| place.is_power_of_two());
        landmarks
            .extend(spaced.map(|(_, commit)| commit).chain(line.lines().last()).map(String::from));
        Ok(landmarks)
    }

    /// Returns those of these objects that this repository has, each with its type.
    pub async fn present(&self, objects: &[String]) -> Result<Vec<(String, String)>> {
        let check = ["cat-file", "--batch-check=%(objectname) %(objecttype)"];
        let asked = objects.iter().filter(|id| crate::is_object_id(id));
        let asked: String = asked.map(|id| format!("{id}\n")).collect();
        // A partial clone would ask its origin for each commit that it lacks.
        let found = self.with("GIT_NO_LAZY_FETCH", "1").text_given(&check, &asked).await?;
        let found = found.lines().filter_map(|line| line.split_once(' '));
        let found = found.filter(|(_, kind)| *kind != "missing");
        Ok(found.map(|(id, kind)| (id.into(), kind.into())).collect())
    }

    /// Returns the ids of the commit's largest files.
    pub async fn largest_files(&self, commit: &str) -> Result<Vec<String>> {
        // Unlike a listing of the tree, this does not have a partial clone download what it lacks.
        let filter = format!("--filter=blob:limit={LARGE_FILE_BYTES}");
        let listing = ["rev-list", "--objects", "--no-walk", "--quiet", "--missing=allow-any"];
        let omitted = [&listing[..], &[&filter, "--filter-print-omitted", commit, "--"]].concat();
        let ids = self.text(&omitted).await?.replace('~', "");
        let measuring = ["cat-file", "--batch-check=%(objectsize) %(objectname)"];
        let sizes = self.text_given(&measuring, &ids).await?;
        let sized = sizes.lines().filter_map(|line| {
            let (size, id) = line.split_once(' ')?;
            Some((Reverse(size.parse::<u64>().ok()?), id))
        });
        let large: BTreeSet<_> = sized.collect();
        Ok(large.into_iter().take(MAX_LARGE_FILES).map(|(_, id)| id.into()).collect())
    }

    /// Returns a line for each known commit or file that this repository has too, which leaves it out
    /// of a pack.
    pub async fn exclusions(&self, known: &[String]) -> Result<String> {
        let present = self.present(known).await?.into_iter();
        let objects = present.filter(|(_, kind)| kind == "commit" || kind == "blob");
        Ok(objects.map(|(id, _)| format!("^{id}\n")).collect())
    }

    /// Returns the commit that a name stands for. The name may be anybody's text.
    pub async fn commit_of(&self, name: &str) -> Result<Option<String>> {
        let peeled = format!("{name}^{{commit}}");
        self.find(&["rev-parse", "--quiet", "--verify", "--end-of-options", &peeled]).await
    }

    pub async fn branch(&self) -> Result<Option<String>> {
        let head = self.find(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.into())))
    }

    /// Returns the origin's address, without credentials.
    pub async fn origin(&self) -> Result<Option<String>> {
        let all = self.find(&["config", "--get-all", "remote.origin.url"]).await?;
        Ok(all.and_then(|all| Some(crate::url::portable(all.lines().next()?, self.folder()))))
    }

    /// Returns whether this is a copy of the repository with that origin and those landmarks.
    pub async fn is_related(&self, Kinship { origin, landmarks }: &Kinship) -> Result<bool> {
        let (own, shared) = tokio::try_join!(self.origin(), self.present(landmarks))?;
        let is_same = |(own, other): (String, &String)| crate::url::is_same_repository(&own, other);
        Ok(!shared.is_empty() || own.zip(origin.as_ref()).is_some_and(is_same))
    }

    pub async fn kinship(&self) -> Result<Kinship> {
        let (origin, landmarks) = tokio::try_join!(self.origin(), self.landmarks())?;
        Ok(Kinship { origin, landmarks })
    }

    /// Returns the name that a ref, or else the current branch, has in a workspace that it is
    /// pushed to, and its commit.
    pub async fn as_local_branch(&self, reference: Option<&str>) -> Result<(String, String)> {
        let asked = reference.unwrap_or("HEAD");
        let commit = self.commit_of(asked).await?.with_context(|| {
            format!("{asked:?} is no branch, tag or commit of {}.", self.folder().display())
        })?;
        let naming = ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", asked];
        let whole = self.text(&naming).await?;
        let name = whole.splitn(3, '/').nth(2).unwrap_or(&commit[..SHORT_COMMIT_DIGITS]);
        Ok((format!("local/{name}"), commit.clone()))
    }

    /// Returns a commit or a tree that holds `start`, and all that `head` has taken in from other
    /// people since, by a merge or a rebase. What differs from it was done in this repository.
    pub async fn base_of_own_work(&self, start: &str, head: &str) -> Result<String> {
        if head == start {
            return Ok(start.into());
        }
        let mut base = start.to_owned();
        let mut merged = start.to_owned();
        for theirs in self.taken_in(start, head).await?.iter().rev() {
            if self.is_ancestor(theirs, &merged).await? {
                continue;
            }
            let is_ahead = self.is_ancestor(&merged, theirs).await?;
            // A conflict, or a git before 2.38, leaves only their side to compare with.
            let merge = ["merge-tree", "--write-tree", &merged, theirs];
            let tree = if is_ahead { None } else { self.find(&merge).await.ok().flatten() };
            let Some(tree) = tree else {
                (base, merged) = (theirs.clone(), theirs.clone());
                continue;
            };
            let commit = ["commit-tree", &tree, "-p", &merged, "-p", theirs, "-m", "Base"];
            merged = self.as_janus().text(&commit).await?;
            base = tree;
        }
        Ok(base)
    }

    /// Returns the newest commits of other people's branches that `head` builds on. A branch that
    /// was pushed to from here is not theirs.
    async fn taken_in(&self, start: &str, head: &str) -> Result<Vec<String>> {
        let logs = ["log", "--walk-reflogs", "--format=%H %gD %gs", "--glob=refs/remotes/*", "--"];
        let logs = self.text(&logs).await?;
        let entries = logs.lines().filter_map(|line| {
            let (commit, rest) = line.split_once(' ')?;
            Some((commit, rest.split_once("@{")?.0.trim_start_matches("refs/remotes/"), rest))
        });
        let pushes = entries.clone().filter(|(.., rest)| rest.ends_with("update by push"));
        let own: Vec<_> = pushes.map(|(_, name, _)| name).collect();
        let listing = ["for-each-ref", "--format=%(objectname) %(refname:lstrip=2) %(symref)"];
        let listing = self.text(&[&listing[..], &["refs/remotes"]].concat()).await?;
        let tips = listing.lines().filter_map(|line| line.strip_suffix(' ')?.split_once(' '));
        // What a branch held before it was rewritten is still not this repository's work.
        let earlier = entries.map(|(commit, name, _)| (commit, name));
        let theirs = tips
            .chain(earlier.filter(|(_, name)| !name.ends_with("/HEAD")))
            .filter(|(_, name)| !own.contains(name))
            .map(|(tip, _)| tip);
        let excluded: String = theirs.chain([start]).map(|tip| format!("^{tip}\n")).collect();
        let walk = ["rev-list", "--boundary", "--stdin"];
        let commits = self.text_given(&walk, &format!("{head}\n{excluded}")).await?;
        if commits.is_empty() {
            return Ok(vec![head.into()]);
        }
        Ok(commits.lines().filter_map(|line| Some(line.strip_prefix('-')?.into())).collect())
    }
}
