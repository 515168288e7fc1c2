//! What a launch would find on this machine, and what to do about each thing that is missing.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use janus_home::Home;
use janus_protocol::{Environment, Token, VERSION};
use janus_secrets::tokens::TokenFiles;
use janus_sys::Confinement;
use janus_sys::isolation::{Method, Remedy};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;
use tokio::time::timeout;

pub use super::finding::{Finding, Verdict};
use super::survey::{self, Survey};
use crate::workspace::Source;

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);
const OLDEST_GIT: (u32, u32) = (2, 31);

#[derive(Serialize, Deserialize)]
pub struct Examination {
    pub protocol: u32,
    pub findings: Vec<Finding>,
}

pub async fn examine(
    home: &Home,
    repository: Option<&str>,
    environment: &Environment,
) -> Examination {
    let own = format!("{} (protocol {VERSION})", env!("CARGO_PKG_VERSION"));
    let git = version("git", "--version", environment).await.and_then(new_enough);
    let git = Finding::of("git", git, Verdict::Broken);
    let mut findings =
        vec![Finding::new("janus", Verdict::Fine, own), git.advising("Install git 2.31 or newer.")];
    findings.push(Finding::of(
        "settings",
        home.settings().map(|_| home.path().display().to_string()),
        Verdict::Broken,
    ));

    let source = Source::find(repository, environment).await;
    let project = source.as_ref().ok().map(|source| source.git.clone());
    let described =
        source.as_ref().map(|source| format!("{}, with origin {}", source.root, source.origin()));
    let described = described.map_err(|error| anyhow!("{error:#}"));
    findings.push(match repository {
        Some(_) => Finding::of("repository", described, Verdict::Broken).advising(
            "A workspace needs a clone that has a commit and an origin remote. Make one with git \
             clone.",
        ),
        None => Finding::of("repository", described, Verdict::Absent)
            .advising("Launch with --here, or name a clone's path in the address."),
    });

    let mut agents = JoinSet::new();
    for (place, cli) in janus_harness::KNOWN.into_iter().enumerate() {
        let environment = environment.clone();
        agents.spawn(async move {
            let finding = Finding::of(
                cli.name(),
                version(cli.name(), "--version", &environment).await,
                Verdict::Absent,
            );
            (
                place,
                finding.advising(format!(
                    "To use it: {}",
                    cli.table().install_command.unwrap_or_default()
                )),
            )
        });
    }
    let mut agents = agents.join_all().await;
    agents.sort_by_key(|(place, _)| *place);
    let is_installed = |(_, finding): &&(usize, Finding)| finding.verdict == Verdict::Fine;
    let installed: Vec<_> =
        agents.iter().filter(is_installed).map(|(place, _)| janus_harness::KNOWN[*place]).collect();
    let Survey { isolation, network, granted, sign_ins, left_out } =
        survey::take(home, source.ok(), &installed, environment).await;
    findings.extend([isolation].into_iter().chain(network));
    for (_, finding) in agents {
        let sign_in = sign_ins
            .iter()
            .find(|(name, _)| *name == finding.subject)
            .map(|(_, sign_in)| sign_in.clone());
        findings.extend([finding].into_iter().chain(sign_in));
    }
    for name in Token::ALL {
        findings.push(token(&TokenFiles { home, project: project.as_ref() }, name).await);
    }
    findings.extend(granted.into_iter().chain(left_out));
    Examination { protocol: VERSION, findings }
}

fn new_enough(version: String) -> Result<String> {
    ensure!(
        janus_git::parse_version(&version).is_none_or(|own| own >= OLDEST_GIT),
        "{version} is too old"
    );
    Ok(version)
}

pub async fn ssh(environment: &Environment) -> Finding {
    Finding::of("ssh", version("ssh", "-V", environment).await, Verdict::Absent)
        .advising("For remote tabs, install the OpenSSH client.")
}

pub async fn token(files: &TokenFiles<'_>, token: Token) -> Finding {
    let subject = format!("{} token", token.name());
    match files.find(token).await.transpose() {
        Some(found) => Finding::of(
            &subject,
            found.map(|found| found.path.display().to_string()),
            Verdict::Broken,
        ),
        None => Finding::new(
            &subject,
            Verdict::Absent,
            format!("none; `janus token set {}` stores one", token.name()),
        ),
    }
}

async fn version(program: &str, option: &str, environment: &Environment) -> Result<String> {
    let mut command =
        janus_sys::command(program, environment, Path::new("/"), &Confinement::Account)?;
    let output = command.arg(option).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(VERSION_TIMEOUT, output).await.context("it does not answer")??;
    let text = String::from_utf8_lossy(if output.stdout.is_empty() {
        &output.stderr
    } else {
        &output.stdout
    });
    let line = text.lines().next().unwrap_or_default().to_owned();
    ensure!(output.status.success(), "it does not run: {line}");
    Ok(line)
}

/// Returns what stands between this machine and whole isolation. This blocks.
pub fn remedy(home: &Home) -> Option<Remedy> {
    match crate::isolation::find_method(home) {
        Some(method) if method.can_cut_network() => janus_sys::network::obstacle(&method, false),
        _ => Some(Method::advice()),
    }
}
