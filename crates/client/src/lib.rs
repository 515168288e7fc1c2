//! Reaches the hub: directly for a person, through the tab's own socket inside a tab, and through
//! this machine's hub for another's.

pub mod visit;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::client::{Call, Origin, Query, Reply, Request};
use janus_protocol::link::calls::Door;
use janus_protocol::team::{AcpOrder, AcpReply, TeamRequest};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{
    Environment, Failure, FailureCode, Secret, TAB_SECRET, TAB_SOCKET, VERSION, greeting,
};
use janus_sys::Stream;
use janus_sys::daemon::{self, Peer};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, ReadHalf, WriteHalf};

use janus_home::Home;

const REPLY_RETRY: Duration = Duration::from_secs(1);
const RESTART_CHECKS: usize = 30;
const RESTART_CHECK_INTERVAL: Duration = Duration::from_millis(100);

pub struct Connection {
    pub reader: Reader<ReadHalf<Stream>>,
    pub writer: Writer<WriteHalf<Stream>>,
}

/// The tab that this command runs in. A `JANUS_HOME` of another hub means that hub instead.
pub fn own_tab() -> Option<(PathBuf, Secret)> {
    let socket = PathBuf::from(std::env::var_os(TAB_SOCKET)?);
    let secret = Secret::new(std::env::var(TAB_SECRET).unwrap_or_default());
    let is_elsewhere = std::env::var_os("JANUS_HOME").is_some()
        && Home::locate().is_ok_and(|home| !socket.starts_with(home.path()));
    (!is_elsewhere).then_some((socket, secret))
}

/// Whether another hub soon replaces one that went away. None is started, as it may have been
/// stopped.
pub async fn returns() -> bool {
    if let Some(visit) = visit::current() {
        return visit.returns().await;
    }
    let Ok(home) = Home::locate() else { return false };
    for _ in 0..RESTART_CHECKS {
        tokio::time::sleep(RESTART_CHECK_INTERVAL).await;
        if daemon::connect(&home.hub()).await.is_ok_and(|peer| peer.is_some()) {
            return true;
        }
    }
    false
}

fn was_killed() -> bool {
    let is_own_hub = own_tab().is_none() && visit::current().is_none();
    is_own_hub && Home::locate().is_ok_and(|home| daemon::has_left_its_socket(&home.hub()))
}

/// Ends the hub alone, if one runs.
pub async fn end_running(home: &Home) -> Result<()> {
    if let Some(mut watcher) = daemon::connect(&home.hub()).await?
        && let Some(peer) = daemon::connect(&home.hub()).await?
    {
        call::<Reply>((peer, home.read_hub_secret()?), Request::Exit).await?;
        // Not the lock: another command may have started the next hub by the time it is free.
        let _ = watcher.stream.read(&mut [0]).await;
    }
    Ok(())
}

async fn connect() -> Result<(Peer, Secret)> {
    if let Some((socket, secret)) = own_tab() {
        let mut stream = janus_sys::connect(&socket).await.with_context(|| {
            format!(
                "The tab that this shell was started in is gone. Unset {TAB_SOCKET} to act as \
                 yourself"
            )
        })?;
        let version = greeting::exchange(&mut stream).await?;
        return Ok((Peer { stream, version }, secret));
    }
    match visit::current() {
        Some(visit) => visit.enter(Door::Socket).await,
        None => Home::locate()?.start_hub().await,
    }
}

pub async fn open(request: Request) -> Result<(Reply, Connection)> {
    call(connect().await?, request).await
}

async fn call<R: DeserializeOwned>(
    (Peer { stream, version }, secret): (Peer, Secret),
    request: Request,
) -> Result<(R, Connection)> {
    if !request.is_known_to(version) {
        let advice = if version < VERSION {
            "Run `janus restart`; agents keep running."
        } else {
            "Update this janus."
        };
        bail!(
            "The running hub speaks protocol version {version}; this janus speaks {VERSION}. \
             {advice}"
        );
    }
    let (input, output) = tokio::io::split(stream);
    let mut connection = Connection { reader: Reader::new(input), writer: Writer::new(output) };
    let exchange = async {
        connection.writer.message(&Call { secret, request }).await?;
        connection.reader.message::<Result<R, Failure>>().await
    };
    let lost = |error| {
        Failure::with_code(
            FailureCode::Disconnected,
            format!(
                "The hub ended before it answered: {error}. The command may have taken effect, \
                 which `janus list` would show."
            ),
        )
    };
    let reply = exchange.await.map_err(lost)??;
    Ok((reply, connection))
}

