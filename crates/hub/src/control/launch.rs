//! Opens a tab at once. Its program comes up afterwards.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use janus_home::{Home, Settings, WorkspaceStart};
use janus_protocol::client::{Launch, Origin, check_label};
use janus_protocol::link::{Carried, Disposal, Habits, HarnessSpec, Program, Scope, Wake};
use janus_protocol::{Environment, Failure, WorkspaceId};

use super::resume;
use crate::hosts;
use crate::tab::{
    Event, Kind, Notice, Opening, Placement, Project, Record, Seed, Start, Tab, Tabs, driver, queue,
};

/// These are kept for every tab. ssh needs the first two to get back in after a restart.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "SSH_AUTH_SOCK", "SHELL"];
const MAX_AT_ONCE: usize = 20;

/// A role in a profile's team. Its tab is named after it.
pub struct Role {
    pub team: String,
    pub name: String,
}

/// What a new tab takes from other tabs, beyond what its launch says.
#[derive(Default)]
pub struct Lineage {
    pub role: Option<Role>,
    /// The new tab has this one's project and team, and a label like its label.
    pub parent: Option<Record>,
    pub placement: Option<Placement>,
    pub opening: Opening,
    pub conversation: Option<Carried>,
}

pub async fn launch(
    tabs: &Arc<Tabs>,
    launch: Launch,
    origin: Origin,
    role: Option<Role>,
) -> Result<Arc<Tab>> {
    launch_from(tabs, launch, origin, Lineage { role, ..Lineage::default() }).await
}

/// Opens a tab for each of the harnesses that the launch names with commas between them. They have
/// a workspace each, and one session.
pub async fn launch_all(tabs: &Arc<Tabs>, all: Launch, origin: Origin) -> Result<Vec<Arc<Tab>>> {
    let spec = match &all.program {
        Program::Harness(spec) if spec.name.contains(',') => spec,
        _ => return Ok(vec![launch(tabs, all, origin, None).await?]),
    };
    let names: Vec<_> = spec.name.split(',').collect();
    ensure!(
        all.beside.is_none() && all.resume.is_none() && names.len() <= MAX_AT_ONCE,
        Failure::usage(format!(
            "Up to {MAX_AT_ONCE} agents start at once, with neither beside nor --resume."
        ))
    );
    let (settings, mut launches) = (tabs.home.settings()?, Vec::new());
    // Everything is checked first, so that a mistake in the last opens none.
    for (number, name) in (1..).zip(names) {
        let mut spec = HarnessSpec { name: name.into(), ..spec.clone() };
        configure(&mut spec, &settings)?;
        let label = all.label.as_ref().map(|stem| format!("{stem}-{number}"));
        if let Some(label) = &label {
            check_label(label).map_err(Failure::usage)?;
            tabs.registry
                .find(label)
                .ok()
                .map_or(Ok(()), |holder| holder.ensure_gives_up_label())?;
        }
        launches.push(Launch {
            program: Program::Harness(spec),
            label,
            workspace: true,
            ..all.clone()
        });
    }
    let (placement, mut opened) =
        (Placement::on(all.address.clone(), settings.remote.linger), Vec::new());
    for launch in launches {
        let lineage = Lineage { placement: Some(placement.clone()), ..Lineage::default() };
        opened.push(launch_from(tabs, launch, origin.clone(), lineage).await?);
    }
    Ok(opened)
}

