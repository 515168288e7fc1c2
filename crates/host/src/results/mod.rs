//! What git says of a tree, committed or not. Its working tree and index are never touched.

mod changes;
pub mod names;
mod pack;
mod scratch;
mod tree;

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::WorkspaceId;
use janus_protocol::files::{FileAnswer, Root};
use janus_protocol::link::calls::{TreeSummary, Whereabouts};

use crate::program::Host;
pub use changes::changes;
pub use pack::pack;
pub use scratch::clear_scratch;
pub use tree::Tree;

const MAX_STATUS_LINES: usize = 20_000;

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
    let size = async { if counts { changes::size(tree).await.ok() } else { None } };
    let (branch, changes) = tokio::join!(tree.branch(), size);
    TreeSummary { branch, changes }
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
