//! Chooses the files that git does not hold and that cannot be rebuilt, and moves them to safety.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, Metadata};
use janus_git::Git;
use janus_protocol::{Reporter, Step};
use janus_sys::{disk, files, path_of};
use tokio::task::block_in_place;

use super::conversations;
use super::moving::move_into;
use super::rebuildable::{self, Known};
use crate::isolation::{Copies, credentials, janus_folder, registries};
use crate::workspace::cloning::settings;
use crate::workspace::{Workspace, folders_of, report};

/// A folder that lies deeper than this is saved whole, without a look at what it holds.
const MAX_DEPTH: usize = 64;

/// Returns the ignored paths, which often hold secrets and so never go into git, and the files
/// whose clean filter may have dropped content on the way in, such as a notebook's outputs.
pub async fn missed_by_git(git: &Git) -> Result<Vec<PathBuf>> {
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let ignored = git.bytes_given(&listing, &[]).await?;
    let all = git.bytes_given(&["ls-files", "-z"], &[]).await?;
    let attributes = git.bytes_given(&["check-attr", "-z", "--stdin", "filter"], &all).await?;
    let fields: Vec<_> = attributes.split(|&byte| byte == 0).collect();
    let filtered = fields
        .chunks_exact(3)
        .filter(|entry| !matches!(entry[2], b"unspecified" | b"unset" | b"lfs"))
        .map(|entry| entry[0]);
    let filtered = unlike_the_index(git, filtered.collect()).await;
    let names = ignored.split(|&byte| byte == 0).filter(|name| !name.is_empty()).chain(filtered);
    let sorted: BTreeSet<PathBuf> =
        names.map(|name| path_of(name.strip_suffix(b"/").unwrap_or(name).into())).collect();
    // Git lists a wholly ignored folder, and may list what is in it too.
    let mut paths: Vec<_> = sorted.into_iter().collect();
    paths.dedup_by(|path, above| path.starts_with(above));
    Ok(paths)
}

/// A file that git stores just as it is, as it does one that is still encrypted, needs no copy.
async fn unlike_the_index<'a>(git: &Git, mut names: Vec<&'a [u8]>) -> Vec<&'a [u8]> {
    if names.is_empty() || names.iter().any(|name| name.contains(&b'\n') || name.starts_with(b"\""))
    {
        return names;
    }
    let lines = |start: &[u8]| -> Vec<u8> {
        names.iter().flat_map(|name| [start, name, b"\n"].concat()).collect()
    };
    let (paths, entries) = (lines(b""), lines(b":0:"));
    let Ok((own, stored)) = tokio::try_join!(
        git.bytes_given(&["hash-object", "--no-filters", "--stdin-paths"], &paths),
        git.bytes_given(&["cat-file", "--batch-check=%(objectname)"], &entries),
    ) else {
        return names;
    };
    let mut pairs = own.split(|&byte| byte == b'\n').zip(stored.split(|&byte| byte == b'\n'));
    names.retain(|_| pairs.next().is_none_or(|(own, stored)| own != stored));
    names
}

/// Moves what may be work out of the clone, the workspace's own home and its own `/tmp`, and
/// returns once that is on the disk.
pub async fn save(
    workspace: &Workspace,
    in_clone: Vec<PathBuf>,
    progress: &Reporter,
) -> Result<()> {
    progress.report(Step::Moving, 0, None);
    let plans = plan(workspace, in_clone).await?;
    block_in_place(|| {
        carry_out(&plans, &report::files_folder(&workspace.janus, workspace.name()), progress)?;
        conversations::save(workspace)
    })
}

