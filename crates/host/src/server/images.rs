//! Pasted images. They lie in the tab's own folder, where git never sees them, until it closes.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use janus_protocol::TabId;
use janus_protocol::link::ImagePart;
use janus_sys::files;

use crate::program::Host;

fn folder(host: &Host, tab: TabId) -> PathBuf {
    host.folder.join(tab.to_string()).join("images")
}

/// Returns the file's path.
pub fn append(host: &Host, part: ImagePart) -> Result<String> {
    let path =
        folder(host, part.tab).join(format!("{}.{}", part.id.short(), part.kind.extension()));
    files::create_private_folder(&folder(host, part.tab))?;
    files::append(&path)?
        .write_all(&BASE64_STANDARD.decode(part.base64)?)
        .with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(path.display().to_string())
}
