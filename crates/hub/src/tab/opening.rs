//! Has a host make a tab's workspace, fill it with a parcel, and run its set-up command.

use std::sync::Arc;

use anyhow::{Result, ensure};
use janus_protocol::link::calls::{
    DescribeWork, FindSource, ListKnown, OpenWorkspace, SendParcel, SetUp,
};
use janus_protocol::link::{
    Beginning, Known, OpenedWorkspace, Receiver, Scope, SetUpStep, SourceKind, SourceSearch,
    Unpacked, WorkspaceSpec,
};
use janus_protocol::{Environment, MAX_LINE_BYTES, Reporter, Step, WorkspaceId, plain_line};

use super::display::LaunchStep;
use super::project::{Survey, short};
use super::{Notice, Project, Seed, Tab, Tabs, carry};
use crate::hosts::{HostClient, Pane, Session};

const SET_UP_LINES_KEPT: usize = 200;

/// What a new workspace is to be like.
#[derive(Default)]
pub struct Opening {
    pub from: Option<String>,
    pub subfolder: Option<String>,
    pub is_offline: bool,
    pub is_unisolated: bool,
    /// This is the repository to make it from, if the tab's address names none.
    pub source: Option<String>,
    pub seed: Option<Seed>,
    /// Only a setting asked for the seed, so a path to another project's repository overrules it.
    pub is_seed_optional: bool,
    pub survey: Survey,
}

/// A workspace while it is being prepared. `tab` has its placement.
pub struct Preparation<'a> {
    tabs: &'a Arc<Tabs>,
    tab: &'a Tab,
    project: &'a Project,
    environment: Option<Environment>,
    session: Arc<Session>,
    host: HostClient,
    id: WorkspaceId,
    set_up: Option<String>,
    notices: Vec<Notice>,
    /// These tell a viewer where the tab is.
    lines: Vec<String>,
}

impl<'a> Preparation<'a> {
    pub fn new(
        tabs: &'a Arc<Tabs>,
        tab: &'a Tab,
        project: &'a Project,
        host: HostClient,
        id: WorkspaceId,
        environment: Option<Environment>,
    ) -> Self {
        let (session, notices, lines) = (tabs.session_of(tab), Vec::new(), Vec::new());
        Self { tabs, tab, project, environment, session, host, id, set_up: None, notices, lines }
    }

    /// Makes the clone, which is named after `label`.
    pub async fn open(
        &mut self,
        label: String,
        opening: &mut Opening,
        progress: &Reporter,
    ) -> Result<()> {
        let (tabs, tab) = (self.tabs, self.tab);
        show(tab, LaunchStep::Cloning(Pane::saying("Preparing the workspace")));
        let mut source = self.usual_search(opening).await?;
        let beginning = self.find_source(opening, &mut source, progress).await?;
        progress.report(Step::Preparing, 0, None);
        // The next hub must know to clean up there, if this one is killed during the clone.
        tab.amend(tabs, |state| {
            state.record.placement.workspace = Some(self.id);
            state.record.placement.is_requested = true;
        });
        let (stored, identity) = tokio::join!(tabs.store.flush(), self.project.identity());
        stored?;
        let is_compared = beginning.is_none() && opening.from.is_none();
        let spec = WorkspaceSpec {
            id: self.id,
            label,
            source,
            beginning,
            from: opening.from.clone(),
            subfolder: opening.subfolder.clone(),
            is_offline: opening.is_offline,
            is_unisolated: opening.is_unisolated,
            identity,
            environment: self.environment.clone(),
        };
        let standing = async { if is_compared { opening.survey.standing().await } else { None } };
        let (opened, standing) = tokio::join!(self.host.call(OpenWorkspace { spec }), standing);
        let OpenedWorkspace { clone, notices, set_up, branch, source_kind } = opened?;
        let texts =
            [&clone.path, &clone.source, &clone.commit, &clone.origin, &clone.rescue_prefix];
        ensure!(
            texts.into_iter().chain(&branch).all(|text| text.len() <= MAX_LINE_BYTES),
            "The host named a path of over {MAX_LINE_BYTES} bytes."
        );
        self.set_up = set_up;
        self.notices.extend(notices.iter().map(|text| Notice::FromMachine(plain_line(text))));
        if let Some(standing) = standing {
            let difference = standing.difference(&clone, branch.as_deref(), source_kind).await;
            self.notices.extend(difference.map(|text| Notice::Start(plain_line(&text))));
        }
        let branch = branch.map(|name| format!(", on the branch {name}")).unwrap_or_default();
        self.lines.push(format!(
            "workspace: a clone of {} at {}{branch}",
            clone.source,
            short(&clone.commit)
        ));
        tab.amend(tabs, |state| {
            state.record.placement.cwd = Some(clone.path.clone());
            state.record.placement.clone = Some(clone);
        });
        Ok(())
    }

    async fn usual_search(&self, opening: &mut Opening) -> Result<SourceSearch> {
        let (project, known) = (self.project, opening.source.clone());
        let Some(address) = self.tab.placement().address else {
            let path = known.or(project.git.as_ref().map(|_| project.root.clone()));
            let path = path.or(opening.seed.is_none().then(|| project.root.clone()));
            return Ok(SourceSearch { path, ..SourceSearch::default() });
        };
        let used = self.tabs.store.sources_used(project.root.clone(), address.destination().into());
        let (remembered, kinship) = tokio::join!(used, opening.survey.kinship());
        Ok(SourceSearch {
            path: address.path().map(Into::into).or(known),
            remembered: remembered?,
            kinship,
        })
    }

