//! Keeps the conversations of an isolated workspace's CLIs, without the secrets that Janus knows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use janus_secrets::{Mask, MaskedStream};
use janus_sys::files;
use walkdir::WalkDir;

use super::files::{create_and_open, sync};
use super::move_into;
use crate::workspace::{ARRIVED, Workspace, report};

const PIECE_BYTES: usize = 1 << 20;

/// This blocks.
pub fn save(workspace: &Workspace) -> Result<()> {
    let [_, home, _, own] = workspace.folders();
    let target = report::conversations_folder(&workspace.janus, workspace.name());
    let records = janus_harness::KNOWN.iter().flat_map(|cli| cli.table().records);
    for (folder, name) in records.map(|name| (&home, *name)).chain([(&own, ARRIVED)]) {
        if let Some(root) = files::open_folder(folder).ok().filter(|root| root.exists(name)) {
            move_into(&root, name.as_ref(), &create_and_open(&target)?, name.as_ref())
                .with_context(|| format!("cannot move {name}"))?;
        }
    }
    if target.exists() && !workspace.mask.is_empty() {
        for cli in janus_harness::KNOWN {
            cli.settle_records(&target).unwrap_or_else(janus_sys::log);
        }
        for file in
            WalkDir::new(&target).into_iter().flatten().filter(|entry| entry.file_type().is_file())
        {
            mask_in_place(file.path(), &workspace.mask).unwrap_or_else(janus_sys::log);
        }
    }
    sync(&target)
}

/// Masking keeps every length, so a database stays sound and a full disk is no obstacle.
fn mask_in_place(path: &Path, mask: &Mask) -> std::io::Result<()> {
    let (mut reading, mut writing) = (File::open(path)?, File::options().write(true).open(path)?);
    let (mut stream, mut piece) = (MaskedStream::new(mask.clone()), vec![0; PIECE_BYTES]);
    let (mut position, mut plain) = (0, Vec::<u8>::new());
    loop {
        let length = reading.read(&mut piece)?;
        plain.extend(&piece[..length]);
        let masked = if length == 0 { stream.finish() } else { stream.push(&piece[..length]) };
        if !plain.drain(..masked.len()).eq(masked.iter().copied()) {
            writing.seek(SeekFrom::Start(position))?;
            writing.write_all(&masked)?;
        }
        position += masked.len() as u64;
        if length == 0 {
            return Ok(());
        }
    }
}
