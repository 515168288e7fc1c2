//! The one door through which Janus starts a process.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_protocol::Environment;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::{Family, Process, Tty, platform};

/// What a process may reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Confinement {
    /// All that the user's account can.
    Account,
    /// It belongs to this workspace and starts inside it. Isolation attaches here.
    Workspace { root: PathBuf },
}

/// A command that inherits nothing from Janus: no variable, descriptor, ignored signal or terminal.
pub fn command(
    program: impl AsRef<OsStr>,
    environment: &Environment,
    folder: &Path,
    confinement: &Confinement,
) -> Result<Command> {
    ensure!(folder.is_dir(), "The folder {} does not exist.", folder.display());
    if let Confinement::Workspace { root } = confinement {
        ensure!(folder.starts_with(root), "{} is outside the workspace.", folder.display());
    }
    let program = program.as_ref();
    let path = find_program(program, environment, folder)
        .with_context(|| format!("{} was not found on the PATH.", program.display()))?;
    let mut command = Command::new(path);
    command.env_clear().envs(environment.iter()).current_dir(folder);
    platform::detach(&mut command);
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
    pub family: Family,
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
