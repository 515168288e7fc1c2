//! Reading a file in parts, and saving one whole or not at all.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use janus_protocol::SendId;
use janus_protocol::files::{FileAnswer, MAX_FILE_BYTES, PART_BYTES};

use super::place::sync_folder;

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

pub fn read_part(mut file: impl Read + Seek, offset: u64) -> Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(PART_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(BASE64_STANDARD.encode(bytes))
}

pub fn read(root: &Dir, path: &Path, offset: u64) -> Result<FileAnswer> {
    let file = janus_sys::files::open_plain(root, path)?;
    let metadata = Metadata::from_file(&file)?;
    ensure!(
        metadata.len() <= MAX_FILE_BYTES,
        "it is over the limit of {} MiB",
        MAX_FILE_BYTES >> 20
    );
    let base64 = read_part(file, offset)?;
    Ok(FileAnswer::Content { base64, size: metadata.len(), version: version_of(&metadata) })
}

pub fn stage(scratch: &Dir, id: SendId, base64: &str) -> Result<FileAnswer> {
    let mut file =
        scratch.open_with(id.to_string(), OpenOptions::new().append(true).create(true))?;
    ensure!(
        file.metadata()?.len() <= MAX_FILE_BYTES,
        "it is over the limit of {} MiB",
        MAX_FILE_BYTES >> 20
    );
    file.write_all(&BASE64_STANDARD.decode(base64)?)?;
    Ok(FileAnswer::Done)
}

pub fn save(
    root: &Dir,
    path: &Path,
    expected: Option<String>,
    scratch: &Dir,
    id: SendId,
    size: u64,
) -> Result<FileAnswer> {
    let mut staged = scratch.open(id.to_string()).context("its text did not arrive")?;
    scratch.remove_file(id.to_string())?;
    ensure!(staged.metadata()?.len() == size, "only a part of its text arrived");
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
    let draft = target.with_file_name(format!(".janus-{id}"));
    let mut file = root.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let saved = (|| {
        permissions.map(|old| file.set_permissions(old)).transpose()?;
        io::copy(&mut staged, &mut file)?;
        file.sync_all()?;
        if version(root, &target) != expected {
            return Ok(FileAnswer::Conflict);
        }
        root.rename(&draft, root, &target)?;
        // The page drops its own copy of the text once it hears of the save.
        sync_folder(root, &target.with_file_name(""))?;
        Ok(FileAnswer::Saved { version: version_of(&file.metadata()?) })
    })();
    let _ = root.remove_file(&draft);
    saved
}
