//! Brings a tab's program up on its host, for a launch and for a wake alike.

use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::link::{
    HostReply, HostRequest, Place, Program, StartSpec, Wake, WorkspaceSpec,
};
use janus_protocol::{Environment, Size, State, Tokens, WorkspaceId, plain_line};
use jiff::Timestamp;

use crate::link::HostClient;
use crate::pane::Pane;
use crate::project::Project;
use crate::session::Session;
use crate::tab::{Body, Tab};
use crate::{Hub, sends};

const COMMIT_DIGITS: usize = 10;
const SET_UP_LINES_KEPT: usize = 200;

/// What a start needs and the store must not keep.
pub struct Start {
    pub program: Program,
    pub project: Project,
    pub tokens: Tokens,
    /// The launching shell's, while this hub still has it.
    pub environment: Option<Environment>,
    pub size: Size,
    pub from: Option<String>,
    pub is_offline: bool,
    pub wake: Option<Wake>,
}

pub fn learn_secrets(hub: &Hub, tokens: &Tokens, environment: &Environment) {
    tokens.values().for_each(|token| hub.mask.learn(token));
    hub.mask.learn_from(environment);
}

impl Start {
    pub async fn run(self, hub: &Arc<Hub>, tab: &Arc<Tab>, session: &Session) -> Result<()> {
        let client = session.current_version().await?;
        let record = tab.read(|state| state.record.clone());
        let is_local = record.address.is_none();
        let environment = self.environment.clone().filter(|_| is_local);
        let mut heading = Vec::new();
        let place = match tab.workspace {
            Some(id) => {
                if self.wake.is_none() {
                    heading =
                        self.open_workspace(hub, tab, &client, id, environment.clone()).await?;
                }
                let is_trusted = !is_local && self.is_trusted_here(tab).await;
                Place::Workspace { id, tokens: self.tokens, forwarded: !is_local, is_trusted }
            }
            None => Place::Folder { path: record.cwd.context("The tab has no folder.")? },
        };
        let age =
            Timestamp::now().duration_since(record.created).as_millis().try_into().unwrap_or(0);
        let spec = StartSpec {
            tab: tab.id,
            label: tab.label.clone(),
            program: self.program,
            place,
            environment,
            size: self.size,
            heading,
            age,
            wake: self.wake,
        };
        let reply = client.request(HostRequest::Start(Box::new(spec))).await?;
        let HostReply::Started { notices, credentials } = reply else {
            return Err(reply.unexpected().into());
        };
        tab.amend(hub, |state| {
            (state.record.has_started, state.record.credentials) = (true, credentials);
            notices.into_iter().for_each(|notice| state.add_notice(notice));
        });
        sends::connect(hub, tab, &client);
        session.establish(&client).await
    }

    /// Trust in the launching project carries over to another copy of the same repository.
    async fn is_trusted_here(&self, tab: &Tab) -> bool {
        let cli = janus_harness::for_program(&self.program);
        let origin =
            tab.read(|state| state.record.clone.as_ref().map(|clone| clone.origin.clone()));
        let environment = self.environment.clone().unwrap_or_else(janus_sys::own_environment);
        cli.trusts(self.project.root.as_ref(), &environment) == Some(true)
            && self.project.has_origin(&origin.unwrap_or_default()).await
    }

    /// Returns the lines that tell a viewer where the tab is.
    async fn open_workspace(
        &self,
        hub: &Hub,
        tab: &Tab,
        client: &HostClient,
        id: WorkspaceId,
        environment: Option<Environment>,
    ) -> Result<Vec<String>> {
        let source =
            tab.change(|state| {
                state.enter(State::Provisioning, "cloning");
                state.body = Body::Still(Pane::saying("Preparing the workspace"));
                state.record.address.as_ref().map_or(Some(self.project.root.clone()), |address| {
                    address.path().map(Into::into)
                })
            });
        let spec = WorkspaceSpec {
            id,
            label: tab.label.clone(),
            source,
            from: self.from.clone(),
            is_offline: self.is_offline,
            identity: self.project.identity().await,
            environment: environment.clone(),
        };
        let (reply, own_commit) =
            tokio::join!(client.request(HostRequest::OpenWorkspace(spec)), self.project.commit());
        let (clone, mut notices, command) = match reply? {
            HostReply::Workspace { clone, notices, set_up } => (clone, notices, set_up),
            other => return Err(other.unexpected().into()),
        };
        let texts =
            [&clone.path, &clone.source, &clone.commit, &clone.origin, &clone.rescue_prefix];
        anyhow::ensure!(
            texts.iter().all(|text| text.len() <= janus_protocol::MAX_LINE_BYTES),
            HostReply::UNEXPECTED
        );
        let short = |commit: &str| commit.chars().take(COMMIT_DIGITS).collect::<String>();
        let heading = format!("workspace: a clone of {} at {}", clone.source, short(&clone.commit));
        let difference =
            own_commit.filter(|own| *own != clone.commit && self.from.is_none()).map(|own| {
                format!(
                    "commit: the workspace starts at {}, but this project is at {}",
                    short(&clone.commit),
                    short(&own)
                )
            });
        notices.extend(difference);
        tab.amend(hub, |state| {
            state.record.cwd = Some(clone.path.clone());
            state.record.clone = Some(clone);
        });
        let mut lines = vec![heading];
        if let Some(command) = command {
            let (output, problem) = set_up(hub, tab, client, id, environment, &command).await?;
            lines.extend(output);
            notices.extend(problem.map(|problem| format!("setup: the command failed ({problem})")));
        }
        tab.amend(hub, |state| {
            state.enter(State::Provisioning, "starting");
            notices.iter().for_each(|notice| state.add_notice(plain_line(notice)));
        });
        Ok([lines, notices].concat())
    }
}

/// Shows the command's output as it comes. Returns its last lines, and how it failed if it did.
async fn set_up(
    hub: &Hub,
    tab: &Tab,
    client: &HostClient,
    id: WorkspaceId,
    mut environment: Option<Environment>,
    command: &str,
) -> Result<(Vec<String>, Option<String>)> {
    let pane = Pane::saying(&format!("setup: {command}"));
    tab.change(|state| {
        state.enter(State::Provisioning, "running the set-up command");
        state.body = Body::Still(pane.clone());
    });
    let problem = loop {
        match client.request(HostRequest::SetUp { id, environment: environment.take() }).await? {
            HostReply::SetUpOutput { text } => {
                pane.show(hub.mask.text(&text).replace('\n', "\r\n").as_bytes())
            }
            HostReply::SetUpEnded { problem } => break problem,
            other => return Err(other.unexpected().into()),
        }
    };
    let text = hub.mask.text(&pane.text(true, None).await.0);
    let lines: Vec<_> = text.trim_end().lines().map(String::from).collect();
    Ok((lines[lines.len().saturating_sub(SET_UP_LINES_KEPT)..].into(), problem))
}