    /// Finds or makes a repository that shares history with the seed, and has `search` name it.
    async fn find_source(
        &self,
        opening: &mut Opening,
        search: &mut SourceSearch,
        progress: &Reporter,
    ) -> Result<Option<Beginning>> {
        let Some(seed) = opening.seed.as_ref().filter(|seed| seed.scope != Scope::Nothing) else {
            return Ok(None);
        };
        let describing = DescribeWork { sender: seed.sender.clone() };
        let facts = seed.host(progress).await?.call(describing).await;
        let facts = facts.map_err(|failure| seed.session.blame(failure))?;
        progress.report(Step::Preparing, 0, None);
        let (copy, is_projects) = self.project.copy_for(&facts).await;
        let mut own_search = SourceSearch { kinship: Some(facts.kinship), ..search.clone() };
        if self.tab.placement().is_local() && !is_projects && opening.source.is_none() {
            own_search.path = None;
        }
        let name = copy.name.clone();
        let _turn = self.session.stocking.lock().await;
        let found = self.host.call(FindSource { search: own_search, copy }).await?;
        match found.kind {
            SourceKind::Unrelated if opening.is_seed_optional => {
                opening.seed = None;
                return Ok(None);
            }
            SourceKind::Unrelated => anyhow::bail!(
                "{} has no commit in common with this work. Name the project's own copy there, or \
                 leave the path out.",
                plain_line(&found.root)
            ),
            // Only this machine's own project stocks it, since every later workspace trusts it.
            SourceKind::KeptByJanus if is_projects && found.root.ends_with(&name) => {
                let history = Seed::of_folder(self.tabs, self.project.root.clone(), Scope::History);
                let known = Known::from([(String::new(), found.known)]);
                self.deliver(&history, known, Receiver::Copy { name }, progress).await?;
            }
            SourceKind::KeptByJanus | SourceKind::Related => {}
        }
        *search = SourceSearch { path: Some(found.root), ..SourceSearch::default() };
        opening.subfolder = facts.subfolder.or(opening.subfolder.take());
        Ok(Some(facts.beginning))
    }

    pub async fn fill(&mut self, seed: &Seed, progress: &Reporter) -> Result<Unpacked> {
        let unpacked = self.fill_as(Receiver::Workspace { id: self.id }, seed, progress).await?;
        if self.set_up.is_none() || seed.scope != Scope::Everything {
            return Ok(unpacked);
        }
        // The set-up command needs the work's own files, and may then overwrite some of them.
        progress.report(Step::Preparing, 0, None);
        self.set_up().await?;
        self.fill_as(Receiver::SetUpWorkspace { id: self.id }, seed, progress).await
    }

    async fn fill_as(
        &self,
        receiver: Receiver,
        seed: &Seed,
        progress: &Reporter,
    ) -> Result<Unpacked> {
        let known = match seed.scope {
            Scope::Nothing => Known::new(),
            _ => self.host.call(ListKnown { id: self.id }).await?,
        };
        self.deliver(seed, known, receiver, progress).await
    }

    async fn deliver(
        &self,
        seed: &Seed,
        known: Known,
        receiver: Receiver,
        progress: &Reporter,
    ) -> Result<Unpacked> {
        let (sender, scope) = (seed.sender.clone(), seed.scope.clone());
        let parcel = SendParcel { sender, scope, known, conversations: seed.conversations.clone() };
        carry((&seed.session, parcel), (&self.session, receiver), progress).await
    }

    /// Runs the set-up command, and gives the tab its notices. Returns the lines that tell a viewer
    /// where the tab is.
    pub async fn finish(mut self) -> Result<Vec<String>> {
        let pane = self.set_up().await?.unwrap_or(Pane::saying("Preparing the workspace"));
        let Self { tab, notices, mut lines, .. } = self;
        show(tab, LaunchStep::Starting(pane));
        lines.extend(notices.iter().map(|notice| notice.describe(&tab.label())));
        tab.change(|state| notices.into_iter().for_each(|notice| state.add_notice(notice)));
        Ok(lines)
    }

    /// Runs the set-up command if it has yet to run, and returns the pane with its output.
    async fn set_up(&mut self) -> Result<Option<Arc<Pane>>> {
        let Some(command) = self.set_up.take() else { return Ok(None) };
        let pane = Pane::saying(&format!("setup: {command}"));
        show(self.tab, LaunchStep::SettingUp(pane.clone()));
        if let Some(problem) = self.run_set_up(&pane).await? {
            self.notices.push(Notice::SetUpFailed(plain_line(&problem)));
        }
        self.lines.extend(last_lines(&self.tabs.mask.text(&pane.text(true, None).await.0)));
        Ok(Some(pane))
    }

    /// Shows the command's output as it comes. Returns how it failed, if it did.
    async fn run_set_up(&self, pane: &Pane) -> Result<Option<String>> {
        let mut environment = self.environment.clone();
        loop {
            match self.host.call(SetUp { id: self.id, environment: environment.take() }).await? {
                SetUpStep::Output { text } => {
                    pane.show(self.tabs.mask.text(&text).replace('\n', "\r\n").as_bytes())
                }
                SetUpStep::Ended { problem } => return Ok(problem),
            }
        }
    }
}

fn show(tab: &Tab, step: LaunchStep) {
    tab.change(|state| {
        state.launch_step = step;
        state.refresh();
    });
}

fn last_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.trim_end().lines().map(String::from).collect();
    lines[lines.len().saturating_sub(SET_UP_LINES_KEPT)..].into()
}
