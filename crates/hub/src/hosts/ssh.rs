//! One run of the user's own `ssh`: prompts on a terminal that the tab shows, frames on pipes.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::BytesMut;
use janus_protocol::relay::{self, FromRelay, ToRelay};
use janus_protocol::wire::{QUEUE_FRAMES, Writer};
use janus_protocol::{Address, Body, Codec, Environment, Frame, HostId, Size, VERSION, login};
use janus_screen::Screen;
use janus_sys::{Confinement, Output, Process, ProcessSet, Pty, Spawn, locked};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::Decoder;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Channel, INCOMING_FRAMES};
use crate::pane::Pane;

/// Each undoes a user setting that would break the stream. All else in their config applies.
const OPTIONS: [&str; 5] = [
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "ControlMaster=no",
    "LogLevel=INFO",
];
/// An ssh older than 8.7 refuses these, so each is passed only if this ssh lists it.
const NEWER_OPTIONS: [(&str, &str); 3] =
    [("sessiontype", "default"), ("stdinnull", "no"), ("forkafterauthentication", "no")];
const CONNECT_TIMEOUT: &str = "ConnectTimeout=20";
const READ_BYTES: usize = 64 << 10;
const MAX_NOISE_BYTES: usize = 1 << 20;
const LAST_WORDS: Duration = Duration::from_millis(200);
const SSH_ITSELF_FAILED: i32 = 255;
const JOIN_TIMEOUT: Duration = Duration::from_secs(25);

struct Joined {
    version: Option<oneshot::Sender<u32>>,
    arrivals: mpsc::Sender<Result<Body, String>>,
}

#[derive(Default)]
struct Channels {
    last: u16,
    joined: HashMap<u16, Joined>,
}

/// Dropping it ends ssh.
pub struct Ssh {
    outgoing: mpsc::Sender<Frame>,
    channels: Arc<Mutex<Channels>>,
    pub ended: CancellationToken,
    _end_on_drop: DropGuard,
}

impl Ssh {
    /// Returns once the far side has greeted. There is no deadline, since a person may be typing.
    pub async fn sign_in(
        address: &Address,
        environment: &Environment,
        pane: &Pane,
        may_share: bool,
    ) -> Result<Arc<Self>> {
        let (pty, tty) = Pty::open(Size::default())?;
        let mut child = command(address, environment, may_share).await?.on(tty)?;
        janus_sys::give_short_turns(child.id());
        let (input, mut output) = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
        let mut received = BytesMut::new();
        let mut sign_in = SignIn {
            pty: &pty,
            pane,
            is_open: true,
            unprompted: Screen::new(Size::default(), 0),
            has_typed: false,
        };
        match sign_in.until_greeting(&mut output, &mut received).await? {
            Some(VERSION) => {}
            Some(version) => bail!(OtherVersion(version)),
            None => bail!(sign_in.explain(&mut child, address).await),
        }

        let (outgoing, queued) = mpsc::channel(QUEUE_FRAMES);
        let (channels, ended) = (Arc::<Mutex<Channels>>::default(), CancellationToken::new());
        let ssh = Self {
            outgoing,
            channels: channels.clone(),
            ended: ended.clone(),
            _end_on_drop: ended.clone().drop_guard(),
        };
        tokio::spawn(async move {
            // ssh stalls if its terminal is not read, and ends if it is closed.
            let drain = async {
                while pty.read_ready(READ_BYTES).await.is_ok_and(|bytes| !bytes.is_empty()) {}
                std::future::pending().await
            };
            tokio::select! {
                _ = route(output, received, &channels) => {}
                _ = Writer::new(input).drain(queued) => {}
                () = drain => {}
                () = ended.cancelled() => {}
            }
            ended.cancel();
            locked(&channels).joined.clear();
            drop(child);
        });
        Ok(Arc::new(ssh))
    }

    /// Starts the host if it does not run.
    pub async fn join(self: Arc<Self>, host: HostId) -> Result<Channel> {
        let (version, joined) = oneshot::channel();
        let (arrivals, mut incoming) = mpsc::channel(INCOMING_FRAMES);
        let number = {
            let mut channels = locked(&self.channels);
            channels.last = channels.last.checked_add(1).context("too many channels")?;
            let number = channels.last;
            channels.joined.insert(number, Joined { version: Some(version), arrivals });
            number
        };
        let _ = self
            .outgoing
            .send(Body::control(&ToRelay::Join { channel: number, host }).into())
            .await;
        match timeout(JOIN_TIMEOUT, self.ended.run_until_cancelled(joined)).await {
            Ok(Some(Ok(version))) => Ok(Channel {
                version,
                number,
                outgoing: self.outgoing.clone(),
                incoming,
                carrier: Some(self),
            }),
            // Nothing pings a link that has no channel, so this is the only notice of its silence.
            Err(_) => {
                self.ended.cancel();
                bail!(ENDED_EARLY)
            }
            _ => Err(anyhow!(
                incoming.try_recv().ok().and_then(Result::err).unwrap_or(ENDED_EARLY.into())
            )),
        }
    }
}

