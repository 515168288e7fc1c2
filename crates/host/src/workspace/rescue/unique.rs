//! Finds work that a pack cannot carry: in nested repositories, submodules, worktrees and LFS.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use janus_git::Git;
use tokio::task::block_in_place;

/// Fails, saying where, if there is any. `git`'s index must hold all of the working tree.
pub async fn check(git: &Git, source: &Git) -> Result<()> {
    let worktrees = git.text(&["worktree", "list", "--porcelain"]).await?;
    for entry in worktrees.split("\n\n").skip(1) {
        let path =
            entry.lines().find_map(|line| line.strip_prefix("worktree ")).unwrap_or_default();
        // Git sees the workspace's own `/tmp`, and Janus sees the folders that are hidden from git.
        let is_gone =
            entry.lines().any(|line| line.starts_with("prunable")) && !Path::new(path).exists();
        ensure!(is_gone, "the worktree {path} depends on it");
    }
    if let Some(path) =
        git.text(&["ls-files", "--others", "--exclude-standard"]).await?.lines().next()
    {
        // Git names a folder here only if it is a repository.
        ensure!(path.ends_with('/'), "git cannot read {path}");
        bail!("{path} is a nested repository with no commit");
    }
    // Git adds nothing that lies outside a sparse checkout.
    if git.folder().join(".git/info/sparse-checkout").exists() {
        let changed = ["diff", "--name-only", "--diff-filter=M", "--ignore-submodules"];
        let git = git.with_setting("core.sparseCheckout", "false");
        if let Some(path) = git.text(&changed).await?.lines().next() {
            bail!("{path} has changed outside the sparse checkout");
        }
    }
    check_nested(git).await?;
    for folder in block_in_place(|| folders_with_head(&git.folder().join(".git/modules"))) {
        check_commits(&git.exactly_at(git.folder()).with("GIT_DIR", &folder), &folder).await?;
    }
    let objects = git.folder().join(".git/lfs/objects");
    if objects.exists() {
        let shared = source.common_folder().await?.join("lfs/objects");
        let is_shared = block_in_place(|| is_copied(&objects, &shared))?;
        ensure!(is_shared, "it holds LFS objects that the source lacks");
    }
    Ok(())
}

async fn check_nested(git: &Git) -> Result<()> {
    let entries = git.bytes_given(&["ls-files", "-z", "--stage"], &[]).await?;
    if let Some(folder) = repository_in_tracked_folder(git, &entries) {
        bail!("{} holds a repository of its own", folder.display());
    }
    for entry in entries
        .split(|&byte| byte == 0)
        .filter(|entry| entry.starts_with(janus_git::SUBMODULE_MODE.as_bytes()))
    {
        let name = str::from_utf8(entry)?.split_once('\t').map_or("", |(_, name)| name);
        let folder = git.folder().join(name);
        if !folder.join(".git").exists() {
            // Git does not look inside the folder of a submodule that was never checked out.
            let is_empty = match fs::read_dir(&folder) {
                Ok(mut entries) => entries.next().is_none(),
                Err(error) => error.kind() != ErrorKind::PermissionDenied,
            };
            ensure!(is_empty, "the submodule folder {name} holds files");
            continue;
        }
        let nested = git.exactly_at(&folder);
        let changes = nested
            .walk(&["status", "--porcelain", "--ignored", "--untracked-files=normal"])
            .await?;
        ensure!(
            changes.output.is_empty() && changes.unreadable.is_empty(),
            "the nested repository {name} has uncommitted files"
        );
        check_commits(&nested, &folder).await?;
        Box::pin(check_nested(&nested)).await?;
    }
    Ok(())
}

/// Such a repository shows nowhere in git's own listings. `entries` are those of the index.
fn repository_in_tracked_folder(git: &Git, entries: &[u8]) -> Option<PathBuf> {
    let names = entries
        .split(|&byte| byte == 0)
        .filter_map(|entry| Some(str::from_utf8(entry).ok()?.split_once('\t')?.1));
    let folders: HashSet<_> = names.flat_map(|name| Path::new(name).ancestors().skip(1)).collect();
    let is_repository = |folder: &&Path| {
        !folder.as_os_str().is_empty() && git.folder().join(folder).join(".git").exists()
    };
    block_in_place(|| folders.into_iter().find(is_repository).map(Into::into))
}

/// Names the repositories with work in them that no walk through the tree would meet.
pub async fn out_of_sight(git: &Git, entries: &[u8]) -> Vec<PathBuf> {
    let mut found = Vec::from_iter(repository_in_tracked_folder(git, entries));
    for folder in block_in_place(|| folders_with_head(&git.folder().join(".git/modules"))) {
        let module = git.exactly_at(git.folder()).with("GIT_DIR", &folder);
        let tree = module.find(&["config", "core.worktree"]).await.ok().flatten();
        let is_checked_out = tree.is_some_and(|tree| folder.join(tree).join(".git").exists());
        if !is_checked_out && check_commits(&module, &folder).await.is_err() {
            found.extend(folder.strip_prefix(git.folder()).map(PathBuf::from));
        }
    }
    found
}

async fn check_commits(git: &Git, place: &Path) -> Result<()> {
    let unpushed =
        git.text(&["rev-list", "--max-count=1", "--all", "--reflog", "--not", "--remotes"]).await?;
    ensure!(
        unpushed.is_empty(),
        "the nested repository {} has commits of its own",
        place.display()
    );
    Ok(())
}

/// The git folders of submodules, which outlive their checkouts.
fn folders_with_head(folder: &Path) -> Vec<PathBuf> {
    if folder.is_symlink() {
        return Vec::new();
    } else if folder.join("HEAD").is_file() {
        return [vec![folder.into()], folders_with_head(&folder.join("modules"))].concat();
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.flat_map(|entry| folders_with_head(&entry.path())).collect()
}

fn is_copied(path: &Path, copy: &Path) -> Result<bool> {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        return Ok(!path.exists() || copy.exists());
    }
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name();
        if !is_copied(&path.join(&name), &copy.join(&name))? {
            return Ok(false);
        }
    }
    Ok(true)
}
