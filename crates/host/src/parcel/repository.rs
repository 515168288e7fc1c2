//! Puts one repository into a parcel, and then those that lie in it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_git::{Config, Git, SUBMODULE_MODE, Scope, is_object_id, url};
use janus_sys::{files, path_of};

use super::send::Parcel;
use super::status::{self, Status};
use super::wire::{Area, Checkout, Index, Item, Repository, encode};
use crate::workspace::{filters, out_of_sight};

const ORIGIN: &str = "refs/remotes/origin";
/// With these, an unfinished merge, rebase, cherry-pick or bisection goes on.
const UNFINISHED: &str = "MERGE_HEAD MERGE_MSG MERGE_MODE MERGE_AUTOSTASH AUTO_MERGE \
    CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD ORIG_HEAD SQUASH_MSG rebase-merge rebase-apply \
    sequencer BISECT_LOG BISECT_NAMES BISECT_START BISECT_TERMS BISECT_EXPECTED_REV";
/// In a workspace, these are part of its work too. `MERGE_RR` names entries of `rr-cache`.
const OF_A_WORKSPACE: &str = "logs rr-cache MERGE_RR lfs/objects";
const MAX_STATE_BYTES: u64 = 1 << 20;
const BRANCH_SETTINGS: [&str; 4] = ["remote", "merge", "rebase", "pushremote"];

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Branch,
    BranchAndStashes,
    /// This adds every ref, the reflogs, and the edits that git has been told to overlook.
    Whole,
}

pub struct Original {
    pub git: Git,
    pub tree: Dir,
    /// Only the top repository has this.
    pub git_folder: Option<Dir>,
    /// This is where it lies in the top one.
    pub path: PathBuf,
}

impl Original {
    /// Adds the current branch, the tags and the origin's branches, and nothing else.
    pub async fn add_history(&self, parcel: &mut Parcel) -> Result<()> {
        let mut repository = refs_of(&self.git, &["refs/tags", ORIGIN]).await?;
        let head = self.git.commit_of("HEAD").await?;
        let name = format!("refs/heads/{}", self.git.branch().await?.unwrap_or("detached".into()));
        repository.refs.extend(head.map(|head| (name, head)));
        parcel.add_history(&self.git, repository, &[]).await
    }

    pub async fn add_branch(&self, parcel: &mut Parcel, reference: Option<String>) -> Result<()> {
        let (name, commit) = self.git.as_local_branch(reference.as_deref()).await?;
        let mut repository = refs_of(&self.git, &[ORIGIN]).await?;
        repository.refs.push((format!("refs/remotes/{name}"), commit));
        parcel.add_history(&self.git, repository, &[]).await
    }

    pub async fn add_to(&self, parcel: &mut Parcel, extent: Extent) -> Result<()> {
        let git = self.git.with("GIT_OPTIONAL_LOCKS", "0");
        let (listing, tracked, (repository, mut objects)) = tokio::try_join!(
            git.walk(&status::COMMAND),
            git.bytes_given(&["ls-files", "-z", "-v", "--stage"], &[]),
            self.describe(extent),
        )?;
        let mut status = Status::parse(&listing.output);
        let unreadable = listing.unreadable.iter().map(|path| self.path.join(path));
        parcel
            .left_behind
            .extend(unreadable.map(|path| format!("{}, which cannot be read", path.display())));
        objects.append(&mut status.blobs);
        parcel.add_history(&git, repository, &objects).await?;

        let mut submodules = Vec::new();
        for (tag, mode, path) in tracked.split(|&byte| byte == 0).filter_map(entry_of) {
            if mode == SUBMODULE_MODE.as_bytes() {
                submodules.push(path_of(path.into()));
            } else if extent == Extent::Whole && (tag.is_ascii_lowercase() || tag == b'S') {
                let name = path_of(path.into());
                // A file that is not there lies outside a sparse checkout.
                if self.tree.symlink_metadata(&name).is_ok() {
                    let flagged = if tag.eq_ignore_ascii_case(&b'S') {
                        &mut status.skipped
                    } else {
                        &mut status.assumed
                    };
                    flagged.push(encode(&name));
                    status.files.push(name);
                }
            }
        }
        submodules.dedup();
        // A linked worktree shares the history, and would send all of it again.
        let mut unsent: Vec<_> =
            status.nested.extract_if(.., |path| !self.tree.is_dir(path.join(".git"))).collect();
        if extent == Extent::Whole {
            unsent.extend(out_of_sight(&git, &tracked).await);
        }
        unsent.iter().for_each(|path| parcel.leave_repository(&self.path.join(path)));
        let nested = [submodules, std::mem::take(&mut status.nested)].concat();
        self.add_edits(parcel, status, extent).await?;
        for path in nested {
            self.add_nested(parcel, &path, extent).await?;
        }
        Ok(())
    }