pub const ENDED_EARLY: &str = "The remote session ended before the workspace was ready.";

#[derive(Debug)]
pub struct OtherVersion(pub u32);

impl std::fmt::Display for OtherVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "Remote janus speaks protocol version {}; this one speaks {VERSION}. Update janus so both hosts match.",
            self.0
        )
    }
}

/// `may_share` lets ssh use a ControlMaster that the user has running.
async fn command(address: &Address, environment: &Environment, may_share: bool) -> Result<Spawn> {
    let mut environment = environment.clone();
    environment.set("SSH_ASKPASS_REQUIRE", "never");
    let home = environment
        .text("HOME")
        .map(Path::new)
        .filter(|home| home.is_dir())
        .unwrap_or(Path::new("/"));
    let ssh = janus_sys::command("ssh", &environment, home, &Confinement::Account)
        .context("Install the OpenSSH client")?;
    let mut words = vec!["ssh".to_owned()];
    words.extend((!may_share).then(|| "-oControlPath=none".into()));
    words.extend(arguments(ssh, address, "remote-serve").await?);
    let (folder, processes) =
        (home.into(), ProcessSet::of_tab(janus_protocol::TabId::random(), None));
    Ok(Spawn {
        words,
        environment,
        folder,
        confinement: Confinement::Account,
        processes,
        is_piped: true,
    })
}

/// What makes `ssh` run `janus <role>` at the address. It is first asked what it supports.
pub async fn arguments(mut ssh: Command, address: &Address, role: &str) -> Result<Vec<String>> {
    let settings = ssh
        .args(["-G", "--", address.destination()])
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await?;
    let settings = String::from_utf8_lossy(&settings.stdout);
    let value_of =
        |name: &str| settings.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    let newer = NEWER_OPTIONS
        .iter()
        .filter(|(name, _)| value_of(name).is_some())
        .map(|(name, value)| format!("{name}={value}"));
    let patience = (value_of("connecttimeout") == Some("none")).then_some(CONNECT_TIMEOUT);
    let options = OPTIONS.into_iter().chain(patience).map(String::from).chain(newer);
    let target =
        ["-T", "--", address.destination(), &login::remote_command(role)].map(String::from);
    Ok(options.flat_map(|option| ["-o".into(), option]).chain(target).collect())
}

struct SignIn<'a> {
    pty: &'a Pty,
    pane: &'a Pane,
    is_open: bool,
    /// What ssh has said since the last thing that a person typed, so it holds no echo of a code.
    unprompted: Screen,
    has_typed: bool,
}

impl SignIn<'_> {
    /// The far side's version, or `None` if ssh ended first.
    async fn until_greeting(
        &mut self,
        output: &mut Output,
        received: &mut BytesMut,
    ) -> Result<Option<u32>> {
        // Dropped on return: from then on a Ctrl-C here would end the session.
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
                    anyhow::ensure!(noise_bytes <= MAX_NOISE_BYTES, "The remote printed over 1 MiB before janus answered. Check its shell's start-up files.");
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

    async fn explain(&mut self, child: &mut Process, address: &Address) -> String {
        let status = timeout(LAST_WORDS * 10, child.wait()).await;
        let _ = timeout(LAST_WORDS, async {
            while self.is_open {
                let said = self.pty.read_ready(READ_BYTES).await;
                self.hear(&said.unwrap_or_default());
            }
        })
        .await;
        let (said, host) = (self.unprompted.text(), address.host());
        let ours = match status.ok().and_then(Result::ok).and_then(|status| status.code()) {
            Some(SSH_ITSELF_FAILED) if !said.is_empty() => String::new(),
            Some(login::NOT_FOUND) => format!(
                "janus was not found on {host}. Install it there, on the PATH of an interactive login."
            ),
            _ => ENDED_EARLY.into(),
        };
        format!("{said}{ours}").trim().into()
    }
}

async fn route(
    mut output: Output,
    mut received: BytesMut,
    channels: &Mutex<Channels>,
) -> Result<()> {
    let mut payload = BytesMut::new();
    loop {
        relay::sift(&mut received, &mut payload);
        while let Some(Frame { channel, body }) = Codec.decode(&mut payload)? {
            let (arrivals, arrival) = match channel {
                0 => match body.parse()? {
                    FromRelay::Joined { channel, version } => {
                        let waiter = locked(channels)
                            .joined
                            .get_mut(&channel)
                            .and_then(|joined| joined.version.take());
                        waiter.map(|waiter| waiter.send(version));
                        continue;
                    }
                    FromRelay::Left { channel, reason } => {
                        let left = locked(channels).joined.remove(&channel);
                        if let Some(left) = left {
                            let _ = left.arrivals.send(Err(reason)).await;
                        }
                        continue;
                    }
                },
                _ => (
                    locked(channels).joined.get(&channel).map(|joined| joined.arrivals.clone()),
                    Ok(body),
                ),
            };
            if let Some(arrivals) = arrivals {
                let _ = arrivals.send(arrival).await;
            }
        }
        received.reserve(READ_BYTES / 4);
        if output.read_buf(&mut received).await? == 0 {
            return Ok(());
        }
    }
}
