//! The files that Janus copies into a workspace's home, and whether they have changed since.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cap_std::fs::{Dir, OpenOptions};
use janus_git::Git;
use janus_harness::Sharing;
use janus_protocol::Environment;
use janus_sys::files;
use sha2::{Digest, Sha256};
use tokio::task::block_in_place;

use super::own_home::{self, GIT_SETTINGS};

/// This file in the home has a line for each copy, with the digest of its content and its path.
const LIST: &str = ".janus-copies";
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Writes a copy whole or not at all, in place of what is there.
pub fn write(home: &Dir, path: &Path, text: &str) -> io::Result<()> {
    let mut list = read(home, LIST.as_ref()).unwrap_or_default();
    let line = line(path, text) + "\n";
    if !list.contains(&line) {
        list += &line;
        replace(home, LIST.as_ref(), &list)?;
    }
    if let Some(folder) = path.parent() {
        home.create_dir_all(folder)?;
    }
    replace(home, path, text)
}

fn replace(home: &Dir, path: &Path, text: &str) -> io::Result<()> {
    let draft = format!("{LIST}.{}", janus_protocol::SendId::random());
    let mut file = home.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let written = file
        .write_all(text.as_bytes())
        .and_then(|()| file.sync_all())
        .and_then(|()| home.rename(&draft, home, path));
    if written.is_err() {
        let _ = home.remove_file(&draft);
    }
    written
}

fn read(home: &Dir, path: &Path) -> Option<String> {
    let (file, mut text) = (files::open_plain(home, path).ok()?, String::new());
    let length = file.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    ((length as u64) < MAX_FILE_BYTES).then_some(text)
}

fn line(path: &Path, text: &str) -> String {
    format!("{} {}", BASE64_STANDARD.encode(Sha256::digest(text)), path.display())
}

/// The lines of one home's list.
#[derive(Default)]
pub struct Copies(HashSet<String>);

impl Copies {
    pub async fn of(home: &Path, source: &Git, outside: &Environment) -> Self {
        let Ok(handle) = files::open_folder(home) else { return Self::default() };
        let list = block_in_place(|| read(&handle, LIST.as_ref())).unwrap_or_default();
        let mut copies = Self(list.lines().map(String::from).collect());
        // Earlier versions kept no list, so their copies are compared with what would be made now.
        if !copies.has(GIT_SETTINGS.as_ref()) {
            let made = own_home::git_files(home, source).await.unwrap_or_default();
            copies.0.extend(made.iter().map(|(path, text)| line(path.as_ref(), text)));
            let user = Path::new(outside.text("HOME").unwrap_or_default());
            let usual = own_home::usual(user, outside);
            for each in usual.iter().filter(|each| each.sharing == Sharing::Copied) {
                if let Ok(text) = tokio::fs::read_to_string(&each.from).await {
                    copies.0.insert(line(&each.to, &(each.edit)(&text)));
                }
            }
        }
        copies
    }

    fn has(&self, path: &Path) -> bool {
        self.0.iter().any(|line| line.split_once(' ').is_some_and(|(_, name)| path == name))
    }

    /// Returns whether Janus ever wrote this text there.
    pub(super) fn was_written(&self, path: &Path, text: &str) -> bool {
        self.0.contains(&line(path, text))
    }

    /// Returns whether the file is just as Janus wrote it. The list and its drafts count too.
    pub fn is_unchanged(&self, home: &Dir, path: &Path) -> bool {
        path.with_extension("") == Path::new(LIST)
            || self.has(path) && read(home, path).is_some_and(|text| self.was_written(path, &text))
    }
}
