//! Unpacks a parcel. It is input like any other: git runs in the workspace's isolation, and files
//! are written through handles that no path can leave.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use cap_std::fs::Dir;
use janus_git::{Git, is_object_id, literal_pattern};
use janus_protocol::link::{Known, LeftBehind, Receiver, Unpacked};
use janus_protocol::stream::Stream;
use janus_sys::{disk, path_of};
use tokio::task::block_in_place;

use super::files;
use super::wire::{Area, Checkout, Index, Item, Reader, Repository, decode};
use crate::isolation::janus_folder;
use crate::outside::CREATED_REFS;
use crate::program::Host;
use crate::results::names;
use crate::workspace::{Workspace, copy, filters};

pub const EXCLUSIONS: &str = ".git/info/exclude";
pub const MAX_RULES_BYTES: u64 = 1 << 20;
const WITHOUT_HOME: &str = "the files in its own home and /tmp, since it has neither here";

/// Returns what the workspace's repository and its submodules have.
pub async fn known(workspace: &Workspace) -> Result<Known> {
    let (git, source) = (workspace.git()?, workspace.source_git());
    let own = git.landmarks().await?;
    // A clone has all the objects that its source had when it was made, with or without a ref.
    let of_source = git.present(&source.landmarks().await.unwrap_or_default()).await?;
    let top = own.into_iter().chain(of_source.into_iter().map(|(id, _)| id)).collect();
    let mut known = Known::from([(String::new(), top)]);
    if workspace.path().join(".gitmodules").exists() {
        let each =
            ["submodule", "--quiet", "foreach", "--recursive", r#"printf '%s\0' "$displaypath""#];
        for path in git.text(&each).await.unwrap_or_default().split_terminator('\0') {
            known.insert(path.into(), git.exactly_at(&git.folder().join(path)).landmarks().await?);
        }
    }
    Ok(known)
}

pub async fn unpack(host: Arc<Host>, receiver: Receiver, stream: Stream) -> Result<Unpacked> {
    let mut reader = Reader::new(stream);
    let unpacked = match receiver {
        Receiver::Copy { name } => stock(&copy::open(&host.home, &name)?, &mut reader).await,
        Receiver::Workspace { id } => {
            fill(&*host.workspaces.get(id).await?, Strays::Delete, &mut reader).await
        }
        Receiver::SetUpWorkspace { id } => {
            fill(&*host.workspaces.get(id).await?, Strays::Keep, &mut reader).await
        }
    };
    match unpacked {
        Err(error)
            if format!("{error:#}").contains("No space left")
                || disk::is_full(host.home.path()) =>
        {
            Err(error
                .context(format!("The disk that holds {} is full", host.home.path().display())))
        }
        unpacked => unpacked,
    }
}

async fn stock(git: &Git, reader: &mut Reader) -> Result<Unpacked> {
    let Item::Repository(repository) = reader.item().await? else {
        bail!("The parcel has no history.")
    };
    take_history(git, &janus_sys::files::open_folder(git.folder())?, &repository, reader).await?;
    set_refs(git, &repository, Update::All).await?;
    git.sync_refs(&["refs"]).await?;
    ensure!(matches!(reader.item().await?, Item::End), "The parcel has more than history.");
    Ok(Unpacked { left_behind: Vec::new(), folder: git.folder().display().to_string() })
}

/// What becomes of the untracked files that a clone has before it takes a parcel.
#[derive(Clone, Copy, PartialEq)]
enum Strays {
    /// The receiver's own source may have had a submodule that the parcel lacks.
    Delete,
    Keep,
}

async fn fill(workspace: &Workspace, strays: Strays, reader: &mut Reader) -> Result<Unpacked> {
    let git = workspace.git()?.without_syncing().with("GIT_LFS_SKIP_SMUDGE", "1");
    let tree = janus_sys::files::open_folder(&workspace.path())?;
    let mut filling = Filling { workspace, git, tree, strays, left_behind: Vec::new() };
    let taking = async {
        loop {
            match reader.item().await? {
                Item::End => return Ok(()),
                item => filling.take(item, reader).await?,
            }
        }
    };
    tokio::try_join!(taking, workspace.sync_checkout())?;
    workspace.note_copy()?;
    block_in_place(|| workspace.sync())?;
    let folder = workspace.start_folder().display().to_string();
    Ok(Unpacked { left_behind: filling.left_behind, folder })
}

struct Filling<'a> {
    workspace: &'a Workspace,
    git: Git,
    tree: Dir,
    strays: Strays,
    left_behind: LeftBehind,
}

