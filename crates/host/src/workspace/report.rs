//! Where a workspace's rescue lies, and the report of what it holds.
//!
//! A report is always read off the disk, so it is true however many attempts the rescue took.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_git::Git;
use janus_home::Home;
use janus_protocol::WorkspaceId;
use janus_protocol::link::{KeptFolder, Position, Rescue};
use janus_sys::{disk, files};
use tokio::task::block_in_place;

use super::folders_of;

const FOLDER: &str = "rescue";
const POSITIONS: &str = "positions";

pub fn ref_prefix(name: &str) -> String {
    format!("refs/janus/rescue/{name}/")
}

/// Returns the folder for the rescued files that git does not hold.
pub fn files_folder(home: &Home, name: &str) -> PathBuf {
    home.path().join(FOLDER).join(name)
}

pub fn conversations_folder(home: &Home, name: &str) -> PathBuf {
    home.path().join("conversations").join(name)
}

/// Notes where the workspace stood, for a reopen whose hub never heard of that. This blocks.
pub fn save_position(home: &Home, name: &str, position: &Position) -> Result<()> {
    home.folder(POSITIONS)?;
    Ok(files::replace(&position_path(home, name), &serde_json::to_vec_pretty(position)?)?)
}

pub fn saved_position(home: &Home, name: &str) -> Option<Position> {
    serde_json::from_slice(&fs::read(position_path(home, name)).ok()?).ok()
}

pub fn forget_position(home: &Home, name: &str) {
    let _ = fs::remove_file(position_path(home, name));
}

fn position_path(home: &Home, name: &str) -> PathBuf {
    home.path().join(POSITIONS).join(format!("{name}.json"))
}

pub async fn rescued_refs(source: &Git, name: &str) -> Result<Vec<String>> {
    let listing = source.text(&["for-each-ref", "--format=%(refname)", &ref_prefix(name)]).await?;
    Ok(listing.lines().map(String::from).collect())
}

/// Returns the refs and the files that have been rescued under this name.
pub async fn survey(home: &Home, name: &str, source: &Git) -> Rescue {
    let refs = rescued_refs(source, name).await.unwrap_or_default();
    let mut bytes = 0;
    if !refs.is_empty() {
        let own = format!("--glob={}*", ref_prefix(name));
        let usage = ["rev-list", "--objects", "--disk-usage", &own];
        let others = ["--not", "--exclude=refs/janus/*", "--all", "--"];
        let usage = source.text(&[usage, others].concat()).await.unwrap_or_default();
        bytes += usage.parse().unwrap_or(0);
    }
    let folder = files_folder(home, name);
    bytes += block_in_place(|| disk::size_of_tree(&folder));
    Rescue {
        source: source.main_worktree().await.unwrap_or(source.folder().display().to_string()),
        refs,
        ignored_files: folder.exists().then(|| folder.display().to_string()),
        kept: None,
        bytes: Some(bytes),
    }
}

/// This blocks while it measures the folder.
pub fn kept_folder(clone: &Path, reason: String) -> KeptFolder {
    let bytes = folders_of(clone).iter().map(|folder| disk::size_of_tree(folder)).sum();
    KeptFolder { path: clone.display().to_string(), reason, bytes: Some(bytes) }
}

fn path(home: &Home, id: WorkspaceId) -> PathBuf {
    home.path().join(FOLDER).join(format!("{id}.json"))
}

/// Stores the report for a hub that asks later. An empty one only takes an earlier one away.
pub fn save(home: &Home, id: WorkspaceId, report: &Rescue) -> Result<()> {
    if !report.is_empty() {
        disk::sync_parent(&home.folder(FOLDER)?)?;
        return Ok(files::replace(&path(home, id), &serde_json::to_vec_pretty(report)?)?);
    }
    match fs::remove_file(path(home, id)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn saved(home: &Home, id: WorkspaceId) -> Option<Rescue> {
    serde_json::from_slice(&fs::read(path(home, id)).ok()?).ok()
}

/// Returns the id of the workspace with this name, if it left a report.
pub fn id_of(home: &Home, name: &str) -> Option<WorkspaceId> {
    let (_, short_id) = name.rsplit_once('-')?;
    let entries = fs::read_dir(home.path().join(FOLDER)).ok()?.flatten();
    let mut ids = entries.filter_map(|entry| {
        let stem = entry.file_name().to_str()?.strip_suffix(".json")?.to_owned();
        WorkspaceId::try_from(stem).ok()
    });
    ids.find(|id| id.short() == short_id)
}
