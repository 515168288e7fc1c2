//! Opens a tab at once, then brings its program up.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use janus_home::Settings;
use janus_protocol::client::{Launch, Origin, check_label};
use janus_protocol::link::{
    HarnessSpec, HostReply, HostRequest, Place, Program, StartSpec, WorkspaceSpec,
};
use janus_protocol::{
    Environment, Failure, FailureCode, HostId, Secret, Size, State, Status, TabId, Tokens,
    WorkspaceId,
};
use jiff::Timestamp;

use crate::link::{self, HostClient};
use crate::pane::Pane;
use crate::project::Project;
use crate::session::{Plan, Session};
use crate::tab::{Body, Record, Tab};
use crate::{Hub, closing, sends};

const SECRET_ENDINGS: [&str; 2] = ["_TOKEN", "_API_KEY"];
const COMMIT_DIGITS: usize = 10;

/// What a start needs and the store must not keep.
struct Start {
    program: Program,
    project: Project,
    origin: Origin,
    tokens: Tokens,
}

/// Returns the label.
pub async fn launch(hub: &Arc<Hub>, mut launch: Launch, origin: Origin) -> Result<String> {
    let settings = hub.home.settings()?;
    ensure!(
        !launch.offline,
        "--offline needs isolation, which this version of Janus cannot enforce. Launch without it."
    );
    let other = launch.beside.as_deref().map(|label| hub.registry.find(label)).transpose()?;
    let shared = other.as_ref().map(|other| other.read(|state| state.record.clone()));
    let project = match &shared {
        Some(shared) => Project::around(&shared.project, &origin.environment).await,
        None => Project::find(&origin).await?,
    };
    let mut record = place(&launch, shared, &project, &origin)?;
    let tokens = project.token_files(&hub.home).all().await;
    let tokens = if record.workspace.is_some() { tokens? } else { tokens.unwrap_or_default() };
    learn_secrets(hub, &tokens, &origin.environment);
    hub.recorder.set_limits(settings.recording);
    let (cli, mut first_message) = (janus_harness::for_program(&launch.program), None);
    if let Program::Harness(spec) = &mut launch.program {
        configure(spec, &settings)?;
        // A token must stay out of the command line.
        first_message = spec
            .prompt
            .take_if(|prompt| !cli.takes_prompt(prompt) || hub.mask.text(prompt) != *prompt);
    }
    record.program = launch.program.clone();

    let stem = if launch.program == Program::Shell {
        "agent".into()
    } else {
        record.program_name().to_owned()
    };
    let plan = Plan {
        id: record.host,
        address: record.address.clone(),
        linger: settings.remote.linger,
        is_established: false,
        environment: origin.environment.clone(),
        size: origin.size,
    };
    let tab = hub.registry.add(launch.label, &stem, |label| {
        check_label(&label).map_err(Failure::usage)?;
        if let Some(other) = other {
            ensure!(!other.closing.is_cancelled(), "{} is closing.", other.label);
        }
        let reason = if record.address.is_some() { "signing in" } else { "starting" };
        let status = Status::new(State::Provisioning, reason);
        Ok(Tab::new(Record { label, ..record }, status, Body::Still(Pane::new(origin.size))))
    })?;
    let session = hub.registry.session_or(tab.host, || Session::open(hub, plan));
    tab.amend(hub, |state| state.body = Body::SignIn(session.sign_in.clone()));

    if let Some(text) = first_message {
        sends::send(hub, &tab, &text, false).await?;
    }

    let start = Start { program: launch.program, project, origin, tokens };
    let (owner, starting) = (hub.clone(), tab.clone());
    tokio::spawn(async move {
        let started =
            starting.closing.run_until_cancelled(start.run(&owner, &starting, &session)).await;
        if let Some(Err(error)) = started {
            let failure = Failure::from(error);
            let has_dropped = failure.code == FailureCode::Disconnected;
            closing::lose(
                &owner,
                &starting,
                if has_dropped { link::ENDED_EARLY.into() } else { failure.message },
            );
        }
    });
    hub.store.flush().await?;
    Ok(tab.label.clone())
}

fn configure(spec: &mut HarnessSpec, settings: &Settings) -> Result<()> {
    let configured = settings.harnesses.get(&spec.name).cloned().unwrap_or_default();
    if configured.command.is_empty() && !janus_harness::known_names().any(|name| name == spec.name)
    {
        let others = settings.harnesses.iter().filter(|(_, harness)| !harness.command.is_empty());
        let mut names: Vec<_> = janus_harness::known_names().collect();
        others.for_each(|(name, _)| names.push(name));
        bail!(Failure::usage(format!(
            "Unknown harness {:?}. Use one of {}, or give it a command under harnesses in config.yaml.",
            spec.name,
            names.join(", ")
        )));
    }
    (spec.command, spec.args) = (configured.command, configured.args);
    spec.prompt = spec
        .prompt
        .as_deref()
        .map(janus_harness::check_text)
        .transpose()
        .map_err(Failure::usage)?;
    Ok(())
}

