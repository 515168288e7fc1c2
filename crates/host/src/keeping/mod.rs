//! What a host leaves with its keeper, so that the next host can go on with its programs.
//!
//! Each deposit is a note, followed by the open things that the note describes. Notes and journals
//! are a stored format: a later version reads all earlier ones.

pub mod journal;

use std::fs::File;
use std::io::{Read, Seek, Write};

use anyhow::{Context, Result, ensure};
use janus_sys::keeper::{Handle, Keepable, Receipt, nameless_file};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// Raise this when an earlier version could not go on with what this one leaves.
const FORMAT: u32 = 1;
/// The keeper has this folder in its host's.
pub const FOLDER: &str = "keeper";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Tab,
    Network,
}

#[derive(Deserialize)]
struct Heading {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    kind: Kind,
    content: Box<RawValue>,
}

pub struct Deposit {
    note: Note,
    handles: std::vec::IntoIter<Handle>,
}

pub async fn deposit(
    receipt: &Receipt,
    kind: Kind,
    content: &impl Serialize,
    mut handles: Vec<Handle>,
) -> Result<()> {
    let json = serde_json::to_vec(&Note { format: FORMAT, kind, content: to_raw_value(content)? })?;
    let mut file = nameless_file()?;
    file.write_all(&lz4_flex::block::compress_prepend_size(&json))?;
    handles.insert(0, file.share()?);
    receipt.hold(handles).await;
    Ok(())
}

impl Deposit {
    /// Returns `None` for a deposit that its host never finished.
    pub fn open(handles: Vec<Handle>) -> Result<Option<Self>> {
        let mut handles = handles.into_iter();
        let Some(file) = handles.next() else { return Ok(None) };
        let json =
            lz4_flex::block::decompress_size_prepended(&read_whole(&File::from_handle(file)?)?)?;
        let Heading { format } = serde_json::from_slice(&json)?;
        ensure!(
            format <= FORMAT,
            "The programs here were left in format {format} by a newer janus, and this one knows \
             up to {FORMAT}. Install the newer one again."
        );
        Ok(Some(Self { note: serde_json::from_slice(&json)?, handles }))
    }

    pub fn kind(&self) -> Kind {
        self.note.kind
    }

    pub fn note<T: DeserializeOwned>(&self) -> Result<T> {
        // The parser's own text may quote a secret.
        serde_json::from_str(self.note.content.get()).ok().context("A note cannot be read.")
    }

    pub fn next_handle(&mut self) -> Result<Handle> {
        self.handles.next().context("A deposit lacks a part.")
    }

    pub fn next<T: Keepable>(&mut self) -> Result<T> {
        Ok(T::from_handle(self.next_handle()?)?)
    }
}

fn read_whole(mut file: &File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(unix)]
#[test]
fn a_note_of_a_later_format_is_refused_with_the_way_out() {
    let mut file = nameless_file().unwrap();
    file.write_all(&lz4_flex::block::compress_prepend_size(br#"{"format": 99}"#)).unwrap();
    let error = Deposit::open(vec![file.share().unwrap()]).err().unwrap().to_string();
    assert!(error.contains("format 99") && error.contains("Install the newer one"), "{error}");
}
