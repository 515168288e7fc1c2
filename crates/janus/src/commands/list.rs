//! `list`, as a table.

use std::io::IsTerminal;

use anyhow::Result;
use janus_protocol::client::{List, Request};

use crate::{hub, print};

pub async fn run() -> Result<()> {
    let tabs = hub::query(List {}).await?.tabs;
    let size = janus_sys::terminal_size().filter(|_| std::io::stdout().is_terminal());
    print::text(&janus_command::text::list::open_tabs(
        &tabs,
        size.map(|size| size.columns().into()),
    ))?;
    let shown = tabs.iter().flat_map(|tab| {
        let new = tab.notice_details.iter().filter(|notice| notice.is_new);
        new.map(|notice| (tab.id.clone(), notice.id.clone()))
    });
    let notices: Vec<_> = shown.collect();
    if !notices.is_empty() {
        // If this fails, they are only shown once more.
        let _ = hub::ask(Request::MarkShown { notices }).await;
    }
    Ok(())
}
