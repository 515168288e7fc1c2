//! What waits to be written to the program.

use std::collections::VecDeque;

use janus_protocol::frame_cost;
use janus_protocol::link::FromHost;

use crate::uplink::Link;

/// Viewers are held back by their windows; this bounds `keys` and replies to queries.
const MAX_QUEUED_BYTES: usize = 4 << 20;
const PIECE_OVERHEAD: usize = 64;

struct Piece {
    bytes: Vec<u8>,
    written: usize,
    /// The viewer that may send more once this is gone.
    from: Option<(Link, u32)>,
}

impl Drop for Piece {
    fn drop(&mut self) {
        if let Some((link, stream)) = &self.from {
            link.tell(&FromHost::Credit { stream: *stream, cost: frame_cost(self.bytes.len()) });
        }
    }
}

#[derive(Default)]
pub struct Input {
    queue: VecDeque<Piece>,
    /// A person's keys, which join the queue unless a message is being typed.
    keys: VecDeque<Piece>,
    weight: usize,
}

impl Input {
    pub fn is_pending(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.weight > MAX_QUEUED_BYTES
    }

    fn piece(&mut self, bytes: Vec<u8>, from: Option<(Link, u32)>) -> Option<Piece> {
        let piece =
            Some(Piece { bytes, written: 0, from }).filter(|piece| !piece.bytes.is_empty())?;
        self.weight += piece.bytes.len() + PIECE_OVERHEAD;
        Some(piece)
    }

    pub fn push(&mut self, bytes: Vec<u8>) {
        let piece = self.piece(bytes, None);
        self.queue.extend(piece);
    }

    /// A program that asks and never reads gets no more answers.
    pub fn reply(&mut self, bytes: Vec<u8>) {
        if !self.is_full() {
            self.push(bytes);
        }
    }

    pub fn press(&mut self, bytes: Vec<u8>, from: Option<(Link, u32)>) {
        let piece = self.piece(bytes, from);
        self.keys.extend(piece);
    }

    pub fn next(&mut self, hold_keys: bool) -> &[u8] {
        if !hold_keys {
            self.queue.append(&mut self.keys);
        }
        self.queue.front().map_or(&[], |piece| &piece.bytes[piece.written..])
    }

    /// `None` means that the write failed, and the piece is given up.
    pub fn advance(&mut self, written: Option<usize>) {
        let Some(piece) = self.queue.front_mut() else { return };
        piece.written = written.map_or(piece.bytes.len(), |count| piece.written + count);
        if piece.written == piece.bytes.len() {
            self.weight -= piece.bytes.len() + PIECE_OVERHEAD;
            self.queue.pop_front();
        }
    }
}
