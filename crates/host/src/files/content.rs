//! Reading a file, and saving one whole or not at all.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use janus_protocol::files::{MAX_FILE_BYTES, SaveOutcome};
use janus_protocol::stream::Stream;
use janus_protocol::unique_name;
use janus_sys::files;
use tokio::io::AsyncReadExt;
use tokio::task::block_in_place;

use super::failure::explained;
use super::place::sync_folder;
use crate::results::names;

pub fn version_of(metadata: &Metadata) -> String {
    let changed = metadata
        .modified()
        .ok()
        .and_then(|time| time.into_std().duration_since(std::time::UNIX_EPOCH).ok());
    format!("{}-{}", changed.unwrap_or_default().as_nanos(), metadata.len())
}

pub fn version(root: &Dir, path: &Path) -> Option<String> {
    root.metadata(path).ok().as_ref().map(version_of)
}

/// Returns the version of what was sent.
pub async fn read(folder: &Path, path: &str, stream: Stream) -> Result<String> {
    let open = || Ok(files::open_plain(&files::open_folder(folder)?, names::decode(path))?);
    let file = block_in_place(open).map_err(explained)?;
    let before = Metadata::from_file(&file)?;
    ensure!(before.len() <= MAX_FILE_BYTES, "it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
    let content = tokio::fs::File::from_std(file.try_clone()?).take(before.len());
    stream.write_from(content, |_| {}).await?;
    let version = version_of(&before);
    ensure!(
        version_of(&Metadata::from_file(&file)?) == version,
        "it changed while it was read. Open it again"
    );
    stream.finish();
    Ok(version)
}

/// Nothing is written until the whole content has come.
pub async fn save(
    folder: &Path,
    path: &str,
    expected: Option<String>,
    mut stream: Stream,
) -> Result<SaveOutcome> {
    let mut content = Vec::new();
    stream.read_into(&mut content, MAX_FILE_BYTES, |_| {}).await?;
    block_in_place(|| {
        replace(&files::open_folder(folder)?, &names::decode(path), expected, &content)
    })
    .map_err(explained)
}

fn replace(
    root: &Dir,
    path: &Path,
    expected: Option<String>,
    content: &[u8],
) -> Result<SaveOutcome> {
    // A link stays a link: it is the file behind it that is replaced.
    let target = match root.canonicalize(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            ensure!(root.symlink_metadata(path).is_err(), "it is a link to a file that has gone");
            path.into()
        }
        target => target?,
    };
    let permissions = root.metadata(&target).ok().map(|old| old.permissions());
    ensure!(permissions.as_ref().is_none_or(|old| !old.readonly()), "it is read-only");
    let draft = target.with_file_name(format!(".janus-{}", unique_name()));
    let mut file = root.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let saved = (|| {
        permissions.map(|old| file.set_permissions(old)).transpose()?;
        file.write_all(content)?;
        file.sync_all()?;
        if version(root, &target) != expected {
            return Ok(SaveOutcome::Conflict);
        }
        root.rename(&draft, root, &target)?;
        // The page drops its own copy of the text once it hears of the save.
        sync_folder(root, &target.with_file_name(""))?;
        Ok(SaveOutcome::Saved { version: version_of(&file.metadata()?) })
    })();
    let _ = root.remove_file(&draft);
    saved
}