/// Where the tab runs. The label comes later.
fn place(
    launch: &Launch,
    shared: Option<Record>,
    project: &Project,
    origin: &Origin,
) -> Result<Record> {
    let has_workspace = launch.workspace || launch.address.is_some();
    let own = Record {
        id: TabId::random(),
        label: String::new(),
        created: Timestamp::now(),
        program: launch.program.clone(),
        project: project.root.clone(),
        host: if launch.address.is_some() { HostId::random() } else { HostId::LOCAL },
        address: launch.address.clone(),
        workspace: has_workspace.then(WorkspaceId::random),
        clone: None,
        cwd: (!has_workspace).then(|| origin.folder.clone()),
        has_started: false,
        conversation: None,
        bookmark: Default::default(),
        tokens: None,
        notices: Vec::new(),
    };
    let Some(Record { host, address, workspace, cwd, label, .. }) = shared else { return Ok(own) };
    ensure!(
        workspace.is_some() || !has_workspace,
        "{label} has no workspace to share. Leave out -w or beside."
    );
    Ok(Record { host, address, workspace, cwd, ..own })
}

fn learn_secrets(hub: &Hub, tokens: &Tokens, environment: &Environment) {
    tokens.values().for_each(|token| hub.mask.learn(token));
    for (name, value) in environment.iter() {
        if SECRET_ENDINGS.iter().any(|ending| name.to_string_lossy().ends_with(ending)) {
            hub.mask.learn(&Secret::new(value.to_string_lossy()));
        }
    }
}

impl Start {
    async fn run(self, hub: &Arc<Hub>, tab: &Arc<Tab>, session: &Session) -> Result<()> {
        let client = session.connected().await?;
        let record = tab.read(|state| state.record.clone());
        let is_local = record.address.is_none();
        let environment = is_local.then(|| self.origin.environment.clone());
        let mut heading = Vec::new();
        let place = match tab.workspace {
            Some(id) => {
                heading = self.open_workspace(hub, tab, &client, id, environment.clone()).await?;
                let is_trusted = !is_local && self.is_trusted_here(tab).await;
                Place::Workspace { id, tokens: self.tokens, forwarded: !is_local, is_trusted }
            }
            None => Place::Folder { path: record.cwd.context("The tab has no folder.")? },
        };
        let spec = StartSpec {
            tab: tab.id,
            program: self.program,
            place,
            environment,
            size: self.origin.size,
            heading,
        };
        let reply = client.request(HostRequest::Start(spec)).await?;
        let HostReply::Started { notices } = reply else { return Err(reply.unexpected().into()) };
        tab.amend(hub, |state| {
            state.record.has_started = true;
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
        cli.trusts(self.project.root.as_ref(), &self.origin.environment) == Some(true)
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
            identity: self.project.identity().await,
            environment,
        };
        let (reply, own_commit) =
            tokio::join!(client.request(HostRequest::OpenWorkspace(spec)), self.project.commit());
        let clone = match reply? {
            HostReply::Workspace(clone) => clone,
            other => return Err(other.unexpected().into()),
        };
        let short = |commit: &str| commit.chars().take(COMMIT_DIGITS).collect::<String>();
        let heading = format!("workspace: a clone of {} at {}", clone.source, short(&clone.commit));
        let difference = own_commit.filter(|own| *own != clone.commit).map(|own| {
            format!(
                "commit: the workspace starts at {}, but this project is at {}",
                short(&clone.commit),
                short(&own)
            )
        });
        tab.amend(hub, |state| {
            state.enter(State::Provisioning, "starting");
            state.record.cwd = Some(clone.path.clone());
            state.record.clone = Some(clone);
            difference.iter().for_each(|notice| state.add_notice(notice.clone()));
        });
        Ok([heading].into_iter().chain(difference).collect())
    }
}

/// Takes up the tabs of the hub before this one.
pub async fn recover(hub: &Arc<Hub>) -> Result<()> {
    // Bad settings are reported at the next launch, and must not keep running agents out of reach.
    let settings = hub.home.settings().unwrap_or_default();
    hub.recorder.set_limits(settings.recording);
    let environment = janus_home::own_environment();
    for (record, closed) in hub.store.unfinished_tabs().await? {
        let project = Project::around(&record.project, &environment).await;
        learn_secrets(
            hub,
            &project.token_files(&hub.home).all().await.unwrap_or_default(),
            &environment,
        );
        let plan = Plan {
            id: record.host,
            address: record.address.clone(),
            linger: settings.remote.linger,
            is_established: record.has_started,
            environment: environment.clone(),
            size: Size::default(),
        };
        let has_started = record.has_started;
        let tab = Tab::new(
            record,
            Status::new(State::Reconnecting, "the hub restarted"),
            Body::Still(Pane::new(Size::default())),
        );
        let queue = hub.store.queue(tab.id).await?;
        tab.change(|state| state.queue = queue);
        if has_started || tab.host == HostId::LOCAL {
            hub.registry.session_or(tab.host, || Session::open(hub, plan));
        }
        if closed.is_some() {
            hub.registry.add_unlisted(&tab);
            closing::begin(hub, &tab, None);
        } else {
            hub.registry.add(Some(tab.label.clone()), "", |_| Ok(tab.clone()))?;
            if !has_started {
                closing::lose(hub, &tab, "The hub ended before the launch finished.".into());
            }
        }
    }
    Ok(())
}
