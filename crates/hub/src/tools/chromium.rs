//! Starts a headless Chromium that nobody else can drive.
//!
//! Its debugging port would be open to every local process, isolated agents included. So it talks
//! over pipes, and the CDP library, which knows only WebSockets, gets one that opens once and at a
//! secret path.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use futures_util::{SinkExt, StreamExt};
use janus_protocol::{Environment, Secret};
use janus_sys::{Confinement, ProcessSet, locked};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinSet;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const OPTIONS: &str = "--headless --remote-debugging-pipe --no-first-run \
    --disable-background-networking --disable-component-update \
    --disable-sync --disable-extensions --disable-quic --password-store=basic --use-mock-keychain \
    --proxy-bypass-list=<-loopback> \
    --force-webrtc-ip-handling-policy=disable_non_proxied_udp \
    --webrtc-ip-handling-policy=disable_non_proxied_udp";
/// Chromium reads descriptor 3 and writes 4. As root it starts only without its sandbox.
const WITH_PIPES: &str = r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const MAX_MESSAGE_BYTES: usize = 12 << 20;

pub fn start(
    environment: &Environment,
    profile: &Path,
    proxy_port: u16,
    processes: ProcessSet,
) -> Result<Child> {
    ensure!(cfg!(unix), "browser needs Linux or macOS.");
    let program = NAMES.iter().find_map(|name| janus_sys::find_program(name, environment, profile));
    let program = program.context(
        "No Chromium was found on the PATH of the hub's machine. \
        Install chromium or google-chrome there.",
    )?;
    let mut command = janus_sys::command("sh", environment, profile, &Confinement::Account)?;
    command.args(["-c", WITH_PIPES]).arg(program).args(OPTIONS.split_whitespace());
    command
        .arg(format!("--user-data-dir={}", profile.display()))
        .arg(format!("--proxy-server=socks5://127.0.0.1:{proxy_port}"));
    Ok(processes.spawn(
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true),
    )?)
}

/// Returns the address of a WebSocket that leads to its pipes.
pub async fn offer(child: &mut Child, tasks: &mut JoinSet<()>) -> Result<String> {
    let (listener, path) =
        (TcpListener::bind("127.0.0.1:0").await?, format!("/{}", Secret::random().expose()));
    let address = format!("ws://{}{path}", listener.local_addr()?);
    let pipes = Arc::new(Mutex::new(child.stdin.take().zip(child.stdout.take())));
    let join = async move |upgrade: WebSocketUpgrade| {
        let pipes = locked(&pipes).take();
        upgrade.on_upgrade(async |socket| drop(carry(socket, pipes).await))
    };
    let routes = axum::Router::new().route(&path, axum::routing::get(join));
    tasks.spawn(async { drop(axum::serve(listener, routes).await) });
    Ok(address)
}

async fn carry(socket: WebSocket, pipes: Option<(ChildStdin, ChildStdout)>) -> Result<()> {
    let ((mut input, output), (mut to_library, mut from_library)) =
        (pipes.context("taken")?, socket.split());
    let down = async {
        while let Some(Message::Text(text)) = from_library.next().await.transpose()? {
            input.write_all(&[text.as_bytes(), b"\0"].concat()).await?;
        }
        Ok(())
    };
    let up = async {
        let mut messages = FramedRead::new(
            output,
            AnyDelimiterCodec::new_with_max_length(vec![0], Vec::new(), MAX_MESSAGE_BYTES),
        );
        while let Some(message) = messages.next().await {
            to_library.send(Message::Text(message?.try_into()?)).await?;
        }
        Ok(())
    };
    tokio::select! { ended = down => ended, ended = up => ended }
}
