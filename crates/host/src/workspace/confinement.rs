//! How a workspace's processes are confined, Janus's own git among them.

use anyhow::{Result, ensure};
use janus_git::Git;
use janus_harness::{Cli, own_home};
use janus_home::Home;
use janus_protocol::Environment;
use janus_sys::isolation::{Method, Policy};
use janus_sys::{Confinement, locked};

use super::Workspace;
use crate::isolation::{self, Isolated, Sandbox};

/// Whether a new workspace is isolated.
pub fn choose(home: &Home, is_wanted: bool, is_offline: bool) -> Result<bool> {
    let method = is_wanted.then(|| isolation::find_method(home)).flatten();
    let advice = if is_wanted { Method::ADVICE } else { "Set workspace.isolation to true there" };
    ensure!(
        !is_offline || method.as_ref().is_some_and(Method::can_cut_network),
        "--offline cannot be enforced on the workspace's machine, {}. {advice}.",
        janus_sys::machine_name()
    );
    Ok(method.is_some())
}

impl Workspace {
    fn within(&self, policy: Option<Policy>) -> Confinement {
        Confinement::Workspace {
            id: self.claim.record.id,
            root: self.path(),
            policy: policy.map(Box::new),
        }
    }

    /// Only while it is being made, when nothing of its own has run yet.
    pub(super) fn unconfined(&self) -> Confinement {
        self.within(None)
    }

    /// The workspace is synced in one step once it has been made, so this git syncs nothing.
    pub(super) fn first_git(&self) -> Git {
        Git::new(&self.claim.folder, &self.environment, self.unconfined())
            .exactly_at(&self.claim.folder)
            .without_syncing()
    }

    /// Confines a process that would have this environment outside. It blocks.
    pub fn confine(
        &self,
        outside: &Environment,
        cli: Option<&dyn Cli>,
    ) -> Result<(Confinement, Environment)> {
        let record = &self.claim.record;
        if !record.is_isolated {
            return Ok((self.within(None), outside.clone()));
        }
        let sandbox = Sandbox {
            janus: &self.janus,
            root: &self.claim.folder,
            source: record.source.as_ref(),
            origin: &record.origin,
            is_offline: record.is_offline,
            // Bad settings are reported at a launch, and must not keep work from being rescued.
            grants: self.janus.settings().unwrap_or_default().project(record.source.as_ref()).allow,
        };
        let Isolated { policy, environment } = sandbox.enclose(outside, cli)?;
        ensure!(
            !record.is_offline || policy.method.can_cut_network(),
            "This workspace is offline, and this machine no longer can enforce that. {}.",
            Method::ADVICE
        );
        Ok((self.within(Some(policy)), environment))
    }

    /// Whatever the workspace's settings make it run, runs in the same isolation.
    pub fn git(&self) -> Result<Git> {
        if let Some(git) = locked(&self.git).clone() {
            return Ok(git);
        }
        let (confinement, environment) =
            tokio::task::block_in_place(|| self.confine(&self.environment, None))?;
        let git =
            Git::new(&self.claim.folder, &environment, confinement).exactly_at(&self.claim.folder);
        // A policy has no rule for a folder that is missing, and the folder may be put back.
        if self.claim.folder.exists() {
            *locked(&self.git) = Some(git.clone());
        }
        Ok(git)
    }

    pub(super) async fn make_home(&self) -> Result<()> {
        if self.claim.record.is_isolated {
            isolation::write_git_settings(&own_home(&self.claim.folder), &self.source_git())
                .await?;
        }
        Ok(())
    }
}
