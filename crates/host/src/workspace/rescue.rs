//! Saves what exists only in a workspace into the repository that it came from.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use janus_git::Git;
use janus_home::Home;
use janus_protocol::link::Rescue;
use janus_sys::files;

use super::{Workspace, unique};

/// Where the refs are gathered in the workspace, on their way into the bundle.
const STAGE: &str = "refs/janus/leaving/";
/// Edits that an unfinished rebase or merge has set aside.
const AUTOSTASHES: [&str; 3] =
    ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"];
/// A folder that holds one of these says of itself that it can be rebuilt.
const CACHE_TAGS: [&str; 2] = ["CACHEDIR.TAG", "CMakeCache.txt"];
const REBUILDABLE: &[&str] = &[
    "build",
    "_build",
    "dist",
    "obj",
    "coverage",
    ".cache",
    "target",
    "node_modules",
    ".venv",
    "venv",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".tox",
    ".gradle",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".svelte-kit",
    ".zig-cache",
    ".dart_tool",
    "Pods",
    ".terraform",
];

/// Folders in a home that hold nothing of a person's.
const TOOLS_OWN: [&str; 3] = ["tmp", "go", "Library"];

/// A name under the rescue's prefix, and the object that it should hold.
type Tip = (String, String);

/// An error means that the folder must stay. What was saved before it is in `report` all the same.
pub async fn rescue(workspace: &Workspace, home: &Home, report: &mut Rescue) -> Result<()> {
    let (git, source) = (workspace.git()?, workspace.source_git());
    // Its links may lead anywhere, so its files are touched only through this.
    let tree = janus_sys::files::open_folder(&workspace.path())?;
    // An index of our own sees through "assume unchanged", a stale lock and an unfinished merge.
    let fresh = git.with("GIT_INDEX_FILE", workspace.path().join(".git/janus-index"));
    let head = git.find(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]).await?;
    let mut tips = history_tips(&git, &tree, head.as_deref()).await?;
    tips.extend(uncommitted_tips(&git, &fresh, &tree, head.as_deref()).await?);

    let mut unsaved = Vec::new();
    for (name, object) in tips {
        if !is_reachable(&source, &object, "--all").await && !is_pushed(&git, &name, &object).await
        {
            unsaved.push((name, object));
        }
    }
    if !unsaved.is_empty() {
        let bundle = workspace.path().with_added_extension("bundle");
        let transferred = transfer(workspace, &unsaved, &bundle).await;
        let _ = fs::remove_file(bundle);
        transferred?;
        report.refs = unsaved.iter().map(|(name, _)| workspace.rescue_prefix() + name).collect();
    }
    unique::check(&fresh, &source).await?;
    // An unchanged copy of the source's own file is no work.
    for name in &workspace.project.copy {
        if is_as_in_source(&tree, &source, name) {
            let _ = tree.remove_file(name);
        }
    }
    let target = home.path().join("rescue").join(&workspace.claim.record.name);
    move_files_that_git_misses(&fresh, &tree, &source, &target).await?;
    move_from_own_home(workspace, &target.join("home"))?;
    report.ignored_files = target.exists().then(|| target.display().to_string());
    Ok(())
}

/// An isolated agent that is asked to save something in `~` saves it there.
fn move_from_own_home(workspace: &Workspace, target: &Path) -> Result<()> {
    let Ok(home) = janus_sys::files::open_folder(&janus_harness::own_home(&workspace.path()))
    else {
        return Ok(());
    };
    for entry in home.entries()? {
        let (name, kind) = entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))?;
        if !kind.is_symlink()
            && !name.as_encoded_bytes().starts_with(b".")
            && !TOOLS_OWN.iter().any(|own| name == *own)
        {
            move_unless_rebuildable(&home, name.as_ref(), target)?;
        }
    }
    Ok(())
}

