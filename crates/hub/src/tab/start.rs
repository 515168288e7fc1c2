//! Brings a tab's program up on its host, for a launch and for a wake alike.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_protocol::link::calls::{self, OpenWorkspace, SetUp, Started};
use janus_protocol::link::{
    OpenedWorkspace, Place, Program, SetUpStep, StartSpec, Wake, WorkspaceSpec,
};
use janus_protocol::{
    Environment, Failure, FailureCode, MAX_LINE_BYTES, Size, Tokens, WorkspaceId, plain_line,
};
use jiff::Timestamp;

use super::display::LaunchStep;
use super::driver::Outcome;
use super::{Event, Notice, Project, Tab, Tabs};
use crate::hosts::{ENDED_EARLY, HostClient, Pane};

const COMMIT_DIGITS: usize = 10;
const SET_UP_LINES_KEPT: usize = 200;
const LOCAL_HOST_ENDED: &str =
    "Janus's host process ended before the tab was ready. Launch it again.";

/// What a start needs and the store must not keep.
pub struct Start {
    pub program: Program,
    pub project: Project,
    pub tokens: Tokens,
    /// The launching shell's environment, while this hub still has it.
    pub environment: Option<Environment>,
    pub size: Size,
    pub from: Option<String>,
    pub subfolder: Option<String>,
    pub is_offline: bool,
    pub is_unisolated: bool,
    pub wake: Option<Wake>,
}

pub async fn run(tabs: &Arc<Tabs>, tab: &Arc<Tab>, start: Start) -> Outcome {
    // A hub that is killed from here on must find the tab, or its program would run unlisted.
    if let Err(error) = tabs.store.flush().await {
        let why = Start::refusal(&error);
        return Outcome { failure: Some(Failure::new(&why)), event: Some(Event::WriteFailed(why)) };
    }
    let Err(error) = start.on_host(tabs, tab).await else { return Event::Started.into() };
    let failure = Failure::from(error);
    let event = match failure.code {
        FailureCode::Disconnected if tab.placement().is_local() => {
            Event::StartInterrupted(LOCAL_HOST_ENDED.into())
        }
        FailureCode::Disconnected => Event::StartInterrupted(ENDED_EARLY.into()),
        _ => Event::StartFailed(failure.message.clone()),
    };
    Outcome { event: Some(event), failure: Some(failure) }
}

impl Start {
    /// Says why nothing starts while the store cannot be written.
    pub fn refusal(error: &anyhow::Error) -> String {
        format!("{error:#}. Nothing was started. Free some space, then try again.")
    }

    async fn on_host(self, tabs: &Arc<Tabs>, tab: &Tab) -> Result<()> {
        let session = tabs.session_of(tab);
        let host = session.current_version().await?;
        let (placement, created) = (tab.placement(), tab.read(|state| state.record.created));
        let environment = self.environment.clone().filter(|_| placement.is_local());
        let mut heading = Vec::new();
        let place = match placement.workspace {
            Some(id) => {
                if self.wake.is_none() {
                    heading =
                        self.open_workspace(tabs, tab, &host, id, environment.clone()).await?;
                }
                let forwarded = !placement.is_local();
                let is_trusted = forwarded && self.is_trusted_here(tab).await;
                Place::Workspace { id, tokens: self.tokens, forwarded, is_trusted }
            }
            None => Place::Folder { path: placement.cwd.context("The tab has no folder.")? },
        };
        let spec = StartSpec {
            tab: tab.id,
            label: tab.label(),
            program: self.program,
            place,
            environment,
            size: self.size,
            heading,
            age: Timestamp::now().duration_since(created).as_millis().try_into().unwrap_or(0),
            wake: self.wake,
        };
        // The next hub waits for a launch's host only if the store shows that it has a workspace.
        tabs.store.flush().await?;
        session.establish(&host).await?;
        let Started { notices, credentials } =
            host.call(calls::Start { spec: Box::new(spec) }).await?;
        tab.change(|state| {
            state.record.credentials = credentials;
            state.launch_step = LaunchStep::default();
            notices.into_iter().for_each(|notice| state.add_notice(Notice::FromMachine(notice)));
        });
        Ok(())
    }

