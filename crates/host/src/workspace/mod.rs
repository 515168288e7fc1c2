//! Workspaces: clones that Janus makes, and deletes only after rescuing what they alone hold.

mod claim;
mod cloning;
mod closing;
mod confinement;
pub mod copy;
mod copying;
mod durability;
mod granting;
pub mod kept;
mod making;
mod networking;
mod old_tmp;
mod record;
mod registry;
mod report;
mod rescue;
mod restoring;
mod setup;
mod source;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use janus_git::Git;
use janus_home::{Home, Project};
use janus_protocol::Environment;
use janus_protocol::link::{Position, SourceKind, WorkspaceInfo};
use janus_secrets::Mask;

use crate::isolation::{self, network::Network};
use crate::lending::Lender;
use crate::outside::Outside;
use claim::Claim;
pub use cloning::{Heritage, filters};
pub use confinement::{Enclosed, Surroundings};
pub use networking::Joined;
pub use old_tmp::OldTmp;
pub use record::{Lease, Record};
pub use registry::{Workspaces, sweep};
pub use rescue::out_of_sight;
pub use setup::set_up;
pub use source::{Source, find_for_parcel};

/// Conversations that came in a parcel wait in a folder of this name until a program opens them.
pub const ARRIVED: &str = "arrived";

pub struct Workspace {
    claim: Claim,
    janus: Home,
    /// This is made at its first use, which takes a look at the PATH.
    git: Mutex<Option<confinement::KeptGit>>,
    /// What Janus's own git runs with.
    environment: Environment,
    /// This knows the secrets that any of its programs was given.
    pub mask: Mask,
    lender: OnceLock<Lender>,
    outside: Mutex<Option<Arc<Outside>>>,
    network: tokio::sync::Mutex<Option<Result<Arc<Network>, String>>>,
    project: Project,
    notices: Vec<String>,
    source_kind: SourceKind,
    /// A rescue notes this.
    position: Mutex<Option<Position>>,
    set_up: tokio::sync::Mutex<Option<setup::SetUp>>,
}

impl Workspace {
    /// Takes up a workspace of which nothing is known but its record.
    fn found(home: &Home, claim: Claim) -> Self {
        if claim.folder.exists() {
            let own = crate::isolation::janus_folder(&claim.folder);
            cloning::objects::follow_move(&claim.folder, &own).unwrap_or_else(janus_sys::log);
        }
        Self {
            claim,
            janus: home.clone(),
            git: Mutex::default(),
            environment: janus_sys::own_environment(),
            mask: Mask::default(),
            lender: OnceLock::new(),
            outside: Mutex::default(),
            network: Default::default(),
            project: Project::default(),
            notices: Vec::new(),
            source_kind: SourceKind::Related,
            position: Mutex::default(),
            set_up: Default::default(),
        }
    }

    pub fn path(&self) -> PathBuf {
        self.claim.folder.clone()
    }

    /// Returns the folder that its programs start in. A link there could lead out of the clone.
    pub fn start_folder(&self) -> PathBuf {
        let below = self.claim.record.subfolder.as_ref().map(|name| self.claim.folder.join(name));
        let is_plain = |folder: &PathBuf| {
            folder.is_dir() && janus_sys::files::real_path(folder).is_ok_and(|real| real == *folder)
        };
        below.filter(is_plain).unwrap_or(self.path())
    }

    pub fn folders(&self) -> [PathBuf; 4] {
        folders_of(&self.claim.folder)
    }

    pub fn arrived(&self) -> PathBuf {
        isolation::janus_folder(&self.claim.folder).join(ARRIVED)
    }

    pub fn record(&self) -> &Record {
        &self.claim.record
    }

    pub fn source_git(&self) -> Git {
        copy::git_of_source(self.claim.record.repository().as_ref(), &self.environment)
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

/// Returns the folders that a workspace consists of. Only an isolated one has the middle two.
fn folders_of(clone: &std::path::Path) -> [PathBuf; 4] {
    [
        clone.into(),
        janus_harness::own_home(clone),
        isolation::own_tmp(clone),
        isolation::janus_folder(clone),
    ]
}
