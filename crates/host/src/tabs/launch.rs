//! Turns a request for a tab into a running process on a terminal.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_harness::{Account, Cli, Joining, Options, Patterns, Setup};
use janus_protocol::Environment;
use janus_protocol::link::calls::{CheckProgram, Started};
use janus_protocol::link::{HarnessSpec, Program, StartSpec};
use janus_screen::Screen;
use janus_secrets::tokens::TokenFiles;
use janus_sys::{Pty, Spawn};
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::arrival::take_in;
use super::note::TabNote;
use super::viewing_through;
use crate::driver::{self, Plan};
use crate::ports::Subject;
use crate::program::{Host, LaunchContext, TabSocket};
use crate::terminal::{Beginning, Circumstances, Companion, Order, Process};
use crate::workspace::Surroundings;

pub async fn launch(
    host: &Arc<Host>,
    spec: StartSpec,
    mailbox: mpsc::Sender<Order>,
) -> Result<(Process, TabSocket, Started)> {
    let settings = host.home.settings()?;
    settings.terminal.driver.ensure_some()?;
    let (cli, mut notices) = (janus_harness::for_program(&spec.program), Vec::new());
    let mut environment = host.login.given_or_fresh(spec.environment, &mut notices).await;
    spec.wake.iter().for_each(|wake| environment.overlay(&wake.variables));
    let mut context =
        LaunchContext::prepare(host, spec.tab, spec.place, environment, cli, &settings).await?;
    let harness = match spec.program.clone() {
        Program::Harness(harness) => harness,
        Program::Shell => HarnessSpec::default(),
    };
    let program = program_of(cli, &harness, &context.environment, &context.folder)?;
    let mut resume = None;
    if let Some(wake) = &spec.wake {
        // A host that crashed may have left the old process running.
        context.processes.end(None).await?;
        if let Some(id) = &wake.conversation {
            take_in(&context, cli, &program, id).await?;
        }
        resume = block_in_place(|| context.recall(wake, cli))?;
    }
    let credentials = cli
        .table()
        .credential_variables
        .iter()
        .filter(|name| context.environment.text(name).is_some());
    let credentials = credentials.map(|&name| name.into()).collect();

    let patterns = Patterns::new(&harness.habits)?;
    let mut command = [program, harness.args.clone(), harness.extra_args.clone()].concat();
    command.extend(harness.habits.resume.iter().filter(|_| spec.wake.is_some()).cloned());

    let mut socket = TabSocket::open(host.folder.join(spec.tab.to_string()), spec.tab)?;
    context.enter_tab(&socket)?;
    notices.append(&mut context.notices);
    let mut notes = std::mem::take(&mut context.notes);
    notes.extend(context.left_out.take());
    let mut setup = Setup {
        spec: &harness,
        folder: &context.folder,
        places: context.surroundings.as_ref().map(Surroundings::places),
        is_trusted: context.is_trusted,
        is_isolated: context.is_isolated(),
        has_token: cli.table().token.is_some_and(|token| context.tokens.contains(&token)),
        has_any_token: !context.tokens.is_empty(),
        scratch: &socket.folder,
        resume: resume.as_deref(),
        conversation: resume.clone(),
        ports: Vec::new(),
        command,
        environment: context.environment.clone(),
        notices,
    };
    block_in_place(|| cli.prepare(&mut setup))?;
    let Setup { command: words, environment, conversation, ports, mut notices, .. } = setup;
    context.environment = environment;
    context.connect(&mut socket, &ports).await?;

    let size = cli.table().size_in(spec.size);
    let (pty, tty) = Pty::open(size).context("Cannot open a terminal")?;
    let (processes, mask) = (context.processes, context.mask.clone());
    let (folder, environment, confinement) =
        (context.folder.clone(), context.environment.clone(), context.confinement.clone());
    let spawn = Spawn { words, environment, folder, confinement, processes, is_piped: false };
    let receipt = host.keeper.reserve().await;
    let plan = Plan {
        tab: spec.tab,
        label: &spec.label,
        spawn,
        tty,
        viewing: viewing_through(mailbox),
        receipt: receipt.as_ref().ok(),
    };
    let mut program = driver::start(settings.terminal.driver, host, plan).await?;
    let note = TabNote::of(&spec.program, spec.age, &ports, &context, &socket, &program);
    let kept = match receipt {
        Ok(receipt) => {
            Some(note.deposit(host, receipt, &context, &pty, &mut socket, &mut program).await?)
        }
        Err(error) => {
            let notice = format!("host: this tab would end with its host: {error:#}");
            notices.extend(cfg!(unix).then_some(notice));
            None
        }
    };

    let listener = cli.listener(&ports, &context.environment, Joining::AtStart);
    let workspace = context.provisions().map(|provisions| provisions.workspace);
    let LaunchContext { environment, network, trust, .. } = context;
    let circumstances = Circumstances { cli, environment, workspace, mask: mask.clone(), trust };
    let (companion, events) = Companion::new(circumstances, listener);
    socket.hooks = Some((cli, events));
    let process = Process {
        program,
        pty,
        processes,
        companion,
        ports: host.ports.watch(spec.tab, Subject { processes, network, hidden: ports }),
        options: Options {
            has_first_prompt: harness.prompt.is_some(),
            conversation,
            is_resuming: resume.is_some(),
            allows_all: harness.allow_all,
            patterns,
        },
        screen: Screen::new(size, settings.terminal.scrollback),
        age: spec.age,
        mask,
        kept,
        beginning: Beginning::Launch([spec.heading, notes.clone(), notices.clone()].concat()),
    };
    Ok((process, socket, Started { notices, notes, credentials }))
}

/// Fails if the program could not be started here. Returns whether it would be signed in.
pub async fn check_program(host: Arc<Host>, call: CheckProgram) -> Result<bool> {
    host.home.settings()?.terminal.driver.ensure_some()?;
    let Program::Harness(harness) = &call.program else { return Ok(true) };
    let (cli, folder) = (janus_harness::for_program(&call.program), host.home.path());
    let environment = host.login.given_or_fresh(call.environment, &mut Vec::new()).await;
    program_of(cli, harness, &environment, folder)?;
    if let Some(token) = cli.table().token
        && (TokenFiles { home: &host.home, project: None }).find(token).await?.is_some()
    {
        return Ok(true);
    }
    let surroundings = Surroundings::new(&environment, folder, folder, Default::default());
    Ok(block_in_place(|| cli.needs(&surroundings.places())).account != Account::None)
}

fn program_of(
    cli: &dyn Cli,
    harness: &HarnessSpec,
    environment: &Environment,
    folder: &Path,
) -> Result<Vec<String>> {
    let program = if harness.command.is_empty() {
        vec![harness.name.clone()]
    } else {
        harness.command.clone()
    };
    if !cli.table().is_shell && janus_sys::find_program(&program[0], environment, folder).is_none()
    {
        let advice = cli
            .table()
            .install_command
            .map_or("Check its command in config.yaml.".into(), |command| {
                format!("Install it there with: {command}")
            });
        bail!(
            "{} was not found on the PATH of the machine that runs this tab. {advice}",
            program[0]
        );
    }
    Ok(program)
}
