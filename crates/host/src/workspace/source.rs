//! The repository on this machine that a workspace is made from, and the commit to start at.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_git::{Config, Git};
use janus_home::Home;
use janus_protocol::link::calls::FindSource;
use janus_protocol::link::{Beginning, FoundSource, SourceKind, SourceSearch};
use janus_protocol::{Environment, WorkspaceId};
use tokio::time::timeout;

use super::copy;

const FETCH_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Source {
    pub git: Git,
    pub root: String,
    pub main_worktree: Option<String>,
    pub commit: String,
    pub branch: Option<String>,
    pub config: Config,
}

impl Source {
    pub async fn find(path: Option<&str>, environment: &Environment) -> Result<Self> {
        Self::at(find_root(path, environment).await?, environment).await?.ensure_usable()
    }

    /// The commit is empty if the repository has none.
    pub async fn at(root: PathBuf, environment: &Environment) -> Result<Self> {
        let (git, root) =
            (super::copy::git_of_source(&root, environment), root.display().to_string());
        let (config, commit, branch, main_worktree) =
            tokio::try_join!(git.config(), git.commit_of("HEAD"), git.branch(), async {
                Ok(git.main_worktree().await)
            },)?;
        Ok(Self { git, root, main_worktree, commit: commit.unwrap_or_default(), branch, config })
    }

    /// A workspace that takes no parcel has nothing but this repository to start from.
    pub fn ensure_usable(self) -> Result<Self> {
        let root = &self.root;
        ensure!(self.config.get("remote.origin.url").is_some(), "{root} has no \"origin\" remote.");
        ensure!(!self.commit.is_empty(), "{root} has no commit yet. Make one, then launch again.");
        Ok(self)
    }

    /// Starts as near to the parcel's commit as this repository can, on no branch.
    pub async fn await_parcel(&mut self, Beginning { head, base, .. }: &Beginning) -> Result<()> {
        let near = self.git.present(&[head.clone(), base.clone()]).await?;
        if let Some((commit, _)) = near.into_iter().find(|(_, kind)| kind == "commit") {
            self.commit = commit;
        }
        self.branch = None;
        Ok(())
    }

    /// Git fetches from the first address, if there are several.
    pub fn origin(&self) -> String {
        let first = self.config.all("remote.origin.url").next().unwrap_or_default();
        if first.is_empty() {
            String::new()
        } else {
            janus_git::url::portable(first, self.root.as_ref())
        }
    }

    /// Starts at the ref as `origin` has it now, or else as this repository has it. Returns a
    /// notice in the latter case.
    pub async fn start_from(&mut self, name: &str, id: WorkspaceId) -> Result<Option<String>> {
        ensure!(
            !name.starts_with(['-', '+', '^']) && !name.contains([':', '*']),
            "{name:?} is not a ref."
        );
        let (short, fetched) =
            (name.strip_prefix("origin/").unwrap_or(name), format!("refs/janus/from/{id}"));
        let refspec = format!("{short}:{fetched}");
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "origin",
            &refspec,
        ];
        let outcome = timeout(FETCH_TIMEOUT, self.git.text(&fetch))
            .await
            .context("it took too long")
            .flatten();
        let tracking = format!("refs/remotes/origin/{short}");
        let mut commit = None;
        for candidate in [&fetched, name, &tracking] {
            commit = commit.or(self.git.commit_of(candidate).await?);
        }
        self.git.text(&["update-ref", "-d", &fetched]).await?;
        let problem = outcome
            .err()
            .map(|error| format!("{error:#}").lines().next().unwrap_or_default().to_owned());
        let Some(commit) = commit else {
            bail!(
                "--from {name} is not in {}, and could not be fetched: {}",
                self.root,
                problem.unwrap_or_default()
            )
        };
        let branches = [tracking, format!("refs/heads/{short}")];
        let is_branch = short != "HEAD"
            && self.git.find(&["show-ref", &branches[0], &branches[1]]).await?.is_some();
        (self.commit, self.branch) = (commit, is_branch.then(|| short.into()));
        Ok(problem.map(|problem| {
            format!("from: {name} is as {} has it, since it was not fetched ({problem})", self.root)
        }))
    }
}

/// Returns the repository that the usual rule finds. If there is none, or it is not the project's,
/// it returns the first of those that worked before which still is.
pub async fn search(
    home: &Home,
    search: &SourceSearch,
    environment: &Environment,
) -> Result<(PathBuf, SourceKind)> {
    let classify = async |path: Option<&str>| {
        let root = find_root(path, environment).await?;
        let git = super::copy::git_of_source(&root, environment);
        let kind = match &search.kinship {
            _ if copy::is_one(home, &root) => SourceKind::KeptByJanus,
            Some(kinship) if !git.is_related(kinship).await? => SourceKind::Unrelated,
            _ => SourceKind::Related,
        };
        anyhow::Ok((root, kind))
    };
    let usual = classify(search.path.as_deref()).await;
    if search.path.is_none() && !matches!(usual, Ok((_, SourceKind::Related))) {
        for path in &search.remembered {
            if let Ok(found @ (_, SourceKind::Related)) = classify(Some(path)).await {
                return Ok(found);
            }
        }
    }
    usual
}

/// With no path, a machine that has no copy of the project gets one of Janus's own.
pub async fn find_for_parcel(home: &Home, call: &FindSource) -> Result<FoundSource> {
    let environment = janus_sys::own_environment();
    let (git, kind) = match search(home, &call.search, &environment).await {
        Err(_) | Ok((_, SourceKind::Unrelated)) if call.search.path.is_none() => {
            (copy::ensure(home, &call.copy).await?, SourceKind::KeptByJanus)
        }
        found => {
            let (root, kind) = found?;
            (super::copy::git_of_source(&root, &environment), kind)
        }
    };
    let known = if kind == SourceKind::KeptByJanus { git.landmarks().await? } else { Vec::new() };
    Ok(FoundSource { root: git.folder().display().to_string(), kind, known })
}

async fn find_root(path: Option<&str>, environment: &Environment) -> Result<PathBuf> {
    let login = Path::new(environment.text("HOME").unwrap_or("/"));
    let git_in = |folder: &Path| super::copy::git_of_source(folder, environment);
    let Some(path) = path else {
        return git_in(login).root().await?.with_context(|| {
            format!(
                "No git repository was found at or above the login directory {}. Name one: \
                 on <host>:<path>.",
                login.display()
            )
        });
    };
    let folder = janus_sys::files::real_path(janus_home::in_home(login, path))
        .ok()
        .with_context(|| format!("Remote path not found: {path}"))?;
    let root = if folder.is_dir() { git_in(&folder).root().await? } else { None };
    let root = root.with_context(|| format!("{path} is not a git repository."))?;
    // Not a folder inside one: a home kept in git would be cloned in a project's place. A bare
    // repository may lie below the folder that holds its worktrees.
    ensure!(
        root.starts_with(&folder),
        "{path} is not a git repository. It lies inside {}; name that, if you mean it.",
        root.display()
    );
    Ok(root)
}
