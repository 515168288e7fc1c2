//! Browsing and changing one tree. Every path is opened through a handle on its root, so no name,
//! link or rename leads outside.

mod change;
mod content;
mod copying;
mod failure;
mod fingerprint;
mod ignoring;
mod journal;
mod listing;
mod matching;
mod moving;
mod place;
mod restoring;
mod search;
pub mod trash;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use cap_std::fs::Dir;
use janus_protocol::TabId;
use janus_protocol::files::{FileAnswer, FileAsk, Root};
use janus_sys::{files, locked};
use tokio::task::spawn_blocking;

use crate::program::Host;
use crate::results::{self, Tree, names};
use change::{Change, Drafts, Transfer};
pub use content::{read, save};
use failure::explained;
use journal::{Direction, Journal};
use trash::Trash;

#[derive(Default)]
pub struct Navigators(Mutex<HashMap<TabId, Arc<Navigator>>>);

#[derive(Default)]
struct Navigator {
    journal: Mutex<Journal>,
    /// Counts the searches that have begun. Each one ends the one before it.
    searches: AtomicU64,
}

/// Holds a tab's drafts until it closes or sleeps. Nothing in it may be the only copy of anything.
fn scratch(host: &Host, tab: TabId) -> PathBuf {
    host.folder.join("scratch").join(tab.to_string())
}

pub fn forget(
    host: &Host,
    navigators: &Navigators,
    tab: TabId,
) -> impl Future<Output = ()> + use<> {
    locked(&navigators.0).remove(&tab);
    let (scratch, trash) = (scratch(host, tab), Trash::of(&host.home));
    let clear = move || {
        files::remove_tree(&scratch).unwrap_or_else(janus_sys::log);
        // A host removes its own folder when it ends, so this part cannot be left for later.
        trash.adopt_old_folders();
        tidy_in_background(trash);
    };
    async { spawn_blocking(clear).await.unwrap_or_else(janus_sys::log) }
}

/// Deleting a large folder that has expired must not hold up a reply.
fn tidy_in_background(trash: Trash) {
    spawn_blocking(move || trash.tidy());
}

fn open(folder: &Path) -> Result<Arc<Dir>> {
    janus_sys::files::open_folder(folder).map(Arc::new)
}

pub async fn answer(
    host: Arc<Host>,
    navigators: Arc<Navigators>,
    tab: TabId,
    root: Root,
    ask: FileAsk,
) -> Result<FileAnswer> {
    let tree = Tree::find(&host, root).await?;
    let act = |ask| {
        let folder = tree.path.clone();
        spawn_blocking(move || act(&host, &navigators, tab, &folder, ask).map_err(explained))
    };
    match ask {
        FileAsk::GitStatus => results::status(&tree).await,
        FileAsk::Changes { known } => match results::changes(&tree, None, false).await? {
            FileAnswer::Changes { version, .. } if version == known => Ok(FileAnswer::Done),
            changes => Ok(changes),
        },
        FileAsk::Search { ref text, in_content, .. } => {
            let text = text.clone();
            let found = act(ask).await??;
            search::add_tracked(found, &tree, &text, in_content).await
        }
        ask => act(ask).await?,
    }
}

fn act(
    host: &Host,
    navigators: &Navigators,
    tab: TabId,
    folder: &Path,
    ask: FileAsk,
) -> Result<FileAnswer> {
    let root = open(folder)?;
    let navigator = locked(&navigators.0).entry(tab).or_default().clone();
    let Navigator { journal, searches } = &*navigator;
    let trash = Trash::of(&host.home);
    // The trash knows a root by its real path, since two tabs may spell one folder differently.
    let real_root = real_path(folder)?;
    let drafts_folder = scratch(host, tab);
    let mut drafts = Drafts::new(&drafts_folder);
    let record = |change| locked(journal).record(&change, &trash).map(|()| FileAnswer::Done);
    let retrace = |direction| locked(journal).retrace(direction, &trash).map(|()| FileAnswer::Done);
    match ask {
        FileAsk::List { path } => {
            listing::list(&root, &path).with_context(|| format!("Cannot list {path}"))
        }
        FileAsk::Versions { paths } => Ok(FileAnswer::Versions {
            versions: paths
                .iter()
                .map(|path| content::version(&root, &names::decode(path)))
                .collect(),
        }),
        FileAsk::Search { text, in_content, is_quick } => {
            search::search(&root, folder, &text, in_content, is_quick, searches)
        }
        FileAsk::Create { path, is_folder } => {
            record(Change::create(&real_root, &path, is_folder, &mut drafts)?)
        }
        FileAsk::Delete { paths } => {
            tidy_in_background(Trash::of(&host.home));
            record(Change::delete(&real_root, &paths)?)
        }
        FileAsk::Transfer { source, moves, is_copy, replaces } => {
            let source = real_path(source.as_ref().map_or(folder, Path::new))?;
            let transfer = Transfer::plan(&source, &real_root, &moves)?;
            let clashes = transfer.clashes(&moves);
            if !replaces && !clashes.is_empty() {
                Ok(FileAnswer::Clash { paths: clashes })
            } else if is_copy {
                record(transfer.by_copying(&mut drafts)?)
            } else {
                record(transfer.by_moving())
            }
        }
        FileAsk::Undo => retrace(Direction::Undo),
        FileAsk::Redo => retrace(Direction::Redo),
        FileAsk::ListTrash => restoring::list(&trash, &real_root),
        FileAsk::Restore { id, to } => restoring::restore(&trash, &real_root, id, to),
        FileAsk::DeleteForGood { id } => restoring::delete_for_good(&trash, &real_root, id),
        FileAsk::Locate { path } => {
            let inside = root
                .canonicalize(names::decode(&path))
                .with_context(|| format!("Cannot open {path}"))?;
            let path = folder.join(inside).into_os_string().into_string().ok();
            Ok(FileAnswer::Located {
                path: path.context("Its name is not UTF-8. Rename it first.")?,
            })
        }
        FileAsk::GitStatus | FileAsk::Changes { .. } => unreachable!("git answers these"),
    }
}

fn real_path(folder: &Path) -> Result<PathBuf> {
    files::real_path(folder).with_context(|| format!("Cannot open {}", folder.display()))
}
