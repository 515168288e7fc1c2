//! A tab's feed: its conversation as typed entries, and Janus's own notices.

use serde::{Deserialize, Serialize};

use crate::gauges::Gauges;

/// Longer text loses its middle.
pub const MAX_ENTRY_TEXT_BYTES: usize = 128 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Entry {
    Prompt { text: String },
    Reply { text: String },
    Command { command: String, output: Option<String> },
    Edit { path: String, diff: String },
    Tool { name: String, input: String, output: Option<String> },
    Usage(Usage),
    Message { from: String, text: String },
    Notice { text: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NumberedEntry {
    pub number: i64,
    /// It is `None` once the entry has been withdrawn.
    pub entry: Option<Entry>,
}

/// One element of `search --json`: an entry that holds the text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Match {
    /// This is the tab's id, which `harness transcript` takes even once the tab has closed.
    pub id: String,
    pub label: String,
    pub is_open: bool,
    pub number: i64,
    pub kind: String,
    pub excerpt: String,
}

/// Tokens. `input` includes what was read from a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

/// Applying an update twice is harmless, so a record can be read again from any point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub key: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Adds the entry, or replaces the one with this key where it stands.
    Put(Entry),
    /// Does the same for an entry that is still growing, unless the finished one has this key.
    Draft(Entry),
    /// Completes a command or tool call.
    Output(String),
    /// A reply is being written, and its key is not known yet. The next reply takes its place.
    Saying(String),
    /// Withdraws the entry with this key and all that followed it.
    Rewind,
}

/// How far the hub has read. It is stored with the entries, so the host keeps nothing for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    pub conversation: Option<String>,
    pub position: u64,
    /// The number of the last entry that the host itself added.
    pub notice: u64,
    /// The last one that the record named.
    pub model: Option<String>,
    #[serde(default)]
    pub gauges: Gauges,
}

impl Entry {
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Prompt { text } | Self::Reply { text } | Self::Notice { text } => vec![text],
            Self::Message { from, text } => vec![from, text],
            Self::Command { command, output } => [command].into_iter().chain(output).collect(),
            Self::Edit { path, diff } => vec![path, diff],
            Self::Tool { name, input, output } => [name, input].into_iter().chain(output).collect(),
            Self::Usage(_) => Vec::new(),
        }
    }
}

impl Change {
    pub fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Output(text) | Self::Saying(text) => vec![text],
            Self::Rewind => Vec::new(),
            Self::Put(entry) | Self::Draft(entry) => entry.texts(),
        }
    }

    /// Cuts each text down to the limit, and returns how many bytes remain.
    pub fn shorten(&mut self) -> usize {
        let keep = MAX_ENTRY_TEXT_BYTES / 2 - 32;
        let shorten = |text: &mut String| {
            if text.len() > MAX_ENTRY_TEXT_BYTES {
                let middle =
                    text.floor_char_boundary(keep)..text.ceil_char_boundary(text.len() - keep);
                text.replace_range(
                    middle.clone(),
                    &format!("\n[{} bytes left out]\n", middle.len()),
                );
                text.shrink_to_fit();
            }
            text.len()
        };
        self.texts().into_iter().map(shorten).sum()
    }
}
