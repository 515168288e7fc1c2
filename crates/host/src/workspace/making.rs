//! Makes a workspace, which counts as ready only once it would outlast a power cut.

use anyhow::{Context, Result};
use janus_home::Home;
use janus_protocol::link::{GitIdentity, WorkspaceSpec};
use janus_protocol::{HostId, Reporter};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::cloning::{Cloned, MISSING_SUBMODULES};
use super::record::Stage;
use super::{Claim, Lease, Record, Source, Workspace, confinement, source};

impl Workspace {
    pub(super) async fn create(
        home: &Home,
        owner: HostId,
        lease: Lease,
        spec: WorkspaceSpec,
        closing: &CancellationToken,
    ) -> Result<Self> {
        let environment = spec.environment.clone().unwrap_or_else(janus_sys::own_environment);
        let (root, source_kind) = source::search(home, &spec.source, &environment).await?;
        let mut source = Source::at(root, &environment).await?;
        match &spec.beginning {
            Some(beginning) => source.await_parcel(beginning).await?,
            None => source = source.ensure_usable()?,
        }
        let settings = home.settings()?;
        let project = settings.project(source.root.as_ref());
        let is_isolated = block_in_place(|| {
            confinement::choose(
                home,
                settings.workspace.isolation && !spec.is_unisolated,
                spec.is_offline,
            )
        })?;
        let mut notices = Vec::new();
        if let Some(name) = &spec.from {
            let started = closing.run_until_cancelled(source.start_from(name, spec.id)).await;
            notices.extend(started.context("The tab was closed.")??);
        }
        let record = Record::new(&spec, owner, &source, is_isolated, lease)?;
        let claim = block_in_place(|| Claim::create(home, record))?;
        let mut workspace =
            Self { environment, project, notices, source_kind, ..Self::found(home, claim) };
        let filled = closing.run_until_cancelled(workspace.fill(&source, &spec.identity)).await;
        match filled.context("The tab was closed.").flatten() {
            Ok(mut notices) => {
                // A parcel brings the submodules along.
                notices.retain(|text| {
                    spec.beginning.is_none() || !text.starts_with(MISSING_SUBMODULES)
                });
                workspace.notices.extend(notices)
            }
            Err(error) => {
                workspace.delete(&Reporter::silent()).await.unwrap_or_else(janus_sys::log);
                return Err(error);
            }
        }
        Ok(workspace)
    }

    /// Returns notices of what the clone lacks, although its repository has it.
    async fn fill(&self, source: &Source, identity: &GitIdentity) -> Result<Vec<String>> {
        let Cloned { notices, additions } = self.clone_from(source, identity).await?;
        block_in_place(|| {
            self.sync_new(&source.commit, &additions)?;
            self.claim.advance(Stage::Ready)
        })?;
        Ok(notices)
    }
}
