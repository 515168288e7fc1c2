//! Serves the links to tabs' pages.
//!
//! Only a connection's first `Host` header is read. The rest passes unchanged, so WebSockets work,
//! and an app sees the same name in `Host` as in `Origin`.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::link::calls::Dial;
use janus_protocol::plain_line;
use janus_sys::{files, locked, serve_up_to};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::listener::LoopbackListener;
use super::tunnel::Tunnels;
use crate::tab::{PreviewSite, Tab, Tabs};

const MAX_CONNECTIONS: usize = 1024;
const MAX_HEAD_BYTES: usize = 256 << 10;
const MAX_HEADERS: usize = 200;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// Closing with a request unread would reset the connection, and the browser would show no reason.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
const UNKNOWN: &str = "This link is not valid, or has ended. `janus ports` lists the present ones.";

pub struct Previews {
    tabs: Arc<Tabs>,
    tunnels: Arc<Tunnels>,
    server: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Previews {
    pub(super) fn new(tabs: Arc<Tabs>, tunnels: Arc<Tunnels>) -> Self {
        Self { tabs, tunnels, server: Mutex::default() }
    }

    fn file(&self) -> PathBuf {
        self.tabs.home.hub().join("previews.json")
    }

    /// Whoever has taken the port meanwhile has seen the links, so those then end.
    pub(super) fn resume(&self) {
        let stored = std::fs::read(self.file()).unwrap_or_default();
        let Ok(site) = serde_json::from_slice::<PreviewSite>(&stored) else { return };
        match LoopbackListener::bind(site.port) {
            Ok(listener) => self.serve(listener, site),
            Err(_) => drop(std::fs::remove_file(self.file())),
        }
    }

    /// A person is about to be shown links.
    pub fn listen(&self) -> Result<()> {
        if locked(&self.server).is_some() { Ok(()) } else { self.listen_anew() }
    }

    pub fn port(&self) -> Result<u16> {
        self.listen()?;
        locked(&self.tabs.previews).as_ref().map(|site| site.port).context("No link is served.")
    }

    /// Ends every link and its connections, and makes new ones.
    pub fn revoke(&self) -> Result<()> {
        if locked(&self.server).is_some() { self.listen_anew() } else { Ok(()) }
    }

    fn listen_anew(&self) -> Result<()> {
        let listener = LoopbackListener::bind(0).context("Cannot listen for links to ports")?;
        let site = PreviewSite::new(listener.port);
        // On a full disk the links still work, until this hub ends.
        if files::replace(&self.file(), &serde_json::to_vec(&site)?).is_err() {
            let _ = std::fs::remove_file(self.file());
        }
        self.serve(listener, site);
        Ok(())
    }

    fn serve(&self, listener: LoopbackListener, site: PreviewSite) {
        *locked(&self.tabs.previews) = Some(site);
        self.tabs.registry.listed().iter().for_each(|tab| tab.change(|_| ()));
        let (tabs, tunnels) = (self.tabs.clone(), self.tunnels.clone());
        let answer = move |connection| answer(tabs.clone(), tunnels.clone(), connection);
        let server =
            async move { serve_up_to(MAX_CONNECTIONS, || listener.accept(), answer).await };
        *locked(&self.server) = Some(AbortOnDropHandle::new(tokio::spawn(server)));
    }
}

async fn answer(
    tabs: Arc<Tabs>,
    tunnels: Arc<Tunnels>,
    mut connection: TcpStream,
) -> io::Result<()> {
    let mut head = Vec::new();
    let host = timeout(HEAD_TIMEOUT, read_host(&mut connection, &mut head)).await??;
    let Some((tab, port)) = find(&tabs, &host) else {
        return refuse(connection, "404 Not Found", UNKNOWN).await;
    };
    let dial = Dial { tab: tab.id, port, is_own: true };
    match tunnels.carry(&tab, dial, &head, &mut connection).await {
        Ok(()) => Ok(()),
        Err(failure) => {
            let reason =
                format!("{}\nThis page tries again by itself.", plain_line(&failure.message));
            refuse(connection, "502 Bad Gateway\r\nRefresh: 2", &reason).await
        }
    }
}

fn find(tabs: &Tabs, host: &str) -> Option<(Arc<Tab>, u16)> {
    let site = locked(&tabs.previews).clone()?;
    tabs.registry
        .open()
        .into_iter()
        .find_map(|tab| site.port_named(host, tab.id).map(|port| (tab, port)))
}

async fn read_host(connection: &mut TcpStream, head: &mut Vec<u8>) -> io::Result<String> {
    const READ_BYTES: usize = 8 << 10;
    loop {
        head.reserve(READ_BYTES);
        if head.len() > MAX_HEAD_BYTES || connection.read_buf(head).await? == 0 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(head).map_err(io::Error::other)?.is_complete() {
            let host = request.headers.iter().find(|each| each.name.eq_ignore_ascii_case("host"));
            return Ok(String::from_utf8_lossy(host.map_or(&[], |host| host.value)).into());
        }
    }
}

async fn refuse(mut connection: TcpStream, status: &str, reason: &str) -> io::Result<()> {
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\n\
         X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n\
         Content-Length: {}\r\n\r\n{reason}\n",
        reason.len() + 1
    );
    connection.write_all(response.as_bytes()).await?;
    connection.shutdown().await?;
    timeout(DRAIN_TIMEOUT, tokio::io::copy(&mut connection, &mut tokio::io::sink()))
        .await?
        .map(drop)
}
