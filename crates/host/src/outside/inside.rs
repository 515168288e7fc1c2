//! `janus outside`, which git and the agent CLIs run in the isolation to have the host do a task.

use std::path::Path;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use janus_git::Git;
use janus_protocol::Body;
use janus_protocol::wire::{Reader, Writer};
use janus_sys::{Confinement, Stream};
use tokio::io::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf, empty, stdin, stdout,
};

use super::wire::{Answer, CONTACT, Call, Contact, DATA, PIECE_BYTES, Task};
use super::{lfs_agent, remote_helper};

pub const ROLE: &str = "outside";

/// The host has said why a task failed, and these were its last words.
#[derive(Debug)]
struct Failed(String);

impl std::fmt::Display for Failed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub async fn run(folder: &Path, words: &[&str]) -> Result<()> {
    match play(folder, words).await {
        Err(error) if error.is::<Failed>() => std::process::exit(1),
        result => result,
    }
}

async fn play(folder: &Path, words: &[&str]) -> Result<()> {
    match words {
        ["remote", number, ..] => remote_helper::run(folder, number.parse()?).await,
        ["lfs", number] => lfs_agent::run(folder, number.parse()?).await,
        ["helper", name] => {
            perform(folder, Task::Helper { name: (*name).into() }, empty(), stdout()).await
        }
        ["sign", "-Y", "sign", .., file] => {
            let (object, mut signature) = (std::fs::read(file)?, Vec::new());
            perform(folder, Task::Sign, &object[..], &mut signature).await?;
            Ok(std::fs::write(format!("{file}.sig"), signature)?)
        }
        ["sign", rest @ ..] if rest.contains(&"-bsau") => {
            perform(folder, Task::Sign, stdin(), stdout()).await
        }
        // Checking a signature needs no private key, so the real program does that here.
        ["sign", rest @ ..] => {
            let program = if rest.first() == Some(&"-Y") { "ssh-keygen" } else { "gpg" };
            let status = std::process::Command::new(program).args(rest).status()?;
            std::process::exit(status.code().unwrap_or(1))
        }
        _ => bail!("Only Janus's own settings run this."),
    }
}

/// Returns git in the repository whose git has started this process.
pub(super) fn own_git() -> Result<Git> {
    let (here, environment) = (std::env::current_dir()?, janus_sys::own_environment());
    Ok(Git::new(&here, &environment, Confinement::Account).without_syncing())
}

/// A task that the host has begun.
pub(super) struct Begun {
    reader: Reader<ReadHalf<Stream>>,
    writer: Writer<WriteHalf<Stream>>,
}

pub(super) async fn perform(
    folder: &Path,
    task: Task,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
) -> Result<()> {
    begin(folder, task).await?.context("The host declined.")?.finish(input, output).await
}

/// Returns nothing if the host declines.
pub(super) async fn begin(folder: &Path, task: Task) -> Result<Option<Begun>> {
    let reach = async {
        let Contact { address, secret } =
            serde_json::from_slice(&std::fs::read(folder.join(CONTACT))?)?;
        anyhow::Ok((janus_sys::connect(&address).await?, secret))
    };
    let (stream, secret) = reach
        .await
        .context("Janus does this outside the workspace, and cannot be reached from here")?;
    let (input, output) = tokio::io::split(stream);
    let mut begun = Begun { reader: Reader::new(input), writer: Writer::new(output) };
    begun.writer.message(&Call { secret, task }).await?;
    let answer = next_answer(&mut begun.reader, tokio::io::sink()).await?;
    Ok(matches!(answer, Answer::Begun).then_some(begun))
}

impl Begun {
    pub(super) async fn finish(
        mut self,
        mut input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
    ) -> Result<()> {
        let sending = async {
            let (mut buffer, mut length) = (vec![0; PIECE_BYTES], 1);
            while length > 0 {
                length = input.read(&mut buffer).await?;
                let bytes = Bytes::copy_from_slice(&buffer[..length]);
                // A host that needs no more says how the task ended.
                if self.writer.send(Body::Terminal { stream: DATA, bytes }).await.is_err() {
                    break;
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            answer = next_answer(&mut self.reader, output) => answer.map(drop),
            failure = sending => failure,
        }
    }
}

/// Passes on what the host prints until it answers.
async fn next_answer(
    reader: &mut Reader<ReadHalf<Stream>>,
    mut output: impl AsyncWrite + Unpin,
) -> Result<Answer> {
    let mut last_words = Bytes::new();
    loop {
        match reader.next().await?.context("Janus's host has ended.")?.body {
            Body::Terminal { stream: DATA, bytes } => {
                output.write_all(&bytes).await?;
                output.flush().await?;
            }
            Body::Terminal { bytes, .. } => {
                std::io::Write::write_all(&mut std::io::stderr(), &bytes)?;
                last_words = bytes;
            }
            body => match body.parse()? {
                Answer::Ended { succeeded: false } => {
                    bail!(Failed(String::from_utf8_lossy(&last_words).trim().into()))
                }
                answer => return Ok(answer),
            },
        }
    }
}
