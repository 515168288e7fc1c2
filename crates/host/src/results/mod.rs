//! What git says of a tree, committed or not. Its working tree and index are never touched.

pub mod names;
mod tree;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_git::Git;
use janus_protocol::files::{FileAnswer, Root};
use janus_protocol::link::HostReply;
use janus_protocol::{SendId, WorkspaceId};

use crate::workspace::Workspaces;
pub use tree::Tree;

const MAX_STATUS_LINES: usize = 20_000;
const MAX_DIFF_BYTES: usize = 2 << 20;

/// A copy of the index, which spares git reading every file again.
struct OwnIndex {
    git: Git,
    folder: Dir,
    name: String,
}

impl OwnIndex {
    async fn of(tree: &Tree) -> Result<Self> {
        let root = tree.git.root().await?;
        root.with_context(|| format!("{} is not in a git repository.", tree.path.display()))?;
        // A workspace's git could name any folder as its own.
        let (path, folder) = match tree.base {
            Some(_) => (
                tree.path.join(".git"),
                janus_sys::files::open_folder(&tree.path)?.open_dir(".git")?,
            ),
            None => {
                let path =
                    PathBuf::from(tree.git.text(&["rev-parse", "--absolute-git-dir"]).await?);
                (path.clone(), janus_sys::files::open_folder(&path)?)
            }
        };
        let name = format!("janus-index-{}", SendId::random());
        let own = Self { git: tree.git.with("GIT_INDEX_FILE", path.join(&name)), folder, name };
        if let Ok(mut real) = janus_sys::files::open_plain(&own.folder, "index") {
            let (changed, mut copy) =
                (real.metadata()?.modified()?, own.folder.create(&own.name)?.into_std());
            std::io::copy(&mut real, &mut copy)?;
            // Git trusts an entry only if its file is older than the index.
            copy.set_modified(changed)?;
        }
        Ok(own)
    }

    async fn head(&self) -> Result<Option<String>> {
        self.git.find(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]).await
    }
}

impl Drop for OwnIndex {
    fn drop(&mut self) {
        let _ = self.folder.remove_file(&self.name);
    }
}

/// `folder` is where the tab's program is now.
pub async fn whereabouts(
    workspaces: Arc<Workspaces>,
    workspace: Option<WorkspaceId>,
    folder: Option<String>,
) -> Result<HostReply> {
    let root = workspace
        .map(|id| Root::Workspace { id })
        .or(folder.clone().map(|path| Root::Folder { path }));
    let mut branch = None;
    if let Some(root) = root {
        branch = Tree::find(&workspaces, root)
            .await?
            .git
            .find(&["symbolic-ref", "--quiet", "--short", "HEAD"])
            .await
            .ok()
            .flatten();
    }
    Ok(HostReply::Whereabouts { folder, branch })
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

pub async fn changes(tree: &Tree) -> Result<FileAnswer> {
    let index = OwnIndex::of(tree).await?;
    let base = match tree.base.clone().or(index.head().await?) {
        Some(base) => base,
        None => index.git.text(&["hash-object", "-t", "tree", "--stdin"]).await?,
    };
    // Names alone, so that looking stores nothing. A nested repository with no commit is passed over.
    index.git.find(&["add", "--intent-to-add", "--ignore-errors", "--all"]).await?;
    let settings = ["-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m"];
    let asked = [
        "diff",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--no-relative",
        "--find-renames",
        "--src-prefix=a/",
        "--dst-prefix=b/",
        &base,
        "--",
    ];
    let diff = index.git.bytes_given(&[&settings[..], &asked].concat(), &[]).await?;
    let shown = String::from_utf8_lossy(&diff[..diff.len().min(MAX_DIFF_BYTES)]);
    Ok(FileAnswer::Changes { diff: shown.into(), is_cut: diff.len() > MAX_DIFF_BYTES })
}

/// Bundles HEAD and, in one more commit, all that is not committed. `known` are commits that the hub has.
pub async fn pack(
    workspaces: &Workspaces,
    scratch: PathBuf,
    root: Root,
    id: SendId,
    known: Vec<String>,
) -> Result<HostReply> {
    let tree = Tree::find(workspaces, root).await?;
    let index = OwnIndex::of(&tree).await?;
    let git = index.git.as_janus();
    let mut commit = index.head().await?.context("The repository has no commit yet.")?;
    // This sees through "assume unchanged".
    git.text(&["update-index", "-q", "--really-refresh"]).await.ok();
    git.find(&["add", "--ignore-errors", "--all"]).await?;
    let left_out = left_out(&git, tree.base.as_ref().unwrap_or(&commit)).await?;
    let work = git.text(&["write-tree"]).await?;
    if work != git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).await? {
        commit = git
            .text(&["commit-tree", &work, "-p", &commit, "-m", "Uncommitted work fetched by Janus"])
            .await?;
    }
    let found = git
        .text_given(
            &["cat-file", "--batch-check=%(objectname) %(objecttype)"],
            &(known.join("\n") + "\n"),
        )
        .await?;
    let shared: String = found
        .lines()
        .filter_map(|line| line.strip_suffix(" commit"))
        .map(|id| format!("^{id}\n"))
        .collect();
    if git
        .text_given(&["rev-list", "--max-count=1", "--stdin"], &format!("{commit}\n{shared}"))
        .await?
        .is_empty()
    {
        return Ok(HostReply::Packed { commit, size: 0, left_out });
    }
    janus_sys::files::create_private_folder(&scratch)?;
    let (name, bundle) = (format!("refs/janus/fetching/{id}"), scratch.join(id.to_string()));
    git.text(&["update-ref", &name, &commit]).await?;
    let bundled = git.write_bundle(&format!("{name}\n{shared}"), &bundle).await;
    git.text(&["update-ref", "-d", &name]).await?;
    bundled?;
    Ok(HostReply::Packed { commit, size: bundle.metadata()?.len(), left_out })
}

/// Submodules and nested repositories with work of their own, and what git could not read.
async fn left_out(git: &Git, base: &str) -> Result<Vec<String>> {
    let unstaged = git.text(&["diff", "--name-only", "--ignore-submodules=none"]).await?;
    let untracked =
        git.text(&["ls-files", "--others", "--exclude-standard", "--full-name", ":/"]).await?;
    let staged = git.text(&["diff", "--cached", "--raw", "--no-renames", base, "--"]).await?;
    let moved = staged.lines().filter(|line| line.split(' ').nth(1) == Some("160000"));
    let names = unstaged
        .lines()
        .chain(untracked.lines())
        .chain(moved.filter_map(|line| Some(line.split_once('\t')?.1)));
    Ok(names.map(String::from).collect::<BTreeSet<_>>().into_iter().collect())
}

/// The bundle goes with its last part.
pub fn read_pack(scratch: PathBuf, id: SendId, offset: u64) -> Result<HostReply> {
    let path = scratch.join(id.to_string());
    let base64 = {
        use std::io::{Read, Seek};
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        file.seek(std::io::SeekFrom::Start(offset))?;
        file.take(janus_protocol::files::PART_BYTES as u64).read_to_end(&mut bytes)?;
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, bytes)
    };
    if offset + janus_protocol::files::PART_BYTES as u64 >= path.metadata()?.len() {
        fs::remove_file(path)?;
    }
    Ok(HostReply::Part { base64 })
}
