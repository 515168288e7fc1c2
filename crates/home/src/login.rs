//! The environment of a fresh interactive login, learnt by running one.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use janus_protocol::login::{PATIENCE_SECONDS, PROBE_VARIABLES, probe_input};
use janus_protocol::{Environment, TabId};
use janus_sys::{Confinement, ProcessSet};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::sync::Mutex;
use tokio::time::timeout;

const MARK: &str = "JANUS_ENVIRONMENT:";
const OWN_PROGRAM: &str = "JANUS_PROGRAM";
/// Tabs that start together share one login.
const FRESH_FOR: Duration = Duration::from_secs(5);
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// What `janus print-environment` prints inside the login.
pub fn report() -> Result<String> {
    Ok(format!("\n{MARK}{}", serde_json::to_string(&janus_sys::own_environment())?))
}

pub struct Login {
    /// What the login starts from.
    base: Environment,
    latest: Mutex<Option<(Instant, Result<Environment, String>)>>,
}

impl Login {
    pub fn new(base: Environment) -> Self {
        Self { base, latest: Mutex::default() }
    }

    pub async fn environment(&self, notices: &mut Vec<String>) -> Environment {
        if let Some(known) = janus_sys::login_environment() {
            return known;
        }
        let mut latest = self.latest.lock().await;
        let (at, probed) = match latest.take().filter(|(at, _)| at.elapsed() < FRESH_FOR) {
            Some(fresh) => fresh,
            None => {
                let probed = probe(self.base.clone()).await.map_err(|error| format!("{error:#}"));
                (Instant::now(), probed)
            }
        };
        *latest = Some((at, probed.clone()));
        probed.unwrap_or_else(|reason| {
            notices.push(format!(
                "login: {reason}, so variables from your start-up files are missing"
            ));
            self.base.clone()
        })
    }

    pub async fn given_or_fresh(
        &self,
        given: Option<Environment>,
        notices: &mut Vec<String>,
    ) -> Environment {
        match given {
            Some(environment) => environment,
            None => self.environment(notices).await,
        }
    }
}

async fn probe(mut environment: Environment) -> Result<Environment> {
    PROBE_VARIABLES.iter().for_each(|(name, value)| environment.set(name, value));
    environment.set(OWN_PROGRAM, janus_sys::daemon::own_program()?);
    let shell = environment.text("SHELL").unwrap_or("/bin/sh");
    let home = Path::new(environment.text("HOME").unwrap_or("/"));
    let question = format!("exec \"${OWN_PROGRAM}\" print-environment");
    // csh is a login shell only when -l is its sole argument.
    let is_csh = shell.ends_with("csh");
    let arguments: &[&str] = if is_csh { &["-l"] } else { &["-l", "-i", "-c", &question] };
    let mut command = janus_sys::command(shell, &environment, home, &Confinement::Account)?;
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let processes = ProcessSet::of_tab(TabId::random(), None);
    let mut child = processes.spawn(&mut command)?;
    let input = if is_csh { format!("\n\n\n{question}\n") } else { probe_input(&question) };
    let answer = timeout(Duration::from_secs(PATIENCE_SECONDS), ask(&mut child, &input)).await;
    if answer.is_err() {
        processes.end(child.id()).await?;
    }
    let mut login = answer.ok().context("your shell did not finish starting")??;
    login.retain(|name| {
        name != OWN_PROGRAM && PROBE_VARIABLES.iter().all(|(probe, _)| name != *probe)
    });
    Ok(login)
}

async fn ask(child: &mut Child, input: &str) -> Result<Environment> {
    let _ = child.stdin.take().context("no pipe")?.write_all(input.as_bytes()).await;
    let output = child.stdout.take().context("no pipe")?.take(MAX_OUTPUT_BYTES);
    let mut lines = BufReader::new(output).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        if let Some(json) = line.strip_prefix(MARK.as_bytes()) {
            return Ok(serde_json::from_slice(json)?);
        }
    }
    anyhow::bail!("your shell ended while starting")
}
