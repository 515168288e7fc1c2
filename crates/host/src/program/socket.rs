//! Each tab's own socket, through which `janus` run inside the tab reaches the hub as that tab.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_harness::{Cli, Event, Hook};
use janus_protocol::client::{Call, Reply, Request};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Failure, Secret, TabId, greeting};
use janus_sys::{Listener, Stream};
use tokio::io::AsyncReadExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::Host;
use crate::isolation::Serving;
use crate::isolation::network::Membership;

const MAX_CALLS_PER_TAB: usize = 64;
/// Leaves room in a frame for what the host adds, so that no tab can break the link of the others.
const MAX_CALL_BYTES: u64 = 8 << 20;
const SOCKET: &str = "socket";
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

/// The CLI that reads what its hooks say, and the way to its terminal.
pub type Hooks = (&'static dyn Cli, mpsc::Sender<Event>);

pub struct TabSocket {
    pub tab: TabId,
    pub listener: Listener,
    /// Holds all that the host keeps for the tab's programs to read, and goes with the socket.
    pub folder: PathBuf,
    pub services: Serving,
    pub membership: Option<Membership>,
    /// It is for the tab's ACP agent.
    pub is_acp: bool,
    pub secret: Secret,
    pub hooks: Option<Hooks>,
}

impl TabSocket {
    pub fn open(folder: PathBuf, tab: TabId) -> Result<Self> {
        janus_sys::files::create_private_folder(&folder)?;
        let listener = Listener::bind(&folder.join(SOCKET))?;
        Ok(Self::with_listener(folder, tab, listener, Secret::random()))
    }

    pub fn with_listener(folder: PathBuf, tab: TabId, listener: Listener, secret: Secret) -> Self {
        Self {
            tab,
            listener,
            folder,
            services: Serving::default(),
            membership: None,
            is_acp: false,
            secret,
            hooks: None,
        }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(SOCKET)
    }

    pub async fn serve(self, host: Arc<Host>) -> std::convert::Infallible {
        let mut calls = JoinSet::new();
        loop {
            tokio::select! {
                Ok(stream) = self.listener.accept(), if calls.len() < MAX_CALLS_PER_TAB => {
                    let (secret, hooks) = (self.secret.clone(), self.hooks.clone());
                    let caller = (self.tab, self.is_acp);
                    calls.spawn(serve_call(host.clone(), caller, secret, hooks, stream));
                }
                Some(_) = calls.join_next() => {}
                else => tokio::time::sleep(ACCEPT_BACKOFF).await,
            }
        }
    }
}

impl Drop for TabSocket {
    fn drop(&mut self) {
        let _ = janus_sys::files::remove_tree(&self.folder);
    }
}

async fn serve_call(
    host: Arc<Host>,
    (tab, is_acp): (TabId, bool),
    secret: Secret,
    hooks: Option<Hooks>,
    mut stream: Stream,
) -> Result<()> {
    let version = greeting::exchange(&mut stream).await?;
    let (input, output) = tokio::io::split(stream);
    let mut reader = Reader::new(input.take(MAX_CALL_BYTES));
    let mut writer = Writer::new(output);
    let call: Call = reader.message().await?;
    anyhow::ensure!(call.request.is_known_to(version));
    let answer = match call.request {
        _ if call.secret != secret => Err(Failure::new("That is not this tab's secret.")),
        Request::Hook { input } => {
            let Some((cli, events)) = hooks else {
                return Ok(writer.message(&Ok::<_, Failure>(Reply::Done)).await?);
            };
            let (key, (sender, output)) = (janus_protocol::unique_name(), oneshot::channel());
            let respond = Box::new(|text| drop(sender.send(text)));
            for event in cli.read_hook(Hook { key: key.clone(), input, respond }) {
                events.send(event).await.ok();
            }
            // A CLI ends its hook once the request has been answered in the terminal.
            tokio::select! {
                text = output => {
                    let reply = Ok::<_, Failure>(Reply::Text { text: text.unwrap_or_default() });
                    let _ = writer.message(&reply).await;
                }
                _ = reader.next() => {}
            }
            events.send(Event::Settled(key)).await.ok();
            return Ok(());
        }
        request => tokio::select! {
            answer = host.calls.forward(host.uplink.current(), tab, is_acp, request) => answer,
            _ = reader.next() => return Ok(()),
        },
    };
    Ok(writer.message(&answer).await?)
}
