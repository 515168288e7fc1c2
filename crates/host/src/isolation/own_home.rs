//! Fills a workspace's own home as a plan says.
//!
//! Its processes may have been there first, so every path is opened through a handle on that home.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cap_std::fs::Dir;
use janus_sys::files;

use super::Copies;
use super::plan::{Entry, Omission, Plan};

pub fn open(home: &Path) -> Result<Dir> {
    files::create_private_folder(home)?;
    files::open_folder(home)
}

/// What the workspace has made or changed stays. The text of an edited entry goes into `edited`.
pub fn fill(home: &Path, edited: &Path, plan: &mut Plan) -> Result<()> {
    let home = open(home)?;
    let _ = home.create_dir("tmp");
    let (mut copies, entries) = (Copies::of(&home), std::mem::take(&mut plan.entries));
    // A folder that an entry lies in cannot itself be a link, so it gets a link for each of its files.
    let mut opened = Vec::new();
    let has_entries_below =
        |path: &Path| entries.keys().any(|other| other != path && other.starts_with(path));
    for (to, entry) in &entries {
        let text_at = edited.join(to);
        if let Some(original) = plan.originals.get(to) {
            plan.policy.substitute(original, &text_at);
        }
        let placed = open_up(&home, to, &entries, &mut opened).and_then(|()| match entry {
            Entry::Link(target) if has_entries_below(to) => link(&home, to, target, &copies),
            Entry::Link(target) => link_or_merge(&home, to, target, &copies),
            Entry::Edited(text) => files::refresh(&text_at, text.as_bytes())
                .and_then(|()| link(&home, to, &text_at, &copies)),
            Entry::Copy(text) if is_free(&home, to, &copies) => copies.write(&home, to, text),
            Entry::Copy(_) => Ok(()),
        });
        if let Err(error) = placed {
            let (what, reason) = (format!("~/{}", to.display()), error.to_string());
            plan.omit(Omission { what, reason, grant: None });
        }
    }
    Ok(())
}

/// Makes the folders above the path, in place of any link to one of the user's.
fn open_up(
    home: &Dir,
    path: &Path,
    entries: &BTreeMap<PathBuf, Entry>,
    opened: &mut Vec<PathBuf>,
) -> io::Result<()> {
    let above: Vec<_> = path.ancestors().skip(1).collect();
    let mut original: Option<PathBuf> = None;
    for folder in above.into_iter().rev().skip(1) {
        original = match entries.get(folder) {
            Some(Entry::Link(target)) => Some(target.clone()),
            _ => original.map(|original| original.join(folder.file_name().unwrap_or_default())),
        };
        if opened.iter().any(|done| done == folder) {
            continue;
        }
        if is_outward_link(home, folder) {
            home.remove_file(folder)?;
        }
        home.create_dir_all(folder)?;
        for file in original.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
            let _ = files::link_in(home, &folder.join(file.file_name()), &file.path());
        }
        opened.push(folder.into());
    }
    Ok(())
}

/// A folder that the workspace has made already gets a link for each file that it lacks.
fn link_or_merge(home: &Dir, path: &Path, target: &Path, copies: &Copies) -> io::Result<()> {
    if !home.symlink_metadata(path).is_ok_and(|present| present.is_dir()) {
        return link(home, path, target, copies);
    }
    for file in target.read_dir().into_iter().flatten().flatten() {
        link_or_merge(home, &path.join(file.file_name()), &file.path(), copies)?;
    }
    Ok(())
}

fn link(home: &Dir, path: &Path, target: &Path, copies: &Copies) -> io::Result<()> {
    let is_there = home.read_link_contents(path).is_ok_and(|present| present == target);
    if is_there || !is_free(home, path, copies) {
        return Ok(());
    }
    let _ = home.remove_file(path);
    files::link_in(home, path, target)
}

/// Returns whether nothing of the workspace's own is at the path. A power cut can empty a copy.
fn is_free(home: &Dir, path: &Path, copies: &Copies) -> bool {
    let Ok(present) = home.symlink_metadata(path) else { return true };
    is_outward_link(home, path)
        || present.is_file() && (present.len() == 0 || copies.is_unchanged(home, path))
}

fn is_outward_link(home: &Dir, path: &Path) -> bool {
    home.read_link_contents(path).is_ok_and(|target| target.is_absolute())
}
