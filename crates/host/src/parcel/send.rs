//! Makes a parcel from a checkout or a workspace.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_git::{Git, THIN_PACK};
use janus_protocol::link::calls::SendParcel;
use janus_protocol::link::{Beginning, Known, LeftBehind, Scope, Sender, WorkFacts};
use janus_protocol::stream::Stream;
use janus_sys::{Confinement, files};

use super::closed::Closed;
use super::conversations::{self, Records};
use super::receive::{EXCLUSIONS, MAX_RULES_BYTES};
use super::repository::{Extent, Original};
use super::wire::{Area, Item, Repository, Writer, encode};
use crate::isolation::janus_folder;
use crate::outside::CREATED_REFS;
use crate::program::Host;
use crate::workspace::Workspace;

/// A parcel while it is being written.
pub struct Parcel {
    pub writer: Writer,
    pub known: Known,
    pub left_behind: LeftBehind,
}

pub async fn describe(host: Arc<Host>, sender: Sender) -> Result<WorkFacts> {
    let (git, record, subfolder) = match sender {
        Sender::Checkout { path } => {
            let git = checkout_around(&path).await?;
            let subfolder = files::real_path(&path)?.strip_prefix(git.folder()).ok().map(encode);
            (git, None, subfolder)
        }
        Sender::Workspace { id } => {
            let workspace = host.workspaces.get(id).await?;
            let record = workspace.record().clone();
            (workspace.git()?, Some((record.commit, record.branch)), record.subfolder)
        }
        Sender::Closed { name, source, base, position } => {
            return Closed::find(&host.home, name, &source, base, position).await?.describe().await;
        }
    };
    let (head, branch, kinship) =
        tokio::try_join!(git.commit_of("HEAD"), git.branch(), git.kinship())?;
    let head = head.or(record.as_ref().map(|(base, _)| base.clone())).with_context(|| {
        format!("{} has no commit yet. Make one, then try again.", git.folder().display())
    })?;
    let (base, branch) = record.unwrap_or((head.clone(), branch));
    Ok(WorkFacts { beginning: Beginning { base, head, branch }, subfolder, kinship })
}

async fn checkout_around(path: &str) -> Result<Git> {
    let git_in =
        |folder: &Path| Git::new(folder, &janus_sys::own_environment(), Confinement::Account);
    let root = git_in(path.as_ref()).root().await?;
    Ok(git_in(&root.with_context(|| format!("{path} is not in a git repository."))?))
}

pub async fn send(host: Arc<Host>, call: SendParcel, stream: Stream) -> Result<LeftBehind> {
    let SendParcel { sender, scope, known, conversations: carried } = call;
    let mut parcel = Parcel { writer: Writer::new(stream), known, left_behind: Vec::new() };
    let (own_home, arrived) = match sender {
        Sender::Checkout { path } => {
            parcel.add_checkout(&host, &path, scope).await?;
            (None, None)
        }
        Sender::Workspace { id } => {
            let workspace = host.workspaces.get(id).await?;
            workspace.note_copy().unwrap_or_else(janus_sys::log);
            parcel.add_workspace(&workspace).await?;
            let home = janus_harness::own_home(&workspace.path());
            (workspace.record().is_isolated.then_some(home), Some(workspace.arrived()))
        }
        Sender::Closed { name, source, base, position } => {
            let closed = Closed::find(&host.home, name, &source, base, position).await?;
            closed.add_to(&mut parcel).await?
        }
    };
    if !carried.is_empty() {
        let records = match &own_home {
            Some(home) => Records::InHome(home),
            None => Records::OfUser(host.login.environment(&mut Vec::new()).await),
        };
        conversations::send(&mut parcel.writer, &carried, &records, arrived.as_deref()).await?;
    }
    parcel.writer.finish().await?;
    Ok(parcel.left_behind)
}

impl Parcel {
    /// Adds the repository, and a pack of what it names and of the `other` objects.
    pub async fn add_history(
        &mut self,
        git: &Git,
        repository: Repository,
        other: &[String],
    ) -> Result<()> {
        let known = self.known.get(&repository.path).cloned().unwrap_or_default();
        let wanted: String =
            repository.tips().chain(other).map(|object| format!("{object}\n")).collect();
        let revisions = wanted + &git.exclusions(&known).await?;
        self.writer.item(&Item::Repository(repository.into())).await?;
        git.read_output(&THIN_PACK, &revisions, async |pack| self.writer.content(pack).await)
            .await?;
        self.writer.flush().await
    }

