//! The folder that a tab works in, and git as it must be run there.

use std::path::PathBuf;

use anyhow::Result;
use janus_git::Git;
use janus_protocol::files::Root;
use janus_sys::Confinement;

use crate::workspace::Workspaces;

pub struct Tree {
    pub path: PathBuf,
    pub git: Git,
    /// The commit that a workspace was made at.
    pub base: Option<String>,
}

impl Tree {
    pub async fn find(workspaces: &Workspaces, root: Root) -> Result<Self> {
        Ok(match root {
            Root::Workspace { id } => {
                let workspace = workspaces.get(id).await?;
                Self {
                    path: workspace.path(),
                    git: workspace.git()?,
                    base: Some(workspace.commit()),
                }
            }
            Root::Folder { path } => {
                let git =
                    Git::new(path.as_ref(), &janus_sys::own_environment(), Confinement::Account);
                Self { path: path.into(), git, base: None }
            }
        })
    }
}
