//! Every process that Janus starts is started here.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_protocol::{Environment, TabId, WorkspaceId};
use serde::{Deserialize, Serialize};
use tokio::process::{Child, Command};

use crate::isolation::Policy;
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

/// A command that inherits nothing from Janus: no variable, descriptor, ignored signal or terminal.
pub fn command(
    program: impl AsRef<OsStr>,
    environment: &Environment,
    folder: &Path,
    confinement: &Confinement,
) -> Result<Command> {
    ensure!(folder.is_dir(), "The folder {} does not exist.", folder.display());
    if let Confinement::Workspace { root, .. } = confinement {
        ensure!(folder.starts_with(root), "{} is outside the workspace.", folder.display());
    }
    let program = program.as_ref();
    let path = find_program(program, environment, folder)
        .with_context(|| format!("{} was not found on the PATH.", program.display()))?;
    let (mut words, folder) = confinement
        .policy()
        .map_or(Ok((Vec::new(), folder.into())), |policy| policy.wrapper(folder))?;
    words.push(path.into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env_clear().envs(environment.iter()).current_dir(folder);
    platform::detach(&mut command);
    #[cfg(target_os = "linux")]
    if let Some(Policy { network: crate::isolation::Reach::Own(namespace), .. }) =
        confinement.policy()
    {
        crate::network::join(&mut command, *namespace)?;
    }
    Ok(command)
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
        let (program, args) = self.words.split_first().context("The command is empty.")?;
        let mut command = command(program, &self.environment, &self.folder, &self.confinement)?;
        command.args(args);
        tty.spawn(command, self).with_context(|| format!("Cannot start {program}"))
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
