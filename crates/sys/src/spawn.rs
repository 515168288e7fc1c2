//! The one door through which Janus starts a process.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_protocol::Environment;
use tokio::process::Command;

use crate::platform;

/// What a process may reach.
#[derive(Clone, Debug)]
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

pub fn find_program(
    name: impl AsRef<OsStr>,
    environment: &Environment,
    folder: &Path,
) -> Option<PathBuf> {
    which::which_in(name, environment.get("PATH"), folder).ok()
}

/// Hands a file to the desktop's program for it.
pub fn open_on_desktop(path: &Path, environment: &Environment) -> Result<()> {
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = command(opener, environment, Path::new("/"), &Confinement::Account)?;
    command.arg(path).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}
