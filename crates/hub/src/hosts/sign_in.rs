//! Signing in with ssh: its questions show in a pane, until the far side greets or ssh ends.

use std::time::Duration;

use anyhow::Result;
use bytes::BytesMut;
use janus_protocol::{Address, Size, VERSION, login, relay};
use janus_screen::Screen;
use janus_sys::{Output, Process, Pty};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::Pane;

pub const READ_BYTES: usize = 64 << 10;
const MAX_NOISE_BYTES: usize = 1 << 20;
const LAST_WORDS: Duration = Duration::from_millis(200);
const SSH_ITSELF_FAILED: i32 = 255;
pub const ENDED_EARLY: &str = "The remote session ended before the workspace was ready.";

#[derive(Debug)]
pub struct OtherVersion(pub u32, pub Address);

impl std::fmt::Display for OtherVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "Remote janus speaks protocol version {}; this one speaks {VERSION}. \
             Update janus so both hosts match. {}",
            self.0,
            login::install_advice(&self.1)
        )
    }
}

pub struct SignIn<'a> {
    pty: &'a Pty,
    pane: &'a Pane,
    is_open: bool,
    /// What ssh has said since the last thing that a person typed, so it holds no echo of a code.
    unprompted: Screen,
    has_typed: bool,
}

impl<'a> SignIn<'a> {
    pub fn new(pty: &'a Pty, pane: &'a Pane) -> Self {
        let unprompted = Screen::new(Size::default(), 0);
        Self { pty, pane, is_open: true, unprompted, has_typed: false }
    }

    /// Returns the far side's version, or `None` if ssh ended first.
    pub async fn until_greeting(
        &mut self,
        output: &mut Output,
        received: &mut BytesMut,
    ) -> Result<Option<u32>> {
        // This is dropped on return, since from then on a Ctrl-C here would end the session.
        let mut keys = self.pane.take_keys();
        let (mut typed, mut noise_bytes) = (Vec::new(), 0);
        loop {
            received.reserve(READ_BYTES);
            tokio::select! {
                read = output.read_buf(received) => {
                    if read? == 0 {
                        return Ok(None);
                    }
                    let (noise, version) = relay::find_greeting(received);
                    noise_bytes += noise.len();
                    anyhow::ensure!(
                        noise_bytes <= MAX_NOISE_BYTES,
                        "The remote printed over 1 MiB before janus answered. \
                         Check its shell's start-up files."
                    );
                    self.show(String::from_utf8_lossy(&noise).replace('\n', "\r\n").as_bytes());
                    if version.is_some() {
                        return Ok(version);
                    }
                }
                said = self.pty.read_ready(READ_BYTES), if self.is_open => self.hear(&said?),
                Some(more) = keys.recv(), if typed.is_empty() => (typed, self.has_typed) = (more, true),
                written = self.pty.write_some(&typed), if !typed.is_empty() => {
                    typed.drain(..written.unwrap_or(typed.len()));
                }
            }
        }
    }

    fn hear(&mut self, said: &[u8]) {
        self.is_open = !said.is_empty();
        self.show(said);
    }

    fn show(&mut self, mut output: &[u8]) {
        self.pane.show(output);
        if self.has_typed {
            self.unprompted = Screen::new(Size::default(), 0);
            let line_end = output.iter().position(|&byte| byte == b'\n');
            self.has_typed = line_end.is_none();
            output = &output[line_end.map_or(output.len(), |end| end + 1)..];
        }
        self.unprompted.feed(output);
    }

    pub async fn explain(&mut self, child: &mut Process, address: &Address) -> String {
        let status = timeout(LAST_WORDS * 10, child.wait()).await;
        let _ = timeout(LAST_WORDS, async {
            while self.is_open {
                let said = self.pty.read_ready(READ_BYTES).await;
                self.hear(&said.unwrap_or_default());
            }
        })
        .await;
        let said = self.unprompted.text();
        let ours = match status.ok().and_then(Result::ok).and_then(|status| status.code()) {
            Some(SSH_ITSELF_FAILED) if !said.is_empty() => String::new(),
            Some(login::NOT_FOUND) => login::not_found(address),
            _ => ENDED_EARLY.into(),
        };
        format!("{said}{ours}").trim().into()
    }
}
