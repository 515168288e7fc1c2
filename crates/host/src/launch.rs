//! Turns a request for a tab into a running process on a terminal.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use janus_harness::{Cli, Setup};
use janus_home::{Driver, Git, Mask, TAB_SECRET, TAB_SOCKET};
use janus_protocol::link::{HarnessSpec, Place, Program, StartSpec};
use janus_protocol::{Environment, Size};
use janus_sys::{Confinement, Family, Pty};
use tokio::process::Child;

use crate::calls::Door;
use crate::{Host, credentials};

const NO_ISOLATION: &str = "isolation: none, so this workspace can reach all that its account can";

pub struct Process {
    pub child: Child,
    pub pty: Pty,
    pub family: Family,
    pub cli: &'static dyn Cli,
    pub size: Size,
    pub scrollback: usize,
    pub heading: Vec<String>,
    pub notices: Vec<String>,
    pub mask: Mask,
    pub has_prompt: bool,
}

pub async fn launch(host: &Host, spec: StartSpec) -> Result<(Process, Door)> {
    let settings = host.home.settings()?;
    match settings.terminal.driver {
        Driver::Builtin => {}
        Driver::Tmux => bail!(
            "The tmux driver is not available. Set terminal.driver to builtin in config.yaml."
        ),
        Driver::None => {
            bail!("no_terminal: terminal.driver is none. Set it to builtin in config.yaml.")
        }
    }
    let (mut notices, mask) = (Vec::new(), Mask::default());
    let mut environment = match spec.environment {
        Some(environment) => environment,
        None => host.login.environment(&mut notices).await,
    };
    let (folder, source, confinement, family) = match spec.place {
        Place::Folder { path } => {
            (PathBuf::from(path), None, Confinement::Account, Family::of_tab(spec.tab, None))
        }
        Place::Workspace { id, mut tokens, forwarded } => {
            let workspace = host.workspaces.get(id).await?;
            if forwarded {
                notices.extend(
                    credentials::fall_back(&mut tokens, &host.home, &workspace.source_git())
                        .await?,
                );
            }
            tokens.values().for_each(|token| mask.learn(token));
            environment.retain(|name| !Git::points_at_a_repository(name));
            credentials::inject(&tokens, &mut environment);
            notices.extend(settings.workspace.isolation.then(|| NO_ISOLATION.into()));
            let source = Some(workspace.source_git().folder().to_owned());
            (workspace.path(), source, workspace.confinement(), Family::of_tab(spec.tab, Some(id)))
        }
    };

    let door = Door::open(host, spec.tab)?;
    describe_terminal(&mut environment, &door);
    environment.set("PWD", &folder);
    let cli = janus_harness::for_program(&spec.program);
    let harness = match spec.program {
        Program::Harness(harness) => harness,
        Program::Shell => HarnessSpec::default(),
    };
    let program = if harness.command.is_empty() {
        vec![harness.name.clone()]
    } else {
        harness.command.clone()
    };
    if !cli.is_shell() && janus_sys::find_program(&program[0], &environment, &folder).is_none() {
        let advice =
            cli.install_command().map_or("Check its command in config.yaml.".into(), |command| {
                format!("Install it there with: {command}")
            });
        bail!(
            "{} was not found on the PATH of the machine that runs this tab. {advice}",
            program[0]
        );
    }
    let mut setup = Setup {
        spec: &harness,
        folder: &folder,
        source: source.as_deref(),
        environment,
        command: [program, harness.args.clone()].concat(),
        notices,
    };
    tokio::task::block_in_place(|| cli.prepare(&mut setup))?;

    let (pty, tty) = Pty::open(spec.size).context("Cannot open a terminal")?;
    let mut command =
        janus_sys::command(&setup.command[0], &setup.environment, &folder, &confinement)?;
    family.enrol(command.args(&setup.command[1..]));
    tty.connect(&mut command)?;
    let child = command.spawn().with_context(|| format!("Cannot start {}", setup.command[0]))?;
    let has_prompt = harness.prompt.is_some();
    let (size, scrollback, notices) = (spec.size, settings.terminal.scrollback, setup.notices);
    Ok((
        Process {
            child,
            pty,
            family,
            cli,
            size,
            scrollback,
            heading: spec.heading,
            notices,
            mask,
            has_prompt,
        },
        door,
    ))
}

fn describe_terminal(environment: &mut Environment, door: &Door) {
    janus_harness::remove_markers(environment);
    environment.set("TERM", "xterm-256color");
    environment.set("COLORTERM", "truecolor");
    environment.set(TAB_SOCKET, &door.path);
    environment.set(TAB_SECRET, door.secret.expose());
    // The screen is UTF-8, and sshd often sets no locale at all.
    if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| environment.text(name).is_none()) {
        environment.set("LANG", "C.UTF-8");
    }
}
