//! Copies a workspace's tips into its source, as refs that are created and never changed.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use janus_git::Git;
use janus_protocol::{Reporter, Step};
use janus_sys::{disk, locked};
use tokio::sync::OnceCell;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::tips::{Tip, is_reachable};
use crate::workspace::record::Stage;
use crate::workspace::{Workspace, report};

/// Janus's own refs do not count as a safe place: another rescue may be dropped.
const USERS_REFS: [&str; 2] = ["--exclude=refs/janus/*", "--all"];
const TRACKING_REFS: [&str; 1] = ["--remotes=origin"];
const ORIGIN_PATIENCE: Duration = Duration::from_secs(10);

/// Saves each tip that is not safe elsewhere, and returns once all of them are on the disk.
pub async fn save(
    workspace: &Workspace,
    git: &Git,
    tips: Vec<Tip>,
    progress: &Reporter,
) -> Result<()> {
    let (source, name) = (workspace.source_git(), workspace.name());
    let prefix = report::ref_prefix(name);
    let common = source.common_folder().await?;
    block_in_place(|| remove_debris(&common.join(&prefix)));
    let earlier = report::rescued_refs(&source, name).await?;
    let unsaved = unsaved(workspace, git, tips, &earlier).await?;
    if !unsaved.is_empty() {
        let place = place_of_attempt(&prefix, &earlier, workspace.claim.stage());
        transfer(workspace, git, &unsaved, &place, progress).await?;
    }
    // An earlier attempt may have ended before it had synced its refs.
    if !unsaved.is_empty() || !earlier.is_empty() {
        source.sync_refs(&[prefix.trim_end_matches('/')]).await?;
    }
    Ok(())
}

/// Removes the locks that a killed git left among this rescue's refs, and the refs that a power
/// cut left empty. Neither holds anything, and both make git fail.
fn remove_debris(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        if metadata.is_dir() {
            remove_debris(&path);
        } else if metadata.len() == 0 || path.extension().is_some_and(|end| end == "lock") {
            let _ = fs::remove_file(path);
        }
    }
}

/// Returns the prefix for the refs of this attempt, which no earlier attempt has used.
fn place_of_attempt(prefix: &str, earlier: &[String], stage: Stage) -> String {
    if earlier.is_empty() {
        return prefix.into();
    }
    // `rescue fetch` prefers a retry to the first attempt. It does not prefer one that nobody asked
    // for, which may have found a workspace that an earlier version had half deleted.
    let kind = if stage == Stage::Kept { "retry" } else { "later" };
    let mut number = 1;
    loop {
        let place = format!("{prefix}{kind}/{number}/");
        if !earlier.iter().any(|name| name.starts_with(&place)) {
            return place;
        }
        number += 1;
    }
}

async fn unsaved(
    workspace: &Workspace,
    git: &Git,
    tips: Vec<Tip>,
    earlier: &[String],
) -> Result<Vec<Tip>> {
    let (source, record) = (workspace.source_git(), &workspace.claim.record);
    let rescued = format!("--glob={}*", report::ref_prefix(&record.name));
    // One listing answers for all the tags that came with the clone.
    let listing = ["for-each-ref", "--format=%(objectname)", "refs/tags"];
    let tags = source.text(&listing).await?;
    let tags: HashSet<_> = tags.lines().collect();

    let at_origin = OnceCell::new();
    let is_pushed = async |tip: &Tip| {
        if tip.name.starts_with("tags/") || !holds(git, tip, &TRACKING_REFS).await {
            return false;
        }
        let asking = async || commits_at_origin(workspace, git).await.unwrap_or_default();
        let commits =
            Vec::from_iter(at_origin.get_or_init(asking).await.iter().map(String::as_str));
        !commits.is_empty() && holds(git, tip, &commits).await
    };

    let (mut unsaved, mut relied_on) = (Vec::new(), HashSet::new());
    for tip in tips.into_iter().filter(|tip| !tags.contains(tip.object.as_str())) {
        let is_new = tip.object != record.commit;
        if holds(&source, &tip, &USERS_REFS).await {
            if is_new {
                relied_on.insert(source.common_folder().await?);
            }
        } else if is_pushed(&tip).await {
            if is_new && Path::new(&record.origin).is_absolute() {
                relied_on.insert(record.origin.clone().into());
            }
        } else if earlier.is_empty()
            || !(is_reachable(&source, &tip.object, &[&rescued]).await
                || is_within_earlier(git, &source, &tip, earlier).await?)
        {
            unsaved.push(tip);
        }
    }
    // The user's own git put the work there, and by default git does not wait for the disk.
    block_in_place(|| relied_on.iter().try_for_each(|folder| disk::sync_tree(folder)))?;
    Ok(unsaved)
}

