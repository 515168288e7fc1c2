//! Adds up the tokens of a conversation's sub-agents, which have records of their own.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use janus_harness::{Cli, is_conversation_id};
use janus_protocol::Environment;
use janus_protocol::feed::{Change, Entry, Update, Usage};

/// An older one than these has long finished, and its total is stored.
const MAX_FOLLOWED: usize = 64;

#[derive(Default)]
struct SubAgent {
    id: String,
    path: Option<PathBuf>,
    /// The record had this length when it was last read.
    length: u64,
    position: u64,
    requests: HashMap<String, Usage>,
}

#[derive(Default)]
pub struct SubAgents(VecDeque<SubAgent>);

/// The conversation that the sub-agents work for.
pub struct Parent<'a> {
    pub cli: &'static dyn Cli,
    pub environment: &'a Environment,
    pub record: &'a Path,
    /// A record that is a database does not grow with each change, so this counts as a sign too.
    pub has_changed: bool,
}

impl SubAgents {
    pub fn follow(&mut self, ids: Vec<String>) {
        for id in ids.into_iter().filter(|id| is_conversation_id(id)) {
            if self.0.iter().all(|known| known.id != id) {
                self.0.push_back(SubAgent { id, ..SubAgent::default() });
            }
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_FOLLOWED));
    }

    /// Returns an entry for each sub-agent whose total has changed. This blocks.
    pub fn count(&mut self, parent: &Parent) -> Vec<Update> {
        let mut theirs = Vec::new();
        let updates =
            self.0.iter_mut().filter_map(|each| each.count(parent, &mut theirs)).collect();
        self.follow(theirs);
        updates
    }
}

impl SubAgent {
    fn count(&mut self, parent: &Parent, theirs: &mut Vec<String>) -> Option<Update> {
        if self.path.is_none() && parent.has_changed {
            self.path = parent.cli.find_sub_record(parent.record, &self.id, parent.environment);
        }
        let path = self.path.as_ref()?;
        let length = path.metadata().ok()?.len();
        if std::mem::replace(&mut self.length, length) == length && !parent.has_changed {
            return None;
        }
        let before = self.total();
        while let Ok(batch) = parent.cli.read_record(path, &self.id, self.position) {
            theirs.extend(batch.sub_agents);
            for Update { key, change } in batch.updates {
                if let Change::Put(Entry::Usage(usage)) = change {
                    self.requests.insert(key, usage);
                }
            }
            if std::mem::replace(&mut self.position, batch.position) == batch.position {
                break;
            }
        }
        let total = Some(self.total()).filter(|total| *total != before)?;
        Some(Update {
            key: format!("sub-agent:{}", self.id),
            change: Change::Put(Entry::Usage(total)),
        })
    }

    fn total(&self) -> Usage {
        self.requests.values().fold(Usage::default(), |sum, each| Usage {
            input: sum.input.saturating_add(each.input),
            output: sum.output.saturating_add(each.output),
        })
    }
}
