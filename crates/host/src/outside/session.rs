//! The host's end of one task.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use janus_protocol::Body;
use janus_protocol::wire::{Reader, Writer};
use janus_sys::Stream;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use super::wire::{Answer, COMPLAINTS, DATA, PIECE_BYTES};

pub struct Session {
    reader: Mutex<Reader<ReadHalf<Stream>>>,
    writer: Mutex<Writer<WriteHalf<Stream>>>,
}

impl Session {
    pub fn new(reader: Reader<ReadHalf<Stream>>, writer: Writer<WriteHalf<Stream>>) -> Self {
        Self { reader: reader.into(), writer: writer.into() }
    }

    pub async fn answer(&self, answer: Answer) -> Result<()> {
        Ok(self.writer.lock().await.message(&answer).await?)
    }

    pub async fn print(&self, text: &str) -> Result<()> {
        self.send(DATA, text.as_bytes()).await
    }

    pub async fn complain(&self, text: &[u8]) -> Result<()> {
        self.send(COMPLAINTS, text).await
    }

    /// Sends all that can be read as one of the program's two outputs.
    pub async fn send(&self, stream: u32, mut from: impl AsyncRead + Unpin) -> Result<()> {
        let mut buffer = vec![0; PIECE_BYTES];
        loop {
            let length = from.read(&mut buffer).await?;
            if length == 0 {
                return Ok(());
            }
            let bytes = Bytes::copy_from_slice(&buffer[..length]);
            self.writer.lock().await.send(Body::Terminal { stream, bytes }).await?;
        }
    }

    /// Copies the program's input to its end, and closes `to`.
    pub async fn receive(&self, mut to: impl AsyncWrite + Unpin, max_bytes: u64) -> Result<()> {
        let (mut reader, mut total) = (self.reader.lock().await, 0);
        loop {
            let frame = reader.next().await?.context("the program has gone")?;
            let Body::Terminal { bytes, .. } = frame.body else { continue };
            total += bytes.len() as u64;
            ensure!(total <= max_bytes, "that is too large");
            if bytes.is_empty() {
                return Ok(());
            }
            to.write_all(&bytes).await?;
        }
    }

    /// Joins the program to the child until that ends. Returns whether it succeeded.
    pub async fn join(&self, mut child: Child) -> Result<bool> {
        let input = child.stdin.take().context("no pipe")?;
        let feeding = async {
            self.receive(input, u64::MAX).await?;
            // The child must not outlive the program, which says nothing more until it goes.
            let _ = self.reader.lock().await.next().await;
            anyhow::bail!("the program has gone")
        };
        let reading = self.pass_output(child);
        tokio::pin!(reading);
        tokio::select! {
            biased;
            succeeded = &mut reading => succeeded,
            // If the child has stopped reading, its own words say why.
            Err::<(), _>(error) = feeding => match error.is::<std::io::Error>() {
                true => reading.await,
                false => Err(error),
            },
        }
    }

    /// Passes on all that the child prints. Returns whether it succeeded.
    pub async fn pass_output(&self, mut child: Child) -> Result<bool> {
        let (output, complaints) =
            child.stdout.take().zip(child.stderr.take()).context("no pipe")?;
        tokio::try_join!(self.send(DATA, output), self.send(COMPLAINTS, complaints))?;
        Ok(child.wait().await?.success())
    }
}

pub fn start_piped(command: &mut Command) -> Result<Child> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(piped.kill_on_drop(true).spawn()?)
}
