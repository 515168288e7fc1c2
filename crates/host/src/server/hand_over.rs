//! A host makes way for that of a newly installed program.
//!
//! Its terminals stand still and write all that they know. If the new program can read that, this
//! one exits, and the next starts just as it would after a crash.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_home::Home;
use janus_protocol::HostId;
use janus_protocol::link::calls::Done;
use janus_sys::{Confinement, Invocation, daemon, keeper};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::terminal::{Order, Pause};
use crate::{keeping, tabs};

pub const CHECK_ROLE: &str = "host-check";
pub const REVIVAL_ROLE: &str = "host-revive";
/// The check prints this, since any other program might exit well too.
const READY: &str = "ready to take over";
const PAUSE_TIMEOUT: Duration = Duration::from_secs(5);
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the command by which a keeper has this program bring the next host.
pub fn revival(program: &Path, id: HostId) -> Invocation {
    Invocation::of_janus(program, &[REVIVAL_ROLE, &id.to_string()])
}

/// Returns only if this host goes on.
pub async fn hand_over(server: Arc<Server>, program: PathBuf) -> Result<Done> {
    if daemon::is_own_program(&program) {
        return Ok(Done {});
    }
    let _turn = server.handing_over.lock().await;
    let resumed = CancellationToken::new();
    let _resume_on_return = resumed.drop_guard_ref();
    let pausing = timeout(PAUSE_TIMEOUT, pause(&server, &resumed));
    pausing.await.ok().context("a tab is still starting")??;
    let checking = timeout(CHECK_TIMEOUT, run_check(&server, &program));
    let checked = checking.await.ok().context("it did not answer").flatten();
    checked.context("the new one does not start")?;
    server.host.keeper.appoint(revival(&program, server.host.id)).await;
    // Whatever this process would tidy up on its way out is still in use.
    std::process::exit(0)
}

async fn pause(server: &Server, resumed: &CancellationToken) -> Result<()> {
    let mut answers = Vec::new();
    let order = || {
        let (paused, answer) = oneshot::channel();
        answers.push(answer);
        Order::Pause(Pause { paused, resumed: resumed.clone() })
    };
    server.tabs.order_all(order).await;
    for answer in answers {
        // A tab that has closed meanwhile needs nothing.
        answer.await.unwrap_or(Ok(()))?;
    }
    Ok(())
}

async fn run_check(server: &Server, program: &Path) -> Result<()> {
    let (host, environment) = (&server.host, janus_sys::own_environment());
    let mut command =
        janus_sys::command(program, &environment, &host.folder, &Confinement::Account)?;
    command.args([CHECK_ROLE, &host.id.to_string()]).stdin(Stdio::null()).kill_on_drop(true);
    let output = command.output().await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.stdout.trim_ascii() == READY.as_bytes(),
        "{}",
        complaint.lines().next().map_or(janus_sys::describe_exit(output.status), Into::into)
    );
    Ok(())
}

/// The new program's side. It reads all that the keeper holds, and returns what it is to print.
pub async fn check_take_over(home: &Home, id: HostId) -> Result<&'static str> {
    let deposits = keeper::look_into(home.host(id).join(keeping::FOLDER)).await?;
    deposits.into_iter().try_for_each(tabs::check).map(|()| READY)
}
