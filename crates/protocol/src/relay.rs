//! What the hub says to `janus remote-serve`, and how the relay's output crosses ssh.
//!
//! The relay shares its standard output with whatever the account's start-up files left running.
//! So it writes packets small enough to be atomic, each behind a mark, and the hub sifts them out.

use bytes::{Buf, BytesMut};
use serde::{Deserialize, Serialize};

use crate::{HostId, greeting};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToRelay {
    /// Connects a channel to a host, which is started if it does not run.
    Join { channel: u16, host: HostId },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromRelay {
    /// With an `upgrade_problem`, the host is that of an earlier installation.
    Joined {
        channel: u16,
        version: u32,
        upgrade_problem: Option<String>,
    },
    Left {
        channel: u16,
        reason: String,
    },
}

const PACKET_MARK: &[u8; 6] = b"\0\xffJNS\xfe";
const PACKET_HEADER: usize = PACKET_MARK.len() + 2;

/// Returns `bytes` as a row of packets. Each but the last is `limit` bytes long.
pub fn packets(bytes: &[u8], limit: usize) -> Vec<u8> {
    let pieces = bytes.chunks(limit - PACKET_HEADER);
    let mut row = Vec::with_capacity(bytes.len() + pieces.len() * PACKET_HEADER);
    for piece in pieces {
        row.extend_from_slice(PACKET_MARK);
        row.extend_from_slice(&(piece.len() as u16).to_be_bytes());
        row.extend_from_slice(piece);
    }
    row
}

/// Moves the payload of each whole packet from `received` to `payload`, dropping what lies between.
pub fn sift(received: &mut BytesMut, payload: &mut BytesMut) {
    loop {
        received.advance(noise_before(received, PACKET_MARK));
        let Some(&[high, low]) = received.get(PACKET_MARK.len()..PACKET_HEADER) else { return };
        let end = PACKET_HEADER + usize::from(u16::from_be_bytes([high, low]));
        let Some(piece) = received.get(PACKET_HEADER..end) else { return };
        payload.extend_from_slice(piece);
        received.advance(end);
    }
}

/// Takes what came before the greeting out of `received`, and the greeting too once it is whole.
/// Returns that noise and the peer's version.
pub fn find_greeting(received: &mut BytesMut) -> (BytesMut, Option<u32>) {
    let noise = received.split_to(noise_before(received, greeting::MARKER));
    let version = greeting::decode(received);
    if version.is_some() {
        received.advance(greeting::LENGTH);
    }
    (noise, version)
}

/// How many leading bytes cannot belong to `mark`, which may be cut off at the end.
fn noise_before(bytes: &[u8], mark: &[u8]) -> usize {
    memchr::memchr_iter(mark[0], bytes)
        .find(|&at| bytes[at..].iter().zip(mark).all(|(byte, expected)| byte == expected))
        .unwrap_or(bytes.len())
}
