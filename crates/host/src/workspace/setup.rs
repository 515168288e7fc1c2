//! Runs a project's set-up command in a new clone.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use janus_git::Git;
use janus_harness::Needs;
use janus_home::login::Login;
use janus_protocol::Environment;
use janus_protocol::link::SetUpStep;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdout};
use tokio::time::{Instant, sleep_until};

use super::{Enclosed, Joined, Workspace};

const OUTPUT_BYTES: usize = 32 << 10;
/// A job that the command left running may hold its output open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

pub struct SetUp {
    child: Child,
    output: ChildStdout,
    ended: Option<Instant>,
    _network: Joined,
}

/// Starts the project's command if it has not begun, and returns its next output or its end.
pub async fn set_up(
    workspace: &Workspace,
    login: &Login,
    environment: Option<Environment>,
) -> Result<SetUpStep> {
    let mut running = workspace.set_up.lock().await;
    let SetUp { child, output, ended, .. } = match &mut *running {
        Some(running) => running,
        None => {
            let script =
                workspace.project.setup.as_deref().context("The project has no set-up command.")?;
            let mut environment = login.given_or_fresh(environment, &mut Vec::new()).await;
            environment.retain(|name| !Git::points_at_a_repository(name));
            let enclose = || workspace.enclose_program(&environment, &mut Needs::default(), false);
            let Enclosed { mut confinement, environment, .. } =
                tokio::task::block_in_place(enclose)?;
            let _network =
                workspace.join_network_with_proxies(&mut confinement, &environment).await?;
            let mut command =
                janus_sys::command("sh", &environment, &workspace.path(), &confinement)?;
            command
                .args(["-c", &format!("exec 2>&1\n{script}")])
                .stdin(Stdio::null())
                .stdout(Stdio::piped());
            let mut child = confinement.spawn(&mut command)?;
            running.insert(SetUp {
                output: child.stdout.take().context("no pipe")?,
                child,
                ended: None,
                _network,
            })
        }
    };
    let mut bytes = vec![0; OUTPUT_BYTES];
    let is_over = async {
        let _ = child.wait().await;
        sleep_until(*ended.get_or_insert_with(Instant::now) + LAST_OUTPUT).await;
    };
    let length = tokio::select! {
        length = output.read(&mut bytes) => length?,
        () = is_over => 0,
    };
    if length > 0 {
        return Ok(SetUpStep::Output { text: String::from_utf8_lossy(&bytes[..length]).into() });
    }
    let status = child.wait().await?;
    if let Some(SetUp { mut output, .. }) = running.take() {
        tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
    }
    Ok(SetUpStep::Ended { problem: (!status.success()).then(|| status.to_string()) })
}