    /// Trust in the launching project carries over to another copy of the same repository.
    async fn is_trusted_here(&self, tab: &Tab) -> bool {
        let cli = janus_harness::for_program(&self.program);
        let origin = tab.placement().clone.map(|clone| clone.origin).unwrap_or_default();
        let environment = self.environment.clone().unwrap_or_else(janus_sys::own_environment);
        cli.trusts(self.project.root.as_ref(), &environment) == Some(true)
            && self.project.has_origin(&origin).await
    }

    /// Returns the lines that tell a viewer where the tab is.
    async fn open_workspace(
        &self,
        tabs: &Tabs,
        tab: &Tab,
        host: &HostClient,
        id: WorkspaceId,
        environment: Option<Environment>,
    ) -> Result<Vec<String>> {
        let mut pane = Pane::saying("Preparing the workspace");
        show(tab, LaunchStep::Cloning(pane.clone()));
        let source = match tab.placement().address {
            Some(address) => address.path().map(Into::into),
            None => Some(self.project.root.clone()),
        };
        // The next hub must know to clean up there, if this one is killed during the clone.
        tab.amend(tabs, |state| state.record.placement.is_requested = true);
        let (stored, identity) = tokio::join!(tabs.store.flush(), self.project.identity());
        stored?;
        let spec = WorkspaceSpec {
            id,
            label: tab.label(),
            source,
            from: self.from.clone(),
            subfolder: self.subfolder.clone(),
            is_offline: self.is_offline,
            is_unisolated: self.is_unisolated,
            identity,
            environment: environment.clone(),
        };
        let (opened, own_commit) =
            tokio::join!(host.call(OpenWorkspace { spec }), self.project.commit());
        let OpenedWorkspace { clone, notices, set_up: command } = opened?;
        let mut notices: Vec<_> =
            notices.iter().map(|text| Notice::FromMachine(plain_line(text))).collect();
        let texts =
            [&clone.path, &clone.source, &clone.commit, &clone.origin, &clone.rescue_prefix];
        ensure!(
            texts.iter().all(|text| text.len() <= MAX_LINE_BYTES),
            "The host named a path of over {MAX_LINE_BYTES} bytes."
        );

        let short = |commit: &str| commit.chars().take(COMMIT_DIGITS).collect::<String>();
        let start = short(&clone.commit);
        let mut lines = vec![format!("workspace: a clone of {} at {start}", clone.source)];
        if let Some(own) = own_commit.filter(|own| *own != clone.commit && self.from.is_none()) {
            notices
                .push(Notice::OtherCommit { workspace: plain_line(&start), project: short(&own) });
        }
        tab.amend(tabs, |state| {
            state.record.placement.cwd = Some(clone.path.clone());
            state.record.placement.clone = Some(clone);
        });

        if let Some(command) = command {
            pane = Pane::saying(&format!("setup: {command}"));
            show(tab, LaunchStep::SettingUp(pane.clone()));
            if let Some(problem) = set_up(tabs, host, id, environment, &pane).await? {
                notices.push(Notice::SetUpFailed(plain_line(&problem)));
            }
            lines.extend(last_lines(&tabs.mask.text(&pane.text(true, None).await.0)));
        }
        show(tab, LaunchStep::Starting(pane));
        lines.extend(notices.iter().map(|notice| notice.describe(&tab.label())));
        tab.change(|state| notices.into_iter().for_each(|notice| state.add_notice(notice)));
        Ok(lines)
    }
}

fn show(tab: &Tab, step: LaunchStep) {
    tab.change(|state| {
        state.launch_step = step;
        state.refresh();
    });
}

/// Shows the set-up command's output as it comes. Returns how it failed, if it did.
async fn set_up(
    tabs: &Tabs,
    host: &HostClient,
    id: WorkspaceId,
    mut environment: Option<Environment>,
    pane: &Pane,
) -> Result<Option<String>> {
    loop {
        match host.call(SetUp { id, environment: environment.take() }).await? {
            SetUpStep::Output { text } => {
                pane.show(tabs.mask.text(&text).replace('\n', "\r\n").as_bytes())
            }
            SetUpStep::Ended { problem } => return Ok(problem),
        }
    }
}

fn last_lines(text: &str) -> Vec<String> {
    let lines: Vec<_> = text.trim_end().lines().map(String::from).collect();
    lines[lines.len().saturating_sub(SET_UP_LINES_KEPT)..].into()
}
