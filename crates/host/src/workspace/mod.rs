//! Workspaces: clones that Janus makes, and deletes only after rescuing what they alone hold.

mod clone;
mod record;
mod rescue;
mod unique;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use janus_home::Git;
use janus_protocol::link::{KeptFolder, Rescue, WorkspaceInfo, WorkspaceSpec};
use janus_protocol::{Environment, WorkspaceId};
use janus_sys::{Confinement, Family, files, locked};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::Host;
pub use clone::Source;
use record::{Claim, Record};

pub struct Workspace {
    claim: Claim,
    /// What Janus's own git runs with.
    environment: Environment,
}

impl Workspace {
    pub fn path(&self) -> PathBuf {
        self.claim.folder.clone()
    }

    pub fn confinement(&self) -> Confinement {
        Confinement::Workspace { root: self.path() }
    }

    pub fn source_git(&self) -> Git {
        Git::new(self.claim.record.source.as_ref(), &self.environment, Confinement::Account)
    }

    fn git(&self) -> Git {
        Git::new(&self.claim.folder, &self.environment, self.confinement())
            .exactly_at(&self.claim.folder)
    }

    fn rescue_prefix(&self) -> String {
        format!("refs/janus/rescue/{}/", self.claim.record.name)
    }

    fn info(&self) -> WorkspaceInfo {
        let Record { source, commit, origin, .. } = self.claim.record.clone();
        WorkspaceInfo {
            path: self.path().display().to_string(),
            source,
            commit,
            origin,
            rescue_prefix: self.rescue_prefix(),
        }
    }

    async fn create(host: &Host, spec: WorkspaceSpec, closing: &CancellationToken) -> Result<Self> {
        let environment = spec.environment.clone().unwrap_or_else(janus_home::own_environment);
        let source = Source::find(spec.source.as_deref(), &environment).await?;
        let record = Record::new(&spec, host.id, &source)?;
        let workspace = Self { claim: Claim::create(&host.home, record)?, environment };
        let cloned =
            closing.run_until_cancelled(source.clone_into(&workspace, &spec.identity)).await;
        if let Err(error) = cloned.context("The tab was closed.").flatten() {
            workspace.delete()?;
            return Err(error);
        }
        Ok(workspace)
    }

    fn delete(&self) -> Result<()> {
        block_in_place(|| files::remove_tree(&self.claim.folder))?;
        self.claim.release()
    }

    /// Whatever goes wrong, the folder stays, and from then on it is the user's.
    async fn close(&self, host: &Host) -> Rescue {
        let mut report = Rescue { source: self.claim.record.source.clone(), ..Rescue::default() };
        let closed = async {
            Family::of_workspace(self.claim.record.id).end(None).await?;
            if self.claim.folder.exists() {
                rescue::rescue(self, &host.home, &mut report).await?;
            }
            block_in_place(|| {
                janus_harness::forget_workspace(&self.claim.folder, &self.environment)
            });
            self.delete()
        };
        if let Err(error) = closed.await {
            let path = self.path().display().to_string();
            report.kept = Some(KeptFolder { path, reason: format!("{error:#}") });
            let _ = self.claim.release();
        }
        report
    }
}

/// Opening and closing one workspace take turns.
#[derive(Default)]
struct Slot {
    workspace: tokio::sync::Mutex<Option<Arc<Workspace>>>,
    closing: CancellationToken,
}

#[derive(Default)]
pub struct Workspaces(Mutex<HashMap<WorkspaceId, Arc<Slot>>>);

impl Workspaces {
    fn slot(&self, id: WorkspaceId) -> Arc<Slot> {
        locked(&self.0).entry(id).or_default().clone()
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.0).is_empty()
    }

    pub async fn get(&self, id: WorkspaceId) -> Result<Arc<Workspace>> {
        self.slot(id).workspace.lock().await.clone().context("The workspace is gone.")
    }

    pub fn open(
        &self,
        host: Arc<Host>,
        spec: WorkspaceSpec,
    ) -> impl Future<Output = Result<WorkspaceInfo>> + use<> {
        let slot = self.slot(spec.id);
        if spec.environment.is_none() {
            // The tab will want this next, and a login can take as long as a clone.
            let host = host.clone();
            tokio::spawn(async move { host.login.environment(&mut Vec::new()).await });
        }
        async move {
            let mut workspace = slot.workspace.lock().await;
            let opened = match workspace.take() {
                Some(existing) => existing,
                None => Arc::new(Workspace::create(&host, spec, &slot.closing).await?),
            };
            Ok(workspace.insert(opened).info())
        }
    }

    pub fn close(
        &self,
        host: Arc<Host>,
        id: WorkspaceId,
    ) -> impl Future<Output = Result<Rescue>> + use<> {
        let slot = self.slot(id);
        slot.closing.cancel();
        async move {
            let mut held = slot.workspace.lock().await;
            let workspace = match held.take() {
                Some(workspace) => Some(workspace),
                // One that an earlier host made.
                None => Claim::adopt(&host.home, id)?.map(|claim| {
                    Arc::new(Workspace { claim, environment: janus_home::own_environment() })
                }),
            };
            let report = match workspace {
                Some(workspace) => workspace.close(&host).await,
                None => Rescue::default(),
            };
            locked(&host.workspaces.0).remove(&id);
            Ok(report)
        }
    }

    pub async fn close_all(&self, host: &Arc<Host>) {
        let ids: Vec<_> = locked(&self.0).keys().copied().collect();
        for id in ids {
            if let Err(error) = self.close(host.clone(), id).await {
                eprintln!("workspace {id}: {error:#}");
            }
        }
    }
}
