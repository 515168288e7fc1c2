//! Where a tab's programs run, and with what: its folder, environment, tokens, trust and isolation.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use janus_git::Git;
use janus_harness::{Cli, PROGRAM_VARIABLE, is_conversation_id};
use janus_home::Settings;
use janus_protocol::link::{Place, Wake};
use janus_protocol::{Environment, TAB_SECRET, TAB_SOCKET, TabId, Token, WorkspaceId};
use janus_secrets::Mask;
use janus_sys::isolation::{Access, Method};
use janus_sys::{Confinement, ProcessSet};
use tokio::task::block_in_place;

use super::{Host, TabSocket, Trust, credentials};
use crate::isolation::{self, Isolated, Sandbox, Services};

const ENDS_WITH_LOGIN: &str = "logout: this machine kills a login's processes when it ends, so \
    this tab will not outlive that. \
     An administrator can add you to KillExcludeUsers in logind.conf";

pub struct LaunchContext {
    pub folder: PathBuf,
    pub environment: Environment,
    /// The user's own, if the program's is not.
    pub outside: Option<Environment>,
    pub confinement: Confinement,
    pub processes: ProcessSet,
    pub trust: Option<Trust>,
    pub is_trusted: bool,
    pub tokens: Vec<Token>,
    pub mask: Mask,
    pub notices: Vec<String>,
    has_key_agent: bool,
}

/// Takes an isolated CLI's sign-in back to the user, however the CLI ends.
pub struct Loan {
    cli: &'static dyn Cli,
    inside: Environment,
    outside: Environment,
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.cli.take_back(&self.inside, &self.outside).unwrap_or_else(janus_sys::log);
    }
}

impl LaunchContext {
    pub fn loan(&self, cli: &'static dyn Cli) -> Option<Loan> {
        Some(Loan { cli, outside: self.outside.clone()?, inside: self.environment.clone() })
    }

    pub async fn prepare(
        host: &Host,
        tab: TabId,
        place: Place,
        environment: Environment,
        cli: &'static dyn Cli,
        settings: &Settings,
    ) -> Result<Self> {
        let mut context = Self {
            folder: PathBuf::new(),
            environment,
            outside: None,
            confinement: Confinement::Account,
            processes: ProcessSet::of_tab(tab, None),
            trust: None,
            is_trusted: false,
            tokens: Vec::new(),
            mask: Mask::default(),
            notices: Vec::from_iter(host.ends_with_login().await.then(|| ENDS_WITH_LOGIN.into())),
            has_key_agent: false,
        };
        context.mask.learn_from(&context.environment);
        let (id, mut tokens, forwarded, is_trusted) = match place {
            Place::Nowhere { mut tokens } => {
                tokens.retain(|token, _| Some(*token) == cli.token());
                credentials::inject(&tokens, &mut context.environment);
                return Ok(context);
            }
            Place::Folder { path } => return Ok(Self { folder: path.into(), ..context }),
            Place::Workspace { id, tokens, forwarded, is_trusted } => {
                (id, tokens, forwarded, is_trusted)
            }
        };
        let workspace = host.workspaces.get(id).await?;
        let source = workspace.source_git();
        if forwarded {
            context.notices.extend(credentials::fall_back(&mut tokens, &host.home, &source).await?);
        }
        let trust = context.trust.insert(Trust::new(
            &host.home,
            cli,
            source.folder().into(),
            workspace.path(),
        ));
        context.is_trusted = trust.holds(&context.environment, is_trusted);
        (context.folder, context.processes) = (workspace.path(), ProcessSet::of_tab(tab, Some(id)));
        context.environment.retain(|name| !Git::points_at_a_repository(name));

        let outside = context.environment.clone();
        (context.confinement, context.environment) =
            block_in_place(|| workspace.confine(&outside, Some(cli)))?;
        tokens.values().for_each(|token| context.mask.learn(token));
        credentials::inject(&tokens, &mut context.environment);
        context.tokens = tokens.into_keys().collect();
        if let Some(policy) = context.confinement.policy() {
            context
                .notices
                .extend(policy.shortfall().map(|shortfall| format!("isolation: {shortfall}")));
            context.has_key_agent = settings.project(source.folder()).allow.key_agent;
            let origin = Path::new(workspace.origin());
            let is_granted = janus_sys::files::real_path(origin)
                .is_ok_and(|real| policy.access_to(&real) == Some(Access::Write));
            if origin.is_absolute() && origin != source.folder() && !is_granted {
                context.notices.push(
                    "origin: it is a folder, and so read-only here. Use \
                    `janus fetch`, or add it to allow.write"
                        .into(),
                );
            }
            if !context.has_key_agent && policy.offline.is_none() {
                context.notices.extend(credentials::do_without_keys(
                    workspace.origin(),
                    source.folder(),
                    &mut context.environment,
                ));
            }
            context.outside = Some(outside);
        } else if settings.workspace.isolation {
            let advice = if isolation::find_method(&host.home).is_some() {
                "One that is made now gets it"
            } else {
                Method::ADVICE
            };
            context.notices.push(format!(
                "isolation: none, so this workspace can reach all that its account can. {advice}"
            ));
        }
        Ok(context)
    }

