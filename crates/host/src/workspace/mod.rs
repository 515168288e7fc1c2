//! Workspaces: clones that Janus makes, and deletes only after rescuing what they alone hold.

mod clone;
mod confinement;
mod record;
mod rescue;
mod setup;
mod unique;

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_git::Git;
use janus_home::{Home, Project};
use janus_protocol::link::{KeptFolder, OpenedWorkspace, Rescue, WorkspaceInfo, WorkspaceSpec};
use janus_protocol::{Environment, HostId, Reporter, WorkspaceId};
use janus_sys::{Confinement, ProcessSet, files, locked};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

pub use clone::Source;
use record::Claim;
pub use record::{Lease, Record};
pub use setup::set_up;

const MAX_ATTRIBUTES_BYTES: u64 = 1 << 20;
/// How long a new host waits for a sweep that has one of its workspaces in hand.
const ADOPTION_TRIES: usize = 200;
const ADOPTION_INTERVAL: Duration = Duration::from_millis(100);

pub struct Workspace {
    claim: Claim,
    janus: Home,
    /// Made at its first use, which takes a look at the PATH.
    git: Mutex<Option<Git>>,
    /// What Janus's own git runs with.
    environment: Environment,
    project: Project,
    notices: Vec<String>,
    set_up: tokio::sync::Mutex<Option<setup::SetUp>>,
}

impl Workspace {
    pub fn path(&self) -> PathBuf {
        self.claim.folder.clone()
    }

    pub fn origin(&self) -> &str {
        &self.claim.record.origin
    }

    pub fn source_git(&self) -> Git {
        Git::new(self.claim.record.source.as_ref(), &self.environment, Confinement::Account)
    }

    pub fn commit(&self) -> String {
        self.claim.record.commit.clone()
    }

    /// Returns notices of what the clone lacks, although its repository has it.
    async fn make_ready(&self) -> Result<Vec<String>> {
        let git = self.first_git().with("GIT_LFS_SKIP_SMUDGE", "1");
        let empty = setup::fill_submodules(&git, self.source_git().folder()).await?;
        let mut notices = setup::copy_ignored(self, &self.project).await;
        notices.extend((!empty.is_empty()).then(|| {
            format!("submodules: the source lacks {}; `git submodule update --init --recursive` fetches that", empty.join(", "))
        }));
        let mut rules = Vec::new();
        let _ = janus_sys::files::open_plain(&files::open_folder(&self.path())?, ".gitattributes")
            .and_then(|file| file.take(MAX_ATTRIBUTES_BYTES).read_to_end(&mut rules));
        let uses_lfs = memchr::memmem::find(&rules, b"filter=lfs").is_some();
        notices.extend(
            uses_lfs.then(|| "lfs: large files are pointers; `git lfs pull` fetches them".into()),
        );
        Ok(notices)
    }

    fn rescue_prefix(&self) -> String {
        format!("refs/janus/rescue/{}/", self.claim.record.name)
    }

    fn info(&self) -> WorkspaceInfo {
        let Record { source, commit, origin, is_isolated, is_offline, .. } =
            self.claim.record.clone();
        WorkspaceInfo {
            path: self.path().display().to_string(),
            source,
            commit,
            origin,
            rescue_prefix: self.rescue_prefix(),
            is_isolated,
            is_offline,
        }
    }

    async fn create(
        host: &Workspaces,
        spec: WorkspaceSpec,
        closing: &CancellationToken,
    ) -> Result<Self> {
        let environment = spec.environment.clone().unwrap_or_else(janus_sys::own_environment);
        let mut source = Source::find(spec.source.as_deref(), &environment).await?;
        let settings = host.home.settings()?;
        let project = settings.project(source.root.as_ref());
        let is_isolated = block_in_place(|| {
            confinement::choose(&host.home, settings.workspace.isolation, spec.is_offline)
        })?;
        let mut notices = Vec::new();
        if let Some(name) = &spec.from {
            let started = closing.run_until_cancelled(source.start_from(name, spec.id)).await;
            notices.extend(started.context("The tab was closed.")??);
        }
        let record =
            Record::new(&spec, host.owner, &source, is_isolated, locked(&host.lease).clone())?;
        let mut workspace = Self {
            environment,
            project,
            notices,
            ..Self::found(&host.home, Claim::create(&host.home, record)?)
        };
        let cloned = closing
            .run_until_cancelled(async {
                tokio::try_join!(
                    source.clone_into(&workspace, &spec.identity),
                    workspace.make_home()
                )?;
                workspace.make_ready().await
            })
            .await;
        match cloned.context("The tab was closed.").flatten() {
            Ok(notices) => workspace.notices.extend(notices),
            Err(error) => return workspace.delete().and(Err(error)),
        }
        Ok(workspace)
    }

    fn delete(&self) -> Result<()> {
        block_in_place(|| {
            self.delete_home().and_then(|()| Ok(files::remove_tree(&self.claim.folder)?))
        })?;
        self.claim.release()
    }

    /// Whatever goes wrong, the folder stays, and from then on it is the user's.
    async fn close(&self, home: &Home) -> Rescue {
        let mut report = Rescue { source: self.claim.record.source.clone(), ..Rescue::default() };
        let nothing = report.clone();
        let closed = async {
            ProcessSet::of_workspace(self.claim.record.id).end(None).await?;
            if self.claim.folder.exists() {
                let rescued = rescue::rescue(self, home, &mut report).await;
                // The workspace's own git settings may have started more.
                ProcessSet::of_workspace(self.claim.record.id).end(None).await?;
                rescued?;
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
            Workspace::found(&home, claim).close(&home).await;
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

pub struct Workspaces {
    home: Home,
    owner: HostId,
    lease: Mutex<Lease>,
    slots: Mutex<HashMap<WorkspaceId, Arc<Slot>>>,
}

impl Workspaces {
    /// Takes up what an earlier host with this id left, on the terms that it had.
    pub async fn adopt(home: &Home, host: HostId) -> Arc<Self> {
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
                        workspace: Some(Arc::new(Workspace::found(home, claim))).into(),
                        ..Slot::default()
                    };
                    slots.insert(record.id, Arc::new(slot));
                }
                break;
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
        let slot = locked(&self.slots).get(&id).cloned().context("The workspace is gone.")?;
        slot.workspace.lock().await.clone().context("The workspace is gone.")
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
                "That workspace has a network, so no tab beside it can be offline. Launch without beside."
            );
            let opened = match workspace.take() {
                Some(existing) => existing,
                None => Arc::new(Workspace::create(&host, spec, &slot.closing).await?),
            };
            let opened = workspace.insert(opened);
            let set_up = opened.project.setup.clone().filter(|_| is_new);
            Ok(OpenedWorkspace { clone: opened.info(), notices: opened.notices.clone(), set_up })
        }
    }

    pub fn close(
        self: &Arc<Self>,
        id: WorkspaceId,
        _progress: Reporter,
    ) -> impl Future<Output = Result<Rescue>> + use<> {
        let slot = self.slot(id);
        let host = self.clone();
        slot.closing.cancel();
        async move {
            let mut held = slot.workspace.lock().await;
            let report = match held.take() {
                Some(workspace) => workspace.close(&host.home).await,
                None => saved_report(&host.home, id).unwrap_or_default(),
            };
            locked(&host.slots).remove(&id);
            Ok(report)
        }
    }

    pub async fn close_all(self: &Arc<Self>) -> Vec<Rescue> {
        let mut reports = Vec::new();
        for id in self.ids() {
            reports.extend(self.close(id, Reporter::silent()).await);
        }
        reports
    }
}
