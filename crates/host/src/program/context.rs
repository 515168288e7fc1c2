//! Where a tab's programs run, and with what: its folder, environment, tokens, trust and isolation.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use janus_git::Git;
use janus_harness::{Cli, Needs, PROGRAM_VARIABLE, is_conversation_id};
use janus_home::{Grants, Settings};
use janus_protocol::link::calls::LEFT_OUT;
use janus_protocol::link::{Place, Wake};
use janus_protocol::{Environment, TAB_SECRET, TAB_SOCKET, TabId, Token, Tokens, WorkspaceId};
use janus_secrets::Mask;
use janus_sys::isolation::Method;
use janus_sys::{Confinement, ProcessSet};
use tokio::task::block_in_place;

use super::{Host, Provisions, TabSocket, Trust, credentials};
use crate::isolation::network::{self, Membership, Network};
use crate::isolation::{self, Endpoint, Isolated, Omission, Services, janus_folder};
use crate::lending::Lender;
use crate::outside::{Facts, Outside};
use crate::workspace::{Enclosed, Joined, Surroundings, Workspace};

/// A notice names no more of what is left out than this.
const MAX_OMISSIONS_NAMED: usize = 8;
const ENDS_WITH_LOGIN: &str = "logout: this machine kills a login's processes when it ends, so \
    this tab will not outlive that. \
     An administrator can add you to KillExcludeUsers in logind.conf";

pub struct LaunchContext {
    pub folder: PathBuf,
    pub environment: Environment,
    /// A program has these if it is in a workspace.
    pub surroundings: Option<Surroundings>,
    pub confinement: Confinement,
    pub processes: ProcessSet,
    pub trust: Option<Trust>,
    pub is_trusted: bool,
    pub tokens: Vec<Token>,
    pub mask: Mask,
    pub notices: Vec<String>,
    /// These are routine, and ask for nothing.
    pub notes: Vec<String>,
    /// This says what could not come along, and is for a tab's first start only.
    pub left_out: Option<String>,
    /// This is the workspace's own, if it has one.
    pub network: Option<Arc<Network>>,
    membership: Option<Membership>,
    needed: Option<Vec<Endpoint>>,
    withheld: Vec<Token>,
    needs: Needs,
    grants: Grants,
    /// A workspace keeps these for its programs, and a program with none keeps them itself.
    own_services: Option<(Lender, Outside)>,
}