    pub fn leave_repository(&mut self, path: &Path) {
        self.left_behind.push(format!("the repository in {}", path.display()));
    }

    async fn add_checkout(&mut self, host: &Host, path: &str, scope: Scope) -> Result<()> {
        if scope == Scope::Nothing {
            return Ok(());
        }
        let git = checkout_around(path).await?;
        let git_folder = git.text(&["rev-parse", "--absolute-git-dir"]).await?;
        let original = Original {
            tree: files::open_folder(git.folder())?,
            git_folder: Some(files::open_folder(git_folder.as_ref())?),
            path: PathBuf::new(),
            git: git.clone(),
        };
        let extent = match scope {
            Scope::Branch(reference) => return original.add_branch(self, reference).await,
            Scope::History | Scope::Nothing => return original.add_history(self).await,
            Scope::Work => Extent::Branch,
            Scope::Everything => Extent::BranchAndStashes,
        };
        original.add_to(self, extent).await?;
        let common = files::open_folder(&git.common_folder().await?)?;
        self.add_exclusions(&common, "info/exclude").await?;

        let mut copied = Vec::new();
        for name in host.home.settings()?.project(git.folder()).copy {
            let name = name.trim_end_matches('/');
            // The original may be a link to a file that several checkouts share.
            let Ok(real) = files::real_path(git.folder().join(name)) else { continue };
            let asked = if real.is_dir() { format!("{name}/") } else { name.into() };
            if let Some((folder, file)) = real.parent().zip(real.file_name())
                && git.find(&["check-ignore", "--", &asked]).await.is_ok_and(|it| it.is_some())
            {
                let folder = files::open_folder(folder)?;
                self.writer.tree(&folder, file.as_ref(), Area::Tree, name.as_ref()).await?;
                copied.push(encode(name.as_ref()));
            }
        }
        self.writer.item(&Item::Ignored { paths: copied.clone(), copied }).await
    }

    async fn add_workspace(&mut self, workspace: &Workspace) -> Result<()> {
        let (git, tree) = (workspace.git()?, files::open_folder(&workspace.path())?);
        let git_folder = tree.open_dir(".git").context("The workspace has lost its .git folder")?;
        if git_folder.read_dir("worktrees").is_ok_and(|mut all| all.next().is_some()) {
            self.left_behind.push("its linked worktrees".into());
        }
        let original = Original {
            git: git.clone(),
            tree: tree.try_clone()?,
            git_folder: Some(git_folder),
            path: PathBuf::new(),
        };
        original.add_to(self, Extent::Whole).await?;
        self.add_exclusions(&tree, EXCLUSIONS).await?;

        let (ignored, [mut in_tree, in_home, in_tmp]) = workspace.worth_keeping(&git).await?;
        let copied = workspace.copied();
        in_tree.extend(copied.iter().cloned());
        // The pieces of a linked worktree are of no use without its place in `.git`.
        for path in in_tree.extract_if(.., |path| tree.is_file(path.join(".git"))) {
            self.leave_repository(&path);
        }
        self.add_all(&tree, Area::Tree, &in_tree).await?;
        let names = |paths: &[PathBuf]| paths.iter().map(|path| encode(path)).collect();
        self.writer.item(&Item::Ignored { paths: names(&ignored), copied: names(&copied) }).await?;

        let [_, home, tmp, _] = workspace.folders();
        let own = [
            (Area::Home, home, in_home),
            (Area::Tmp, tmp, in_tmp),
            (Area::CreatedRefs, janus_folder(&workspace.path()), vec![CREATED_REFS.into()]),
        ];
        for (area, folder, paths) in own.into_iter().filter(|(_, folder, _)| folder.exists()) {
            self.add_all(&files::open_folder(&folder)?, area, &paths).await?;
        }
        Ok(())
    }

    async fn add_exclusions(&mut self, folder: &Dir, path: &str) -> Result<()> {
        let rules = files::read_in(folder, path.as_ref(), MAX_RULES_BYTES).unwrap_or_default();
        self.writer.item(&Item::Exclusions(rules)).await
    }

    async fn add_all(&mut self, root: &Dir, area: Area, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            self.writer.tree(root, path, area, path).await?;
        }
        Ok(())
    }
}
