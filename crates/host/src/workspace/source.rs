//! The repository on this machine that a workspace is made from, and the commit to start at.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_git::{Config, Git};
use janus_protocol::{Environment, WorkspaceId};
use janus_sys::Confinement;
use tokio::time::timeout;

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
        let root = find_root(path, environment).await?;
        let (git, root) =
            (Git::new(&root, environment, Confinement::Account), root.display().to_string());
        let (config, commit, head, main_worktree) = tokio::try_join!(
            git.config(),
            git.find(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]),
            git.find(&["symbolic-ref", "--quiet", "HEAD"]),
            async { Ok(git.main_worktree().await) },
        )?;
        ensure!(config.get("remote.origin.url").is_some(), "{root} has no \"origin\" remote.");
        let Some(commit) = commit else {
            bail!("{root} has no commit yet. Make one, then launch again.")
        };
        let branch = head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.into()));
        Ok(Self { git, root, main_worktree, commit, branch, config })
    }

    /// Git fetches from the first address, if there are several.
    pub fn origin(&self) -> String {
        let first = self.config.all("remote.origin.url").next().unwrap_or_default();
        janus_git::url::portable(first, self.root.as_ref())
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
            commit = commit.or(self
                .git
                .find(&["rev-parse", "--quiet", "--verify", &format!("{candidate}^{{commit}}")])
                .await?);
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

async fn find_root(path: Option<&str>, environment: &Environment) -> Result<std::path::PathBuf> {
    let login = Path::new(environment.text("HOME").unwrap_or("/"));
    let git_in = |folder: &Path| Git::new(folder, environment, Confinement::Account);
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