impl Filling<'_> {
    async fn take(&mut self, item: Item, reader: &mut Reader) -> Result<()> {
        match item {
            Item::Repository(repository) => self.take_repository(&repository, reader).await,
            Item::Index(index) => {
                set_index(&self.git_at(&decode(&index.repository)?)?, &index).await
            }
            Item::Exclusions(rules) => self.exclude(&rules),
            Item::File { area, path, mode } => match self.place(area, &path)? {
                Some((root, at)) => files::write(&root, &at, mode, reader)
                    .await
                    .with_context(|| format!("Cannot write {path}")),
                None => reader.content(tokio::io::sink()).await,
            },
            Item::Link { area: Area::Conversations | Area::CreatedRefs, .. } => {
                bail!("The parcel has a link where only files may be.")
            }
            Item::Link { area, path, target } => match self.place(area, &path)? {
                Some((root, at)) => files::link(&root, &at, &target),
                None => Ok(()),
            },
            Item::Folder { area, path } => match self.place(area, &path)? {
                Some((root, at)) => files::make_folder(&root, &at),
                None => Ok(()),
            },
            Item::Deleted { path } => files::delete(&self.tree, &decode(&path)?),
            Item::Ignored { paths, copied } => {
                let copied = copied.iter().map(|name| decode(name)).collect::<Result<_>>()?;
                block_in_place(|| self.workspace.note_copied(copied))?;
                self.ignore(&paths).await
            }
            Item::End => Ok(()),
        }
    }

    /// Returns nothing for an area that this workspace lacks.
    fn place(&mut self, area: Area, path: &str) -> Result<Option<(Dir, PathBuf)>> {
        let ([clone, home, tmp, _], path) = (self.workspace.folders(), decode(path)?);
        let (folder, path) = match area {
            Area::Home | Area::Tmp if !self.workspace.record().is_isolated => {
                self.left_behind = vec![WITHOUT_HOME.into()];
                return Ok(None);
            }
            Area::Tree => (clone, path),
            Area::Home => (home, path),
            Area::Tmp => (tmp, path),
            Area::Conversations => (self.workspace.arrived(), path),
            Area::CreatedRefs => (janus_folder(&clone), CREATED_REFS.into()),
        };
        janus_sys::files::create_private_folder(&folder)?;
        Ok(Some((janus_sys::files::open_folder(&folder)?, path)))
    }

    /// The handle refuses a path that leads out of the tree by a link.
    fn git_at(&self, path: &Path) -> Result<Git> {
        self.tree.create_dir_all(path)?;
        self.tree.open_dir(Path::new(".").join(path))?;
        Ok(self.git.exactly_at(&self.git.folder().join(path)))
    }

    async fn take_repository(&self, repository: &Repository, reader: &mut Reader) -> Result<()> {
        let path = decode(&repository.path)?;
        let git = self.git_at(&path)?;
        if !self.tree.exists(path.join(".git")) {
            let format = self.git.text(&["rev-parse", "--show-object-format"]).await?;
            let git = git.with("GIT_DEFAULT_REF_FORMAT", "files");
            git.text(&["init", "--quiet", "--template=", &format!("--object-format={format}")])
                .await?;
            self.git.lend_identity(&git).await?;
            // This fails for a repository that is no submodule.
            let _ = self.git.text(&["submodule", "--quiet", "init", "--", &repository.path]).await;
        }
        let own = git.text(&["rev-parse", "--absolute-git-dir"]).await?;
        let own = self.tree.open_dir(Path::new(&own).strip_prefix(self.git.folder())?)?;
        take_history(&git, &own, repository, reader).await?;
        let Some(checkout) = &repository.checkout else {
            return set_refs(&git, repository, Update::NeverBack).await;
        };
        if self.strays == Strays::Delete && checkout.head.is_some() {
            // This only saves time, and a new repository has no index.
            let _ = vouch_for_index(&own);
        }
        check_out(&git, repository, checkout, self.strays).await
    }

    /// What only the other machine's settings ignored could be committed here by mistake.
    async fn ignore(&self, paths: &[String]) -> Result<()> {
        let mut rules = String::new();
        let listing = ["ls-files", "-z", "--others", "--exclude-standard"];
        let untracked =
            if paths.is_empty() { Vec::new() } else { self.git.bytes_given(&listing, &[]).await? };
        let untracked: Vec<_> =
            untracked.split(|&byte| byte == 0).map(|name| path_of(name.into())).collect();
        let shown: HashSet<_> = untracked.iter().flat_map(|path| path.ancestors()).collect();
        for path in paths {
            if shown.contains(decode(path)?.as_path()) && !path.contains('\n') {
                rules += &format!("\n/{}\n", literal_pattern(path));
            }
        }
        self.exclude(&rules)
    }

    /// Adds the rules that git does not have yet.
    fn exclude(&self, rules: &str) -> Result<()> {
        let present = janus_sys::files::read_in(&self.tree, EXCLUSIONS.as_ref(), MAX_RULES_BYTES)
            .unwrap_or_default();
        let present: HashSet<_> = present.lines().collect();
        let new = rules.lines().filter(|rule| !rule.is_empty() && !present.contains(rule));
        self.tree.create_dir_all(".git/info")?;
        append(&self.tree, EXCLUSIONS, &new.map(|rule| format!("\n{rule}\n")).collect::<String>())
    }
}

