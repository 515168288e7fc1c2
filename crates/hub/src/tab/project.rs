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
        own.is_some_and(|own| repository_of(&own) == repository_of(url))
    }

    pub async fn commit(&self) -> Option<String> {
        self.git.as_ref()?.find(&["rev-parse", "--quiet", "--verify", "HEAD"]).await.ok()?
    }
}

/// Returns the host and path, which the ssh and https addresses of one repository share.
fn repository_of(url: &str) -> String {
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (authority, path) = url.split_at(url.find('/').unwrap_or(url.len()));
    let host = authority.rsplit('@').next().unwrap_or_default().replacen(':', "/", 1);
    format!("{host}{path}").trim_end_matches('/').trim_end_matches(".git").into()
}

#[test]
fn one_repository_has_several_addresses() {
    for url in [
        "git@example.com:a/b.git",
        "https://me:secret@example.com/a/b/",
        "ssh://git@example.com/a/b",
    ] {
        assert_eq!(repository_of(url), "example.com/a/b");
    }
    assert_ne!(repository_of("https://other.example/x@example.com/a/b"), "example.com/a/b");
}
