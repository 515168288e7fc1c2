//! Who may open the dashboard: its port and the links that have been handed out.

mod links;

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use janus_home::Home;
use janus_protocol::Environment;
use janus_protocol::client::{DashboardLink, Origin, Reply};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use links::Links;
pub use links::{Grant, Link, Push};

/// Nothing listens until someone has asked for a link.
pub struct Access {
    home: Home,
    state: Mutex<State>,
}

struct State {
    links: Links,
    /// This is the environment of the last shell that asked for a full link.
    desktop: Option<Environment>,
    /// The dashboard's server takes each new listener from here, in place of the one before.
    listeners: mpsc::Sender<TcpListener>,
    is_listening: bool,
    /// This is cancelled to end every open socket.
    revoked: CancellationToken,
}

/// What the path of a page's request is good for.
pub struct Admission {
    pub link: Link,
    pub port: u16,
    pub revoked: CancellationToken,
}

impl State {
    async fn listen(&mut self, port: u16) -> Result<()> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
            format!("Cannot listen on port {port}. Choose another with `janus --port <number>`")
        })?;
        self.links.port = listener.local_addr()?.port();
        self.is_listening = true;
        Ok(self.listeners.send(listener).await?)
    }

    fn revoke(&mut self) {
        self.links.clear();
        std::mem::take(&mut self.revoked).cancel();
    }
}

impl Access {
    pub fn new(home: Home) -> (Self, mpsc::Receiver<TcpListener>) {
        let (listeners, receiver) = mpsc::channel(1);
        let state = State {
            links: Links::default(),
            desktop: None,
            listeners,
            is_listening: false,
            revoked: CancellationToken::new(),
        };
        (Self { home, state: Mutex::new(state) }, receiver)
    }

    /// Listens on the same port as the last hub, so that open pages come back.
    pub async fn resume(&self) -> Result<()> {
        let mut state = self.state.lock().await;
        state.links = Links::read(&self.home)?;
        let port = state.links.port;
        if !state.links.is_empty() && state.listen(port).await.is_err() {
            // Whoever holds the port could serve a page of their own to those links.
            state.links = Links::default();
            state.links.write(&self.home)?;
        }
        Ok(())
    }

    pub async fn link(
        &self,
        grant: Grant,
        port: Option<u16>,
        origin: Option<Origin>,
    ) -> Result<DashboardLink> {
        let outside = self.home.settings()?.dashboard.origin;
        let mut state = self.state.lock().await;
        let (usual, is_listening) = (state.links.port, state.is_listening);
        match port {
            Some(port) if port != usual || !is_listening => {
                state.listen(port).await?;
                state.revoke();
            }
            None if !is_listening && state.listen(usual).await.is_err() => state.listen(0).await?,
            _ => {}
        }
        if grant.may_manage() {
            (state.links.folder, state.desktop) =
                origin.map(|origin| (origin.folder, origin.environment)).unzip();
        }
        let path = state.links.path_for(grant);
        state.links.write(&self.home)?;
        Ok(DashboardLink {
            here: format!("http://127.0.0.1:{}{path}", state.links.port),
            outside: outside.map(|origin| format!("{origin}{path}")),
        })
    }

    pub async fn revoke(&self) -> Result<Reply> {
        let mut state = self.state.lock().await;
        state.revoke();
        state.links.write(&self.home)?;
        Ok(Reply::Text {
            text: "Every dashboard link has ended. `janus url` makes a new one.".into(),
        })
    }

    /// Returns the link for this grant through `dashboard.origin`, if that is set.
    pub async fn outside_link(&self, grant: Grant) -> Result<Option<String>> {
        let origin = self.home.settings()?.dashboard.origin;
        let path = self.state.lock().await.links.path_for(grant);
        Ok(origin.map(|origin| format!("{origin}{path}")))
    }

    /// Returns where the page is, for a browser that has its key already.
    pub async fn page_address(&self) -> Option<String> {
        let outside = self.home.settings().ok()?.dashboard.origin;
        let links = &self.state.lock().await.links;
        Some(outside.unwrap_or(format!("http://127.0.0.1:{}", links.port)) + &links.full_path()?)
    }

    pub async fn push(&self) -> Push {
        self.state.lock().await.links.push.clone()
    }

    pub async fn change_push<T>(&self, change: impl FnOnce(&mut Push) -> T) -> Result<T> {
        let links = &mut self.state.lock().await.links;
        let result = change(&mut links.push);
        links.write(&self.home).map(|()| result)
    }

    /// `path` is the first part of a request's path.
    pub async fn admit(&self, path: &str) -> Option<Admission> {
        let state = self.state.lock().await;
        let link = state.links.with_path(path)?;
        Some(Admission { link, port: state.links.port, revoked: state.revoked.clone() })
    }

    /// Returns the folder in which `janus` or `janus url` was last run.
    pub async fn folder(&self) -> Option<String> {
        self.state.lock().await.links.folder.clone()
    }

    /// Returns the environment of that command, if this hub saw it.
    pub async fn desktop(&self) -> Option<Environment> {
        self.state.lock().await.desktop.clone()
    }

    pub async fn port(&self) -> u16 {
        self.state.lock().await.links.port
    }
}
