//! The first bytes on every connection: a marker, then the version. This never changes.

use std::io::{self, ErrorKind};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::VERSION;

pub const MARKER: &[u8; 7] = b"\0JANUS\0";
pub const LENGTH: usize = MARKER.len() + 4;

pub fn encode(version: u32) -> Vec<u8> {
    [&MARKER[..], &version.to_be_bytes()].concat()
}

pub fn decode(bytes: &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.strip_prefix(MARKER)?.first_chunk()?))
}

/// Greets the peer and returns its version.
pub async fn exchange(stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<u32> {
    stream.write_all(&encode(VERSION)).await?;
    let mut bytes = [0; LENGTH];
    stream.read_exact(&mut bytes).await?;
    decode(&bytes).ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "the peer is not janus"))
}
