//! Shows on standard error how far a slow request has come.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use janus_protocol::client::{List, ListConnections, Reply, Request};
use janus_protocol::plain_line;
use tokio::time::sleep;

use crate::hub;

/// A command that ends sooner than this asks the hub nothing more.
const QUIET_START: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(250);

/// The tabs whose progress belongs to a request.
enum Subject {
    Tabs(Vec<String>),
    UsersOf { connection: String, label: Option<String> },
}

/// Asks the hub, and has erased the progress again when it returns.
pub async fn ask(request: Request) -> Result<Reply> {
    let subject = Subject::of(&request).filter(|_| io::stderr().is_terminal());
    let Some(subject) = subject else { return hub::ask(request).await };
    tokio::select! {
        biased;
        reply = hub::ask(request) => reply,
        // If only the following fails, the request still gets its reply.
        Ok(never) = follow(subject) => match never {},
    }
}

/// This asks for the list again and again, since a command inside a tab may not watch it.
async fn follow(subject: Subject) -> Result<std::convert::Infallible> {
    sleep(QUIET_START).await;
    let labels = subject.labels().await?;
    let mut line = StatusLine::default();
    loop {
        let tabs = hub::query(List {}).await?.tabs;
        let mut own = tabs.iter().filter(|tab| labels.contains(&tab.label));
        let text = own.find_map(|tab| Some(format!("{}: {}", tab.label, tab.progress?)));
        line.show(&text.unwrap_or_default());
        sleep(REFRESH).await;
    }
}

impl Subject {
    fn of(request: &Request) -> Option<Self> {
        match request {
            Request::Diff { labels, .. }
            | Request::AwaitWork { labels }
            | Request::CloseSeveral { labels, .. } => Some(Self::Tabs(labels.clone())),
            Request::Fetch { label, .. }
            | Request::Push { label, .. }
            | Request::Move { label, .. }
            | Request::Close { label }
            | Request::Send { label, .. } => Some(Self::Tabs(vec![label.clone()])),
            Request::CloseConnection { name, label } => {
                Some(Self::UsersOf { connection: name.clone(), label: label.clone() })
            }
            _ => None,
        }
    }

    async fn labels(self) -> Result<Vec<String>> {
        let (name, label) = match self {
            Self::Tabs(labels) => return Ok(labels),
            Self::UsersOf { connection, label } => (connection, label),
        };
        let connections = hub::query(ListConnections { label }).await?.connections;
        let named = connections.into_iter().filter(|connection| connection.name == name);
        Ok(named.flat_map(|connection| connection.tabs).collect())
    }
}

/// One line that is written over itself, and erased when dropped. It uses no escape sequences, so
/// that any terminal shows it.
#[derive(Default)]
struct StatusLine {
    shown: String,
}

impl StatusLine {
    fn show(&mut self, text: &str) {
        // A line that wrapped could not be written over.
        let room = janus_sys::terminal_size().unwrap_or_default().columns().saturating_sub(1);
        let text: String = plain_line(text).chars().take(room.into()).collect();
        if text == self.shown {
            return;
        }
        let width = self.shown.chars().count();
        let _ = io::stderr().write_all(format!("\r{:width$}\r{text}", "").as_bytes());
        self.shown = text;
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        self.show("");
    }
}
