//! One run of the user's own `ssh`: prompts on a terminal that the tab shows, frames on pipes.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::BytesMut;
use janus_protocol::relay::{self, FromRelay, ToRelay};
use janus_protocol::wire::{QUEUE_FRAMES, Writer};
use janus_protocol::{Address, Body, Codec, Environment, Frame, HostId, Size, VERSION, login};
use janus_sys::{Confinement, Output, ProcessSet, Pty, Spawn, locked};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::Decoder;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Pane;
use super::channel::{Channel, INCOMING_FRAMES};
use super::sign_in::{ENDED_EARLY, OtherVersion, READ_BYTES, SignIn};

/// Each undoes a user setting that would break the stream. All else in their config applies.
const OPTIONS: [&str; 4] =
    ["ClearAllForwardings=yes", "PermitLocalCommand=no", "ControlMaster=no", "LogLevel=INFO"];
/// An older ssh refuses these, so each is passed only if this ssh lists it.
const NEWER_OPTIONS: [(&str, &str); 4] = [
    ("remotecommand", "none"),
    ("sessiontype", "default"),
    ("stdinnull", "no"),
    ("forkafterauthentication", "no"),
];
const REPLACED: &str = "janus was replaced on that machine while it was starting. Try again.";
const CONNECT_TIMEOUT: &str = "ConnectTimeout=20";
pub(super) const JOIN_TIMEOUT: Duration = Duration::from_secs(25);

/// This is told a host's version, and the reason if that is an earlier installation's.
type Waiter = oneshot::Sender<(u32, Option<String>)>;

struct Joined {
    /// There is none if the host is taken to be of this version.
    version: Option<Waiter>,
    arrivals: mpsc::Sender<Result<Body, String>>,
}

struct Channels {
    last_heard: Instant,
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
        let mut sign_in = SignIn::new(&pty, pane);
        match sign_in.until_greeting(&mut output, &mut received).await? {
            Some(VERSION) => {}
            Some(version) => bail!(OtherVersion(version, address.clone())),
            None => bail!(sign_in.explain(&mut child, address).await),
        }

        let (outgoing, queued) = mpsc::channel(QUEUE_FRAMES);
        let channels = Channels { last_heard: Instant::now(), last: 0, joined: HashMap::new() };
        let (channels, ended) = (Arc::new(Mutex::new(channels)), CancellationToken::new());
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

    /// Returns how long ago the last byte came from the relay.
    pub fn silence(&self) -> Duration {
        locked(&self.channels).last_heard.elapsed()
    }

    /// Starts the host if it does not run.
    pub async fn join(self: Arc<Self>, host: HostId) -> Result<Channel> {
        let (waiter, joined) = oneshot::channel();
        let mut channel = self.clone().open_channel(host, Some(waiter)).await?;
        match timeout(JOIN_TIMEOUT, self.ended.run_until_cancelled(joined)).await {
            Ok(Some(Ok((version, upgrade_problem)))) => {
                Ok(Channel { version, upgrade_problem, ..channel })
            }
            // Nothing pings a link that has no channel, so this is the only notice of its silence.
            Err(_) => {
                self.ended.cancel();
                bail!(ENDED_EARLY)
            }
            _ => {
                let reason = channel.incoming.try_recv().ok().and_then(Result::err);
                Err(anyhow!(reason.unwrap_or(ENDED_EARLY.into())))
            }
        }
    }

    /// Does not wait for the relay's answer. A host that has never run is started from the relay's
    /// own program, so its version is known.
    pub async fn join_new(self: Arc<Self>, host: HostId) -> Result<Channel> {
        self.open_channel(host, None).await
    }

    async fn open_channel(
        self: Arc<Self>,
        host: HostId,
        version: Option<Waiter>,
    ) -> Result<Channel> {
        let (arrivals, incoming) = mpsc::channel(INCOMING_FRAMES);
        let number = {
            let mut channels = locked(&self.channels);
            channels.last = channels.last.checked_add(1).context("too many channels")?;
            let number = channels.last;
            channels.joined.insert(number, Joined { version, arrivals });
            number
        };
        let outgoing = self.outgoing.clone();
        let _ = outgoing.send(Body::control(&ToRelay::Join { channel: number, host }).into()).await;
        let (version, carrier) = (VERSION, Some(self));
        Ok(Channel { version, upgrade_problem: None, number, outgoing, incoming, carrier })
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
    words.extend(arguments(ssh, address, &login::remote_command("remote-serve")).await?);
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

/// Returns the arguments that make `ssh` run the command at the address. It is first asked what
/// it supports.
pub async fn arguments(mut ssh: Command, address: &Address, command: &str) -> Result<Vec<String>> {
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
    // ssh's timeout also runs while a proxy command or a jump host waits for a person.
    let is_proxied = value_of("proxycommand").or(value_of("proxyjump")).is_some();
    let needs_timeout = !is_proxied && value_of("connecttimeout") == Some("none");
    let patience = needs_timeout.then_some(CONNECT_TIMEOUT);
    let options = OPTIONS.into_iter().chain(patience).map(String::from).chain(newer);
    let target = ["-T", "--", address.destination(), command].map(String::from);
    Ok(options.flat_map(|option| ["-o".into(), option]).chain(target).collect())
}

async fn route(
    mut output: Output,
    mut received: BytesMut,
    channels: &Mutex<Channels>,
) -> Result<()> {
    let mut payload = BytesMut::new();
    loop {
        let known_bytes = payload.len();
        relay::sift(&mut received, &mut payload);
        if payload.len() > known_bytes {
            locked(channels).last_heard = Instant::now();
        }
        while let Some(Frame { channel, body }) = Codec.decode(&mut payload)? {
            let (arrivals, arrival) = match channel {
                0 => match body.parse()? {
                    FromRelay::Joined { channel, version, upgrade_problem } => {
                        let mut channels = locked(channels);
                        let Some(joined) = channels.joined.get_mut(&channel) else { continue };
                        if let Some(waiter) = joined.version.take() {
                            let _ = waiter.send((version, upgrade_problem));
                        } else if version != VERSION {
                            let _ = joined.arrivals.try_send(Err(REPLACED.into()));
                        }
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
        received.reserve(READ_BYTES);
        if output.read_buf(&mut received).await? == 0 {
            return Ok(());
        }
    }
}
