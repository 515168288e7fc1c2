//! `trash`, on the machine where a navigator deleted something. It needs no hub.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use janus_command::text;
use janus_home::Home;
use janus_host::trash::{Item, Restoration, Trash};
use janus_protocol::files::{Obstacle, TRASH_DAYS};
use serde_json::{Value, json};

use crate::{hub, print};

fn open() -> Result<Trash> {
    ensure!(
        hub::own_tab().is_none(),
        "A tab cannot use the trash. Run this in a login of your own."
    );
    let trash = Trash::of(&Home::locate()?);
    trash.tidy();
    Ok(trash)
}

/// An upgrade puts tabs to sleep, at which a host of Janus 0.1 removes what was deleted in them.
pub fn adopt_old_folders() -> Result<()> {
    Trash::of(&Home::locate()?).adopt_old_folders();
    Ok(())
}

fn find(trash: &Trash, id: &str) -> Result<Item> {
    let found =
        trash.items()?.into_iter().find(|item| item.id.to_string().eq_ignore_ascii_case(id));
    found.with_context(|| {
        format!("Nothing in this machine's trash has the id {id:?}. `janus trash list` shows them.")
    })
}

pub fn list(json: bool) -> Result<()> {
    let items = open()?.items()?;
    if json {
        let items: Vec<_> = items.iter().map(as_json).collect();
        return print::text(&serde_json::to_string_pretty(&items)?);
    }
    if items.is_empty() {
        return print::text("This machine's trash is empty. Each machine has its own.");
    }
    let table = text::table(&["ID", "DELETED", "SIZE", "PATH"], items.iter().map(row).collect());
    print::text(&format!(
        "{table}\nEach is kept for {TRASH_DAYS} days. Bring one back with: \
         janus trash restore <id> [<path>]"
    ))
}

fn as_json(item: &Item) -> Value {
    json!({
        "id": item.id,
        "path": item.original_path().map(|path| path.display().to_string()),
        "cause": item.origin.as_ref().map(|origin| origin.cause),
        "is_folder": item.is_folder,
        "bytes": item.bytes,
        "deleted": item.deleted,
        "expires": item.expires(),
        "stored_at": item.stored_path().display().to_string(),
    })
}

fn row(item: &Item) -> (Vec<String>, Vec<String>) {
    let size = match item.bytes {
        Some(bytes) => ByteSize(bytes).display().si().to_string(),
        None if item.is_folder => "folder".into(),
        None => String::new(),
    };
    let path = match item.original_path() {
        Some(path) => path.display().to_string(),
        None => format!("unknown; look at it in {}", item.stored_path().display()),
    };
    (vec![item.id.to_string(), format!("{} ago", text::age(item.deleted)), size, path], vec![])
}

pub fn restore(id: &str, path: Option<String>) -> Result<()> {
    let item = find(&open()?, id)?;
    let restoration = match path {
        Some(path) => item.restore_to(Path::new(&path))?,
        None => item.restore()?,
    };
    let problem = match restoration {
        Restoration::Done { path } => return print::text(&format!("Restored {}", path.display())),
        Restoration::Blocked { obstacle: Obstacle::NameTaken, path } => {
            format!("{} exists", path.display())
        }
        Restoration::Blocked { obstacle: Obstacle::FolderGone, path } => {
            format!("The folder of {} is gone", path.display())
        }
    };
    bail!("{problem}, so nothing was restored. Name another place: janus trash restore {id} <path>")
}

pub fn drop(id: Option<String>) -> Result<()> {
    let trash = open()?;
    let Some(id) = id else {
        trash.empty()?;
        return print::text("Emptied this machine's trash.");
    };
    let item = find(&trash, &id)?;
    item.delete_for_good()?;
    let name = item.original_path().map_or(id, |path| path.display().to_string());
    print::text(&format!("Deleted {name} for good."))
}
