//! Browsing and changing one tree. Every path is opened through a handle on its root, so no name,
//! link or rename leads outside.

mod content;
mod copying;
mod ignoring;
mod journal;
mod search;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use janus_protocol::TabId;
use janus_protocol::files::{FileAnswer, FileAsk, Root};
use janus_sys::{files, locked};
use tokio::task::spawn_blocking;

use crate::program::Host;
use crate::results::{self, Tree, names};
use journal::Journal;

const MAX_LISTED: usize = 200_000;

#[derive(Default)]
pub struct Navigators(Mutex<HashMap<TabId, Arc<Navigator>>>);

#[derive(Default)]
struct Navigator {
    journal: Mutex<Journal>,
    /// How many have begun. Each one ends the one before.
    searches: AtomicU64,
}

/// Holds a tab's trash, staged saves and bundles, until it closes or sleeps.
pub fn scratch(host: &Host, tab: TabId) -> PathBuf {
    host.folder.join("files").join(tab.to_string())
}

pub fn forget(
    host: &Host,
    navigators: &Navigators,
    tab: TabId,
) -> impl Future<Output = ()> + use<> {
    locked(&navigators.0).remove(&tab);
    let scratch = scratch(host, tab);
    async { drop(spawn_blocking(move || files::remove_tree(&scratch)).await) }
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
    let tree = Tree::find(&host.workspaces, root).await?;
    match ask {
        FileAsk::GitStatus => results::status(&tree).await,
        FileAsk::Changes => results::changes(&tree).await,
        ask => spawn_blocking(move || act(&host, &navigators, tab, &tree.path, ask)).await?,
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
    let own = || {
        files::create_private_folder(&scratch(host, tab))?;
        open(&scratch(host, tab))
    };
    let navigator = locked(&navigators.0).entry(tab).or_default().clone();
    let Navigator { journal, searches } = &*navigator;
    match ask {
        FileAsk::List { path } => list(&root, &path).with_context(|| format!("Cannot list {path}")),
        FileAsk::Versions { paths } => Ok(FileAnswer::Versions {
            versions: paths
                .iter()
                .map(|path| content::version(&root, &names::decode(path)))
                .collect(),
        }),
        FileAsk::Search { text, in_content, is_quick } => {
            search::search(&root, folder, &text, in_content, is_quick, searches)
        }
        FileAsk::Read { path, offset } => content::read(&root, &names::decode(&path), offset)
            .with_context(|| format!("Cannot open {path}")),
        FileAsk::Stage { id, base64 } => content::stage(&*own()?, id, &base64),
        FileAsk::Save { id, size, path, version } => {
            content::save(&root, &names::decode(&path), version, &*own()?, id, size)
        }
        FileAsk::Create { path, is_folder } => {
            locked(journal).create(&root, &own()?, &path, is_folder)
        }
        FileAsk::Delete { paths } => locked(journal).delete(&root, &own()?, &paths),
        FileAsk::Transfer { source, moves, is_copy, replaces } => {
            let source = source.map_or(Ok(root.clone()), |folder| open(folder.as_ref()))?;
            locked(journal).transfer([&source, &root, &own()?], &moves, is_copy, replaces)
        }
        FileAsk::Undo => locked(journal).undo(),
        FileAsk::Redo => locked(journal).redo(),
        FileAsk::Locate { path } => {
            let inside = root
                .canonicalize(names::decode(&path))
                .with_context(|| format!("Cannot open {path}"))?;
            let path = folder.join(inside).into_os_string().into_string().ok();
            Ok(FileAnswer::Located {
                path: path.context("Its name is not UTF-8. Rename it first.")?,
            })
        }
        FileAsk::GitStatus | FileAsk::Changes => unreachable!("git answers these"),
    }
}

fn list(root: &Dir, path: &str) -> Result<FileAnswer> {
    let path = names::decode(path);
    let version = content::version(root, &path);
    let mut entries = Vec::new();
    for entry in root.read_dir(&path)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let is_folder = kind.is_dir() || kind.is_symlink() && root.is_dir(path.join(&name));
        if name != ".git" {
            let name = names::encode(name.as_encoded_bytes());
            entries.push((!is_folder, name.to_lowercase(), name));
        }
        ensure!(entries.len() <= MAX_LISTED, "it has over {MAX_LISTED} entries. Use the search");
    }
    entries.sort_unstable();
    let names =
        entries.into_iter().map(|(is_file, _, name)| if is_file { name } else { name + "/" });
    Ok(FileAnswer::Listing { names: names.collect(), version })
}
