//! Makes a parcel from what was rescued of a closed workspace.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use janus_git::{Git, SUBMODULE_MODE};
use janus_home::Home;
use janus_protocol::link::{Beginning, Position, WorkFacts};
use janus_sys::{files, path_of};

use super::repository::refs_of;
use super::send::Parcel;
use super::wire::{Area, Checkout, Item, encode};
use crate::outside::CREATED_REFS;
use crate::workspace::{ARRIVED, kept};

pub struct Closed {
    git: Git,
    base: String,
    /// `base` stands in for the commit that the workspace began at.
    has_lost_start: bool,
    position: Position,
    /// These are the rescue's objects, by their names under its prefix.
    rescued: BTreeMap<String, String>,
    files: PathBuf,
    conversations: PathBuf,
}

impl Closed {
    pub async fn find(
        home: &Home,
        name: String,
        source: &str,
        mut base: String,
        position: Option<Box<Position>>,
    ) -> Result<Self> {
        let rescue = kept::Closed::new(home, &name, source)?;
        ensure!(
            !rescue.is_kept()?,
            "Its workspace was kept whole, and cannot be opened again as it is. `janus rescue \
             list` says why, and `janus rescue retry {name}` saves the work once that is mended."
        );
        let ((files, conversations), git) = (rescue.folders(), rescue.source().clone());
        let rescued = rescue.latest_refs().await?;
        let mut position = match position.map(|known| *known).or_else(|| rescue.position()) {
            Some(position) => position,
            None => position_in(&git, &rescued).await?,
        };
        // Discarded work may have begun at a commit that only the launching project has.
        let has_lost_start =
            position.head.is_none() && rescued.is_empty() && git.commit_of(&base).await?.is_none();
        if has_lost_start {
            base = git.commit_of("HEAD").await?.unwrap_or(base);
        }
        if position.head.is_none() && position.branch.is_none() {
            position.branch = git.branch().await?;
        }
        let Position { head, work, staged, .. } = position.clone();
        let needed: Vec<_> =
            [head, work, staged, Some(base.clone())].into_iter().flatten().collect();
        let is_whole = async || anyhow::Ok(git.present(&needed).await?.len() == needed.len());
        if !is_whole().await? {
            // Work that had been pushed was not rescued.
            let _ = git
                .text(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin"])
                .await;
            ensure!(
                is_whole().await?,
                "Its last commit is neither in {source} nor at its origin any more, so it cannot \
                 be opened again."
            );
        }
        Ok(Self { git, base, has_lost_start, position, rescued, files, conversations })
    }

    fn head(&self) -> String {
        self.position.head.clone().unwrap_or(self.base.clone())
    }

    pub async fn describe(&self) -> Result<WorkFacts> {
        let branch = self.position.branch.clone();
        let beginning = Beginning { base: self.base.clone(), head: self.head(), branch };
        let mut kinship = self.git.kinship().await?;
        kinship.landmarks.push(self.base.clone());
        Ok(WorkFacts { beginning, subfolder: None, kinship })
    }

    /// Returns the home that has its conversations, if it had its own, and those that were waiting.
    pub async fn add_to(&self, parcel: &mut Parcel) -> Result<(Option<PathBuf>, Option<PathBuf>)> {
        let mut repository = refs_of(&self.git, &["refs/remotes/origin"]).await?;
        let Position { branch, work, staged, .. } = self.position.clone();
        let (mut stashes, mut refs) = (Vec::new(), BTreeMap::new());
        for (name, object) in &self.rescued {
            match name.split_once('/') {
                Some(("stash", number)) => stashes.push((number.parse().unwrap_or(0u32), object)),
                Some(("heads" | "tags" | "notes", _)) => {
                    drop(refs.insert(format!("refs/{name}"), object.clone()))
                }
                Some(_) => parcel.left_behind.push(format!("{name}, which its rescue still has")),
                None => {}
            }
        }
        refs.extend(branch.iter().map(|name| (format!("refs/heads/{name}"), self.head())));
        repository.refs.extend(refs);
        stashes.sort();
        let settings = self.tracking();
        let mut checkout = Checkout {
            head: Some(self.head()),
            branch,
            work,
            staged,
            settings,
            ..Checkout::default()
        };
        for (_, commit) in stashes.into_iter().rev() {
            let message =
                self.git.text(&["log", "-1", "--no-show-signature", "--format=%s", commit]).await?;
            checkout.stashes.push((commit.clone(), message));
        }
        repository.checkout = Some(checkout);
        parcel.add_history(&self.git, repository, std::slice::from_ref(&self.base)).await?;
        let held = self.survey_tree(parcel).await?;
        self.add_files(parcel, &held).await?;
        if let Some(text) = &self.position.created_refs {
            parcel
                .writer
                .private_file(Area::CreatedRefs, CREATED_REFS.into(), text.as_bytes())
                .await?;
        }
        if self.position.was_unfinished {
            parcel.left_behind.push("the unfinished merge or rebase, though its files did".into());
        }
        if self.has_lost_start {
            parcel
                .left_behind
                .push("the commit that it began at, which `janus push` can bring".into());
        }
        let own_home = Some(self.conversations.clone()).filter(|home| {
            home.read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| entry.file_name() != ARRIVED)
        });
        Ok((own_home, Some(self.conversations.join(ARRIVED))))
    }

