//! The repository, else the folder, that a tab was launched from.

use std::path::Path;

use anyhow::{Result, ensure};
use janus_git::Git;
use janus_home::Home;
use janus_protocol::Environment;
use janus_protocol::client::Origin;
use janus_protocol::link::GitIdentity;
use janus_secrets::tokens::TokenFiles;
use janus_sys::Confinement;

pub struct Project {
    pub root: String,
    pub main_worktree: Option<String>,
    /// This runs git at the root, if that is a repository.
    pub git: Option<Git>,
    anywhere: Git,
}

impl Project {
    pub async fn find(origin: &Origin) -> Result<Self> {
        ensure!(Path::new(&origin.folder).is_dir(), "The folder {} does not exist.", origin.folder);
        Ok(Self::around(&origin.folder, &origin.environment).await)
    }

    pub async fn around(folder: &str, environment: &Environment) -> Self {
        let git_in = |folder: &Path| Git::new(folder, environment, Confinement::Account);
        let anywhere = git_in(folder.as_ref());
        // A tab without a workspace needs no git, so a missing one is no error here.
        let root = anywhere.root().await.ok().flatten();
        let git = root.as_deref().map(git_in);
        let main_worktree = match &git {
            Some(git) => git.main_worktree().await,
            None => None,
        };
        let root = root.map_or(folder.into(), |root| root.display().to_string());
        Self { root, main_worktree, git, anywhere }
    }

    pub fn token_files<'a>(&'a self, home: &'a Home) -> TokenFiles<'a> {
        TokenFiles { home, project: self.git.as_ref() }
    }

    pub async fn identity(&self) -> GitIdentity {
        let (name, email) = tokio::join!(
            self.anywhere.find(&["config", "--get", "user.name"]),
            self.anywhere.find(&["config", "--get", "user.email"]),
        );
        GitIdentity { name: name.ok().flatten(), email: email.ok().flatten() }
    }

    pub async fn has_origin(&self, url: &str) -> bool {
        let own =
            self.anywhere.find(&["config", "--get", "remote.origin.url"]).await.ok().flatten();
        own.is_some_and(|own| janus_git::url::is_same_repository(&own, url))
    }

    pub async fn commit(&self) -> Option<String> {
        self.git.as_ref()?.find(&["rev-parse", "--quiet", "--verify", "HEAD"]).await.ok()?
    }
}
