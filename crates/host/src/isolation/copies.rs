//! The files that Janus copies into a workspace's home, and whether they have changed since.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cap_std::fs::Dir;
use janus_sys::files;
use sha2::{Digest, Sha256};

/// This file in the home has a line for each copy, with the digest of its content and its path.
const LIST: &str = ".janus-copies";
const MAX_FILE_BYTES: u64 = 16 << 20;

fn read(home: &Dir, path: &Path) -> Option<String> {
    files::read_in(home, path, MAX_FILE_BYTES).ok()
}

fn line(path: &Path, text: &str) -> String {
    format!("{} {}", BASE64_STANDARD.encode(Sha256::digest(text)), path.display())
}

/// The lines of one home's list.
#[derive(Default)]
pub struct Copies(HashSet<String>);

impl Copies {
    /// This blocks.
    pub fn of(home: &Dir) -> Self {
        Self(read(home, LIST.as_ref()).unwrap_or_default().lines().map(String::from).collect())
    }

    /// Counts this text as a copy, for a home whose list does not go back to its making.
    pub fn assume(&mut self, path: &Path, text: &str) {
        self.0.insert(line(path, text));
    }

    /// Writes a copy whole or not at all, in place of what is there.
    pub fn write(&mut self, home: &Dir, path: &Path, text: &str) -> io::Result<()> {
        if self.0.insert(line(path, text)) {
            let list: String = self.0.iter().map(|line| format!("{line}\n")).collect();
            files::replace_in(home, LIST.as_ref(), list.as_bytes())?;
        }
        files::replace_in(home, path, text.as_bytes())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.iter().any(|line| line.split_once(' ').is_some_and(|(_, name)| path == name))
    }

    /// Returns whether the file is just as Janus wrote it. The list and any drafts count too.
    pub fn is_unchanged(&self, home: &Dir, path: &Path) -> bool {
        [LIST, files::DRAFT].iter().any(|own| path.with_extension("") == Path::new(own))
            || self.has(path)
                && read(home, path).is_some_and(|text| self.0.contains(&line(path, &text)))
    }
}
