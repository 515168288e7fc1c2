//! What git says of a tree, committed or not. Its working tree and index are never touched.

pub mod names;
mod pack;
mod scratch;
mod tree;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::WorkspaceId;
use janus_protocol::client::ChangeSize;
use janus_protocol::files::{FileAnswer, Root};
use janus_protocol::link::calls::{TreeSummary, Whereabouts};

use crate::program::Host;
pub use pack::pack;
pub use scratch::clear_scratch;
use scratch::{REFRESH, Scratch};
pub use tree::Tree;

const MAX_STATUS_LINES: usize = 20_000;
const MAX_DIFF_BYTES: usize = 2 << 20;

/// `folder` is where the tab's program is now.
pub async fn whereabouts(
    host: Arc<Host>,
    workspace: Option<WorkspaceId>,
    folder: Option<String>,
) -> Result<Whereabouts> {
    let root = workspace
        .map(|id| Root::Workspace { id })
        .or(folder.clone().map(|path| Root::Folder { path }));
    let branch = match root {
        Some(root) => Tree::find(&host, root).await?.branch().await,
        None => None,
    };
    Ok(Whereabouts { folder, branch })
}

pub async fn summarize(tree: &Tree, counts: bool) -> TreeSummary {
    let listing = async { if counts { diff(tree, None, "--numstat").await.ok() } else { None } };
    let (branch, listing) = tokio::join!(tree.branch(), listing);
    TreeSummary { branch, changes: listing.map(|listing| add_up(&listing)) }
}

/// Each line has the added and the removed lines of one file, or dashes if that is binary.
fn add_up(listing: &[u8]) -> ChangeSize {
    let mut size = ChangeSize::default();
    for line in String::from_utf8_lossy(listing).lines() {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        size.files += 1;
        size.added += counts.next().unwrap_or(0);
        size.removed += counts.next().unwrap_or(0);
    }
    size
}

pub async fn status(tree: &Tree) -> Result<FileAnswer> {
    let git = tree.git.with("GIT_OPTIONAL_LOCKS", "0");
    let Ok(prefix) = git.text(&["rev-parse", "--show-prefix"]).await else {
        return Ok(FileAnswer::GitStatus { lines: Vec::new() });
    };
    let asked = [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--ignored=matching",
        "--untracked-files=normal",
        ".",
    ];
    let listing = git.bytes_given(&asked, &[]).await?;
    let lines = listing.split(|&byte| byte == 0).take(MAX_STATUS_LINES).filter_map(|line| {
        let (code, path) = line.split_at_checked(3)?;
        Some(names::encode(&[code, path.strip_prefix(prefix.as_bytes())?].concat()))
    });
    Ok(FileAnswer::GitStatus { lines: lines.collect() })
}

/// With no `since`, it shows the tree's own work. Otherwise it shows all that HEAD does not share
/// with that ref.
pub async fn changes(tree: &Tree, since: Option<&str>, is_stat: bool) -> Result<FileAnswer> {
    let diff = diff(tree, since, if is_stat { "--stat=100" } else { "--patch" }).await?;
    let shown = String::from_utf8_lossy(&diff[..diff.len().min(MAX_DIFF_BYTES)]);
    let is_cut = diff.len() > MAX_DIFF_BYTES;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((&shown, is_cut));
    Ok(FileAnswer::Changes { diff: shown.into(), is_cut, version: Some(format!("{hash:x}")) })
}

/// `format` is the option by which git is told how to show it.
async fn diff(tree: &Tree, since: Option<&str>, format: &str) -> Result<Vec<u8>> {
    // Only names are added, which is quick. A nested repository with no commit is passed over.
    let add_names = ["add", "--intent-to-add", "--ignore-errors", "--all"];
    let index = Scratch::after(tree, &[REFRESH, &add_names]).await?;
    let base = match (since, tree.head().await?, &tree.base) {
        (Some(name), head, _) => {
            let named = tree.git.commit_of(name).await?;
            let named =
                named.with_context(|| format!("{name:?} is no branch, tag or commit there."))?;
            let shared =
                tree.git.find(&["merge-base", &named, head.as_ref().unwrap_or(&named)]).await?;
            shared.unwrap_or(named)
        }
        (None, Some(head), Some(start)) => index.git.base_of_own_work(start, &head).await?,
        (None, None, Some(start)) => start.clone(),
        (None, Some(head), None) => head,
        (None, None, None) => index.git.text(&["hash-object", "-t", "tree", "--stdin"]).await?,
    };
    let settings = ["-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m"];
    let asked = [
        "diff",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--no-relative",
        "--find-renames",
        "--submodule=short",
        "--ignore-submodules=untracked",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        format,
        &base,
        "--",
    ];
    index.git.bytes_given(&[&settings[..], &asked].concat(), &[]).await
}