    async fn add_edits(&self, parcel: &mut Parcel, status: Status, extent: Extent) -> Result<()> {
        let (Status { deleted, files, entries, intended, assumed, skipped, .. }, writer) =
            (status, &mut parcel.writer);
        for path in deleted {
            writer.item(&Item::Deleted { path: encode(&self.path.join(path)) }).await?;
        }
        for path in files {
            writer.tree(&self.tree, &path, Area::Tree, &self.path.join(&path)).await?;
        }
        if let Some(folder) = &self.git_folder {
            let more = OF_A_WORKSPACE.split_whitespace().filter(|_| extent == Extent::Whole);
            for name in UNFINISHED.split_whitespace().chain(more) {
                writer
                    .tree(folder, name.as_ref(), Area::Tree, &Path::new(".git").join(name))
                    .await?;
            }
        }
        writer
            .item(&Item::Index(Index {
                repository: encode(&self.path),
                entries,
                intended,
                assumed,
                skipped,
            }))
            .await
    }

    async fn add_nested(&self, parcel: &mut Parcel, path: &Path, extent: Extent) -> Result<()> {
        let whole_path = self.path.join(path);
        let Ok(tree) = self.tree.open_dir(path) else {
            if self.tree.is_dir(path) {
                parcel.leave_repository(&whole_path);
            }
            return Ok(());
        };
        if !tree.exists(".git") {
            // The receiver may have filled this submodule from its own source.
            parcel.writer.item(&Item::Deleted { path: encode(&whole_path) }).await?;
            return parcel.writer.tree(&self.tree, path, Area::Tree, &whole_path).await;
        }
        let git = self.git.exactly_at(&self.git.folder().join(path));
        if extent == Extent::Whole && has_more_than_travels(&git).await? {
            let place = whole_path.display();
            parcel
                .left_behind
                .push(format!("the ignored files, reflogs and unfinished commands of {place}"));
        }
        let nested = Self { git, tree, git_folder: None, path: whole_path };
        Box::pin(nested.add_to(parcel, extent)).await
    }

