//! One question to `janus` on another machine, over an ssh that prompts on this terminal. It needs
//! no hub and no link.

use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};
use janus_protocol::{Address, login};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::print;

const NO_SSH: &str = "Cannot run ssh. Install the OpenSSH client";

/// Runs the command there, with pipes for its input and output.
pub async fn start(address: &Address, command: &str) -> Result<Child> {
    let mut ssh = Command::new("ssh");
    ssh.args(arguments(address, command).await?).stdin(Stdio::piped()).stdout(Stdio::piped());
    ssh.spawn().context(NO_SSH)
}

/// Runs the command there with this process's input and output, and perhaps its terminal.
pub async fn run(address: &Address, command: &str, has_terminal: bool) -> Result<ExitStatus> {
    let arguments = arguments(address, command).await?;
    let arguments =
        arguments.iter().map(|word| if word == "-T" && has_terminal { "-t" } else { word });
    Command::new("ssh").args(arguments).status().await.context(NO_SSH)
}

async fn arguments(address: &Address, command: &str) -> Result<Vec<String>> {
    janus_hub::ssh_arguments(Command::new("ssh"), address, command).await.context(NO_SSH)
}

/// A job that `janus` does on the other machine.
pub struct Role {
    pub name: &'static str,
    /// The answer follows this text, since the machine's start-up files may print too.
    pub mark: &'static str,
}

impl Role {
    /// Returns `None` if ssh ended without an answer.
    pub async fn ask<Answer: DeserializeOwned>(
        &self,
        address: &Address,
        question: &impl Serialize,
    ) -> Result<Option<Answer>> {
        let mut ssh = start(address, &login::remote_command(self.name)).await?;
        let question = serde_json::to_vec(question)?;
        // If ssh fails before it reads this, its status says why.
        let _ = ssh.stdin.take().context("no pipe")?.write_all(&question).await;
        let output = ssh.wait_with_output().await?;
        let text = String::from_utf8_lossy(&output.stdout);
        let Some(json) = text.lines().find_map(|line| line.strip_prefix(self.mark)) else {
            ensure!(output.status.code() != Some(login::NOT_FOUND), login::not_found(address));
            return Ok(None);
        };
        serde_json::from_str(json).map(Some).with_context(|| {
            format!("Update janus so both hosts match. {}", login::install_advice(address))
        })
    }

    /// Prints the answer, on the other machine.
    pub fn answer(&self, answer: &impl Serialize) -> Result<()> {
        print::text(&format!("\n{}{}", self.mark, serde_json::to_string(answer)?))
    }
}
