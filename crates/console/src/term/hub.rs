//! The console's questions to the hub, and the list that it follows.

use std::time::Duration;

use anyhow::{Context, Result};
use janus_client::{self as client, Connection};
use janus_protocol::client::{Listing, MakeLink, Origin, Reply, Request};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Console;
use super::layout::size_of;

const RECHECK: Duration = Duration::from_millis(250);

pub enum News {
    Listing(Listing),
    HubLost,
    Reply(Result<Reply>),
    Answer {
        turn: u64,
        text: String,
        is_last: bool,
    },
    /// `text` is a part of the tab's transcript that holds what was `wanted`.
    Transcript {
        id: String,
        wanted: String,
        text: Option<String>,
    },
}

/// Tells the hub which tab the person is at. Its news then count as seen, and call nobody.
#[derive(Default)]
pub struct Presence(Option<(String, AbortOnDropHandle<()>)>);

impl Presence {
    pub fn move_to(&mut self, id: Option<&str>) {
        if self.0.as_ref().map(|(at, _)| at.as_str()) == id {
            return;
        }
        self.0 = id.map(|id| {
            let request = Request::Attend { label: id.into() };
            let staying = tokio::spawn(async move {
                if let Ok((_, mut connection)) = client::open(request).await {
                    let _ = connection.reader.next().await;
                }
            });
            (id.into(), AbortOnDropHandle::new(staying))
        });
    }
}

/// From one hub to the next. It starts none, since the last may have been stopped on purpose.
pub async fn follow(mut connection: Connection, news: mpsc::Sender<News>) -> Result<()> {
    loop {
        while let Ok(listing) = connection.reader.message().await {
            news.send(News::Listing(listing)).await?;
        }
        news.send(News::HubLost).await?;
        connection = loop {
            tokio::time::sleep(RECHECK).await;
            if client::returns().await
                && let Ok((_, connection)) = client::open(Request::Watch).await
            {
                break connection;
            }
        };
    }
}

impl Console {
    fn report(&self, work: impl Future<Output = Result<Reply>> + Send + 'static) {
        let news = self.news.clone();
        tokio::spawn(async move { news.send(News::Reply(work.await)).await.is_ok() });
    }

    pub(super) fn ask(&self, request: Request) {
        self.report(client::ask(request));
    }

    /// Nobody waits for the reply, which must not take the place of a note.
    pub(super) fn tell(&self, request: Request) {
        if self.tabs.is_current {
            tokio::spawn(client::ask(request));
        }
    }

    pub(super) fn run_line(&self, line: String, current: Option<String>) {
        self.ask(Request::Line { line, current, origin: self.launch_origin() });
    }

    pub(super) fn launch_origin(&self) -> Origin {
        Origin { size: size_of(self.layout().screen_of(self.panes.focus)), ..self.origin.clone() }
    }

    pub(super) fn open_dashboard(&self) {
        let route = self.tab().map(|tab| format!("/tab/{}", tab.id)).unwrap_or_default();
        let origin = Some(self.origin.clone());
        self.report(async move {
            let request = MakeLink { label: None, is_view_only: false, port: None, origin };
            browse(&(client::query(request).await?.here + &route))
        });
    }

    pub(super) fn open_link(&self, link: String) {
        self.report(async move { browse(&link) });
    }
}

fn browse(link: &str) -> anyhow::Result<Reply> {
    client::open_in_browser(link)
        .with_context(|| format!("Open this link yourself:\n\n{link}\n\nWhy"))?;
    Ok(Reply::Text { text: "Opened in your browser.".into() })
}