    /// Returns the settings by which the branch tracks the origin's.
    fn tracking(&self) -> Vec<(String, String)> {
        let Position { branch: Some(branch), upstream: Some(upstream), .. } = &self.position else {
            return Vec::new();
        };
        let setting =
            |(name, value): (&str, &str)| (format!("branch.{branch}.{name}"), value.into());
        [("remote", "origin"), ("merge", upstream)].map(setting).into()
    }

    /// Returns the paths that git holds of the work, and names the repositories that stay empty.
    async fn survey_tree(&self, parcel: &mut Parcel) -> Result<HashSet<PathBuf>> {
        let work = self.position.work.clone().unwrap_or(self.head());
        let listing =
            self.git.bytes_given(&["ls-tree", "-r", "-z", "--full-tree", &work], &[]).await?;
        let mut held = HashSet::new();
        for entry in listing.split(|&byte| byte == 0) {
            let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else { continue };
            let path = path_of(entry[tab + 1..].into());
            // The receiver has filled those submodules that its own source has.
            if entry.starts_with(SUBMODULE_MODE.as_bytes())
                && !parcel.known.contains_key(&encode(&path))
            {
                parcel.leave_repository(&path);
            }
            held.insert(path);
        }
        Ok(held)
    }

    async fn add_files(&self, parcel: &mut Parcel, held: &HashSet<PathBuf>) -> Result<()> {
        let Ok(root) = files::open_folder(&self.files) else { return Ok(()) };
        for entry in root.entries()? {
            let name = PathBuf::from(entry?.file_name());
            let area = match name.to_str() {
                Some("home") => Area::Home,
                Some("tmp") => Area::Tmp,
                _ => Area::Tree,
            };
            let to = if area == Area::Tree { &name } else { Path::new("") };
            parcel.writer.tree(&root, &name, area, to).await?;
        }
        for path in self.position.ambiguous.iter().map(Path::new) {
            parcel.writer.tree(&root, path, Area::Tree, path).await?;
        }
        // A file that git holds too was rescued because a filter changes it, and was not ignored.
        let all = walkdir::WalkDir::new(&self.files).into_iter().flatten();
        let paths = all
            .filter(|entry| !entry.file_type().is_dir())
            .filter_map(|entry| Some(entry.path().strip_prefix(&self.files).ok()?.to_owned()))
            .filter(|path| !held.contains(path))
            .map(|path| encode(&path))
            .collect();
        parcel.writer.item(&Item::Ignored { paths, copied: Vec::new() }).await
    }
}

/// Works out from its rescue where a workspace stood, if neither the hub nor the host has a note of that.
async fn position_in(git: &Git, rescued: &BTreeMap<String, String>) -> Result<Position> {
    let resolve = async |name: &str, ending: &str| match rescued.get(name) {
        Some(commit) => {
            git.find(&["rev-parse", "--quiet", "--verify", &format!("{commit}{ending}")]).await
        }
        None => Ok(None),
    };
    let (head, work, staged) = tokio::try_join!(
        resolve("work", "^"),
        resolve("work", "^{tree}"),
        resolve("staged", "^{tree}")
    )?;
    let branch = rescued.iter().find(|(name, commit)| {
        name.starts_with("heads/") && head.as_ref().is_none_or(|head| head == *commit)
    });
    Ok(Position {
        head: head.or(branch.map(|(_, commit)| commit.clone())),
        branch: branch.map(|(name, _)| name.trim_start_matches("heads/").into()),
        work,
        staged,
        ..Position::default()
    })
}
