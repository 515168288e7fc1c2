//! Saves what exists only in a workspace: history and edits as refs in the repository that it came
//! from, and all else as files in `JANUS_HOME`.
//!
//! A rescue may be cut short at any point and run again. It only ever adds to what an earlier
//! attempt saved.

mod conversations;
mod files;
mod moving;
mod rebuildable;
mod refs;
mod tips;
mod unique;

use anyhow::{Context, Result, bail};
use cap_std::fs::Dir;
use janus_git::Git;
use janus_protocol::link::Position;
use janus_protocol::{Reporter, Step};
use janus_sys::locked;
use tokio::task::block_in_place;

use super::{Workspace, report};
use crate::isolation::janus_folder;
use crate::outside::CREATED_REFS;
pub use conversations::save as save_conversations;
pub use moving::move_into;
pub use unique::out_of_sight;

/// The index and the objects that a rescue makes go here. Each attempt starts with it empty, so
/// it meets no lock or half-written object of an earlier one.
const SCRATCH: &str = ".git/janus-rescue";
const UNFINISHED: [&str; 3] = [".git/MERGE_HEAD", ".git/rebase-merge", ".git/rebase-apply"];
const MAX_AMBIGUOUS: usize = 100;

/// Returns once all the work is on the disk outside the workspace. After an error the workspace
/// must be kept.
pub async fn rescue(workspace: &Workspace, progress: &Reporter) -> Result<()> {
    let mut missed_by_git = Vec::new();
    // The user may have deleted the clone, and left its home.
    if workspace.path().exists() {
        // Its links may lead anywhere, so its files are touched only through this handle.
        let tree = janus_sys::files::open_folder(&workspace.path())?;
        let saved = save_into_git(workspace, &tree, progress).await;
        let _ = block_in_place(|| tree.remove_dir_all(SCRATCH));
        missed_by_git = saved?;
    }
    files::save(workspace, missed_by_git, progress).await
}

/// Returns the paths in the clone whose content git does not hold.
async fn save_into_git(
    workspace: &Workspace,
    tree: &Dir,
    progress: &Reporter,
) -> Result<Vec<std::path::PathBuf>> {
    progress.report(Step::Reading, 0, None);
    let git = workspace.git()?;
    let head = git.commit_of("HEAD").await?;
    let scratch = block_in_place(|| scratch_git(&git, tree))
        .with_context(|| format!("cannot write {SCRATCH}"))?;

    let (mut tips, (edits, not_added), branch) = tokio::try_join!(
        tips::in_history(&git, tree, head.as_deref()),
        commit_edits(&scratch, tree, head.as_deref(), progress),
        git.branch(),
    )?;
    let tips::Uncommitted { tips: made, work, staged } = edits;
    tips.extend(made);
    refs::save(workspace, &scratch, tips, progress).await?;

    let source = workspace.source_git();
    let ((), missed_by_git) =
        tokio::try_join!(unique::check(&scratch, &source), files::missed_by_git(&scratch))?;
    let is_ambiguous =
        |path: &&std::path::PathBuf| path.starts_with("home") || path.starts_with("tmp");
    let ambiguous = missed_by_git.iter().filter(is_ambiguous).filter_map(|path| path.to_str());
    let ambiguous = ambiguous.take(MAX_AMBIGUOUS).map(String::from).collect();
    let was_unfinished = UNFINISHED.iter().any(|path| tree.exists(path));
    let (work, upstream) = (Some(work), upstream_of(&git, branch.as_deref()).await);
    let created_refs = janus_folder(&workspace.path()).join(CREATED_REFS);
    let created_refs = std::fs::read_to_string(created_refs).ok();
    let position =
        Position { head, branch, work, staged, ambiguous, was_unfinished, upstream, created_refs };
    // The rescued refs tell the rest, and a full disk must not hold up a close for this.
    if position.head.as_ref() != Some(&workspace.claim.record.commit)
        || !position.ambiguous.is_empty()
    {
        block_in_place(|| report::save_position(&workspace.janus, workspace.name(), &position))
            .unwrap_or_else(janus_sys::log);
    }
    *locked(&workspace.position) = Some(position);
    if let Some(complaint) = not_added {
        bail!("git could not read all of it: {complaint}");
    }
    Ok(missed_by_git)
}

async fn upstream_of(git: &Git, branch: Option<&str>) -> Option<String> {
    let (section, config) = (format!("branch.{}", branch?), git.config().await.ok()?);
    config.get(&format!("{section}.remote")).filter(|remote| *remote == "origin")?;
    config.get(&format!("{section}.merge")).map(Into::into)
}

/// Returns the commits made of what was not committed, and git's complaint if it left files out.
async fn commit_edits(
    scratch: &Git,
    tree: &Dir,
    head: Option<&str>,
    progress: &Reporter,
) -> Result<(tips::Uncommitted, Option<String>)> {
    scratch.text(&["read-tree", head.unwrap_or("--empty")]).await?;
    let committed = scratch.write_tree().await?;
    let not_added = scratch.add_all(|count| progress.report(Step::Reading, count, None)).await?;
    Ok((tips::uncommitted(scratch, tree, head, &committed).await?, not_added))
}

/// Returns a git that writes only in the scratch folder. Its own index sees through "assume
/// unchanged", a stale lock and an unfinished merge.
fn scratch_git(git: &Git, tree: &Dir) -> Result<Git> {
    let _ = tree.remove_dir_all(SCRATCH).or_else(|_| tree.remove_file(SCRATCH));
    tree.create_dir(SCRATCH)?;
    tree.create_dir_all(format!("{SCRATCH}/objects/info"))?;
    tree.write(format!("{SCRATCH}/objects/info/alternates"), "../../objects\n")?;
    let scratch = git.folder().join(SCRATCH);
    Ok(git
        .without_syncing()
        .with("GIT_INDEX_FILE", scratch.join("index"))
        .with("GIT_OBJECT_DIRECTORY", scratch.join("objects")))
}
