//! Keeps what a CLI learns in a workspace in step with what it knows of the project outside.
//!
//! Only plain Markdown files cross. A link there would have the user's own CLI read its target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_harness::storage;
use janus_sys::files;
use serde::{Deserialize, Serialize};

use super::digest;

const MAX_FILES: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub outside: PathBuf,
    pub inside: PathBuf,
    /// This has each file's digest from when the two sides last agreed.
    seen: BTreeMap<String, String>,
}

impl Memory {
    pub fn new(outside: PathBuf, inside: PathBuf) -> Self {
        Self { outside, inside, seen: BTreeMap::new() }
    }

    /// Makes the folder inside, by a way that cannot lead out of an isolated workspace's home.
    fn open_inside(&self) -> Result<Dir> {
        let Some(home) = storage::fence(&self.inside) else {
            files::create_private_folder(&self.inside)?;
            return files::open_folder(&self.inside);
        };
        let (handle, within) = (files::open_folder(home)?, self.inside.strip_prefix(home)?);
        handle.create_dir_all(within)?;
        Ok(handle.open_dir(within)?)
    }

    /// A file that both sides have changed gets the lines of both. A workspace deletes nothing
    /// outside. This blocks.
    pub fn settle(&mut self) -> Result<()> {
        let Ok(inside) = self.open_inside() else { return Ok(()) };
        let own = inside.entries()?.flatten().map(|entry| entry.file_name());
        let users =
            self.outside.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let names = users.chain(own.take(MAX_FILES)).filter_map(|name| name.into_string().ok());
        for name in names.filter(|name| name.ends_with(".md")).collect::<BTreeSet<_>>() {
            let (path, original) = (Path::new(&name), self.outside.join(&name));
            let own = files::read_in(&inside, path, MAX_FILE_BYTES).ok();
            let users = janus_home::read_text(&original, MAX_FILE_BYTES).ok();
            // A file that cannot be lent must not be replaced either.
            if users.is_none() && original.symlink_metadata().is_ok() {
                continue;
            }
            let is_new = |text: &&String| self.seen.get(&name) != Some(&digest(text));
            let text = match (own.as_ref().filter(is_new), users.as_ref().filter(is_new)) {
                (Some(own), Some(users)) => joined(users, own),
                // An empty file is one that is still being written.
                (Some(text), None) | (None, Some(text)) if !text.is_empty() => text.clone(),
                _ => continue,
            };
            if users.as_ref() != Some(&text) {
                files::create_private_folder(&self.outside)
                    .and_then(|()| storage::replace(&original, text.as_bytes()))
                    .with_context(|| format!("cannot write {}", original.display()))?;
            }
            if own.as_ref() == Some(&text)
                || files::replace_in(&inside, path, text.as_bytes()).is_ok()
            {
                self.seen.insert(name, digest(&text));
            }
        }
        Ok(())
    }
}

/// Returns the first text, and after it the lines that only the second has.
fn joined(first: &str, second: &str) -> String {
    let known: BTreeSet<_> = first.lines().collect();
    let more: String = second
        .lines()
        .filter(|line| !known.contains(line))
        .map(|line| format!("{line}\n"))
        .collect();
    let is_unended = !first.is_empty() && !first.ends_with('\n') && !more.is_empty();
    format!("{first}{}{more}", if is_unended { "\n" } else { "" })
}