    /// Also returns the objects that no ref names, and that the receiver needs.
    async fn describe(&self, extent: Extent) -> Result<(Repository, Vec<String>)> {
        let git = &self.git;
        let (head, branch, config) =
            tokio::try_join!(git.commit_of("HEAD"), git.branch(), git.config())?;
        let state = self.state_of_unfinished();
        let words = || state.split_whitespace().map(String::from);
        let mut objects: Vec<_> = words().filter(|word| is_object_id(word)).collect();
        objects = git.present(&objects).await?.into_iter().map(|(id, _)| id).collect();

        let mut wanted = vec!["refs/tags".into(), ORIGIN.into(), "refs/bisect".into()];
        wanted.extend(branch.iter().map(|name| format!("refs/heads/{name}")));
        // A rebase has left its branch, and names it.
        wanted.extend(words().filter(|word| word.starts_with("refs/heads/")));
        if extent == Extent::Whole {
            wanted = vec!["refs".into()];
            let logged = git.text(&["rev-list", "--no-walk", "--reflog", "--all", "--"]).await?;
            objects.extend(logged.lines().map(String::from));
        }
        let mut repository =
            refs_of(git, &wanted.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        if let Some(head) =
            head.clone().filter(|_| extent != Extent::Whole && self.path != Path::new(""))
        {
            // The user has this commit, so closing need not keep the workspace for it.
            repository.refs.push((format!("refs/remotes/janus/{head}"), head));
        }
        let has_stashes = extent != Extent::Branch && git.commit_of("refs/stash").await?.is_some();
        let mut stashes = Vec::new();
        if has_stashes {
            let listing = [
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--format=%H %gs",
                "refs/stash",
                "--",
            ];
            let listing = git.text(&listing).await?;
            let all = listing.lines().rev().filter_map(|line| line.split_once(' '));
            stashes.extend(all.map(|(commit, message)| (commit.into(), message.into())));
        }
        let settings = self.settings(&config, &repository, extent);
        let filters = filters::names(&config).into_iter().map(String::from).collect();
        repository.checkout =
            Some(Checkout { head, branch, stashes, settings, filters, ..Checkout::default() });
        Ok((Repository { path: encode(&self.path), ..repository }, objects))
    }

    /// Returns the text of the files in which git keeps an unfinished command.
    fn state_of_unfinished(&self) -> String {
        let Some(folder) = &self.git_folder else { return String::new() };
        let with_entries = |name: &str| {
            let entries = folder.read_dir(name).into_iter().flatten().flatten();
            let paths: Vec<_> =
                entries.map(|entry| Path::new(name).join(entry.file_name())).collect();
            paths.into_iter().chain([name.into()])
        };
        let paths = UNFINISHED.split_whitespace().flat_map(with_entries);
        paths
            .filter_map(|path| files::read_in(folder, &path, MAX_STATE_BYTES).ok())
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Returns what the branches track, and the remotes that the receiver would not have.
    fn settings(
        &self,
        config: &Config,
        repository: &Repository,
        extent: Extent,
    ) -> Vec<(String, String)> {
        let has_branch = |name: &str| {
            repository.refs.iter().any(|(own, _)| own.strip_prefix("refs/heads/") == Some(name))
        };
        let is_missing = |remote: &str| match remote {
            "origin" => self.path != Path::new(""),
            _ => extent == Extent::Whole,
        };
        let own = config.0.iter().filter(|setting| setting.scope == Scope::Local);
        let carried = own.filter_map(|setting| {
            let (section, rest) = setting.key.split_once('.')?;
            let (name, part) = rest.rsplit_once('.')?;
            let value = match (section, part) {
                ("branch", _) if has_branch(name) && BRANCH_SETTINGS.contains(&part) => {
                    // A branch may name an address in place of a remote.
                    Some(setting.value.clone()).filter(|value| !value.contains("://"))?
                }
                ("remote", "url") if is_missing(name) => {
                    url::portable(&setting.value, self.git.folder())
                }
                ("remote", "fetch") if is_missing(name) => setting.value.clone(),
                _ => return None,
            };
            Some((setting.key.clone(), value))
        });
        carried.collect()
    }
}

/// Of a nested repository, only the refs, the index and the edits travel.
async fn has_more_than_travels(git: &Git) -> Result<bool> {
    let ignored = ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory"];
    let (ignored, dropped, folder) = tokio::try_join!(
        git.bytes_given(&ignored, &[]),
        git.text(&["rev-list", "--max-count=1", "--reflog", "--not", "--all"]),
        git.common_folder(),
    )?;
    let has_state =
        ["rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "lfs/objects", "worktrees"]
            .iter()
            .any(|name| folder.join(name).exists());
    Ok(!ignored.is_empty() || !dropped.is_empty() || has_state)
}

/// Reads a line of `git ls-files -v --stage` as its tag, mode and path.
fn entry_of(line: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let tab = line.iter().position(|&byte| byte == b'\t')?;
    Some((*line.first()?, line.get(2..8)?, &line[tab + 1..]))
}

/// Returns the refs at and below these names, and where the history is cut off.
pub async fn refs_of(git: &Git, names: &[&str]) -> Result<Repository> {
    let listing =
        [&["for-each-ref", "--format=%(objectname) %(refname) %(symref)", "--"], names].concat();
    let is_shallow = ["rev-parse", "--is-shallow-repository"];
    let (listing, is_shallow) = tokio::try_join!(git.text(&listing), git.text(&is_shallow))?;
    let mut repository = Repository::default();
    for line in listing.lines() {
        let (object, rest) = line.split_once(' ').context("git listed an odd ref")?;
        match rest.split_once(' ').unwrap_or_default() {
            ("refs/remotes/origin/HEAD", target) if !target.is_empty() => {
                repository.default_branch = Some(target.into());
            }
            (name, "") if name != "refs/stash" && !name.starts_with("refs/janus/") => {
                repository.refs.push((name.into(), object.into()));
            }
            _ => {}
        }
    }
    if is_shallow == "true" {
        let ends = git.text(&["rev-list", "--max-parents=0", "--all"]).await?;
        repository.shallow = ends.lines().map(String::from).collect();
    }
    Ok(repository)
}
