//! Reads a CLI's conversation record a bounded piece at a time.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Result, ensure};
use janus_protocol::feed::{Change, Entry, Update, Usage};
use janus_protocol::gauges::Gauges;
use serde_json::Value;

use crate::Event;
use crate::json::string;
use crate::request::Asked;
use crate::setback::Setback;

const MAX_SCANNED_BYTES: u64 = 8 << 20;
const MAX_BATCH_BYTES: usize = 128 << 10;
/// Only the newest calls can still be thought open.
const MAX_SETTLED: usize = 20;
const UPDATE_OVERHEAD: usize = 100;
/// A longer row, such as a pasted video, is passed over.
const MAX_ROW_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Batch {
    pub updates: Vec<Update>,
    /// Where to go on reading.
    pub position: u64,
    pub model: Option<String>,
    pub gauges: Gauges,
    /// The replies in this batch cost this much, for a CLI that keeps no total.
    pub added_cost: f64,
    /// This is why the newest turn failed, if it did.
    pub setback: Option<Setback>,
    /// These calls have no result yet, so a dialog may be about one of them.
    pub open: Vec<Asked>,
    /// These are the ids of the sub-agents that have records of their own.
    pub sub_agents: Vec<String>,
    settled: Vec<String>,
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
        Self { position, ..Self::default() }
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
            if matches!(entry, Entry::Prompt { .. } | Entry::Reply { .. }) {
                self.setback = None;
            }
            if matches!(entry, Entry::Prompt { .. }) {
                self.open.clear();
            }
            self.change(key, Change::Put(entry));
        }
    }

    pub fn settle(&mut self, key: &Value) {
        self.open.retain(|asked| *key != asked.key);
        self.settled.push(string(key));
    }

    /// Returns what a look at the end of a record tells the tab.
    pub fn into_events(self) -> Vec<Event> {
        let settled = self.settled.into_iter().rev().take(MAX_SETTLED).map(Event::Settled);
        let open = self.open.into_iter().map(Event::Unanswered);
        settled.chain(open).chain(self.setback.map(Event::Failed)).collect()
    }

    pub fn fail(&mut self, key: impl Into<String>, setback: Setback) {
        self.put(key, Entry::Notice { text: setback.text.clone() });
        self.setback = Some(setback);
    }

    pub fn note_sub_agent(&mut self, id: &Value) {
        self.sub_agents.extend(id.as_str().map(String::from));
    }

    /// Reads a sub-agent's row. Its tokens and its requests count, but its talk is not the tab's.
    pub fn aside(&mut self, row: &Value, read_row: fn(&Value, &mut Self)) {
        let mut own = Self::at(self.position);
        read_row(row, &mut own);
        let is_usage = |update: &Update| matches!(update.change, Change::Put(Entry::Usage(_)));
        for Update { key, change } in own.updates.into_iter().filter(is_usage) {
            self.change(key, change);
        }
        own.settled.into_iter().for_each(|key| self.settle(&key.into()));
        self.open.extend(own.open);
        self.sub_agents.extend(own.sub_agents);
    }

    /// Claude Code's own messages name the model `<synthetic>`.
    pub fn note_model(&mut self, name: &Value) {
        let name = name.as_str().filter(|name| !name.starts_with('<'));
        self.model = name.map(String::from).or(self.model.take());
    }

    /// Adds up the counts at these JSON pointers. What the newest request read is the context in use.
    pub fn count(&mut self, key: &str, tokens: &Value, input: &[&str], output: &[&str]) {
        let sum = |places: &[&str]| {
            places.iter().filter_map(|at| tokens.pointer(at)?.as_u64()).fold(0, u64::saturating_add)
        };
        let usage = Usage { input: sum(input), output: sum(output) };
        if usage != Usage::default() {
            self.gauges.context_used = Some(usage.input);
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

/// Returns the entry for a call of a tool. It is a command if the tool is the CLI's `shell`.
pub fn call(name: &Value, shell: &str, input: &Value) -> Entry {
    match input["command"].as_str() {
        Some(command) if name == shell => Entry::Command { command: command.into(), output: None },
        _ => Entry::Tool { name: string(name), input: input.to_string(), output: None },
    }
}