    /// For [`Place::Nowhere`]: makes the folder, and isolates the program in it where the machine
    /// can.
    pub fn shut_in(&mut self, host: &Host, folder: PathBuf, cli: &dyn Cli) -> Result<()> {
        janus_sys::files::create_private_folder(&folder)?;
        janus_harness::remove_markers(&mut self.environment);
        self.folder = janus_sys::files::real_path(folder)?;
        if host.home.settings()?.workspace.isolation && isolation::find_method(&host.home).is_some()
        {
            let sandbox = Sandbox {
                janus: &host.home,
                root: &self.folder,
                source: &self.folder,
                origin: "",
                is_offline: false,
                grants: Default::default(),
            };
            let Isolated { policy, environment } =
                block_in_place(|| sandbox.enclose(&self.environment, Some(cli)))?;
            self.confinement = Confinement::Workspace {
                id: WorkspaceId::random(),
                root: self.folder.clone(),
                policy: Some(Box::new(policy)),
            };
            self.outside = Some(std::mem::replace(&mut self.environment, environment));
        }
        Ok(())
    }

    /// Returns the conversation to open again, if it has anything in it.
    pub fn recall(&mut self, wake: &Wake, cli: &dyn Cli) -> Result<Option<String>> {
        if let Some(name) =
            wake.credentials.iter().find(|name| self.environment.text(name).is_none())
        {
            bail!(
                "{name} was set at launch and is not now. Set it and wake the tab again, or wake \
                 it with --anyway."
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
            "The conversation {id} cannot be found where {} keeps it. Put its record back, or \
             close the tab.",
            cli.name()
        );
        Ok(exists.then(|| id.clone()))
    }

    /// Sets the variables that tell a program that it is in this tab, and no other.
    pub fn enter_tab(&mut self, socket: &TabSocket) -> Result<()> {
        let environment = &mut self.environment;
        janus_harness::remove_markers(environment);
        environment.set("PWD", &self.folder);
        environment.set("TERM", "xterm-256color");
        environment.set("COLORTERM", "truecolor");
        environment.set(TAB_SOCKET, socket.path());
        environment.set(TAB_SECRET, socket.secret.expose());
        environment.set(PROGRAM_VARIABLE, janus_sys::daemon::own_program()?);
        // The screen is UTF-8, and sshd often sets no locale at all.
        if ["LC_ALL", "LC_CTYPE", "LANG"].iter().all(|name| environment.text(name).is_none()) {
            environment.set("LANG", "C.UTF-8");
        }
        Ok(())
    }

    /// Starts what an isolated program needs from outside. It lasts as long as the socket.
    pub async fn connect(
        &mut self,
        socket: &mut TabSocket,
        cli: &dyn Cli,
        incoming: Vec<u16>,
    ) -> Result<()> {
        let (Confinement::Workspace { policy: Some(policy), .. }, Some(outside)) =
            (&mut self.confinement, &self.outside)
        else {
            return Ok(());
        };
        let is_offline = policy.offline.is_some();
        let mut services = Services {
            folder: &socket.folder,
            policy,
            environment: &mut self.environment,
            tasks: &mut socket.services,
        };
        services.forward_socket().await?;
        if self.has_key_agent {
            services.lend_key_agent(outside)?;
        }
        if is_offline {
            services.reach_providers(&cli.providers(outside), incoming).await?;
        }
        Ok(())
    }
}