/// Returns the clone's commits that the origin has now. A branch that was pushed may have been deleted
/// or rewritten since, so only the default branch is trusted to have kept what it had.
async fn commits_at_origin(workspace: &Workspace, git: &Git) -> Result<Vec<String>> {
    let source = workspace.source_git();
    let as_for_the_tab = locked(&workspace.outside).as_ref().map(|it| it.git_in(source.folder()));
    // Nobody expects a close to open a window that asks for a password.
    let source = as_for_the_tab
        .unwrap_or(source)
        .with("GIT_ASKPASS", "")
        .with("SSH_ASKPASS_REQUIRE", "never")
        .with("GCM_INTERACTIVE", "never");
    let listing = ["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"];
    let listing = timeout(ORIGIN_PATIENCE, source.text(&listing)).await??;
    let values = listing.lines().filter_map(|line| Some(line.split_once('\t')?.0));
    let present = git.present(&Vec::from_iter(values.clone().map(String::from))).await?;
    let mut commits: Vec<_> = present.into_iter().map(|(commit, _)| commit).collect();
    for default in values.filter_map(|value| value.strip_prefix("ref: refs/heads/")) {
        commits.extend(git.commit_of(&format!("refs/remotes/origin/{default}")).await?);
    }
    Ok(commits)
}

/// Returns whether these refs reach the tip, or a commit that was made of the same edits.
async fn holds(git: &Git, tip: &Tip, refs: &[&str]) -> bool {
    match &tip.edits {
        Some(edits) => match &edits.head {
            Some(head) => git.find_tree(&edits.tree, head, refs).await.is_some(),
            None => false,
        },
        None => is_reachable(git, &tip.object, refs).await,
    }
}

/// Returns whether an earlier attempt saved every file of these edits, just as it is now.
async fn is_within_earlier(git: &Git, source: &Git, tip: &Tip, earlier: &[String]) -> Result<bool> {
    let Some(edits) = &tip.edits else { return Ok(false) };
    let files = git.bytes_given(&["ls-tree", "-r", "-z", &edits.tree], &[]).await?;
    for name in earlier.iter().filter(|name| name.rsplit('/').next() == Some(&tip.name)) {
        let saved = source.bytes_given(&["ls-tree", "-r", "-z", name], &[]).await?;
        let saved: HashSet<_> = saved.split(|&byte| byte == 0).collect();
        if files.split(|&byte| byte == 0).all(|entry| saved.contains(entry)) {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn transfer(
    workspace: &Workspace,
    git: &Git,
    tips: &[Tip],
    place: &str,
    progress: &Reporter,
) -> Result<()> {
    let source = workspace.source_git();
    let wanted: String = tips.iter().map(|tip| format!("{}\n", tip.object)).collect();
    let mut revisions = wanted.clone();
    let base = &workspace.claim.record.commit;
    if is_reachable(&source, base, &["--all"]).await {
        revisions += &format!("^{base}\n");
    }
    progress.report(Step::Saving, 0, None);
    let on_bytes = |count| progress.report(Step::Saving, count, None);
    source.copy_objects_from(git, &revisions, workspace.name(), on_bytes).await?;
    // A pack can be sound and still lack an object that a tip needs.
    let check = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
    source.text_given(&check, &wanted).await?;
    // Git refuses to create a ref that exists.
    let creations: String =
        tips.iter().map(|tip| format!("create {place}{} {}\n", tip.name, tip.object)).collect();
    source.text_given(&["update-ref", "--stdin"], &creations).await?;
    Ok(())
}
