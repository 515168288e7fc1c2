//! A search that goes on in the transcript, since many agents keep no scrollback.

use anyhow::Result;
use janus_client as client;
use janus_command::text;
use janus_protocol::client::ReadTranscript;

use super::layout::size_of;
use super::pager::place_of;
use super::{Console, News, Pager};

/// A long transcript is searched in parts of about this size, and one of them is shown.
const PART_BYTES: usize = 1 << 20;

/// Returns the newest part of the tab's transcript that holds the text.
async fn part_with(id: &str, wanted: &str) -> Result<Option<String>> {
    let (mut found, mut part, mut next) = (None, String::new(), Some(0));
    while let Some(after) = next {
        let page = client::query(ReadTranscript { label: id.into(), after }).await?;
        part.extend(page.entries.iter().map(text::entry));
        next = page.more;
        if next.is_none() || part.len() > PART_BYTES {
            let whole = std::mem::take(&mut part);
            if place_of(wanted, &whole).is_some() {
                found = Some(whole);
            }
        }
    }
    Ok(found)
}

impl Console {
    pub(super) fn search_transcript(&mut self, wanted: String) {
        let Some(id) = self.tab().filter(|_| self.tabs.is_current).map(|tab| tab.id.clone()) else {
            return;
        };
        self.say("Searching the transcript…");
        let news = self.news.clone();
        tokio::spawn(async move {
            let found = match part_with(&id, &wanted).await {
                Ok(text) => News::Transcript { id, wanted, text },
                Err(error) => News::Reply(Err(error)),
            };
            news.send(found).await.is_ok()
        });
    }

    /// It is dropped if the person has meanwhile left that search.
    pub(super) fn show_transcript(&mut self, id: &str, wanted: String, text: Option<String>) {
        let Some(pane) = self.panes.showing(id) else { return };
        let size = size_of(self.layout().screen_of(pane));
        let scrollback = self.panes.views[pane].scrollback.as_mut();
        let Some(pager) = scrollback.filter(|pager| pager.wanted() == wanted) else { return };
        self.note = None;
        if let Some(text) = text {
            *pager = Pager::of_transcript(&text, wanted, size);
        }
    }
}
