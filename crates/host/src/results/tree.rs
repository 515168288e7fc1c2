//! The folder that a tab works in, and git as it must be run there.

use std::path::PathBuf;

use anyhow::Result;
use janus_git::Git;
use janus_protocol::files::Root;
use janus_sys::Confinement;

use crate::program::Host;

pub struct Tree {
    pub path: PathBuf,
    pub git: Git,
    /// The commit that a workspace was made at.
    pub base: Option<String>,
    /// The folder of the host that serves the tree.
    pub host_folder: PathBuf,
}

impl Tree {
    pub async fn find(host: &Host, root: Root) -> Result<Self> {
        let host_folder = host.folder.clone();
        Ok(match root {
            Root::Workspace { id } => {
                let workspace = host.workspaces.get(id).await?;
                Self {
                    path: workspace.path(),
                    git: workspace.git()?,
                    base: Some(workspace.commit()),
                    host_folder,
                }
            }
            Root::Folder { path } => {
                let git =
                    Git::new(path.as_ref(), &janus_sys::own_environment(), Confinement::Account);
                Self { path: path.into(), git, base: None, host_folder }
            }
        })
    }

    pub async fn branch(&self) -> Option<String> {
        self.git.find(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await.ok().flatten()
    }

    pub async fn head(&self) -> Result<Option<String>> {
        self.git.commit_of("HEAD").await
    }
}