/// Git reads each file that is as new as the index, in case it has changed within that second. That
/// is most of a new clone, which nothing has touched. The `read-tree` that follows writes the index
/// anew, with its true time.
fn vouch_for_index(git_folder: &Dir) -> std::io::Result<()> {
    let index = git_folder.open_with("index", cap_std::fs::OpenOptions::new().write(true))?;
    index.into_std().set_modified(SystemTime::now() + Duration::from_secs(1))
}

fn append(folder: &Dir, path: &str, text: &str) -> Result<()> {
    if !text.is_empty() {
        let mut options = cap_std::fs::OpenOptions::new();
        folder.open_with(path, options.append(true).create(true))?.write_all(text.as_bytes())?;
    }
    Ok(())
}

/// Stores the pack, and checks that nothing is missing behind what the repository names.
async fn take_history(
    git: &Git,
    git_folder: &Dir,
    repository: &Repository,
    reader: &mut Reader,
) -> Result<()> {
    let mut named = repository.tips().chain(&repository.shallow);
    ensure!(named.all(|id| is_object_id(id)), "The parcel names something that is no object.");
    git.write_input(&["index-pack", "--stdin", "--fix-thin"], async |input| {
        reader.content(input).await
    })
    .await?;
    for (commit, _) in git.present(&repository.shallow).await? {
        let has_parents = git.text(&["rev-list", "--max-count=2", &commit, "--"]).await.is_ok();
        if !has_parents {
            append(git_folder, "shallow", &format!("{commit}\n"))?;
        }
    }
    let tips: String = repository.tips().map(|id| format!("{id}\n")).collect();
    let check = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
    git.text_given(&check, &tips).await.context("Some of the history did not come").map(drop)
}

#[derive(Clone, Copy, PartialEq)]
enum Update {
    All,
    /// The workspace may have fetched from the origin later than the sender has.
    NeverBack,
}