impl Workspace {
    /// Returns the paths whose content git does not hold, and what a rescue would move out of the
    /// clone, the home and `/tmp`.
    pub async fn worth_keeping(&self, git: &Git) -> Result<(Vec<PathBuf>, [Vec<PathBuf>; 3])> {
        let missed = missed_by_git(git).await?;
        let plans = plan(self, missed.clone()).await?;
        let paths_in = |subfolder| {
            let own = plans.iter().filter(|plan| plan.subfolder == subfolder);
            own.flat_map(|plan| &plan.moves).map(|each| each.path.clone()).collect()
        };
        Ok((missed, ["", "home", "tmp"].map(paths_in)))
    }
}

async fn plan(workspace: &Workspace, in_clone: Vec<PathBuf>) -> Result<Vec<Plan>> {
    let [clone, home, tmp, _] = folders_of(&workspace.path());
    let source = workspace.source_git();
    let copies = copies_in(workspace, &home).await;
    let common = source.common_folder().await.unwrap_or_default();
    block_in_place(|| {
        let mut plans = Vec::new();
        if clone.exists() {
            let original = |path: &Path| {
                path.strip_prefix(".git").map_or(source.folder().join(path), |own| common.join(own))
            };
            let is_copy = |tree: &Dir, path: &Path, metadata: &Metadata| {
                (path.starts_with(".git") && metadata.len() == 0)
                    || rebuildable::is_as_in_source(tree, &clone, &original(path), path)
            };
            let paths = [in_clone, paths_in_git_folder(&clone)?].concat();
            plans.push(Plan::new(&clone, "", Some(paths), Known::in_clone()?, &is_copy)?);
        }
        if home.exists() {
            let is_nothing_new = |home: &Dir, path: &Path, metadata: &Metadata| {
                holds_nothing(home, path, metadata) || copies.is_unchanged(home, path)
            };
            plans.push(Plan::new(&home, "home", None, Known::in_home()?, &is_nothing_new)?);
        }
        if tmp.exists() {
            plans.push(Plan::new(&tmp, "tmp", None, Known::in_tmp()?, &holds_nothing)?);
        }
        Ok(plans)
    })
}

/// The first version kept no list of its copies, so those are compared with what would be made now.
async fn copies_in(workspace: &Workspace, home: &Path) -> Copies {
    let Ok(home) = files::open_folder(home) else { return Copies::default() };
    let (mut copies, environment) = (block_in_place(|| Copies::of(&home)), &workspace.environment);
    if !copies.has(".gitconfig".as_ref()) {
        let config = workspace.source_git().config().await.unwrap_or_default();
        copies.assume(
            ".gitconfig".as_ref(),
            &settings::for_home(&config, &janus_folder(&workspace.path())),
        );
        let user = Path::new(environment.text("HOME").unwrap_or_default());
        for (name, text) in registries::settings(user, environment) {
            copies.assume(name.as_ref(), &credentials::without_secret_lines(&text, &[]));
        }
    }
    copies
}

/// People and agents keep hooks and notes in `.git`, beside git's own files.
fn paths_in_git_folder(clone: &Path) -> Result<Vec<PathBuf>> {
    let Ok(folder) = files::open_folder(clone)?.open_dir(".git") else { return Ok(Vec::new()) };
    Ok(names_in(&folder)?.iter().map(|name| Path::new(".git").join(name)).collect())
}

/// Programs leave empty files as locks, and Janus links a home to the user's own files.
fn holds_nothing(root: &Dir, path: &Path, metadata: &Metadata) -> bool {
    if metadata.is_symlink() {
        return root.read_link_contents(path).is_ok_and(|target| target.is_absolute());
    }
    metadata.len() == 0
}

fn carry_out(plans: &[Plan], target: &Path, progress: &Reporter) -> Result<()> {
    let total = plans.iter().flat_map(|plan| &plan.moves).map(|each| each.files).sum();
    let mut done = 0;
    for plan in plans.iter().filter(|plan| !plan.moves.is_empty()) {
        let saved = create_and_open(target)?;
        for Move { path, files } in &plan.moves {
            move_into(&plan.root, path, &saved, &Path::new(plan.subfolder).join(path))
                .with_context(|| format!("cannot move {}", path.display()))?;
            done += files;
            progress.report(Step::Moving, done, Some(total));
        }
    }
    sync(target)
}

