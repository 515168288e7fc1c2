//! Turns a request for a tab into a running process on a terminal.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_harness::{Cli, Options, Setup};
use janus_protocol::Size;
use janus_protocol::link::{HarnessSpec, Program, StartSpec};
use janus_secrets::Mask;
use janus_sys::{Family, Pty, Spawn};
use tokio::task::block_in_place;

use crate::Host;
use crate::calls::Door;
use crate::driver::{self, Running};
use crate::site::Site;
use crate::terminal::Companion;

pub struct Process {
    pub program: Running,
    pub pty: Pty,
    pub family: Family,
    pub companion: Companion,
    pub options: Options,
    pub size: Size,
    pub scrollback: usize,
    pub age: u64,
    pub credentials: Vec<String>,
    pub heading: Vec<String>,
    pub notices: Vec<String>,
    pub mask: Mask,
}

pub async fn launch(host: &Arc<Host>, spec: StartSpec) -> Result<(Process, Door)> {
    let settings = host.home.settings()?;
    settings.terminal.driver.ensure_some()?;
    let (cli, mut notices) = (janus_harness::for_program(&spec.program), Vec::new());
    let mut environment = host.login.given_or_fresh(spec.environment, &mut notices).await;
    spec.wake.iter().for_each(|wake| environment.overlay(&wake.variables));
    let mut site = Site::prepare(host, spec.tab, spec.place, environment, cli, &settings).await?;
    let mut resume = None;
    if let Some(wake) = &spec.wake {
        // A host that crashed may have left the old process running.
        site.family.end(None).await?;
        resume = block_in_place(|| site.recall(wake, cli))?;
    }
    let credentials =
        cli.credential_variables().iter().filter(|name| site.environment.text(name).is_some());
    let credentials = credentials.map(|&name| name.into()).collect();
    let harness = match spec.program {
        Program::Harness(harness) => harness,
        Program::Shell => HarnessSpec::default(),
    };

    let mut door = Door::open(host.folder.join(spec.tab.to_string()), spec.tab)?;
    site.enter_tab(&door)?;
    notices.append(&mut site.notices);
    let mut setup = Setup {
        spec: &harness,
        folder: &site.folder,
        is_trusted: site.is_trusted,
        is_isolated: site.outside.is_some(),
        has_token: cli.token().is_some_and(|token| site.tokens.contains(&token)),
        has_any_token: !site.tokens.is_empty(),
        scratch: &door.folder,
        resume: resume.as_deref(),
        conversation: resume.clone(),
        listener: None,
        ports: Vec::new(),
        command: command_of(cli, &harness, &site)?,
        environment: site.environment.clone(),
        notices,
    };
    block_in_place(|| cli.prepare(&mut setup))?;
    let Setup { command: words, environment, conversation, listener, ports, notices, .. } = setup;
    site.environment = environment;
    site.connect(&mut door, cli, ports).await?;

    let (pty, tty) = Pty::open(spec.size).context("Cannot open a terminal")?;
    let (family, mask) = (site.family, site.mask.clone());
    let (folder, environment, confinement) =
        (site.folder.clone(), site.environment.clone(), site.confinement.clone());
    let spawn = Spawn { words, environment, folder, confinement, family, is_piped: false };
    let program =
        driver::start(settings.terminal.driver, host, (spec.tab, &spec.label), spawn, tty).await?;
    let (companion, events) = Companion::new(cli, site, listener);
    door.hooks = Some(events);
    let process = Process {
        program,
        pty,
        family,
        companion,
        options: Options {
            has_first_prompt: harness.prompt.is_some(),
            conversation,
            is_resuming: resume.is_some(),
            allows_all: harness.allow_all,
        },
        size: spec.size,
        scrollback: settings.terminal.scrollback,
        heading: spec.heading,
        age: spec.age,
        credentials,
        notices,
        mask,
    };
    Ok((process, door))
}

fn command_of(cli: &dyn Cli, harness: &HarnessSpec, site: &Site) -> Result<Vec<String>> {
    let program = if harness.command.is_empty() {
        vec![harness.name.clone()]
    } else {
        harness.command.clone()
    };
    if !cli.is_shell()
        && janus_sys::find_program(&program[0], &site.environment, &site.folder).is_none()
    {
        let advice =
            cli.install_command().map_or("Check its command in config.yaml.".into(), |command| {
                format!("Install it there with: {command}")
            });
        bail!(
            "{} was not found on the PATH of the machine that runs this tab. {advice}",
            program[0]
        );
    }
    Ok([program, harness.args.clone()].concat())
}
