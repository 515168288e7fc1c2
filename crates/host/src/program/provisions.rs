//! What a workspace does for a running program, so that the next host can do the same.

use std::collections::BTreeMap;

use anyhow::Result;
use janus_harness::Cli;
use janus_protocol::{Environment, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::isolation::Endpoint;
use crate::workspace::Workspace;

/// This is part of a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provisions {
    pub workspace: WorkspaceId,
    /// The program would have had this environment outside the workspace.
    pub outside: Environment,
    pub helpers: BTreeMap<String, String>,
    /// Only an isolated program has this. It says whether that can open a Unix socket.
    pub allows_sockets: Option<bool>,
    /// These are open to it, if the workspace has a network of its own.
    pub needed: Option<Vec<Endpoint>>,
}

impl Provisions {
    /// This blocks.
    pub fn resume(&self, workspace: &Workspace, cli: &dyn Cli, inside: &Environment) -> Result<()> {
        if let Some(allows_sockets) = self.allows_sockets {
            workspace.serve_outside(&self.outside, &self.helpers, allows_sockets)?;
        }
        workspace.lend(cli, &self.outside, inside)
    }
}
