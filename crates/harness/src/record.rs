//! Reads a CLI's conversation record a bounded piece at a time.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};
use janus_protocol::feed::{Change, Entry, Update, Usage};
use serde_json::Value;

const MAX_SCANNED_BYTES: u64 = 8 << 20;
const MAX_BATCH_BYTES: usize = 128 << 10;
const UPDATE_OVERHEAD: usize = 100;
/// A longer row, such as a pasted video, is passed over.
const MAX_ROW_BYTES: u64 = 16 << 20;

pub struct Batch {
    pub updates: Vec<Update>,
    /// Where to go on reading.
    pub position: u64,
    pub model: Option<String>,
    bytes: usize,
}

/// Ids come from hooks and from the hub, and go into paths and arguments.
pub fn is_conversation_id(id: &str) -> bool {
    (8..=64).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Batch {
    pub fn at(position: u64) -> Self {
        Self { updates: Vec::new(), position, model: None, bytes: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= MAX_BATCH_BYTES
    }

    pub fn change(&mut self, key: impl Into<String>, mut change: Change) {
        self.bytes += change.shorten() + UPDATE_OVERHEAD;
        self.updates.push(Update { key: key.into(), change });
    }

    pub fn put(&mut self, key: impl Into<String>, entry: Entry) {
        let is_blank =
            matches!(&entry, Entry::Prompt { text } | Entry::Reply { text } if text.is_empty());
        if !is_blank {
            self.change(key, Change::Put(entry));
        }
    }

    /// Claude Code's own messages name the model `<synthetic>`.
    pub fn note_model(&mut self, name: &Value) {
        let name = name.as_str().filter(|name| !name.starts_with('<'));
        self.model = name.map(String::from).or(self.model.take());
    }

    /// Adds up the counts at these JSON pointers.
    pub fn count(&mut self, key: &str, tokens: &Value, input: &[&str], output: &[&str]) {
        let sum = |places: &[&str]| {
            places.iter().filter_map(|at| tokens.pointer(at)?.as_u64()).fold(0, u64::saturating_add)
        };
        let usage = Usage { input: sum(input), output: sum(output) };
        if usage != Usage::default() {
            self.put(format!("{key}:usage"), Entry::Usage(usage));
        }
    }
}

/// For a file with a JSON row to a line. A half-written last line is left for next time.
pub fn read_lines(path: &Path, position: u64, read_row: fn(&Value, &mut Batch)) -> Result<Batch> {
    ensure!(path.is_file(), "{} is not a file", path.display());
    let mut file = BufReader::new(crate::storage::open(path)?);
    // A file that shrank was written anew.
    let start = if position > file.get_ref().metadata()?.len() { 0 } else { position };
    let (mut batch, mut line) = (Batch::at(start), Vec::new());

    file.seek(SeekFrom::Start(start))?;
    while batch.position - start < MAX_SCANNED_BYTES && !batch.is_full() {
        line.clear();
        let length = file.by_ref().take(MAX_ROW_BYTES).read_until(b'\n', &mut line)? as u64;
        if !line.ends_with(b"\n") && length < MAX_ROW_BYTES {
            break;
        }
        // The pieces of an overlong row do not parse, like any other line that is not JSON.
        if let Ok(row) = serde_json::from_slice(&line) {
            read_row(&row, &mut batch);
        }
        batch.position += length;
    }
    Ok(batch)
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the `text` of each part in a list.
pub fn text(value: &Value) -> String {
    let parts: Vec<_> = value
        .as_str()
        .into_iter()
        .chain(items(value).filter_map(|part| part["text"].as_str()))
        .collect();
    parts.join("\n").trim().into()
}

/// A unified diff from its first hunk on.
pub fn hunks(diff: &str) -> String {
    let start =
        if diff.starts_with("@@") { Some(0) } else { diff.find("\n@@").map(|index| index + 1) };
    diff[start.unwrap_or(0)..].into()
}

pub fn new_file_diff(content: &str) -> String {
    let header = format!("@@ -0,0 +1,{} @@\n", content.lines().count());
    content.lines().fold(header, |diff, line| diff + "+" + line + "\n")
}
