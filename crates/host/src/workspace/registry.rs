//! The workspaces of one host, and the sweep for those that no host looks after.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use janus_home::Home;
use janus_protocol::link::calls::WorkspaceClosed;
use janus_protocol::link::{Disposal, OpenedWorkspace, Rescue, WorkspaceSpec};
use janus_protocol::{HostId, Reporter, Tokens, WorkspaceId};
use janus_sys::keeper::Keeper;
use janus_sys::locked;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::kept::Closed;
use super::record::Stage;
use super::{Claim, Lease, Record, Workspace, report};
use crate::isolation::caches;

/// Closes the workspaces that have no host and are past their linger, as after a reboot, and
/// deletes those that a killed host left half made or half deleted.
pub async fn sweep(home: Home) {
    let is_due =
        |record: &Record, silence| record.stage.may_be_deleted() || record.has_expired(silence);
    for (record, silence) in block_in_place(|| Record::all(&home)) {
        if is_due(&record, silence)
            && let Ok(Some((claim, silence))) = Claim::take_over(&home, record)
            && claim.stage() != Stage::Kept
            && is_due(&claim.record, silence)
        {
            let record = claim.record.clone();
            let workspace = Workspace::found(&home, claim);
            if record.stage == Stage::Ready {
                workspace.restore_lost_files().await;
            }
            workspace.close(&Reporter::silent()).await;
            if record.has_expired(silence) {
                janus_sys::daemon::remove_if_dead(&home.host(record.owner));
            }
        }
    }
    block_in_place(|| {
        let records = Record::all(&home);
        caches::prune(&home, records.iter().map(|(record, _)| record.source.as_ref()));
    });
}

/// Deletes what a killed host left of this workspace, or waits for the sweep that is doing so.
async fn finish_deleting(home: &Home, id: WorkspaceId, progress: &Reporter) {
    if let Some(record) = block_in_place(|| Record::with_id(home, id))
        && record.stage.may_be_deleted()
        && let Some(claim) = Claim::wait_for(home, &record).await
        && claim.stage().may_be_deleted()
    {
        Workspace::found(home, claim).close(progress).await;
    }
}

/// Returns what became of a workspace that an earlier request or an earlier host closed.
async fn earlier_report(home: &Home, id: WorkspaceId) -> Result<Rescue> {
    match block_in_place(|| Record::with_id(home, id)) {
        // There may have been no room or no time to write its report.
        Some(record) if record.stage != Stage::Ready => {
            Closed::new(home, &record.name, record.repository())?.inspect().await
        }
        _ => Ok(report::saved(home, id).unwrap_or_default()),
    }
}

/// Opening and closing one workspace take turns.
#[derive(Default)]
struct Slot {
    workspace: Arc<tokio::sync::Mutex<Option<Arc<Workspace>>>>,
    closing: CancellationToken,
}

pub struct Workspaces {
    home: Home,
    owner: HostId,
    lease: Mutex<Lease>,
    slots: Mutex<HashMap<WorkspaceId, Arc<Slot>>>,
}

impl Workspaces {
    /// Takes up what an earlier host with this id left, on the terms that it had.
    pub async fn adopt(home: &Home, host: HostId, keeper: &Keeper) -> Arc<Self> {
        // A keeper that still runs proves that the machine has not gone down.
        let may_have_lost_power = !keeper.is_running().await;
        let (mut slots, mut lease) = (HashMap::new(), Lease::default());
        for (record, _) in Record::all(home) {
            if record.owner == host
                && record.stage == Stage::Ready
                && let Some(claim) = Claim::wait_for(home, &record).await
                && claim.stage() == Stage::Ready
            {
                lease = claim.record.lease.clone();
                let workspace = Arc::new(Workspace::found(home, claim));
                // A host that was killed may not have taken a renewed sign-in back.
                let resumed = workspace.clone();
                tokio::task::spawn_blocking(move || {
                    resumed.lender().settle().unwrap_or_else(janus_sys::log)
                });
                let slot = Slot::default();
                let mut held = slot.workspace.clone().lock_owned().await;
                if may_have_lost_power || workspace.was_being_restored() {
                    // This may run a slow filter, for which only this workspace has to wait.
                    tokio::spawn(async move { held.insert(workspace).restore_lost_files().await });
                } else {
                    held.insert(workspace).sync_soon();
                }
                slots.insert(record.id, Arc::new(slot));
            }
        }
        Arc::new(Self { home: home.clone(), owner: host, lease: lease.into(), slots: slots.into() })
    }

