//! Opens a tab at once, then brings its program up.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use janus_home::Settings;
use janus_protocol::client::{Launch, Origin, check_label};
use janus_protocol::link::{HarnessSpec, Program};
use janus_protocol::{Failure, FailureCode, HostId, State, Status, WorkspaceId};

use crate::pane::Pane;
use crate::project::Project;
use crate::record::{Kind, Record};
use crate::session::{Plan, Session};
use crate::start::{Start, learn_secrets};
use crate::tab::{Body, Tab};
use crate::{Hub, closing, link, sends};

/// Kept for every tab. ssh needs the first two to get back in after a restart.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "SSH_AUTH_SOCK", "SHELL"];

/// A role in a profile's team. Its tab is named after it.
pub struct Seating {
    pub team: String,
    pub role: String,
}

pub async fn launch(
    hub: &Arc<Hub>,
    mut launch: Launch,
    origin: Origin,
    seating: Option<Seating>,
) -> Result<Arc<Tab>> {
    janus_sys::ensure_spare_files()?;
    let settings = hub.home.settings()?;

    let other = launch.beside.as_deref().map(|label| hub.registry.find(label)).transpose()?;
    let shared = other.as_ref().map(|other| other.read(|state| state.record.clone()));
    let project = match &shared {
        Some(shared) => Project::around(&shared.project, &origin.environment).await,
        None => Project::find(&origin).await?,
    };
    let mut record = place(&launch, shared, &project, &origin, &settings)?;
    if record.address.is_none() {
        settings.terminal.driver.ensure_some()?;
    }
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

    if let Some(Seating { team, role }) = seating {
        (record.team, record.role) = (Some(team), Some(role));
    }
    let usual = if launch.program == Program::Shell { "agent" } else { record.program_name() };
    let stem = record.role.clone().unwrap_or(usual.into());
    let plan = Plan {
        id: record.host,
        address: record.address.clone(),
        linger: std::time::Duration::from_secs(record.linger_seconds),
        is_established: false,
        environment: Some(origin.environment.clone()),
        kept: Default::default(),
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
    tab.amend(hub, |state| {
        state.environment = Some(origin.environment.clone());
        if !session.is_established() && tab.host != HostId::LOCAL {
            state.body = Body::SignIn(session.sign_in.clone());
        }
    });

    if let Some(text) = first_message {
        sends::send(hub, &tab, &text, false).await?;
    }

    let start = Start {
        program: launch.program,
        project,
        tokens,
        environment: Some(origin.environment),
        size: origin.size,
        from: launch.from,
        is_offline: launch.offline,
        wake: None,
    };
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
    Ok(tab)
}

/// The same program and options, without the prompt.
pub fn like(tab: &Tab) -> Result<Launch> {
    tab.ensure_program()?;
    let mut program = tab.read(|state| state.record.program.clone());
    if let Program::Harness(spec) = &mut program {
        spec.prompt = None;
    }
    let beside = Some(tab.label.clone());
    Ok(Launch {
        program,
        label: None,
        address: None,
        beside,
        from: None,
        workspace: false,
        offline: false,
    })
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
    settings: &Settings,
) -> Result<Record> {
    let listed = janus_harness::for_program(&launch.program).settings_variables();
    let kept = KEPT_VARIABLES
        .iter()
        .chain(listed)
        .filter_map(|&name| Some((name.into(), origin.environment.text(name)?.into())));
    let has_workspace = launch.workspace || launch.address.is_some();
    let own = Record {
        host: if launch.address.is_some() { HostId::random() } else { HostId::LOCAL },
        address: launch.address.clone(),
        workspace: has_workspace.then(WorkspaceId::random),
        cwd: (!has_workspace).then(|| origin.folder.clone()),
        linger_seconds: settings.remote.linger.as_secs(),
        variables: kept.collect(),
        ..Record::new(Kind::Program, project.root.clone())
    };
    let Some(shared) = shared else { return Ok(own) };
    ensure!(
        shared.workspace.is_some() || !has_workspace,
        "{} has no workspace to share. Leave out -w or beside.",
        shared.label
    );
    Ok(own.beside(shared))
}
