//! Each tab's own socket, through which `janus` run inside the tab reaches the hub as that tab.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use janus_harness::{Event, is_conversation_id};
use janus_protocol::client::{Call, Reply, Request};
use janus_protocol::link::FromHost;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Failure, Secret, TabId, VERSION, greeting};
use janus_sys::{Listener, Stream, locked};
use tokio::io::AsyncReadExt;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::Host;

const MAX_CALLS_PER_TAB: usize = 64;
/// Leaves room in a frame for what the host adds, so that no tab can break the link of the others.
const MAX_CALL_BYTES: u64 = 8 << 20;
const SOCKET: &str = "socket";
const NO_HUB: &str = "This tab's hub is not connected. Try again when it is.";

type Answer = Result<Reply, Failure>;

pub struct TabSocket {
    tab: TabId,
    listener: Listener,
    /// Holds all that the host keeps for the tab's programs to read, and goes with the socket.
    pub folder: PathBuf,
    pub services: JoinSet<()>,
    /// It is for the tab's ACP agent.
    pub is_acp: bool,
    pub secret: Secret,
    pub hooks: Option<mpsc::Sender<Event>>,
}

impl TabSocket {
    pub fn open(folder: PathBuf, tab: TabId) -> Result<Self> {
        janus_sys::files::create_private_folder(&folder)?;
        let listener = Listener::bind(&folder.join(SOCKET))?;
        Ok(Self {
            tab,
            listener,
            folder,
            services: JoinSet::new(),
            is_acp: false,
            secret: Secret::random(),
            hooks: None,
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(SOCKET)
    }

    pub async fn serve(self, host: Arc<Host>) -> std::convert::Infallible {
        let mut calls = JoinSet::new();
        loop {
            tokio::select! {
                Ok(stream) = self.listener.accept(), if calls.len() < MAX_CALLS_PER_TAB => {
                    calls.spawn(serve_call(host.clone(), (self.tab, self.is_acp), self.secret.clone(), self.hooks.clone(), stream));
                }
                Some(_) = calls.join_next() => {}
                else => tokio::time::sleep(crate::ACCEPT_BACKOFF).await,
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
    hooks: Option<mpsc::Sender<Event>>,
    mut stream: Stream,
) -> Result<()> {
    anyhow::ensure!(greeting::exchange(&mut stream).await? == VERSION);
    let (input, output) = tokio::io::split(stream);
    let mut reader = Reader::new(input.take(MAX_CALL_BYTES));
    let call: Call = reader.message().await?;
    let answer = match call.request {
        _ if call.secret != secret => Err(Failure::new("That is not this tab's secret.")),
        Request::Conversation { id } => {
            if let Some(hooks) = hooks.filter(|_| is_conversation_id(&id)) {
                hooks.send(Event::Conversation(Some(id))).await?;
            }
            Ok(Reply::Done)
        }
        request => tokio::select! {
            answer = host.calls.forward(&host, tab, is_acp, request) => answer,
            _ = reader.next() => return Ok(()),
        },
    };
    Ok(Writer::new(output).message(&answer).await?)
}

fn no_hub() -> Failure {
    Failure::with_code(janus_protocol::FailureCode::Disconnected, NO_HUB)
}

/// Calls that the hub has yet to answer.
#[derive(Default)]
pub struct Calls {
    next: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl Calls {
    async fn forward(&self, host: &Host, tab: TabId, is_acp: bool, request: Request) -> Answer {
        let link = host.uplink.current().ok_or_else(no_hub)?;
        let (sender, answer) = oneshot::channel();
        let call = self.next.fetch_add(1, Ordering::Relaxed);
        locked(&self.waiting).insert(call, sender);
        let _hang_up = HangUp { host, call };
        link.tell(&FromHost::Call { call, tab, is_acp, request: Box::new(request) });
        let answer = link.ended.run_until_cancelled(answer).await;
        answer.and_then(Result::ok).unwrap_or_else(|| Err(no_hub()))
    }

    pub fn complete(&self, call: u64, answer: Answer) {
        if let Some(sender) = locked(&self.waiting).remove(&call) {
            let _ = sender.send(answer);
        }
    }
}

/// Tells the hub when a caller leaves before its answer.
struct HangUp<'a> {
    host: &'a Host,
    call: u64,
}

impl Drop for HangUp<'_> {
    fn drop(&mut self) {
        if locked(&self.host.calls.waiting).remove(&self.call).is_some() {
            self.host.uplink.tell(&FromHost::CallAbandoned { call: self.call });
        }
    }
}
