//! What people and scripts do with tabs: launch, watch, wait for, end and wake them.

pub mod acp;
pub mod adoption;
mod asker;
pub mod dozing;
pub mod end;
pub mod fleet;
pub mod grant;
pub mod launch;
pub mod listing;
pub mod moving;
pub mod offshoot;
pub mod recovery;
pub mod resume;
mod startup;
pub mod view;
pub mod wait;
pub mod wake;

use anyhow::Result;
use janus_command::Command;
use janus_protocol::client::Reply;
use serde::Serialize;

use crate::tab::Tabs;
pub use asker::Asker;
pub use startup::{Restore, Startup};

/// Reads a command as it was typed. `current` is the tab that a missing label stands for.
pub fn parse_line(tabs: &Tabs, line: &str, current: Option<&str>) -> Result<Command> {
    let words = janus_command::split(line, &tabs.registry.labels());
    words.and_then(|words| janus_command::parse_at(&words, current)).map_err(anyhow::Error::msg)
}

/// Returns the items as a table and as JSON. `row` gives an item's cells, and the notes below them.
pub fn table<T: Serialize>(
    items: &[T],
    headings: &[&str],
    row: impl Fn(&T) -> (Vec<String>, Vec<String>),
) -> Result<Reply> {
    Ok(Reply::Listing {
        text: janus_command::text::table(headings, items.iter().map(row).collect()),
        json: serde_json::to_value(items)?,
    })
}
