//! Finds every commit and tag that may hold work, and makes commits of what is not committed.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_git::Git;
use janus_sys::files;
use tokio::task::block_in_place;

use super::SCRATCH;

/// Copies of the origin's refs, and what earlier versions of Janus gathered for a rescue.
const NOT_WORK: [&str; 2] = ["remotes/", "janus/leaving/"];
/// Edits that an unfinished rebase or merge has set aside.
const AUTOSTASHES: [&str; 3] =
    ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];

pub struct Tip {
    /// Its name under the rescue's prefix.
    pub name: String,
    pub object: String,
    /// What it is made of, if it is a commit that this rescue made.
    pub edits: Option<Edits>,
}

pub struct Edits {
    pub tree: String,
    pub head: Option<String>,
}

pub struct Uncommitted {
    pub tips: Vec<Tip>,
    /// These are the trees of the files and of the user's index.
    pub work: String,
    pub staged: Option<String>,
}

impl Tip {
    fn new(name: impl Into<String>, object: &str) -> Self {
        Self { name: name.into(), object: object.into(), edits: None }
    }
}

/// Returns the branches, tags and stashes, and the commits that were made on a detached HEAD.
pub async fn in_history(git: &Git, tree: &Dir, head: Option<&str>) -> Result<Vec<Tip>> {
    let mut tips = Vec::new();
    for line in git.text(&["for-each-ref", "--format=%(objectname) %(refname)"]).await?.lines() {
        let (object, name) = line.split_once(" refs/").context("git listed an odd ref")?;
        if name == "stash" {
            let stashes = git.text(&["rev-list", "--walk-reflogs", "refs/stash"]).await?;
            let stashes = if stashes.is_empty() { object } else { &stashes };
            for (index, stash) in stashes.lines().enumerate() {
                tips.push(Tip::new(format!("stash/{index}"), stash));
            }
        } else if !NOT_WORK.iter().any(|start| name.starts_with(start)) {
            tips.push(Tip::new(name, object));
        }
    }
    for (index, file) in AUTOSTASHES.iter().enumerate() {
        let mut stash = String::new();
        let read = files::open_plain(tree, format!(".git/{file}"))
            .and_then(|mut file| file.read_to_string(&mut stash));
        if read.is_ok() {
            tips.push(Tip::new(format!("autostash/{index}"), stash.trim()));
        }
    }
    let mut seen = HashSet::new();
    if let Some(head) = head {
        add_detached(git, "HEAD", head, &mut seen, &mut tips).await?;
    }
    // Each linked worktree has a HEAD of its own, which stays if its folder is deleted or moved.
    for entry in tree.read_dir(".git/worktrees").into_iter().flatten().flatten() {
        let name = format!("worktrees/{}/HEAD", entry.file_name().to_string_lossy());
        if let Some(head) = git.find(&["rev-parse", "--quiet", "--verify", &name]).await? {
            add_detached(git, &name, &head, &mut seen, &mut tips).await?;
        }
    }
    Ok(tips)
}

/// Adds the commits that the HEAD of this name is at, or has left, and that no branch holds.
async fn add_detached(
    git: &Git,
    name: &str,
    head: &str,
    seen: &mut HashSet<String>,
    tips: &mut Vec<Tip>,
) -> Result<()> {
    let reflog = git
        .text(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name, "--"])
        .await?;
    let left = left_while_detached(&reflog, |name| {
        tips.iter().any(|tip| tip.name.strip_prefix("heads/") == Some(name))
    });
    for commit in [head].into_iter().chain(left).filter(|commit| seen.insert(commit.to_string())) {
        if is_reachable(git, commit, &["--branches"]).await {
            continue;
        }
        let found = git.commit_of(commit).await?;
        if found.as_deref() == Some(commit) {
            tips.push(Tip::new(format!("detached/{}", &commit[..12]), commit));
        }
    }
    Ok(())
}

/// Returns the commits that a detached HEAD stood on when a checkout or a rebase took it away.
fn left_while_detached(reflog: &str, is_branch: impl Fn(&str) -> bool) -> Vec<&str> {
    let (mut left, mut previous, mut is_detached) = (Vec::new(), None, false);
    for (commit, message) in reflog.lines().rev().filter_map(|line| line.split_once(' ')) {
        if let Some((from, to)) =
            message.strip_prefix("checkout: moving from ").and_then(|rest| rest.split_once(" to "))
        {
            left.extend(previous.filter(|&previous| previous == from));
            is_detached = !is_branch(to);
        } else if message.starts_with("rebase") && message.contains(": checkout ") {
            left.extend(previous.filter(|_| std::mem::take(&mut is_detached)));
        }
        previous = Some(commit);
    }
    left
}

/// Returns `work`, which is HEAD with every edit and untracked file, and `staged`, which is the
/// user's index if that differs from both. `git`'s own index must hold the whole working tree.
pub async fn uncommitted(
    git: &Git,
    tree: &Dir,
    head: Option<&str>,
    committed_tree: &str,
) -> Result<Uncommitted> {
    let (work, staged) = tokio::try_join!(git.write_tree(), staged_tree(git, tree))?;
    let own_index = staged.clone().filter(|staged| *staged != work);
    let mut tips = Vec::new();
    for (name, tree) in [("work", Some(work.clone())), ("staged", own_index)] {
        let Some(tree) = tree.filter(|tree| tree != committed_tree) else { continue };
        let mut args = vec!["commit-tree", &tree, "-m", "Uncommitted work rescued by Janus"];
        if let Some(head) = head {
            args.extend(["-p", head]);
        }
        let object = git.as_janus().text(&args).await?;
        let edits = Some(Edits { tree, head: head.map(String::from) });
        tips.push(Tip { name: name.into(), object, edits });
    }
    Ok(Uncommitted { tips, work, staged })
}

async fn staged_tree(git: &Git, tree: &Dir) -> Result<Option<String>> {
    let Ok(mut index) = files::open_plain(tree, ".git/index") else { return Ok(None) };
    // A power cut can leave the index empty, and git would refuse to read that.
    if index.metadata()?.len() == 0 {
        return Ok(None);
    }
    let copy = format!("{SCRATCH}/staged");
    block_in_place(|| std::io::copy(&mut index, &mut tree.create(&copy)?))
        .context("cannot copy the index")?;
    let staged = git.with("GIT_INDEX_FILE", git.folder().join(copy));
    // The sides of an unfinished merge are in commits already.
    if !staged.bytes_given(&["ls-files", "--unmerged"], &[]).await?.is_empty() {
        return Ok(None);
    }
    Ok(Some(staged.write_tree().await?))
}

/// Returns whether `refs`, which are options of `rev-list`, reach the object. A failed check counts
/// as "no".
pub async fn is_reachable(git: &Git, object: &str, refs: &[&str]) -> bool {
    let args = [&["rev-list", "--max-count=1", object, "--not"], refs, &["--"]].concat();
    git.with("GIT_NO_LAZY_FETCH", "1").text(&args).await.is_ok_and(|beyond| beyond.is_empty())
}
