//! Starts an ACP agent where its tab's own programs run, and ends all that it started.

use std::convert::Infallible;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use janus_harness::Cli;
use janus_protocol::link::{AcpSpec, Place};
use janus_protocol::{TabId, unique_name};
use janus_sys::ProcessSet;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio_util::sync::CancellationToken;

use super::session::{self, Ends, Plan};
use crate::program::Host;
use crate::program::LaunchContext;
use crate::program::TabSocket;

const LAST_WORDS_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub enum Purpose {
    Tab(TabId),
    /// It only reads what it is given, and so gets no tool and no folder of the user's.
    Advice,
}

/// Returns why it is over.
pub async fn run(
    host: &Arc<Host>,
    purpose: Purpose,
    spec: AcpSpec,
    ends: Ends,
    ending: CancellationToken,
) -> Result<Infallible> {
    let workspace = if let Place::Workspace { id, .. } = spec.place { Some(id) } else { None };
    let processes = ProcessSet::of_tab(TabId::random(), workspace);
    let ended = ending.run_until_cancelled(converse(host, purpose, spec, processes, ends)).await;
    processes.end(None).await?;
    ended.unwrap_or_else(|| Err(anyhow!("It was ended before it had answered.")))
}

async fn converse(
    host: &Arc<Host>,
    purpose: Purpose,
    spec: AcpSpec,
    processes: ProcessSet,
    ends: Ends,
) -> Result<Infallible> {
    let (program, args) =
        spec.command.split_first().context("acp.command in config.yaml is empty.")?;
    let (cli, machine) = (janus_harness::behind(program), &spec.machine);
    let environment = host.login.given_or_fresh(spec.environment, &mut Vec::new()).await;
    let tab = if let Purpose::Tab(tab) = purpose { tab } else { TabId::random() };
    let mut socket = TabSocket::open(host.folder.join(unique_name()), tab)?;
    let mut context =
        LaunchContext::prepare(host, tab, spec.place, environment, cli, &host.home.settings()?)
            .await?;
    if let Purpose::Tab(_) = purpose {
        socket.is_acp = true;
        context.enter_tab(&socket)?;
    } else {
        context.shut_in(host, socket.folder.join("workspaces/empty"), cli)?;
        cli.disarm(&mut context.environment)?;
    }
    context.connect(&mut socket, &[]).await?;
    let tools =
        socket.is_acp.then(|| context.environment.only(|name| name.starts_with("JANUS_TAB_")));
    if janus_sys::find_program(program, &context.environment, &context.folder).is_none() {
        let advice = cli
            .table()
            .install_command
            .filter(|_| cli.name() == program)
            .map_or("Check acp.command in config.yaml.".into(), |command| {
                format!("Install it there with: {command}")
            });
        bail!("{program} is not installed on {machine}. {advice}");
    }

    let mut command =
        janus_sys::command(program, &context.environment, &context.folder, &context.confinement)?;
    command
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = processes
        .spawn(&mut command)
        .with_context(|| format!("Cannot start {program} on {machine}"))?;
    let pipes = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
    let plan = Plan {
        folder: context.folder.clone(),
        resume: spec.resume,
        tools,
        signed_out: signed_out(&spec.name, machine, cli),
    };
    let mut said = Vec::new();
    let error = tokio::select! {
        Err(error) = session::run(pipes, plan, ends) => error,
        never = socket.serve(host.clone()) => match never {},
        never = keep_last_words(child.stderr.take(), &mut said) => match never {},
    };
    let said = context.mask.text(String::from_utf8_lossy(&said).trim());
    Err(if error.is::<session::Refused>() {
        error
    } else {
        anyhow!("{} on {machine} has stopped: {error:#}\n{said}", spec.name)
    })
}

fn signed_out(name: &str, machine: &str, cli: &dyn Cli) -> String {
    let token = cli.table().token.map(|token| {
        format!(", or forward a key to workspaces with `janus token set {}`", token.name())
    });
    format!("{name} is not signed in on {machine}. Sign in there{}.", token.unwrap_or_default())
}

async fn keep_last_words(mut errors: Option<ChildStderr>, said: &mut Vec<u8>) -> Infallible {
    while let Some(errors) = &mut errors
        && errors.read_buf(said).await.is_ok_and(|length| length > 0)
    {
        said.drain(..said.len().saturating_sub(LAST_WORDS_BYTES));
    }
    std::future::pending().await
}
