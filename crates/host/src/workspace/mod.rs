//! Workspaces: clones that Janus makes, and deletes only after rescuing what they alone hold.

mod clone;
mod record;
mod rescue;
mod unique;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_home::{Git, Home};
use janus_protocol::link::{KeptFolder, Rescue, WorkspaceInfo, WorkspaceSpec};
use janus_protocol::{Environment, HostId, WorkspaceId};
use janus_sys::{Confinement, Family, files, locked};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::{Host, Lease};
pub use clone::Source;
use record::Claim;
pub use record::Record;

/// How long a new host waits for a sweep that has one of its workspaces in hand.
const ADOPTION_TRIES: usize = 200;
const ADOPTION_INTERVAL: Duration = Duration::from_millis(100);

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

    /// What the clone lacks, although its repository has it.
    pub fn gaps(&self) -> Vec<String> {
        let uses_lfs = std::fs::read(self.path().join(".gitattributes"))
            .is_ok_and(|rules| memchr::memmem::find(&rules, b"filter=lfs").is_some());
        let gaps = [
            (
                self.path().join(".gitmodules").exists(),
                "submodules: not checked out; `git submodule update --init` does that",
            ),
            (uses_lfs, "lfs: large files are pointers; `git lfs pull` fetches them"),
        ];
        gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, notice)| notice.into()).collect()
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
        let record = Record::new(&spec, host.id, &source, locked(&host.lease).clone())?;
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
    async fn close(&self, home: &Home) -> Rescue {
        let mut report = Rescue { source: self.claim.record.source.clone(), ..Rescue::default() };
        let nothing = report.clone();
        let closed = async {
            Family::of_workspace(self.claim.record.id).end(None).await?;
            if self.claim.folder.exists() {
                rescue::rescue(self, home, &mut report).await?;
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
        // The hub may be away, or the reply may be lost.
        if report != nothing {
            save_report(home, self.claim.record.id, &report).unwrap_or_else(janus_sys::log);
        }
        report
    }

    fn found(claim: Claim) -> Self {
        Self { claim, environment: janus_home::own_environment() }
    }
}

fn save_report(home: &Home, id: WorkspaceId, report: &Rescue) -> Result<()> {
    Ok(files::replace(
        &home.folder("rescue")?.join(format!("{id}.json")),
        &serde_json::to_vec_pretty(report)?,
    )?)
}

fn saved_report(home: &Home, id: WorkspaceId) -> Option<Rescue> {
    serde_json::from_slice(&std::fs::read(home.path().join(format!("rescue/{id}.json"))).ok()?).ok()
}

/// Rescues and deletes the workspaces that are past their linger and have no host, as after a reboot.
pub async fn sweep(home: Home) {
    for (record, _) in
        Record::all(&home).into_iter().filter(|(record, silence)| record.has_expired(*silence))
    {
        let owner = home.host(record.owner);
        if let Ok(Some((claim, silence))) = Claim::take_over(&home, record)
            && claim.record.has_expired(silence)
        {
            Workspace::found(claim).close(&home).await;
            janus_sys::daemon::remove_if_dead(&owner);
        }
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
    /// Takes up what an earlier host with this id left, on the terms that it had.
    pub async fn adopt(home: &Home, host: HostId) -> (Self, Lease) {
        let (mut slots, mut lease) = (HashMap::new(), Lease::default());
        for (record, _) in Record::all(home).into_iter().filter(|(record, _)| record.owner == host)
        {
            for _ in 0..ADOPTION_TRIES {
                let Ok(taken) = Claim::take_over(home, record.clone()) else {
                    tokio::time::sleep(ADOPTION_INTERVAL).await;
                    continue;
                };
                if let Some((claim, _)) = taken {
                    lease = claim.record.lease.clone();
                    let slot = Slot {
                        workspace: Some(Arc::new(Workspace::found(claim))).into(),
                        ..Slot::default()
                    };
                    slots.insert(record.id, Arc::new(slot));
                }
                break;
            }
        }
        (Self(Mutex::new(slots)), lease)
    }

    fn slot(&self, id: WorkspaceId) -> Arc<Slot> {
        locked(&self.0).entry(id).or_default().clone()
    }

    pub fn ids(&self) -> Vec<WorkspaceId> {
        locked(&self.0).keys().copied().collect()
    }

    pub async fn get(&self, id: WorkspaceId) -> Result<Arc<Workspace>> {
        let slot = locked(&self.0).get(&id).cloned().context("The workspace is gone.")?;
        slot.workspace.lock().await.clone().context("The workspace is gone.")
    }

    pub fn note_contact(&self, lease: &Lease) {
        let slots: Vec<_> = locked(&self.0).values().cloned().collect();
        // One that is being made or deleted is in touch anyway.
        for workspace in slots.iter().filter_map(|slot| slot.workspace.try_lock().ok()?.clone()) {
            workspace.claim.note_contact(lease).unwrap_or_else(janus_sys::log);
        }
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
            let report = match held.take() {
                Some(workspace) => workspace.close(&host.home).await,
                None => saved_report(&host.home, id).unwrap_or_default(),
            };
            locked(&host.workspaces.0).remove(&id);
            Ok(report)
        }
    }

    pub async fn close_all(&self, host: &Arc<Host>) -> Vec<Rescue> {
        let mut reports = Vec::new();
        for id in self.ids() {
            reports.extend(self.close(host.clone(), id).await);
        }
        reports
    }
}