pub async fn launch_from(
    tabs: &Arc<Tabs>,
    mut launch: Launch,
    origin: Origin,
    mut lineage: Lineage,
) -> Result<Arc<Tab>> {
    janus_sys::ensure_spare_files()?;
    let settings = tabs.home.settings()?;
    let neighbour = launch.beside.as_deref().map(|label| tabs.registry.find(label)).transpose()?;
    let relative =
        lineage.parent.clone().or(neighbour.as_ref().map(|neighbour| neighbour.record()));
    let project = match &relative {
        Some(relative) => Project::around(relative.fetch_target(), &origin.environment).await,
        None => Project::find(&origin).await?,
    };
    let placement =
        place(&launch, neighbour.as_deref(), &origin, &settings, lineage.placement.take())?;
    if placement.is_local() {
        settings.terminal.driver.ensure_some()?;
    }
    let tokens = project.token_files(&tabs.home).all().await;
    let tokens = if placement.workspace.is_some() { tokens? } else { tokens.unwrap_or_default() };
    tabs.learn_secrets(&tokens, &origin.environment);
    tabs.recorder.set_limits(settings.recording);
    if relative.is_none() {
        plan_opening(tabs, &launch, &origin, &project, &settings, &mut lineage).await?;
    }

    let cli = janus_harness::for_program(&launch.program);
    let mut first_message = None;
    if let Program::Harness(spec) = &mut launch.program {
        configure(spec, &settings)?;
        ensure!(
            spec.extra_args.iter().all(|word| tabs.mask.text(word) == *word),
            "An --arg holds a secret, which other users could read and Janus would have to store. \
             Pass it in a variable."
        );
        // A token must stay out of the command line, and not every CLI that resumes takes a prompt.
        first_message = spec.prompt.take_if(|prompt| {
            lineage.conversation.is_some()
                || !cli.takes_prompt(prompt)
                || tabs.mask.text(prompt) != *prompt
        });
    }
    let mut record = Record::new(Kind::of(&launch.program), project.root.clone(), placement);
    record.main_worktree = project.main_worktree.clone();
    record.variables = variables_to_keep(&origin.environment, cli.table().settings_variables);
    if let Some(neighbour) = &neighbour {
        ensure!(!neighbour.is_closing(), "{neighbour} is closing.");
        neighbour.ensure_not_moving()?;
        ensure!(
            neighbour.host() == record.placement.host,
            "{neighbour} has just moved. Try again."
        );
    }
    record.team = relative.and_then(|relative| relative.team);
    let Lineage { role, parent, mut opening, conversation, .. } = lineage;
    record.conversation = conversation.as_ref().map(|carried| carried.new_id.clone());
    if let Some(seed) = &mut opening.seed {
        seed.conversations.extend(conversation.clone());
        // Until the parcel has come, the workspace has only a part of what is safe elsewhere.
        record.disposal = Disposal::Discard;
    }
    if let Some(Role { team, name }) = role {
        (record.team, record.role) = (Some(team), Some(name));
    }
    let usual_label = if record.kind == Kind::Shell { "agent" } else { record.kind.program_name() };
    let stem = record
        .role
        .clone()
        .or(parent.as_ref().map(|parent| parent.label.clone()))
        .unwrap_or(usual_label.into());
    // A profile that was mended and launched again is to have its own labels.
    let names_failed_launch = |label: &String| {
        tabs.registry.find(label).is_ok_and(|holder| holder.read(|state| state.failure().is_some()))
    };
    let label = launch.label.or(record.role.clone().filter(names_failed_launch));
    let tab = tabs.register(record, label, &stem)?;

    let Origin { environment, size, .. } = origin;
    (opening.is_offline, opening.is_unisolated) = (launch.offline, launch.no_isolation);
    let wake = conversation.map(|carried| Wake {
        conversation: Some(carried.new_id),
        has_messages: carried.has_messages,
        folder: None,
        variables: Default::default(),
        credentials: Vec::new(),
    });
    tab.amend(tabs, |state| {
        (state.environment, state.parent) =
            (Some(environment.clone()), parent.as_ref().map(|parent| parent.id));
        if parent
            .is_some_and(|parent| parent.closure.is_some() && parent.disposal == Disposal::Discard)
        {
            state.add_notice(Notice::Start("start: its work was discarded when it closed".into()));
        }
    });
    tabs.open_session(&tab, hosts::Origin::Launch { environment: environment.clone(), size });
    let start = Start {
        program: launch.program,
        project,
        tokens,
        environment: Some(environment),
        size,
        opening: Some(opening),
        wake,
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

pub fn variables_to_keep(environment: &Environment, more: &[&str]) -> BTreeMap<String, String> {
    let read = |&name: &&str| Some((name.into(), environment.text(name)?.into()));
    KEPT_VARIABLES.iter().chain(more).filter_map(read).collect()
}

/// Decides what a launch takes along from the folder that it was typed in.
async fn plan_opening(
    tabs: &Arc<Tabs>,
    launch: &Launch,
    origin: &Origin,
    project: &Project,
    settings: &Settings,
    Lineage { opening, conversation, .. }: &mut Lineage,
) -> Result<()> {
    let subfolder = Path::new(&origin.folder).strip_prefix(&project.root).ok();
    opening.subfolder = subfolder.map(|path| path.to_string_lossy().replace(MAIN_SEPARATOR, "/"));
    opening.from = launch.from.clone();
    if wants_workspace(launch) && !launch.here {
        opening.survey = project.survey(launch.address.is_some());
    }
    if let Some(id) = &launch.resume {
        *conversation = Some(resume::find(tabs, launch, id, origin).await?);
    }
    ensure!(
        !launch.here || project.git.is_some(),
        "--here starts from a git repository, and {} is in none.",
        project.root
    );
    opening.is_seed_optional = !launch.here
        && settings.workspace.start == WorkspaceStart::Here
        && launch.from.is_none()
        && launch.resume.is_none()
        && project.git.is_some();
    let scope = if launch.here || opening.is_seed_optional { Scope::Work } else { Scope::Nothing };
    if wants_workspace(launch) && (scope == Scope::Work || conversation.is_some()) {
        let folder = launch.stand_in.clone().unwrap_or(origin.folder.clone());
        opening.seed = Some(Seed::of_folder(tabs, folder, scope));
    }
    Ok(())
}

pub fn wants_workspace(launch: &Launch) -> bool {
    launch.workspace || launch.address.is_some()
}

/// Returns a launch of the same program and options, beside that tab.
pub fn like(tab: &Tab) -> Result<Launch> {
    tab.ensure_program()?;
    let program = tab.record().kind.program().context("The tab has no program.")?;
    Ok(Launch { beside: Some(tab.label()), ..Launch::of(program) })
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
    given: Option<Placement>,
) -> Result<Placement> {
    let wants_workspace = wants_workspace(launch);
    if let Some(neighbour) = neighbour {
        neighbour.ensure_not_adopted()?;
        let shared = neighbour.placement();
        ensure!(
            shared.workspace.is_some() || !wants_workspace,
            "{neighbour} has no workspace to share. Leave out -w or beside."
        );
        return Ok(shared);
    }
    let placement = given.unwrap_or(Placement::on(launch.address.clone(), settings.remote.linger));
    Ok(match wants_workspace {
        true => Placement { workspace: Some(WorkspaceId::random()), ..placement },
        false => Placement { cwd: placement.cwd.or(Some(origin.folder.clone())), ..placement },
    })
}
