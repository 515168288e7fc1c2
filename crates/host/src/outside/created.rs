//! Remembers the branches that a workspace has created at an origin, and what it last pushed to each.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;
use janus_sys::{files, locked};

use super::origin::Visit;
use super::wire::Update;

pub const CREATED_REFS: &str = "created-refs.json";
/// Two pushes at once must not undo each other's notes.
static WRITING: Mutex<()> = Mutex::new(());

pub(super) struct Created {
    file: PathBuf,
    /// A key is the origin's address and then the ref's name.
    prefix: String,
}

impl Created {
    pub fn at(visit: &Visit) -> Self {
        let file = visit.shared.facts.folder.join(CREATED_REFS);
        Self { file, prefix: format!("{} ", visit.origin.url) }
    }

    fn read(&self) -> BTreeMap<String, String> {
        serde_json::from_slice(&std::fs::read(&self.file).unwrap_or_default()).unwrap_or_default()
    }

    pub fn last_pushed(&self, name: &str) -> Option<String> {
        self.read().remove(&(self.prefix.clone() + name))
    }

    /// A branch that holds somebody else's commit never becomes the workspace's alone again. One
    /// that it has deleted is forgotten, since anybody may use the name next.
    pub fn note(&self, update: &Update) -> Result<()> {
        let _writing = locked(&WRITING);
        let (mut all, key) = (self.read(), self.prefix.clone() + &update.name);
        match &update.new {
            None => all.remove(&key),
            Some(new) if update.old.is_none() || update.old.as_ref() == all.get(&key) => {
                all.insert(key, new.clone())
            }
            Some(_) => return Ok(()),
        };
        Ok(files::replace(&self.file, &serde_json::to_vec(&all)?)?)
    }
}