/// Branches, tags, stashes, a detached HEAD, and detached commits that were left behind.
async fn history_tips(git: &Git, tree: &Dir, head: Option<&str>) -> Result<Vec<Tip>> {
    let mut tips = Vec::new();
    for line in git.text(&["for-each-ref", "--format=%(objectname) %(refname)"]).await?.lines() {
        let (object, name) = line.split_once(" refs/").context("git listed an odd ref")?;
        if name == "stash" {
            let stashes = git.text(&["rev-list", "--walk-reflogs", "refs/stash"]).await?;
            let stashes = if stashes.is_empty() { object } else { &stashes };
            tips.extend(
                stashes
                    .lines()
                    .enumerate()
                    .map(|(index, id)| (format!("stash/{index}"), id.into())),
            );
        } else if !name.starts_with("remotes/") && !format!("refs/{name}").starts_with(STAGE) {
            tips.push((name.into(), object.into()));
        }
    }
    for (index, file) in AUTOSTASHES.iter().enumerate() {
        let stash = read(tree, &format!(".git/{file}")).and_then(|id| String::from_utf8(id).ok());
        tips.extend(stash.map(|id| (format!("autostash/{index}"), id.trim().into())));
    }
    let Some(head) = head else { return Ok(tips) };
    let reflog = git
        .text(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"])
        .await?;
    let left = left_while_detached(&reflog, |name| {
        tips.iter().any(|(tip, _)| tip.strip_prefix("heads/") == Some(name))
    });
    let mut seen = HashSet::new();
    for commit in [head].into_iter().chain(left) {
        let exists = git
            .find(&["rev-parse", "--quiet", "--verify", &format!("{commit}^{{commit}}")])
            .await?;
        if exists.as_deref() == Some(commit)
            && seen.insert(commit)
            && !is_reachable(git, commit, "--branches").await
        {
            tips.push((format!("detached/{}", &commit[..12]), commit.into()));
        }
    }
    Ok(tips)
}

/// The commits that HEAD stood on, detached, when a checkout or a rebase took it elsewhere.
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

/// `work` is HEAD with every edit and untracked file. `staged` is the index, if it differs from both.
async fn uncommitted_tips(
    git: &Git,
    fresh: &Git,
    tree: &Dir,
    head: Option<&str>,
) -> Result<Vec<Tip>> {
    fresh.text(&["read-tree", head.unwrap_or("--empty")]).await?;
    let committed = fresh.text(&["write-tree"]).await?;
    // A nested repository with no commit fails this. It is noticed, and keeps the folder, later.
    let added = fresh.text(&["add", "--all", "--ignore-errors"]).await;
    if let Err(error) = added {
        ensure!(error.to_string().contains("does not have a commit checked out"), error);
    }
    let work = fresh.text(&["write-tree"]).await?;
    let copy = format!(".git/janus-staged-{}", janus_protocol::SendId::random());
    let mut trees = vec![("work", work.clone())];
    if read(tree, ".git/index").is_some_and(|index| tree.write(&copy, index).is_ok()) {
        let staged = git.with("GIT_INDEX_FILE", git.folder().join(copy));
        // The sides of an unfinished merge are in commits already.
        if staged.text(&["ls-files", "--unmerged"]).await?.is_empty() {
            trees.extend(
                Some(("staged", staged.text(&["write-tree"]).await?))
                    .filter(|(_, tree)| *tree != work),
            );
        }
    }
    let author = git.as_janus();
    let mut tips = Vec::new();
    for (name, tree) in trees.into_iter().filter(|(_, tree)| *tree != committed) {
        let mut args = vec!["commit-tree", &tree, "-m", "Uncommitted work rescued by Janus"];
        args.extend(head.into_iter().flat_map(|head| ["-p", head]));
        tips.push((name.into(), author.text(&args).await?));
    }
    Ok(tips)
}

/// A failed check counts as "no".
async fn is_reachable(git: &Git, object: &str, from: &str) -> bool {
    let git = git.with("GIT_NO_LAZY_FETCH", "1");
    git.text(&["rev-list", "--max-count=1", object, "--not", from, "--"])
        .await
        .is_ok_and(|beyond| beyond.is_empty())
}

async fn is_pushed(git: &Git, name: &str, object: &str) -> bool {
    !name.starts_with("tags/") && is_reachable(git, object, "--remotes=origin").await
}

/// A bundle is inert data: the source never runs git against the workspace's own settings.
async fn transfer(workspace: &Workspace, tips: &[Tip], bundle: &Path) -> Result<()> {
    let (git, source) = (workspace.git()?, workspace.source_git());
    let updates: String =
        tips.iter().map(|(name, object)| format!("update {STAGE}{name} {object}\n")).collect();
    git.text_given(&["update-ref", "--stdin"], &updates).await?;
    let mut revisions: String = tips.iter().map(|(name, _)| format!("{STAGE}{name}\n")).collect();
    let base = &workspace.claim.record.commit;
    if is_reachable(&source, base, "--all").await {
        revisions += &format!("^{base}\n");
    }
    git.write_bundle(&revisions, bundle).await?;
    let bundle = bundle.display().to_string();
    let prefix = workspace.rescue_prefix();
    let options =
        ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
    source
        .text(&[&["fetch"], &options[..], &[&bundle, &format!("+{STAGE}*:{prefix}*")]].concat())
        .await?;
    let saved =
        source.text(&["for-each-ref", "--format=%(refname) %(objectname)", &prefix]).await?;
    for (name, object) in tips {
        let expected = format!("{prefix}{name} {object}");
        ensure!(saved.lines().any(|line| line == expected), "{name} did not arrive in the source");
    }
    Ok(())
}

/// Ignored files often hold secrets, such as `.env`, so they never go into git.
async fn move_files_that_git_misses(
    git: &Git,
    tree: &Dir,
    source: &Git,
    target: &Path,
) -> Result<()> {
    let ignored = git
        .text(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
        .await?;
    // A clean filter may drop content on its way into git, such as a notebook's outputs.
    let all = git.bytes_given(&["ls-files", "-z"], &[]).await?;
    let attributes = git.bytes_given(&["check-attr", "-z", "--stdin", "filter"], &all).await?;
    let attributes = String::from_utf8_lossy(&attributes);
    let fields: Vec<_> = attributes.split_terminator('\0').collect();
    let filtered = fields
        .chunks_exact(3)
        .filter(|entry| !["unspecified", "unset", "lfs"].contains(&entry[2]))
        .map(|entry| entry[0]);
    let changed = filtered.filter(|name| !is_as_in_source(tree, source, name));
    for name in ignored.split_terminator('\0').chain(changed).map(|name| name.trim_end_matches('/'))
    {
        move_unless_rebuildable(tree, name.as_ref(), target)?;
    }
    Ok(())
}

fn move_unless_rebuildable(tree: &Dir, name: &Path, target: &Path) -> Result<()> {
    // Git lists a wholly ignored folder and may list what is in it too.
    let Ok(metadata) = tree.symlink_metadata(name) else { return Ok(()) };
    if !metadata.is_dir() || tree.exists(name.join(".git")) {
        files::create_private_folder(target)?;
        let saved = janus_sys::files::open_folder(target)?;
        name.parent().map(|folder| saved.create_dir_all(folder)).transpose()?;
        return tree
            .rename(name, &saved, name)
            .with_context(|| format!("cannot move {}", name.display()));
    }
    if !CACHE_TAGS.iter().any(|tag| tree.exists(name.join(tag)))
        && !name.file_name().is_some_and(|name| REBUILDABLE.iter().any(|folder| name == *folder))
    {
        for entry in tree.read_dir(name)? {
            move_unless_rebuildable(tree, &name.join(entry?.file_name()), target)?;
        }
    }
    Ok(())
}

fn read(tree: &Dir, name: &str) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    files::open_plain(tree, name).ok()?.read_to_end(&mut content).ok().map(|_| content)
}

/// Whether the workspace's file is just what the source has under that name.
fn is_as_in_source(tree: &Dir, source: &Git, name: &str) -> bool {
    let original = source.folder().join(name);
    let length = tree.metadata(name).ok().map(|metadata| metadata.len());
    length == original.metadata().ok().map(|metadata| metadata.len())
        && read(tree, name) == fs::read(original).ok()
}
