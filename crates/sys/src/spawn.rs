//! Every process that Janus starts is started here.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_protocol::{Environment, TabId, WorkspaceId};
use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

use crate::isolation::{Policy, Reach};
use crate::network::Namespace;
use crate::{Process, ProcessSet, Tty, platform};

/// What a process may reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Confinement {
    /// All that the user's account can.
    Account,
    /// It belongs to this workspace and starts inside it. With a policy, it is isolated.
    Workspace { id: WorkspaceId, root: PathBuf, policy: Option<Box<Policy>> },
}

impl Confinement {
    pub fn policy(&self) -> Option<&Policy> {
        match self {
            Self::Account => None,
            Self::Workspace { policy, .. } => policy.as_deref(),
        }
    }

    /// For a process of no tab. In a workspace, it and all that it starts are ended with that.
    pub fn spawn(&self, command: &mut Command) -> std::io::Result<Child> {
        match self {
            Self::Account => command.spawn(),
            Self::Workspace { id, .. } => {
                ProcessSet::of_tab(TabId::random(), Some(*id)).spawn(command)
            }
        }
    }
}

/// A command with nothing left to decide. A keeper of an older version reads it, so it only ever
/// gains fields that may be ignored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invocation {
    program: OsString,
    args: Vec<OsString>,
    environment: Environment,
    folder: PathBuf,
    network: Option<Namespace>,
}

impl Invocation {
    pub fn new(
        program: &OsStr,
        environment: &Environment,
        folder: &Path,
        confinement: &Confinement,
    ) -> Result<Self> {
        ensure!(folder.is_dir(), "The folder {} does not exist.", folder.display());
        if let Confinement::Workspace { root, .. } = confinement {
            ensure!(folder.starts_with(root), "{} is outside the workspace.", folder.display());
        }
        let path = find_program(program, environment, folder)
            .with_context(|| format!("{} was not found on the PATH.", program.display()))?;
        let policy = confinement.policy();
        let (mut args, folder) =
            policy.map_or(Ok((Vec::new(), folder.into())), |policy| policy.wrapper(folder))?;
        args.push(path.into());
        let network = match policy {
            Some(Policy { network: Reach::Own(namespace), .. }) => Some(*namespace),
            _ => None,
        };
        Ok(Self {
            program: args.remove(0),
            args,
            environment: environment.clone(),
            folder,
            network,
        })
    }

    /// Returns the way to run a `janus` at this path with this process's environment.
    pub fn of_janus(program: &Path, args: &[&str]) -> Self {
        Self {
            program: program.into(),
            args: args.iter().map(Into::into).collect(),
            environment: crate::own_environment(),
            folder: "/".into(),
            network: None,
        }
    }

    pub(crate) fn command(&self) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command
            .args(&self.args)
            .env_clear()
            .envs(self.environment.iter())
            .current_dir(&self.folder);
        platform::detach(&mut command);
        #[cfg(target_os = "linux")]
        if let Some(namespace) = self.network {
            crate::network::join(&mut command, namespace)?;
        }
        Ok(command)
    }
}

/// A command that inherits nothing from Janus: no variable, descriptor, ignored signal or terminal.
pub fn command(
    program: impl AsRef<OsStr>,
    environment: &Environment,
    folder: &Path,
    confinement: &Confinement,
) -> Result<Command> {
    Invocation::new(program.as_ref(), environment, folder, confinement)?.command()
}

/// A program for a terminal. It is plain data, so that another process can start it.
#[derive(Serialize, Deserialize)]
pub struct Spawn {
    /// The program and its arguments.
    pub words: Vec<String>,
    pub environment: Environment,
    pub folder: PathBuf,
    pub confinement: Confinement,
    pub processes: ProcessSet,
    /// Standard input and output are pipes, and the process is killed when dropped.
    pub is_piped: bool,
}

impl Spawn {
    pub fn on(&self, tty: Tty) -> Result<Process> {
        let command = self.invocation()?.command()?;
        tty.spawn(command, self).with_context(|| self.failure())
    }

    pub(crate) fn invocation(&self) -> Result<Invocation> {
        let (program, args) = self.words.split_first().context("The command is empty.")?;
        let mut invocation =
            Invocation::new(program.as_ref(), &self.environment, &self.folder, &self.confinement)?;
        invocation.args.extend(args.iter().map(Into::into));
        Ok(invocation)
    }

    pub(crate) fn failure(&self) -> String {
        format!("Cannot start {}", self.words[0])
    }

    /// On Linux an isolated program takes its terminal itself, once it is inside.
    #[cfg(unix)]
    pub(crate) fn takes_terminal(&self) -> bool {
        self.confinement.policy().is_none() || !cfg!(target_os = "linux")
    }
}

pub fn find_program(
    name: impl AsRef<OsStr>,
    environment: &Environment,
    folder: &Path,
) -> Option<PathBuf> {
    which::which_in(name, environment.get("PATH"), folder).ok()
}

pub fn has_desktop() -> bool {
    !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
}

/// Hands a file to the desktop's program for it.
pub fn open_on_desktop(path: &Path, environment: &Environment) -> Result<()> {
    let opener = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let mut command = command(opener, environment, Path::new("/"), &Confinement::Account)?;
    command.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}