impl LaunchContext {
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
            surroundings: None,
            confinement: Confinement::Account,
            processes: ProcessSet::of_tab(tab, None),
            trust: None,
            is_trusted: false,
            tokens: Vec::new(),
            mask: Mask::default(),
            notices: Vec::from_iter(host.ends_with_login().await.then(|| ENDS_WITH_LOGIN.into())),
            notes: Vec::new(),
            left_out: None,
            network: None,
            membership: None,
            needed: None,
            withheld: Vec::new(),
            needs: Needs::default(),
            grants: Grants::default(),
            own_services: None,
        };
        context.mask.learn_from(&context.environment);
        let (id, mut tokens, forwarded, is_trusted) = match place {
            Place::Nowhere { mut tokens } => {
                tokens.retain(|token, _| Some(*token) == cli.table().token);
                credentials::inject(&tokens, &mut context.environment);
                return Ok(context);
            }
            Place::Folder { path } => {
                block_in_place(|| {
                    isolation::learn_start_up_secrets(&context.environment, &context.mask)
                });
                return Ok(Self { folder: path.into(), ..context });
            }
            Place::Workspace { id, tokens, forwarded, is_trusted } => {
                (id, tokens, forwarded, is_trusted)
            }
        };
        let workspace = host.workspaces.get(id).await?;
        let source = workspace.source_git();
        if forwarded {
            context.notes.extend(credentials::fall_back(&mut tokens, &host.home, &source).await?);
        }
        let trust = context.trust.insert(Trust::new(
            &host.home,
            cli,
            source.folder().into(),
            workspace.path(),
        ));
        context.is_trusted = trust.holds(&context.environment, is_trusted);
        (context.folder, context.processes) =
            (workspace.start_folder(), ProcessSet::of_tab(tab, Some(id)));
        context.environment.retain(|name| !Git::points_at_a_repository(name));
        block_in_place(|| context.enter(&workspace, cli, tokens))?;
        match workspace.join_network(&mut context.confinement).await? {
            Joined::Own(membership) => {
                (context.network, context.membership) =
                    (Some(membership.network.clone()), Some(membership));
            }
            Joined::Other(notice) => context.notices.extend(notice),
        }
        block_in_place(|| {
            let is_asked_for = !settings.workspace.isolation || workspace.record().is_unisolated;
            let shortfall = match context.confinement.policy() {
                Some(policy) => policy.shortfall(),
                None => (!is_asked_for).then(|| without_isolation(host)),
            };
            context.notices.extend(shortfall.map(|shortfall| format!("isolation: {shortfall}")));
            Ok(context)
        })
    }

    /// Gives the program the workspace's isolation, its tokens and its sign-ins. This blocks.
    fn enter(&mut self, workspace: &Workspace, cli: &dyn Cli, mut tokens: Tokens) -> Result<()> {
        let (outside, mask) = (self.environment.clone(), &workspace.mask);
        let surroundings = self.surroundings.insert(workspace.surroundings(&outside));
        self.needs = cli.needs(&surroundings.places());
        mask.learn_from(&outside);
        workspace.learn_given_secrets(&outside);
        tokens.values().for_each(|token| mask.learn(token));
        let (withheld, notice) = credentials::withhold(&mut tokens, cli, &self.needs.account);
        self.notes.extend(notice);

        let has_github_token = tokens.contains_key(&Token::Github);
        let Enclosed { confinement, mut environment, mut omissions } =
            workspace.enclose_program(&outside, &mut self.needs, has_github_token)?;
        self.needs.literals.iter().for_each(|(name, value)| mask.learn_setting(name, value));
        workspace.lend(cli, &outside, &environment)?;
        credentials::inject(&tokens, &mut environment);
        self.grants = workspace.grants();
        if has_github_token && confinement.policy().is_some() && !self.grants.key_agent {
            credentials::use_token_for_ssh(&mut environment);
        }
        omissions.retain(|omission| environment.get(&omission.what).is_none());
        (self.left_out, self.withheld, self.mask) = (left_out(&omissions), withheld, mask.clone());
        (self.confinement, self.environment) = (confinement, environment);
        self.tokens = tokens.into_keys().collect();
        Ok(())
    }

    /// A program has these if it is in a workspace.
    pub fn provisions(&self) -> Option<Provisions> {
        let Confinement::Workspace { id, policy, .. } = &self.confinement else { return None };
        Some(Provisions {
            workspace: *id,
            outside: self.surroundings.as_ref()?.environment.clone(),
            helpers: self.needs.helpers.clone(),
            allows_sockets: policy.as_ref().map(|policy| policy.method.tells_sockets_apart()),
            needed: self.needed.clone(),
        })
    }

    pub fn is_isolated(&self) -> bool {
        self.confinement.policy().is_some()
    }

    /// For [`Place::Nowhere`]: makes the folder, and isolates the program in it where the machine
    /// can.
    pub fn shut_in(&mut self, host: &Host, folder: PathBuf, cli: &dyn Cli) -> Result<()> {
        janus_sys::files::create_private_folder(&folder)?;
        janus_harness::remove_markers(&mut self.environment);
        self.folder = janus_sys::files::real_path(folder)?;
        if host.home.settings()?.workspace.isolation && isolation::find_method(&host.home).is_some()
        {
            let surroundings = Surroundings::new(
                &self.environment,
                &self.folder,
                &self.folder,
                Default::default(),
            );
            let sandbox = surroundings.sandbox(&host.home, "", Grants::default());
            let Isolated { policy, environment, .. } = block_in_place(|| {
                let mut needs = cli.needs(&surroundings.places());
                let (isolated, folder) = (sandbox.enclose(&mut needs)?, janus_folder(&self.folder));
                let lender =
                    Lender::open(&host.home, &surroundings.home, &folder, self.mask.clone());
                lender.lend_sign_ins(cli, &self.environment)?;
                let facts = Facts::for_helpers_only(&host.home, folder, self.mask.clone());
                let outside = Outside::start(facts, isolated.policy.method.tells_sockets_apart())?;
                outside.renew(&self.environment, &needs.helpers);
                self.own_services = Some((lender, outside));
                anyhow::Ok(isolated)
            })?;
            self.confinement = Confinement::Workspace {
                id: WorkspaceId::random(),
                root: self.folder.clone(),
                policy: Some(Box::new(policy)),
            };
            (self.environment, self.surroundings) = (environment, Some(surroundings));
        }
        Ok(())
    }

    /// Returns the conversation to open again, if it has anything in it.
    pub fn recall(&mut self, wake: &Wake, cli: &dyn Cli) -> Result<Option<String>> {
        let is_withheld =
            |name: &str| self.withheld.iter().any(|token| token.variables().contains(&name));
        let is_missing =
            |name: &&String| self.environment.text(name).is_none() && !is_withheld(name);
        if let Some(name) = wake.credentials.iter().find(is_missing) {
            bail!(
                "{name} was set at launch and is not now. Set it and wake the tab again, or wake \
                 it with --anyway."
            );
        }
        let is_allowed = |folder: &Path| {
            self.surroundings.as_ref().is_none_or(|workspace| folder.starts_with(&workspace.clone))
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
    pub async fn connect(&mut self, socket: &mut TabSocket, incoming: &[u16]) -> Result<()> {
        let (Confinement::Workspace { policy: Some(policy), .. }, Some(surroundings)) =
            (&mut self.confinement, &self.surroundings)
        else {
            return Ok(());
        };
        let mut services = Services {
            folder: &socket.folder,
            policy,
            environment: &mut self.environment,
            serving: &mut socket.services,
        };
        services.forward_socket().await?;
        if self.grants.key_agent {
            services.lend_key_agent(&surroundings.environment)?;
        }
        let needed = match surroundings.is_offline {
            true => services.reach_providers(&self.needs).await?,
            false => {
                let Surroundings { inherited, environment: outside, .. } = surroundings;
                let tools = block_in_place(|| inherited.tool_addresses(outside));
                network::configured(&self.needs, services.environment, &tools)
            }
        };
        if let Some(mut membership) = self.membership.take() {
            membership.open(self.needed.insert(needed).clone()).await;
            for &port in incoming {
                services.lead_in(&membership, port).await?;
            }
            socket.membership = Some(membership);
        } else if surroundings.is_offline {
            services.open_ports(&needed, &self.grants.ports, incoming);
        }
        Ok(())
    }
}

fn without_isolation(host: &Host) -> String {
    let advice = match isolation::find_method(&host.home) {
        Some(_) => "One that is made now gets it".into(),
        None => Method::advice().to_string(),
    };
    format!("none, so this workspace can reach all that its account can. {advice}")
}

fn left_out(omissions: &[Omission]) -> Option<String> {
    let mut names: Vec<_> =
        omissions.iter().take(MAX_OMISSIONS_NAMED).map(|each| each.what.clone()).collect();
    let more = omissions.len() - names.len();
    names.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| {
        format!("{LEFT_OUT}{}. `janus doctor` says why, and how to grant it", names.join(", "))
    })
}
