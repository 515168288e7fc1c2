//! Sends a tree's work to the hub as a git pack, straight from git's output to the link.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use janus_git::{Git, SUBMODULE_MODE, THIN_PACK};
use janus_protocol::link::Kinship;
use janus_protocol::link::calls::Packed;
use janus_protocol::stream::Stream;
use janus_protocol::{Reporter, Step};

use super::Tree;
use super::scratch::{ADD_ALL, REFRESH, Scratch};

const USUAL_MESSAGE: &str = "Uncommitted work fetched by Janus";
const LFS_FILES: &str = ":(top,attr:filter=lfs)";
const LFS_POINTER: &str = "^version https://git-lfs.github.com/spec/";

/// Packs HEAD and, in one more commit, all that is not committed. The hub has the `project`.
pub async fn pack(
    tree: &Tree,
    project: &Kinship,
    message: Option<&str>,
    stream: Stream,
    progress: &Reporter,
) -> Result<Packed> {
    progress.report(Step::Reading, 0, None);
    ensure!(
        project.landmarks.is_empty() || tree.git.is_related(project).await?,
        "{} has no commit in common with the project that the tab was launched from, so nothing \
         was fetched. Push its work from the tab.",
        tree.path.display()
    );
    let (scratch, head) = tokio::try_join!(Scratch::after(tree, &[REFRESH, ADD_ALL]), tree.head())?;
    let head = head.context("The repository has no commit yet.")?;
    let (git, base) = (scratch.git.as_janus(), tree.base.as_ref().unwrap_or(&head));
    // A commit with the user's own message is the user's, if the workspace's git knows who that is.
    let is_users =
        message.is_some() && scratch.git.text(&["var", "GIT_AUTHOR_IDENT"]).await.is_ok();
    let author = if is_users { &scratch.git } else { &git };
    let (commit, exclusions) = tokio::try_join!(
        commit_work(author, &head, message.unwrap_or(USUAL_MESSAGE)),
        git.exclusions(&project.landmarks)
    )?;

    let revisions = format!("{commit}\n{exclusions}");
    let send = async {
        if !git.text_given(&["rev-list", "--max-count=1", "--stdin"], &revisions).await?.is_empty()
        {
            send_pack(&git, &revisions, &stream).await?;
        }
        stream.finish();
        Ok(())
    };
    let missing = async { left_out(&git, &git.base_of_own_work(base, &head).await?).await };
    let ((), mut left_out) = tokio::try_join!(send, missing)?;
    left_out
        .retain(|name| !scratch.unreadable.iter().any(|path| Path::new(name).starts_with(path)));
    left_out.extend(scratch.unreadable.iter().cloned());
    Ok(Packed { has_changes: commit != *base, is_of_edits: commit != head, commit, left_out })
}

/// Returns HEAD itself if the index holds nothing more.
async fn commit_work(git: &Git, head: &str, message: &str) -> Result<String> {
    let head_tree = format!("{head}^{{tree}}");
    let read_head_tree = ["rev-parse", &head_tree];
    let (work, committed) = tokio::try_join!(git.write_tree(), git.text(&read_head_tree))?;
    if work == committed {
        return Ok(head.into());
    }
    git.text_given(&["commit-tree", &work, "-p", head], &format!("{}\n", message.trim_end())).await
}

async fn send_pack(git: &Git, revisions: &str, stream: &Stream) -> Result<()> {
    git.read_output(&THIN_PACK, revisions, async |pack| stream.write_from(pack, |_| {}).await).await
}

/// Returns the submodules and nested repositories with work of their own, the changed files of
/// which git holds only an LFS pointer, and what git could not read.
async fn left_out(git: &Git, base: &str) -> Result<Vec<String>> {
    let staged = ["diff", "--cached", "--no-renames", base];
    let raw = [&staged[..], &["--raw", "--ignore-submodules=none", "--"]].concat();
    let in_lfs = ["--name-only", "--diff-filter=d", "--", LFS_FILES];
    let in_lfs = [&staged[..], &in_lfs].concat();
    let (unstaged, untracked, staged, in_lfs) = tokio::try_join!(
        git.walk(&["diff", "--name-only", "--ignore-submodules=none"]),
        git.text(&["ls-files", "--others", "--exclude-standard", "--full-name", ":/"]),
        git.text(&raw),
        git.text(&in_lfs),
    )?;
    // Where Git LFS is not installed, git holds such a file itself.
    let pointers =
        ["grep", "--no-color", "--cached", "-l", "--full-name", "-e", LFS_POINTER, "--", LFS_FILES];
    let pointers = if in_lfs.is_empty() { None } else { git.find(&pointers).await? };
    let pointers: BTreeSet<_> = pointers.iter().flat_map(|names| names.lines()).collect();
    let moved = staged.lines().filter(|line| line.split(' ').nth(1) == Some(SUBMODULE_MODE));
    let changed = String::from_utf8_lossy(&unstaged.output);
    let names = changed
        .lines()
        .chain(unstaged.unreadable.iter().map(String::as_str))
        .chain(untracked.lines())
        .chain(in_lfs.lines().filter(|name| pointers.contains(name)))
        .chain(moved.filter_map(|line| Some(line.split_once('\t')?.1)));
    Ok(names.map(String::from).collect::<BTreeSet<_>>().into_iter().collect())
}