pub async fn ask(request: Request) -> Result<Reply> {
    Ok(open(request).await?.0)
}

pub async fn query<Q: Query>(query: Q) -> Result<Q::Answer> {
    Ok(call(connect().await?, query.into()).await?.0)
}

/// Asks the next hub if this one is replaced meanwhile, so the request must bear repeating. If this
/// one was killed rather than stopped, that starts the next.
pub async fn outlasting<T>(ask: impl AsyncFn() -> Result<T>) -> Result<T> {
    loop {
        match ask().await.map_err(Failure::from) {
            Err(failure)
                if failure.code == FailureCode::Disconnected
                    && (returns().await || was_killed()) => {}
            answer => return Ok(answer?),
        }
    }
}

pub async fn ask_team(request: TeamRequest, joined_as: Option<String>) -> Result<Reply> {
    ask(Request::Team { request, joined_as, current: None, origin: origin(None)? }).await
}

/// An ACP agent's reply. The agent runs in its host, so this outlasts a dropped link and a replaced
/// hub.
pub struct AcpTurn {
    label: Option<String>,
    turn: u64,
    from: usize,
    end: Option<Result<(), String>>,
}

impl AcpTurn {
    pub fn new(label: Option<String>, turn: u64) -> Self {
        Self { label, turn, from: 0, end: None }
    }

    /// The next piece of its text, or `None` once it has ended well.
    pub async fn next(&mut self) -> Result<Option<String>> {
        loop {
            if let Some(end) = self.end.clone() {
                return end.map(|()| None).map_err(anyhow::Error::msg);
            }
            let order = AcpOrder::Read { turn: self.turn, from: self.from };
            match ask_team(TeamRequest::Acp { label: self.label.clone(), order }, None)
                .await
                .map_err(Failure::from)
            {
                Ok(Reply::Acp(AcpReply { text, end, .. })) => {
                    (self.from, self.end) = (self.from + text.len(), end);
                    if !text.is_empty() {
                        return Ok(Some(text));
                    }
                }
                Ok(_) => return Ok(None),
                Err(failure)
                    if failure.code == FailureCode::Disconnected
                        && (own_tab().is_some() || returns().await) =>
                {
                    tokio::time::sleep(REPLY_RETRY).await;
                }
                Err(failure) => return Err(failure.into()),
            }
        }
    }
}

pub async fn query_if_running<Q: Query>(request: Q) -> Option<Q::Answer> {
    daemon::connect(&Home::locate().ok()?.hub()).await.ok()??;
    query(request).await.ok()
}

/// Returns the environment that the hub is to take for the asker's.
pub fn environment() -> Environment {
    visit::current().map_or_else(janus_sys::own_environment, |visit| visit.origin(None).environment)
}

/// Returns where the hub is to take the command as typed, were that in `folder`.
pub fn origin(folder: Option<&str>) -> Result<Origin> {
    visit::current().map_or_else(|| own_origin(folder), |visit| Ok(visit.origin(folder)))
}

/// This shell, as if it stood in `folder`.
pub fn own_origin(folder: Option<&str>) -> Result<Origin> {
    let folder = Path::new(folder.unwrap_or("."));
    let path = janus_sys::files::real_path(folder)
        .with_context(|| format!("Cannot use the folder {}", folder.display()))?;
    Ok(Origin {
        folder: path
            .to_str()
            .with_context(|| format!("The name of {} is not valid UTF-8.", path.display()))?
            .into(),
        environment: janus_sys::own_environment(),
        size: janus_sys::terminal_size().unwrap_or_default(),
    })
}

/// Opens a dashboard link by way of a private file, since other users can read a program's
/// arguments.
pub fn open_in_browser(link: &str) -> Result<()> {
    ensure!(janus_sys::has_desktop(), "there is no desktop here");
    let path = Home::locate()?.hub().join("open.html");
    let page = format!("<!doctype html><meta http-equiv=refresh content=\"0;url={link}\">");
    janus_sys::files::replace(&path, page.as_bytes())?;
    janus_sys::open_on_desktop(&path, &janus_sys::own_environment())
}
