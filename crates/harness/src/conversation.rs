//! Carries a conversation to another folder, on this machine or on another.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use janus_protocol::Environment;
use janus_protocol::feed::{Change, Entry};
use janus_sys::{disk, files};
use serde_json::Value;
use walkdir::WalkDir;

use crate::{Cli, storage};

/// A conversation is held in memory while it is carried.
pub const MAX_CONVERSATION_BYTES: u64 = 1 << 30;
/// Gemini CLI names a record by this many characters of its id.
const SHORT_ID_CHARS: usize = 8;
const RENEWED_CHARS: usize = 12;
const MAX_OLDER_COPIES: usize = 20;

/// One file of a conversation.
pub struct Piece {
    /// This is relative to the folder in which the CLI keeps such files.
    pub name: PathBuf,
    pub content: Vec<u8>,
}

/// How a CLI is given a conversation from elsewhere.
pub enum Intake {
    /// The pieces go into this folder.
    Folder(PathBuf),
    /// The CLI is run with this word and the path of the one piece.
    Command(&'static str),
}

pub struct Listed {
    pub id: String,
    pub changed: SystemTime,
}

/// Returns an id of the same form and length, so that no offset in a record changes.
pub fn new_id_like(id: &str) -> String {
    let fresh = uuid::Uuid::new_v4();
    if id.len() == fresh.to_string().len() && uuid::Uuid::try_parse(id).is_ok() {
        return fresh.to_string();
    }
    let kept = id.len().saturating_sub(RENEWED_CHARS);
    format!("{}{}", &id[..kept], &fresh.simple().to_string()[..id.len() - kept])
}

/// Makes the pieces those of a conversation with the `new` id.
pub fn rename(cli: &dyn Cli, pieces: &mut [Piece], old: &str, new: &str) {
    for Piece { name, content } in pieces {
        let text = name.to_string_lossy().replace(old, new);
        *name = text.replace(&short_ending(old), &short_ending(new)).into();
        // A database would not survive a change to its keys.
        if let Ok(text) = str::from_utf8(content) {
            *content = cli.renew_ids(text.replace(old, new), new).into();
        }
    }
}

fn short_ending(id: &str) -> String {
    format!("-{}.jsonl", id.get(..SHORT_ID_CHARS).unwrap_or(id))
}

fn is_named_for(path: &Path, id: &str) -> bool {
    let name = path.to_string_lossy();
    name.contains(id) || name.ends_with(&short_ending(id))
}

/// Reads the records and the folders beside this record that are named for its conversation.
pub(crate) fn beside(record: &Path, id: &str) -> Result<Vec<Piece>> {
    let folder = record.parent().context("The record lies in no folder.")?;
    let is_own = |path: &PathBuf| {
        let is_record = path.is_dir() || path.extension().is_some_and(|end| end == "jsonl");
        is_record && path.file_name().is_some_and(|name| is_named_for(name.as_ref(), id))
    };
    read_all(folder, folder.read_dir()?.flatten().map(|entry| entry.path()).filter(is_own))
}

/// Reads the files at and below these paths, and names each as it is called in `folder`.
pub fn read_all(folder: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<Piece>> {
    let (mut pieces, mut room) = (Vec::new(), MAX_CONVERSATION_BYTES);
    let entries = paths.into_iter().flat_map(|path| WalkDir::new(path).follow_root_links(false));
    for entry in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let ending = entry.path().extension().unwrap_or_default();
        // These name a process on the machine that is being left.
        if ending == "lock" || ending == "hold" {
            continue;
        }
        let mut content = Vec::new();
        let mut file = std::io::Read::take(storage::open(entry.path())?, room);
        room -= std::io::copy(&mut file, &mut content)?;
        ensure!(room > 0, "The conversation is over the limit of 1 GiB.");
        if ending == "jsonl" {
            // A CLI that still runs may be halfway through a row.
            content
                .truncate(content.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        }
        pieces.push(Piece { name: entry.path().strip_prefix(folder)?.into(), content });
    }
    Ok(pieces)
}

/// For a CLI that opens only those records whose rows name the folder that it runs in.
pub(crate) fn point_rows_at(pieces: &mut [Piece], folder: &Path) {
    let point = |line: &[u8]| {
        let mut row: Value = serde_json::from_slice(line).ok()?;
        *row.get_mut("cwd")? = folder.to_str()?.into();
        Some(format!("{row}\n").into_bytes())
    };
    for Piece { content, .. } in pieces {
        let lines = content.split_inclusive(|&byte| byte == b'\n');
        *content = lines.flat_map(|line| point(line).unwrap_or(line.into())).collect();
    }
}

/// Puts the pieces in the CLI's folder, and returns once they are on the disk. An older copy is
/// renamed, since a CLI would resume it without a word and it may have turns of its own.
pub fn install(
    cli: &dyn Cli,
    id: &str,
    pieces: &[Piece],
    folder: &Path,
    environment: &Environment,
) -> Result<()> {
    for _ in 0..MAX_OLDER_COPIES {
        let Some(older) = cli.find_record(id, environment) else { break };
        let (root, name) = reach(&older)?;
        let ending = format!("{}.superseded", janus_protocol::unique_number());
        root.rename(&name, &root, name.with_added_extension(ending))?;
    }
    for Piece { name, content } in pieces {
        let path = folder.join(name);
        let (root, within) = reach(&path)?;
        // Such a piece is a conversation that this one was forked from, which only ever grows.
        let is_kept = !is_named_for(name, id)
            && root.read(&within).is_ok_and(|present| !content.starts_with(&present));
        if !is_kept {
            files::replace_in(&root, &within, content)?;
            disk::sync_tree(&path)?;
        }
    }
    Ok(())
}

/// Returns a handle that the path cannot lead out of, and the path from there.
fn reach(path: &Path) -> Result<(cap_std::fs::Dir, PathBuf)> {
    let root = match storage::fence(path) {
        Some(home) => home,
        None => {
            let parent = path.parent().context("The record lies in no folder.")?;
            files::create_private_folder(parent)?;
            parent
        }
    };
    Ok((files::open_folder(root)?, path.strip_prefix(root)?.into()))
}

/// Lists those of these records for which `id_of` gives an id.
pub(crate) fn list(
    records: impl IntoIterator<Item = PathBuf>,
    id_of: impl Fn(&Path) -> Option<String>,
) -> Vec<Listed> {
    let listed = |path: PathBuf| {
        path.extension().filter(|ending| *ending == "jsonl")?;
        Some(Listed { id: id_of(&path)?, changed: path.metadata().ok()?.modified().ok()? })
    };
    records.into_iter().filter_map(listed).collect()
}

pub(crate) fn stem(record: &Path) -> Option<String> {
    Some(record.file_stem()?.to_str()?.into())
}

pub(crate) fn first_row(record: &Path) -> Option<Value> {
    let rows =
        serde_json::Deserializer::from_reader(std::io::BufReader::new(storage::open(record).ok()?));
    rows.into_iter().next()?.ok()
}

/// Returns nothing for a conversation that never had a prompt.
pub fn first_prompt(cli: &dyn Cli, id: &str, environment: &Environment) -> Option<String> {
    let batch = cli.read_record(&cli.find_record(id, environment)?, id, 0).ok()?;
    batch.updates.into_iter().find_map(|update| match update.change {
        Change::Put(Entry::Prompt { text }) => Some(text),
        _ => None,
    })
}

#[test]
fn a_new_id_has_the_form_of_the_old_one() {
    for old in ["01a2d708-a763-7481-8842-e01e5cc5ee59", "ses_d28f73defffeiTDKctOdbQ7tQQ"] {
        let new = new_id_like(old);
        assert!(new != old && new.len() == old.len() && crate::is_conversation_id(&new));
        assert_eq!(new.starts_with("ses_"), old.starts_with("ses_"));
    }
}
