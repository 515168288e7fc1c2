//! Gives a clone a repository's objects as files, which works whatever its shape: shallow, partial, another
//! account's, or borrowing from others.
//!
//! Nothing done in the clone may alter the source, and no `git gc` there may take an object away.
//! So an isolated clone borrows from hard links that it can only read, and any other gets copies.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_sys::files;
use tokio_util::sync::CancellationToken;

pub const ALTERNATES: &str = ".git/objects/info/alternates";
const MAX_PATH_BYTES: u64 = 4096;
/// Git follows a chain of borrowed stores no further than this.
const MAX_ALTERNATE_DEPTH: usize = 5;
/// A `git gc` in the source replaces files while they are being copied.
const MAX_PASSES: usize = 4;

type Placer = fn(&Path, &Path) -> io::Result<()>;

pub async fn copy(from: PathBuf, to: PathBuf) -> Result<()> {
    place_all(from, to, |from, to| fs::copy(from, to).map(drop)).await
}

/// Links the objects into the `read_only` folder, and has the store `own` borrow from there.
pub async fn share(from: PathBuf, own: PathBuf, read_only: PathBuf) -> Result<()> {
    let links = read_only.join("objects");
    files::create_private_folder(&links.join("info"))?;
    fs::write(own.join("info/alternates"), links.as_os_str().as_encoded_bytes())?;
    // Another account could change a file of its own later, and a link cannot cross file systems.
    let link_or_copy: Placer =
        |from, to| match files::is_own(from) && fs::hard_link(from, to).is_ok() {
            true => Ok(()),
            false => fs::copy(from, to).map(drop),
        };
    place_all(from, links, link_or_copy).await
}

/// Has a clone that borrows do so from this `read_only` folder, in case both have been moved or
/// copied along with `JANUS_HOME`. This blocks.
pub fn follow_move(clone: &Path, read_only: &Path) -> Result<()> {
    let (tree, links) = (files::open_folder(clone)?, read_only.join("objects"));
    let Ok(borrowed) = files::read_in(&tree, ALTERNATES.as_ref(), MAX_PATH_BYTES) else {
        return Ok(());
    };
    let ending = Path::new(read_only.file_name().unwrap_or_default()).join("objects");
    if Path::new(&borrowed) != links && Path::new(&borrowed).ends_with(ending) {
        tree.write(ALTERNATES, links.as_os_str().as_encoded_bytes())?;
    }
    Ok(())
}

async fn place_all(from: PathBuf, to: PathBuf, place: Placer) -> Result<()> {
    let cancel = CancellationToken::new();
    let _cancel_if_dropped = cancel.clone().drop_guard();
    let copy_all = move || {
        for store in with_alternates(&from, MAX_ALTERNATE_DEPTH) {
            let is_raced = |result: &io::Result<()>| {
                result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
            };
            let mut passes =
                (1..=MAX_PASSES).map(|pass| (pass, copy_store(&store, &to, place, &cancel)));
            let last = passes.find(|(pass, result)| !is_raced(result) || *pass == MAX_PASSES);
            last.map_or(Ok(()), |(_, result)| result)
                .with_context(|| format!("Cannot copy the objects in {}", store.display()))?;
        }
        // This only makes long histories quicker to walk.
        let _ = fs::copy(from.join("info/commit-graph"), to.join("info/commit-graph"));
        Ok(())
    };
    tokio::task::spawn_blocking(copy_all).await?
}

fn with_alternates(store: &Path, depth: usize) -> Vec<PathBuf> {
    let list = fs::read_to_string(store.join("info/alternates")).unwrap_or_default();
    let others =
        list.lines().filter(|line| depth > 0 && !line.is_empty() && !line.starts_with('#'));
    let others = others.map(|line| store.join(line)).filter(|other| other.is_dir());
    [store.into()]
        .into_iter()
        .chain(others.flat_map(|other| with_alternates(&other, depth - 1)))
        .collect()
}

/// Loose objects go first, since a `git gc` moves them into packs and never back.
fn copy_store(from: &Path, to: &Path, place: Placer, cancel: &CancellationToken) -> io::Result<()> {
    let names = fs::read_dir(from)?.flatten().map(|entry| entry.file_name());
    for folder in names.filter(|name| name.len() == 2).chain(["pack".into()]) {
        let Ok(files) = fs::read_dir(from.join(&folder)) else { continue };
        let _ = fs::create_dir(to.join(&folder));
        for file in files {
            let (file, name) = file.map(|file| (file.file_type(), file.file_name()))?;
            let (text, target) = (name.to_string_lossy(), to.join(&folder).join(&name));
            let is_wanted =
                !["tmp_", ".tmp", "multi-pack-index"].iter().any(|start| text.starts_with(start))
                    && !text.ends_with(".keep");
            if cancel.is_cancelled() {
                return Ok(());
            }
            // Another account's repository could hold a link to one of this account's secrets.
            if is_wanted && file?.is_file() && !target.exists() {
                place(&from.join(&folder).join(&name), &target)?;
            }
        }
    }
    Ok(())
}