    fn slot(&self, id: WorkspaceId) -> Arc<Slot> {
        locked(&self.slots).entry(id).or_default().clone()
    }

    pub fn ids(&self) -> Vec<WorkspaceId> {
        locked(&self.slots).keys().copied().collect()
    }

    pub async fn get(&self, id: WorkspaceId) -> Result<Arc<Workspace>> {
        let explain = || match Record::with_id(&self.home, id) {
            Some(record) if record.stage == Stage::Kept => {
                "The workspace has been closed, and its folder was kept. Close the tab to see where."
            }
            _ => "The workspace is gone.",
        };
        let slot = locked(&self.slots).get(&id).cloned().with_context(explain)?;
        slot.workspace.lock().await.clone().with_context(explain)
    }

    pub fn lease(&self) -> Lease {
        locked(&self.lease).clone()
    }

    pub fn change_lease(&self, change: impl FnOnce(&mut Lease)) {
        change(&mut locked(&self.lease));
    }

    /// Writes the lease and the time into each workspace's record. It blocks.
    pub fn note_contact(&self) {
        // The lock is held throughout, so that an older lease cannot be written over a newer one.
        static WRITING: Mutex<()> = Mutex::new(());
        let _writing = locked(&WRITING);
        let lease = &self.lease();
        let slots: Vec<_> = locked(&self.slots).values().cloned().collect();
        // One that is being made or deleted is in touch anyway.
        for workspace in slots.iter().filter_map(|slot| slot.workspace.try_lock().ok()?.clone()) {
            workspace.claim.note_contact(lease).unwrap_or_else(janus_sys::log);
        }
    }

    pub fn open(
        self: &Arc<Self>,
        spec: WorkspaceSpec,
    ) -> impl Future<Output = Result<OpenedWorkspace>> + use<> {
        let slot = self.slot(spec.id);
        let host = self.clone();
        async move {
            let mut workspace = slot.workspace.lock().await;
            let is_new = workspace.is_none();
            anyhow::ensure!(
                !spec.is_offline
                    || workspace.as_ref().is_none_or(|shared| shared.claim.record.is_offline),
                "That workspace has a network, so no tab beside it can be offline. Launch without \
                 beside."
            );
            let opened = match workspace.take() {
                Some(existing) => existing,
                None => {
                    let Self { home, owner, .. } = &*host;
                    finish_deleting(home, spec.id, &Reporter::silent()).await;
                    let made = Workspace::create(home, *owner, host.lease(), spec, &slot.closing);
                    Arc::new(made.await?)
                }
            };
            let opened = workspace.insert(opened);
            let set_up = opened.project.setup.clone().filter(|_| is_new);
            Ok(OpenedWorkspace {
                clone: opened.info(),
                notices: opened.notices.clone(),
                set_up,
                branch: opened.record().branch.clone(),
                source_kind: opened.source_kind,
            })
        }
    }

    pub fn close(
        self: &Arc<Self>,
        id: WorkspaceId,
        tokens: Tokens,
        disposal: Disposal,
        progress: Reporter,
    ) -> impl Future<Output = Result<WorkspaceClosed>> + use<> {
        let slot = self.slot(id);
        let host = self.clone();
        slot.closing.cancel();
        async move {
            let mut held = slot.workspace.lock().await;
            let report = match held.take() {
                Some(workspace) => {
                    tokens.values().for_each(|token| workspace.mask.learn(token));
                    let rescue = workspace.dispose(disposal, &progress).await;
                    Ok(WorkspaceClosed { rescue, position: locked(&workspace.position).take() })
                }
                None => {
                    finish_deleting(&host.home, id, &progress).await;
                    let report = earlier_report(&host.home, id).await;
                    report.map(|rescue| WorkspaceClosed { rescue, position: None })
                }
            };
            locked(&host.slots).remove(&id);
            report
        }
    }

    pub async fn close_all(self: &Arc<Self>) -> Vec<Rescue> {
        let mut reports = Vec::new();
        for id in self.ids() {
            let closed = self.close(id, Tokens::new(), Disposal::Rescue, Reporter::silent()).await;
            reports.extend(closed.map(|closed| closed.rescue));
        }
        reports
    }
}
