//! Turns a request for a tab into a running process on a terminal.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use janus_harness::{Cli, Event, Options, PROGRAM_VARIABLE, Setup, is_conversation_id};
use janus_home::{Git, Mask, Settings, TAB_SECRET, TAB_SOCKET};
use janus_protocol::link::{HarnessSpec, Place, Program, StartSpec, Wake};
use janus_protocol::{Environment, Size, Token};
use janus_sys::{Confinement, Family, Pty, Spawn};

use tokio::task::block_in_place;

use crate::calls::Door;
use crate::driver::{self, Running};
use crate::terminal::{Companion, ScratchFile};
use crate::trust::Trust;
use crate::{Host, credentials};
use std::sync::Arc;

const ENDS_WITH_LOGIN: &str = "logout: this machine kills a login's processes when it ends, so this tab will not outlive that. \
    An administrator can add you to KillExcludeUsers in logind.conf";
const NO_ISOLATION: &str = "isolation: none, so this workspace can reach all that its account can";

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

/// Where the program runs, and with what.
struct Site {
    folder: PathBuf,
    environment: Environment,
    confinement: Confinement,
    family: Family,
    trust: Option<Trust>,
    is_trusted: bool,
    tokens: Vec<Token>,
    mask: Mask,
    notices: Vec<String>,
}

pub async fn launch(host: &Arc<Host>, spec: StartSpec) -> Result<(Process, Door)> {
    let settings = host.home.settings()?;
    settings.terminal.driver.ensure_some()?;
    let cli = janus_harness::for_program(&spec.program);
    let mut site = Site::prepare(host, &spec, cli, &settings).await?;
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
    let mut door = Door::open(host, spec.tab)?;
    let scratch_file = ScratchFile(door.path.with_extension("json"));
    let mut setup = Setup {
        spec: &harness,
        folder: &site.folder,
        is_trusted: site.is_trusted,
        has_token: cli.token().is_some_and(|token| site.tokens.contains(&token)),
        has_any_token: !site.tokens.is_empty(),
        scratch_file: &scratch_file.0,
        resume: resume.as_deref(),
        conversation: resume.clone(),
        listener: None,
        command: command_of(cli, &harness, &site)?,
        environment: in_a_tab(site.environment, &site.folder, &door)?,
        notices: site.notices,
    };
    block_in_place(|| cli.prepare(&mut setup))?;
    let Setup { command: words, environment, conversation, listener, notices, .. } = setup;

    let (pty, tty) = Pty::open(spec.size).context("Cannot open a terminal")?;
    let spawn = Spawn {
        words,
        environment: environment.clone(),
        folder: site.folder,
        confinement: site.confinement,
        family: site.family,
        is_piped: false,
    };
    let program =
        driver::start(settings.terminal.driver, host, (spec.tab, &spec.label), spawn, tty).await?;
    let (companion, events) =
        Companion::new(cli, environment, site.mask.clone(), listener, site.trust, scratch_file);
    let _ = events.try_send(Event::Conversation(conversation));
    door.hooks = Some(events);
    let process = Process {
        program,
        pty,
        family: site.family,
        companion,
        options: Options {
            has_first_prompt: harness.prompt.is_some(),
            allows_all: harness.allow_all,
        },
        size: spec.size,
        scrollback: settings.terminal.scrollback,
        heading: spec.heading,
        age: spec.age,
        credentials,
        notices,
        mask: site.mask,
    };
    Ok((process, door))
}

impl Site {
    /// Returns the conversation to open again, if it has anything in it.
    fn recall(&mut self, wake: &Wake, cli: &dyn Cli) -> Result<Option<String>> {
        if let Some(name) =
            wake.credentials.iter().find(|name| self.environment.text(name).is_none())
        {
            bail!(
                "{name} was set at launch and is not now. Set it and wake the tab again, or wake it with --anyway."
            );
        }
        let is_allowed = |folder: &Path| {
            matches!(self.confinement, Confinement::Account) || folder.starts_with(&self.folder)
        };
        if let Some(folder) = wake
            .folder
            .as_deref()
            .map(Path::new)
            .filter(|folder| folder.is_dir() && is_allowed(folder))
        {
            self.folder = folder.into();
        }
        let Some(id) = wake.conversation.as_ref().filter(|id| is_conversation_id(id)) else {
            return Ok(None);
        };
        if cli.holds_open(id, &self.environment) || !janus_sys::processes_naming(id).is_empty() {
            bail!(
                "The conversation {id} is open in another process. End that one, then wake the tab."
            );
        }
        let exists = janus_harness::has_messages(cli, id, &self.environment)?;
        ensure!(
            exists || !wake.has_messages,
            "The conversation {id} cannot be found where {} keeps it. Put its record back, or close the tab.",
            cli.name()
        );
        Ok(exists.then(|| id.clone()))
    }

    async fn prepare(
        host: &Host,
        spec: &StartSpec,
        cli: &'static dyn Cli,
        settings: &Settings,
    ) -> Result<Self> {
        let mut notices = Vec::new();
        let mut environment = match spec.environment.clone() {
            Some(environment) => environment,
            None => host.login.environment(&mut notices).await,
        };
        spec.wake.iter().for_each(|wake| environment.overlay(&wake.variables));
        notices.extend(host.ends_with_login().await.then(|| ENDS_WITH_LOGIN.into()));
        let mut site = Self {
            folder: PathBuf::new(),
            environment,
            confinement: Confinement::Account,
            family: Family::of_tab(spec.tab, None),
            trust: None,
            is_trusted: false,
            tokens: Vec::new(),
            mask: Mask::default(),
            notices,
        };
        match spec.place.clone() {
            Place::Folder { path } => site.folder = path.into(),
            Place::Workspace { id, mut tokens, forwarded, is_trusted } => {
                let workspace = host.workspaces.get(id).await?;
                let source = workspace.source_git();
                if forwarded {
                    site.notices
                        .extend(credentials::fall_back(&mut tokens, &host.home, &source).await?);
                }
                site.notices.extend(settings.workspace.isolation.then(|| NO_ISOLATION.into()));
                tokens.values().for_each(|token| site.mask.learn(token));
                site.environment.retain(|name| !Git::points_at_a_repository(name));
                credentials::inject(&tokens, &mut site.environment);
                site.tokens = tokens.into_keys().collect();
                (site.folder, site.confinement) = (workspace.path(), workspace.confinement());
                site.family = Family::of_tab(spec.tab, Some(id));
                let trust = site.trust.insert(Trust::new(
                    &host.home,
                    cli,
                    source.folder().into(),
                    workspace.path(),
                ));
                site.is_trusted = trust.holds(&site.environment, is_trusted);
            }
        }
        site.mask.learn_from(&site.environment);
        Ok(site)
    }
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

fn in_a_tab(mut environment: Environment, folder: &Path, door: &Door) -> Result<Environment> {
    janus_harness::remove_markers(&mut environment);
    environment.set("PWD", folder);
    environment.set("TERM", "xterm-256color");
    environment.set("COLORTERM", "truecolor");
    environment.set(TAB_SOCKET, &door.path);
    environment.set(TAB_SECRET, door.secret.expose());
    environment.set(PROGRAM_VARIABLE, janus_sys::daemon::own_program()?);
    // The screen is UTF-8, and sshd often sets no locale at all.
    if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| environment.text(name).is_none()) {
        environment.set("LANG", "C.UTF-8");
    }
    Ok(environment)
}
