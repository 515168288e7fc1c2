//! An index and an object store of Janus's own, laid over a tree's repository.
//!
//! Looking at a tree or packing its work therefore writes nothing into that repository, and works
//! even when the repository's disk is full.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_git::{Git, Walk, folder_that_stopped};
use janus_sys::files;
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::Tree;

/// This command sees through "assume unchanged".
pub const REFRESH: &[&str] = &["update-index", "-q", "--unmerged", "--really-refresh"];
/// Every file counts as big and goes straight into one pack. So git holds none in memory, and does
/// not make a file for each, which can take minutes on a busy disk.
pub const ADD_ALL: &[&str] = &["-c", "core.bigFileThreshold=1", "add", "--ignore-errors", "--all"];
const FOLDER: &str = "git";
/// These are usually in memory, or on another disk than the user's home.
const SPARE_FOLDERS: [&str; 3] = ["/dev/shm", "/tmp", "/var/tmp"];
/// A disk with less room than this counts as full.
const ROOM_BYTES: usize = 1 << 20;

pub struct Scratch {
    pub git: Git,
    /// Git could not look at these folders and files.
    pub unreadable: BTreeSet<String>,
    _folder: TempDir,
}

/// Deletes what a host that was killed has left.
pub fn clear_scratch(host_folder: &Path) {
    let _ = files::remove_tree(&host_folder.join(FOLDER));
}

impl Scratch {
    /// Runs git commands that add to the index, in the first place that has room for that.
    pub async fn after(tree: &Tree, adding: &[&[&str]]) -> Result<Self> {
        let repository = Repository::of(tree).await?;
        let own_folder = tree.host_folder.join(FOLDER);
        let _ = files::create_private_folder(&own_folder);
        let first = Self::try_in(&own_folder, tree, &repository, adding).await;
        if first.is_ok() {
            return first;
        }
        for folder in SPARE_FOLDERS.map(Path::new) {
            if let Ok(scratch) = Self::try_in(folder, tree, &repository, adding).await {
                return Ok(scratch);
            }
        }
        if has_room(&tree.host_folder) {
            return first;
        }
        first.with_context(|| {
            format!(
                "The disk that holds {} is full, and no temporary folder there has room. \
                 Free some space there, then try again",
                tree.host_folder.display()
            )
        })
    }

    /// Adds the content of every file that git can read.
    pub async fn add_readable(&self) -> Result<()> {
        walk_around(&self.git, ADD_ALL, &mut BTreeSet::new()).await.map(drop)
    }

    async fn try_in(
        parent: &Path,
        tree: &Tree,
        repository: &Repository,
        adding: &[&[&str]],
    ) -> Result<Self> {
        let folder = block_in_place(|| repository.lay_over(parent))?;
        let git = tree
            .git
            .without_syncing()
            // Git would write the shared half of a split index into the repository.
            .with_setting("core.splitIndex", "false")
            // It runs `git status` in each submodule, whose index the agent may need just then.
            .with("GIT_OPTIONAL_LOCKS", "0")
            .allowed_to_write(folder.path())
            .with("GIT_INDEX_FILE", folder.path().join("index"))
            .with("GIT_OBJECT_DIRECTORY", folder.path().join("objects"));
        // Status 1 means that some paths were passed over, which a lack of room can cause too.
        let mut unreadable = BTreeSet::new();
        for command in adding {
            let walk = walk_around(&git, command, &mut unreadable).await?;
            anyhow::ensure!(!walk.is_partial || has_room(parent), "No space left on device");
            unreadable.extend(walk.unreadable);
        }
        Ok(Self { git, unreadable, _folder: folder })
    }
}

/// Runs the command again without each folder that makes it give up, and notes those.
async fn walk_around(
    git: &Git,
    command: &[&str],
    unreadable: &mut BTreeSet<String>,
) -> Result<Walk> {
    let mut paths = Vec::new();
    loop {
        let words: Vec<_> =
            command.iter().copied().chain(paths.iter().map(String::as_str)).collect();
        let error = match git.walk(&words).await {
            Ok(walk) => return Ok(walk),
            Err(error) => error,
        };
        let folder = folder_that_stopped(&error).filter(|folder| unreadable.insert(folder.clone()));
        paths.extend([":/".into(), format!(":(top,exclude,literal){}", folder.ok_or(error)?)]);
    }
}

struct Repository {
    /// The folder that holds the real index.
    git_folder: cap_std::fs::Dir,
    objects: PathBuf,
}

impl Repository {
    async fn of(tree: &Tree) -> Result<Self> {
        // A workspace's git could name any folder as its own, so it is not asked.
        if tree.base.is_some() {
            let git_folder = files::open_folder(&tree.path)?.open_dir(".git");
            let git_folder = git_folder.with_context(|| not_a_repository(tree))?;
            return Ok(Self { git_folder, objects: tree.path.join(".git/objects") });
        }
        tree.git.root().await?.with_context(|| not_a_repository(tree))?;
        let (git_folder, objects) = tokio::try_join!(
            tree.git.text(&["rev-parse", "--absolute-git-dir"]),
            tree.git.text(&["rev-parse", "--git-path", "objects"]),
        )?;
        Ok(Self {
            git_folder: files::open_folder(git_folder.as_ref())?,
            objects: tree.path.join(objects),
        })
    }

    fn lay_over(&self, parent: &Path) -> Result<TempDir> {
        let mut builder = tempfile::Builder::new();
        // Other users can look into a spare folder, and these files are the user's work.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("janus-").tempdir_in(parent)?;
        files::create_private_folder(&folder.path().join("objects/info"))?;
        let objects = self.objects.as_os_str().as_encoded_bytes();
        fs::write(folder.path().join("objects/info/alternates"), objects)?;
        // A copy of the index spares git reading every file again.
        if let Ok(mut index) = files::open_plain(&self.git_folder, "index") {
            let mut copy = File::create(folder.path().join("index"))?;
            std::io::copy(&mut index, &mut copy)?;
            // Git trusts an entry only if its file is older than the index.
            copy.set_modified(index.metadata()?.modified()?)?;
        }
        Ok(folder)
    }
}

fn has_room(folder: &Path) -> bool {
    let write = || tempfile::tempfile_in(folder)?.write_all(&vec![1; ROOM_BYTES]);
    block_in_place(write).is_ok()
}

fn not_a_repository(tree: &Tree) -> String {
    format!("{} is not in a git repository.", tree.path.display())
}
