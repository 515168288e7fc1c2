//! Pasted images. They lie in the tab's own folder, where git never sees them, until it closes.

use anyhow::{Context, Result};
use janus_protocol::link::calls::PasteImage;
use janus_protocol::page::MAX_IMAGE_BYTES;
use janus_protocol::stream::Stream;
use janus_protocol::unique_name;
use janus_sys::files;
use tokio::task::block_in_place;

use crate::program::Host;

/// Returns the file's path.
pub async fn store(host: &Host, call: PasteImage, mut stream: Stream) -> Result<String> {
    let mut image = Vec::new();
    stream.read_into(&mut image, MAX_IMAGE_BYTES as u64, |_| {}).await?;
    let folder = host.folder.join(call.tab.to_string()).join("images");
    let path = folder.join(&unique_name()[..8]).with_extension(call.kind.extension());
    block_in_place(|| {
        files::create_private_folder(&folder).and_then(|()| files::replace(&path, &image))
    })
    .with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(path.display().to_string())
}
