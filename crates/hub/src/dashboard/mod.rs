//! The dashboard's server. It listens only once someone has asked for a link.

#[path = "questions.rs"]
mod answers;
mod commands;
#[path = "http.rs"]
mod door;
#[path = "../access/links.rs"]
mod links;
mod overview;
mod terminal;

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::Environment;
use janus_protocol::client::{Origin, Reply};
use tokio::net::TcpListener;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Hub;
use links::{Grant, Links};

#[derive(Default)]
pub struct Dashboard(Mutex<State>);

#[derive(Default)]
struct State {
    links: Links,
    desktop: Option<Environment>,
    /// Cancelled to stop listening.
    listening: Option<CancellationToken>,
    /// Cancelled to end every open socket.
    revoked: CancellationToken,
}

impl State {
    async fn listen(&mut self, hub: &Arc<Hub>, port: u16) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
            format!("Cannot listen on port {port}. Choose another with `janus --port <number>`")
        })?;
        self.links.port = listener.local_addr()?.port();
        let stop = CancellationToken::new();
        self.listening.replace(stop.clone()).inspect(|earlier| earlier.cancel());
        tokio::spawn(stop.run_until_cancelled_owned(door::serve(hub.clone(), listener)));
        Ok(())
    }

    fn revoke(&mut self) {
        self.links.clear();
        std::mem::take(&mut self.revoked).cancel();
    }
}

/// On the same port as the last hub, so that open pages come back.
pub async fn resume(hub: &Arc<Hub>) -> Result<()> {
    let mut state = hub.dashboard.0.lock().await;
    state.links = Links::read(&hub.home)?;
    let port = state.links.port;
    if !state.links.is_empty() && state.listen(hub, port).await.is_err() {
        // Whoever holds the port could serve a page of their own to those links.
        state.links = Links::default();
        state.links.write(&hub.home)?;
    }
    Ok(())
}

pub async fn link(
    hub: &Arc<Hub>,
    label: Option<String>,
    is_view_only: bool,
    port: Option<u16>,
    origin: Option<Origin>,
) -> Result<Reply> {
    let tab = label.map(|label| hub.registry.find(&label)).transpose()?.map(|tab| tab.id);
    let outside = hub.home.settings()?.dashboard.origin;
    let mut state = hub.dashboard.0.lock().await;
    let (usual, is_listening) = (state.links.port, state.listening.is_some());
    match port {
        Some(port) if port != usual || !is_listening => {
            state.listen(hub, port).await?;
            state.revoke();
        }
        None if !is_listening && state.listen(hub, usual).await.is_err() => {
            state.listen(hub, 0).await?;
        }
        _ => {}
    }
    let grant = Grant { tab, is_view_only };
    if grant.may_manage() {
        (state.links.folder, state.desktop) =
            origin.map(|origin| (origin.folder, origin.environment)).unzip();
    }
    let path = state.links.path_for(grant);
    state.links.write(&hub.home)?;
    Ok(Reply::Link {
        here: format!("http://127.0.0.1:{}{path}", state.links.port),
        outside: outside.map(|origin| format!("{origin}{path}")),
    })
}

/// Where `janus` or `janus url` was last run.
pub async fn folder(hub: &Hub) -> Option<String> {
    hub.dashboard.0.lock().await.links.folder.clone()
}

pub async fn port(hub: &Hub) -> u16 {
    hub.dashboard.0.lock().await.links.port
}

/// Its environment there, if this hub saw that.
async fn desktop(hub: &Hub) -> Option<Environment> {
    hub.dashboard.0.lock().await.desktop.clone()
}

pub async fn revoke(hub: &Hub) -> Result<Reply> {
    let mut state = hub.dashboard.0.lock().await;
    state.revoke();
    state.links.write(&hub.home)?;
    Ok(Reply::Text { text: "Every dashboard link has ended. `janus url` makes a new one.".into() })
}