async fn set_refs(git: &Git, repository: &Repository, update: Update) -> Result<()> {
    let listing = git.text(&["for-each-ref", "--format=%(refname) %(objectname)"]).await?;
    let present: BTreeMap<_, _> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    let (mut deletions, mut updates) = (HashSet::new(), String::new());
    for (name, object) in &repository.refs {
        ensure!(
            name.starts_with("refs/") && !name.contains(char::is_whitespace),
            "{name:?} is no ref."
        );
        let is_origins = update == Update::NeverBack && name.starts_with("refs/remotes/origin/");
        match present.get(name.as_str()) {
            Some(old) if old == object || is_origins && git.is_ancestor(object, old).await? => {
                continue;
            }
            Some(_) => {}
            // A name cannot be both a ref and a folder of refs.
            None => {
                let folder = format!("{name}/");
                let from = (Bound::Included(folder.as_str()), Bound::Unbounded);
                let below = present.range::<str, _>(from).map(|(other, _)| *other);
                let above = name.match_indices('/').map(|(at, _)| &name[..at]);
                deletions.extend(below.take_while(|other| other.starts_with(&folder)));
                deletions.extend(above.filter(|other| present.contains_key(other)));
            }
        }
        updates += &format!("update {name} {object}\n");
    }
    let deletions: String = deletions.iter().map(|name| format!("delete {name}\n")).collect();
    for commands in [deletions, updates].iter().filter(|commands| !commands.is_empty()) {
        git.text_given(&["update-ref", "--no-deref", "--stdin"], commands).await?;
    }
    if let Some(name) = &repository.default_branch {
        git.text(&["symbolic-ref", "--", "refs/remotes/origin/HEAD", name]).await?;
    }
    Ok(())
}

async fn check_out(
    git: &Git,
    repository: &Repository,
    checkout: &Checkout,
    strays: Strays,
) -> Result<()> {
    let Checkout { head, branch, work, staged, stashes, settings, filters: names } = checkout;
    let config = git.config().await?;
    let guards = names.iter().filter(|name| !filters::names(&config).contains(name.as_str()));
    let guards: Vec<_> = guards.flat_map(|name| filters::guard(name)).collect();
    for (key, value) in settings.iter().chain(&guards) {
        if config.get(key).is_none() {
            git.text(&["config", "--add", "--", key, value]).await?;
        }
    }
    if let Some(files) = work.as_ref().or(head.as_ref()) {
        let reset = ["read-tree", "-u", "--reset", files];
        if git.text(&reset).await.is_err() {
            filters::turned_off(git.clone(), &config).text(&reset).await?;
        }
    }
    match strays {
        Strays::Delete => git.text(&["clean", "-ffdq"]).await?,
        Strays::Keep => git.text(&["update-ref", "-d", "refs/stash"]).await?,
    };
    set_refs(git, repository, Update::All).await?;
    match (branch, head) {
        (Some(name), _) => {
            git.text(&["symbolic-ref", "HEAD", &format!("refs/heads/{name}")]).await?
        }
        (None, Some(head)) => git.text(&["update-ref", "--no-deref", "HEAD", head]).await?,
        (None, None) => String::new(),
    };
    if work.is_some() {
        git.text(&[
            "read-tree",
            staged.as_ref().or(head.as_ref()).map_or("--empty", String::as_str),
        ])
        .await?;
        set_index(git, &Index::default()).await?;
    }
    for (commit, message) in stashes {
        git.as_janus()
            .text(&["stash", "store", "--quiet", &format!("--message={message}"), commit])
            .await?;
    }
    Ok(())
}

async fn set_index(git: &Git, index: &Index) -> Result<()> {
    let Index { entries, intended, assumed, skipped, .. } = index;
    let bytes = |text: &str| names::decode(text).into_os_string().into_encoded_bytes();
    if !entries.is_empty() {
        git.bytes_given(&["update-index", "-z", "--index-info"], &bytes(entries)).await?;
    }
    if !intended.is_empty() {
        let add = [
            "--literal-pathspecs",
            "add",
            "-N",
            "-f",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        git.bytes_given(&add, &bytes(&intended.join("\0"))).await?;
    }
    for (mark, paths) in [("--assume-unchanged", assumed), ("--skip-worktree", skipped)] {
        if !paths.is_empty() {
            git.bytes_given(&["update-index", mark, "-z", "--stdin"], &bytes(&paths.join("\0")))
                .await?;
        }
    }
    // This only spares the next `git status` some reading.
    let _ = git.find(&["update-index", "-q", "--unmerged", "--refresh"]).await;
    Ok(())
}
