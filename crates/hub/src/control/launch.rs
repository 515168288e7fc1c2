//! Opens a tab at once. Its program comes up afterwards.

use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use janus_home::{Home, Settings};
use janus_protocol::client::{Launch, Origin};
use janus_protocol::link::{Habits, HarnessSpec, Program};
use janus_protocol::{Failure, HostId, WorkspaceId};

use crate::hosts;
use crate::tab::{Event, Kind, Placement, Project, Record, Start, Tab, Tabs, driver, queue};

/// These are kept for every tab. ssh needs the first two to get back in after a restart.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "SSH_AUTH_SOCK", "SHELL"];

/// A role in a profile's team. Its tab is named after it.
pub struct Role {
    pub team: String,
    pub name: String,
}

pub async fn launch(
    tabs: &Arc<Tabs>,
    mut launch: Launch,
    origin: Origin,
    role: Option<Role>,
) -> Result<Arc<Tab>> {
    janus_sys::ensure_spare_files()?;
    let settings = tabs.home.settings()?;
    let neighbour = launch.beside.as_deref().map(|label| tabs.registry.find(label)).transpose()?;
    let project = match &neighbour {
        Some(neighbour) => Project::around(&neighbour.record().project, &origin.environment).await,
        None => Project::find(&origin).await?,
    };
    let placement = place(&launch, neighbour.as_deref(), &origin, &settings)?;
    if placement.is_local() {
        settings.terminal.driver.ensure_some()?;
    }
    let tokens = project.token_files(&tabs.home).all().await;
    let tokens = if placement.workspace.is_some() { tokens? } else { tokens.unwrap_or_default() };
    tabs.learn_secrets(&tokens, &origin.environment);
    tabs.recorder.set_limits(settings.recording);

    let cli = janus_harness::for_program(&launch.program);
    let mut first_message = None;
    if let Program::Harness(spec) = &mut launch.program {
        configure(spec, &settings)?;
        ensure!(
            spec.extra_args.iter().all(|word| tabs.mask.text(word) == *word),
            "An --arg holds a secret, which other users could read and Janus would have to store. \
             Pass it in a variable."
        );
        // A token must stay out of the command line.
        first_message = spec
            .prompt
            .take_if(|prompt| !cli.takes_prompt(prompt) || tabs.mask.text(prompt) != *prompt);
    }
    let mut record = Record::new(Kind::of(&launch.program), project.root.clone(), placement);
    record.main_worktree = project.main_worktree.clone();
    for &name in KEPT_VARIABLES.iter().chain(cli.table().settings_variables) {
        record
            .variables
            .extend(origin.environment.text(name).map(|value| (name.into(), value.into())));
    }
    if let Some(neighbour) = &neighbour {
        ensure!(!neighbour.is_closing(), "{neighbour} is closing.");
        record.team = neighbour.record().team;
    }
    if let Some(Role { team, name }) = role {
        (record.team, record.role) = (Some(team), Some(name));
    }
    let usual_label = if record.kind == Kind::Shell { "agent" } else { record.kind.program_name() };
    let stem = record.role.clone().unwrap_or(usual_label.into());
    let tab = tabs.register(record, launch.label, &stem)?;

    let Origin { environment, size, folder } = origin;
    let subfolder = Path::new(&folder).strip_prefix(&project.root).ok();
    let subfolder = subfolder.map(|path| path.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
    tab.change(|state| state.environment = Some(environment.clone()));
    tabs.open_session(&tab, hosts::Origin::Launch { environment: environment.clone(), size });
    let start = Start {
        program: launch.program,
        project,
        tokens,
        environment: Some(environment),
        size,
        from: launch.from,
        subfolder,
        is_offline: launch.offline,
        is_unisolated: launch.no_isolation,
        wake: None,
    };
    driver::apply_start(tabs, &tab, Event::Launch, start);
    if let Some(text) = first_message {
        queue::send(tabs, &tab, &text, false).await?;
    }
    if let Err(error) = tabs.store.flush().await {
        // The start has met the same failure, or is about to. The asker hears of it here.
        let failure = Start::refusal(&error);
        driver::apply(tabs, &tab, Event::WriteFailed(failure.clone()));
        tabs.hide(&tab);
        bail!(failure);
    }
    Ok(tab)
}

/// Returns a launch of the same program and options, beside that tab.
pub fn like(tab: &Tab) -> Result<Launch> {
    tab.ensure_program()?;
    Ok(Launch {
        program: tab.record().kind.program().context("The tab has no program.")?,
        label: None,
        address: None,
        beside: Some(tab.label()),
        from: None,
        workspace: false,
        offline: false,
        no_isolation: false,
    })
}

/// Returns the names that `harness` takes.
pub fn harness_names(home: &Home) -> Vec<String> {
    names_in(&home.settings().unwrap_or_default())
}

fn names_in(settings: &Settings) -> Vec<String> {
    let mut names: Vec<_> = janus_harness::known_names().map(String::from).collect();
    for (name, harness) in &settings.harnesses {
        if !harness.command.is_empty() && !names.contains(name) {
            names.push(name.clone());
        }
    }
    names
}

/// Gives the harness its command from the settings, and checks its prompt.
pub fn configure(spec: &mut HarnessSpec, settings: &Settings) -> Result<()> {
    let names = names_in(settings);
    if !names.contains(&spec.name) {
        bail!(Failure::usage(format!(
            "Unknown harness {:?}. Use one of {}, or give it a command under harnesses in \
             config.yaml.",
            spec.name,
            names.join(", ")
        )));
    }
    let configured = settings.harnesses.get(&spec.name).cloned().unwrap_or_default();
    let janus_home::Harness { command, args, resume, working, waiting } = configured;
    (spec.command, spec.args, spec.habits) =
        (command, args, Habits { resume, working, waiting }.into());
    if let Some(prompt) = &mut spec.prompt {
        *prompt = janus_harness::check_text(prompt).map_err(Failure::usage)?;
    }
    Ok(())
}

fn place(
    launch: &Launch,
    neighbour: Option<&Tab>,
    origin: &Origin,
    settings: &Settings,
) -> Result<Placement> {
    let wants_workspace = launch.workspace || launch.address.is_some();
    if let Some(neighbour) = neighbour {
        let shared = neighbour.placement();
        ensure!(
            shared.workspace.is_some() || !wants_workspace,
            "{neighbour} has no workspace to share. Leave out -w or beside."
        );
        return Ok(shared);
    }
    Ok(Placement {
        host: if launch.address.is_some() { HostId::random() } else { HostId::LOCAL },
        address: launch.address.clone(),
        linger_seconds: settings.remote.linger.as_secs(),
        workspace: wants_workspace.then(WorkspaceId::random),
        is_requested: false,
        clone: None,
        cwd: (!wants_workspace).then(|| origin.folder.clone()),
    })
}