pub fn create_and_open(folder: &Path) -> Result<Dir> {
    files::create_private_folder(folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    files::open_folder(folder)
}

/// This also covers what an earlier attempt moved there, and the folder above, which may be new.
pub fn sync(target: &Path) -> Result<()> {
    let Some(above) = target.parent().filter(|_| target.exists()) else { return Ok(()) };
    disk::sync_tree(target)
        .and_then(|()| disk::sync_parent(above))
        .with_context(|| format!("cannot write {} to the disk", target.display()))
}

/// Says, of a file or a link below a root, that it need not be saved.
type IsSpare<'a> = &'a dyn Fn(&Dir, &Path, &Metadata) -> bool;

/// What is to be moved out of one of the workspace's folders.
struct Plan {
    root: Dir,
    /// Where it goes within the rescue's folder.
    subfolder: &'static str,
    known: Known,
    moves: Vec<Move>,
}

struct Move {
    path: PathBuf,
    files: u64,
}

/// How much of a file or folder is to be saved.
#[derive(PartialEq)]
enum Share {
    All,
    NotAll,
}

impl Plan {
    /// Looks at `paths`, or else at all that the folder holds.
    fn new(
        folder: &Path,
        subfolder: &'static str,
        paths: Option<Vec<PathBuf>>,
        known: Known,
        is_spare: IsSpare,
    ) -> Result<Self> {
        let root = files::open_folder(folder)?;
        let paths = match paths {
            Some(paths) => paths,
            None => names_in(&root)?,
        };
        let mut plan = Self { root, subfolder, known, moves: Vec::new() };
        for path in paths {
            plan.add(&path, is_spare)
                .with_context(|| format!("cannot read {}", folder.join(&path).display()))?;
        }
        Ok(plan)
    }

    fn add(&mut self, path: &Path, is_spare: IsSpare) -> std::io::Result<Share> {
        let metadata = match self.root.symlink_metadata(path) {
            // The index of a sparse checkout names files that are not there.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Share::NotAll),
            metadata => metadata?,
        };
        if self.known.covers(path, metadata.is_dir()) {
            return Ok(Share::NotAll);
        }
        if metadata.is_dir() {
            return self.add_folder(path, is_spare);
        }
        let has_content = metadata.is_file() || metadata.is_symlink();
        if !has_content || is_spare(&self.root, path, &metadata) {
            return Ok(Share::NotAll);
        }
        self.moves.push(Move { path: path.into(), files: 1 });
        Ok(Share::All)
    }

    fn add_folder(&mut self, path: &Path, is_spare: IsSpare) -> std::io::Result<Share> {
        let folder = self.root.open_dir(path)?;
        // A repository is of use only with all of its files.
        let is_repository = folder.is_file(".git") || folder.is_file(".git/HEAD");
        if is_repository || path.components().count() > MAX_DEPTH {
            self.moves.push(Move { path: path.into(), files: 1 });
            return Ok(Share::All);
        }
        if rebuildable::is_tagged(&folder) {
            return Ok(Share::NotAll);
        }
        let (first, mut share) = (self.moves.len(), Share::All);
        for name in names_in(&folder)? {
            if self.add(&path.join(name), is_spare)? == Share::NotAll {
                share = Share::NotAll;
            }
        }
        // One rename then does for all that it holds.
        if share == Share::All && self.moves.len() > first {
            let files = self.moves.drain(first..).map(|each| each.files).sum();
            self.moves.push(Move { path: path.into(), files });
        }
        Ok(share)
    }
}

fn names_in(folder: &Dir) -> std::io::Result<Vec<PathBuf>> {
    folder.entries()?.map(|entry| Ok(entry?.file_name().into())).collect()
}
