//! Workspaces: clones that Janus makes, and deletes only after rescuing what they alone hold.

mod claim;
mod clone;
mod closing;
mod confinement;
pub mod kept;
mod making;
mod old_tmp;
mod record;
mod registry;
mod report;
mod rescue;
mod setup;

use std::path::PathBuf;
use std::sync::Mutex;

use janus_git::Git;
use janus_home::{Home, Project};
use janus_protocol::Environment;
use janus_protocol::link::WorkspaceInfo;
use janus_sys::Confinement;

use claim::Claim;
pub use clone::Source;
pub use old_tmp::OldTmp;
pub use record::{Lease, Record};
pub use registry::{Workspaces, sweep};
pub use setup::set_up;

pub struct Workspace {
    claim: Claim,
    janus: Home,
    /// This is made at its first use, which takes a look at the PATH.
    git: Mutex<Option<Git>>,
    /// What Janus's own git runs with.
    environment: Environment,
    project: Project,
    notices: Vec<String>,
    set_up: tokio::sync::Mutex<Option<setup::SetUp>>,
}

impl Workspace {
    /// Takes up a workspace of which nothing is known but its record.
    fn found(home: &Home, claim: Claim) -> Self {
        Self {
            claim,
            janus: home.clone(),
            git: Mutex::default(),
            environment: janus_sys::own_environment(),
            project: Project::default(),
            notices: Vec::new(),
            set_up: Default::default(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.claim.folder.clone()
    }

    pub fn origin(&self) -> &str {
        &self.claim.record.origin
    }

    pub fn source_git(&self) -> Git {
        Git::new(self.claim.record.repository().as_ref(), &self.environment, Confinement::Account)
    }

    pub fn commit(&self) -> String {
        self.claim.record.commit.clone()
    }

    fn name(&self) -> &str {
        &self.claim.record.name
    }

    fn info(&self) -> WorkspaceInfo {
        let Record { source, commit, origin, is_isolated, is_offline, .. } =
            self.claim.record.clone();
        WorkspaceInfo {
            path: self.path().display().to_string(),
            source,
            commit,
            origin,
            rescue_prefix: report::ref_prefix(self.name()),
            is_isolated,
            is_offline,
        }
    }
}

/// Returns the folders that a workspace consists of. The last two exist only if it is isolated.
fn folders_of(clone: &std::path::Path) -> [PathBuf; 3] {
    [clone.into(), janus_harness::own_home(clone), crate::isolation::own_tmp(clone)]
}
