//! The diff of a tree's work, and its size.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Context, Result};
use janus_git::Git;
use janus_protocol::client::ChangeSize;
use janus_protocol::files::FileAnswer;

use super::scratch::{REFRESH, Scratch};
use super::{Tree, names};

const MAX_DIFF_BYTES: usize = 2 << 20;

struct Diff {
    text: Vec<u8>,
    /// Git cannot read these files and folders, so their changes are not in the text.
    unreadable: Vec<String>,
}

pub async fn size(tree: &Tree) -> Result<ChangeSize> {
    let listing = diff(tree, None, "--numstat").await?.text;
    let mut size = ChangeSize::default();
    // Each line has the added and the removed lines of one file, or dashes if that is binary.
    for line in String::from_utf8_lossy(&listing).lines() {
        let mut counts = line.split('\t').map(|count| count.parse().unwrap_or(0));
        size.files += 1;
        size.added += counts.next().unwrap_or(0);
        size.removed += counts.next().unwrap_or(0);
    }
    Ok(size)
}

/// With no `since`, it shows the tree's own work. Otherwise it shows all that HEAD does not share
/// with that ref.
pub async fn changes(tree: &Tree, since: Option<&str>, is_stat: bool) -> Result<FileAnswer> {
    let format = if is_stat { "--stat=100" } else { "--patch" };
    let Diff { text, unreadable } = diff(tree, since, format).await?;
    let shown = String::from_utf8_lossy(&text[..text.len().min(MAX_DIFF_BYTES)]);
    let is_cut = text.len() > MAX_DIFF_BYTES;
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((&shown, is_cut, &unreadable));
    Ok(FileAnswer::Changes {
        diff: shown.into(),
        is_cut,
        unreadable,
        version: Some(format!("{hash:x}")),
    })
}

/// `format` is the option by which git is told how to show it.
async fn diff(tree: &Tree, since: Option<&str>, format: &str) -> Result<Diff> {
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
    let command = [&settings[..], &asked].concat();
    let mut unreadable = Vec::from_iter(index.unreadable.iter().cloned());
    if !unreadable.is_empty() {
        // Git would show the files in such a folder as deleted.
        let below: Vec<_> = unreadable.iter().map(|path| format!(":(top,literal){path}")).collect();
        let listing = ["ls-files", "-z", "--full-name", "--"].into_iter();
        let listing: Vec<_> = listing.chain(below.iter().map(String::as_str)).collect();
        pass_over(&index.git, &index.git.bytes_given(&listing, &[]).await?).await?;
    }
    if let Ok(text) = index.git.bytes_given(&command, &[]).await {
        return Ok(Diff { text, unreadable });
    }
    // Git gives up at the first file that it cannot read, such as one that a container has made.
    index.add_readable().await?;
    let not_added = ["diff-files", "--name-only", "--no-relative", "--ignore-submodules", "-z"];
    let listing = index.git.bytes_given(&not_added, &[]).await?;
    pass_over(&index.git, &listing).await?;
    let files = listing.split(|&byte| byte == 0).filter(|name| !name.is_empty());
    unreadable.extend(files.map(names::encode));
    Ok(Diff { text: index.git.bytes_given(&command, &[]).await?, unreadable })
}

/// Has the scratch index take these files for unchanged. Each name starts at the top of the
/// repository, which may be above the tab's folder, and ends in a zero.
async fn pass_over(git: &Git, names: &[u8]) -> Result<()> {
    let top = git.text(&["rev-parse", "--show-toplevel"]).await?;
    let marking = ["-C", &top, "update-index", "--assume-unchanged", "-z", "--stdin"];
    git.bytes_given(&marking, names).await.map(drop)
}
