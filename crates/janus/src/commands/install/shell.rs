//! A shell on the other machine that runs one step after another, so that ssh signs in only once.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::{Address, login};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::commands::over_ssh;

const LOOP: &str = r#"while IFS= read -r step; do eval "$step"; done"#;
/// A step's answer follows this, since the machine's start-up files may print too.
const MARK: &str = "JANUS_STEP:";

pub struct Shell {
    address: Address,
    ssh: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

pub fn quoted(word: &str) -> Result<String> {
    ensure!(!word.contains(char::is_control), "The name {word:?} cannot be used.");
    Ok(shlex::try_quote(word)?.into())
}

impl Shell {
    pub async fn open(address: &Address) -> Result<Self> {
        let mut ssh = over_ssh::start(address, &login::with_login_path(LOOP)).await?;
        let (input, output) = ssh.stdin.take().zip(ssh.stdout.take()).context("no pipe")?;
        Ok(Self { address: address.clone(), ssh, input, output: BufReader::new(output) })
    }

    /// Returns the first line that the command prints, or nothing if it fails. Its errors show here.
    pub async fn ask(&mut self, command: &str) -> Result<Option<String>> {
        self.send(&format!(
            r#"said=$({{ {command}; }} </dev/null); printf '\n{MARK}%s %s\n' $? "$said""#
        ))
        .await;
        let answer = self.answer().await?;
        Ok(answer.strip_prefix("0 ").map(String::from))
    }

    /// Makes a folder that goes when this shell ends, however it ends, and returns its quoted path.
    pub async fn scratch_in(&mut self, folder: &str) -> Result<String> {
        let make = format!("mkdir -p {0} && mktemp -d {0}/.janus-install.XXXXXX", quoted(folder)?);
        let made = self.ask(&make).await?.with_context(|| format!("Cannot write in {folder}."))?;
        let scratch = quoted(&made)?;
        self.send(&format!(
            r#"scratch={scratch}; trap 'rm -rf "$scratch"' EXIT; trap exit HUP INT TERM PIPE"#
        ))
        .await;
        Ok(scratch)
    }

    /// `target` is quoted. The shell ends if the file cannot be written, since it would otherwise take
    /// the rest of it for commands.
    pub async fn upload(&mut self, file: &Path, target: &str) -> Result<()> {
        let bytes = tokio::fs::read(file)
            .await
            .with_context(|| format!("Cannot read {}", file.display()))?;
        self.send(&format!(r"head -c {} > {target} || exit; printf '\n{MARK}\n'", bytes.len()))
            .await;
        let _ = self.input.write_all(&bytes).await;
        self.answer().await?;
        let sum = format!("sha256sum < {target} 2>/dev/null || shasum -a 256 < {target}");
        let theirs = self
            .ask(&sum)
            .await?
            .context("Neither sha256sum nor shasum is there, to check what arrived.")?;
        let own = hex::encode(Sha256::digest(&bytes));
        ensure!(theirs.starts_with(&own), "What arrived differs from what was sent. Try again.");
        Ok(())
    }

    /// Returns once the shell has cleaned up.
    pub async fn close(mut self) {
        drop(self.input);
        let _ = self.ssh.wait().await;
    }

    /// If ssh has ended, the wait for the answer says so.
    async fn send(&mut self, line: &str) {
        let _ = self.input.write_all(format!("{line}\n").as_bytes()).await;
    }

    async fn answer(&mut self) -> Result<String> {
        loop {
            let mut line = Vec::new();
            if self.output.read_until(b'\n', &mut line).await? == 0 {
                let (host, destination) = (self.address.host(), self.address.destination());
                bail!(
                    "The session on {host} has ended. See what is said above, and check that `ssh {destination}` signs you in."
                );
            } else if let Some(answer) =
                String::from_utf8_lossy(&line).trim_end_matches('\n').strip_prefix(MARK)
            {
                return Ok(answer.into());
            }
        }
    }
}
