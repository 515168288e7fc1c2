//! The `tmux` driver: each program runs in a window of Janus's own tmux server.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use janus_home::Driver;
use janus_protocol::client::check_label;
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Environment, TabId};
use janus_sys::keeper::Keepable;
use janus_sys::{Confinement, Listener, ProcessSet, Stream};
use tokio::io::{ReadHalf, WriteHalf};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::window::{FromWindow, Opening};
use super::{Exit, Plan, Running, Viewing};
use crate::link::{Link, ViewOrder};
use crate::program::Host;

const OLDEST: (u32, u32) = (3, 1);
const PATIENCE: Duration = Duration::from_secs(30);
/// A window that is still open is waiting already.
const RETURN_PATIENCE: Duration = Duration::from_secs(10);
/// Another host may be starting the server, or its last window may be closing.
const OPENING_TRIES: usize = 5;
/// A read-only client obeys only keys that switch or detach it.
const KEYS: &str = "; bind-key n switch-client -t :+ ; bind-key p switch-client -t :-";

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Server {
    folder: PathBuf,
    environment: Environment,
}

impl Server {
    /// The socket is named from its own folder, so that no home is too deep for it.
    pub async fn run(&self, words: &[&str]) -> Result<Output> {
        let mut tmux =
            janus_sys::command("tmux", &self.environment, &self.folder, &Confinement::Account)?;
        tmux.args(["-u", "-S", "socket", "-f", "/dev/null"]).args(words);
        let output = tmux.stdin(Stdio::null()).kill_on_drop(true).output();
        Ok(timeout(PATIENCE, output).await.context("tmux does not answer")??)
    }

    async fn check_version(&self) -> Result<()> {
        let said = String::from_utf8_lossy(&self.run(&["-V"]).await?.stdout).trim().to_owned();
        let mut numbers = said
            .split(|each: char| !each.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok());
        // A build from its main branch has no number.
        let version = numbers.next().zip(numbers.next()).unwrap_or(OLDEST);
        ensure!(version >= OLDEST, "this is {said}");
        Ok(())
    }

    async fn open_window(&self, label: &str, socket: &Path) -> Result<()> {
        check_label(label).map_err(|complaint| anyhow!(complaint))?;
        let (own, socket) =
            (janus_sys::daemon::own_program()?.to_string_lossy(), socket.to_string_lossy());
        // In a target, a dot would name a pane.
        let window = ["-d", "-n", &label.replace('.', "_"), "--", &own, "window-serve", &socket];
        let keys: Vec<_> = KEYS.split(' ').collect();
        let ways = [
            [&["new-window", "-t", "janus:"], &window[..]].concat(),
            [&["new-session", "-s", "janus"], &window[..], &keys].concat(),
        ];
        let mut complaint = Vec::new();
        for way in ways.iter().cycle().take(OPENING_TRIES * ways.len()) {
            let output = self.run(way).await?;
            if output.status.success() {
                return Ok(());
            }
            complaint = output.stderr;
        }
        bail!("tmux opened no window: {}", String::from_utf8_lossy(&complaint).trim())
    }
}

pub fn window_socket(host: &Host, tab: TabId) -> PathBuf {
    host.folder.join(format!("{tab}.window"))
}

pub async fn start(host: &Host, plan: Plan<'_>) -> Result<Running> {
    let Plan { tab, label, spawn, tty, viewing, .. } = plan;
    // What starts the server reaches every window, so it gets next to nothing.
    let mut environment = host.home.daemon_environment().only(|name| name == "HOME");
    environment.overlay(&spawn.environment.only(|name| name == "PATH"));
    let server = Server { folder: host.home.folder("tmux")?, environment };
    server.check_version().await.map_err(|error| {
        let (major, minor) = OLDEST;
        let problem = error.to_string();
        Driver::missing(format!(
            "the tmux driver needs tmux {major}.{minor} or newer, and {}",
            problem.trim_end_matches('.')
        ))
    })?;

    let path = window_socket(host, tab);
    let listener = Listener::bind(&path)?;
    server.open_window(label, &path).await?;
    let mut stream =
        timeout(PATIENCE, listener.accept()).await.context("The tmux window did not start.")??;
    let processes = spawn.processes;
    Writer::new(&mut stream).message(&Opening { spawn, tty: tty.name()?, server }).await?;
    let (input, output) = tokio::io::split(stream);
    let mut reader = Reader::new(input);
    let pid =
        reader.message::<Result<u32, String>>().await?.map_err(|complaint| anyhow!(complaint))?;
    let shared = listener.share().ok();
    let window = Window { listener, path, pid, processes, viewing, history_from: 0 };
    Ok(Running { window: shared, ..window.serve(Some((reader, output))) })
}

/// The host's side of a tab's window.
pub struct Window {
    pub listener: Listener,
    pub path: PathBuf,
    pub pid: u32,
    pub processes: ProcessSet,
    pub viewing: Viewing,
    /// The window has the scrollback up to this row.
    pub history_from: u64,
}

impl Window {
    /// With no connection, it waits for the window of an earlier host to come back.
    pub fn serve(
        self,
        connection: Option<(Reader<ReadHalf<Stream>>, WriteHalf<Stream>)>,
    ) -> Running {
        let Self { listener, path, pid, processes, viewing, history_from } = self;
        let ((queue, queued), (exited, exit)) = (mpsc::channel(QUEUE_FRAMES), oneshot::channel());
        let link = Link::new(queue);
        let closing = link.ended.clone().drop_guard();
        tokio::spawn(async move {
            let view = |order| viewing(link.clone(), order);
            let serving = async {
                let (reader, output) = match connection {
                    Some(connection) => connection,
                    None => {
                        let stream =
                            timeout(RETURN_PATIENCE, listener.accept()).await.ok()?.ok()?;
                        let (input, output) = tokio::io::split(stream);
                        (Reader::new(input), output)
                    }
                };
                view(ViewOrder::Open { size: None, typing: true, history_from, predicts: false })
                    .await;
                tokio::select! {
                    _ = follow(reader, &view, exited) => {}
                    _ = Writer::new(output).drain(queued) => {}
                }
                view(ViewOrder::Close).await;
                Some(())
            };
            link.ended.run_until_cancelled(serving).await;
            let _ = std::fs::remove_file(path);
        });
        let exit = tokio::spawn(async move {
            let Ok(exit) = exit.await else {
                let _ = processes.end(Some(pid)).await;
                return None;
            };
            Some(exit)
        });
        let closed = || Exit::unknown("its tmux window was closed".into());
        let exit = Box::pin(async move { exit.await.ok().flatten().unwrap_or_else(closed) });
        Running { pid, exit, window: None, _closing: Some(closing) }
    }
}

async fn follow<F: Future>(
    mut window: Reader<ReadHalf<Stream>>,
    view: impl Fn(ViewOrder) -> F,
    exited: oneshot::Sender<Exit>,
) -> Result<()> {
    let mut exited = Some(exited);
    while let Some(frame) = window.next().await? {
        match frame.body {
            Body::Terminal { bytes, .. } => drop(view(ViewOrder::Keys(bytes)).await),
            body => match body.parse()? {
                FromWindow::Drawn(cost) => drop(view(ViewOrder::Credit(cost)).await),
                FromWindow::Exited(exit) => drop(exited.take().map(|exited| exited.send(exit))),
            },
        }
    }
    Ok(())
}
