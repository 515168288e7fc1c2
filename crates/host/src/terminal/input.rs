//! What waits to be written to the program.

use std::collections::VecDeque;

use janus_protocol::link::FromHost;

use crate::link::Link;

/// Viewers are held back by their windows; this bounds `keys` and replies to queries.
const MAX_QUEUED_BYTES: usize = 4 << 20;
const PIECE_OVERHEAD: usize = 64;

/// Lets a viewer send more keys, once it is dropped.
pub struct Credit {
    pub link: Link,
    pub stream: u32,
    pub cost: usize,
}

impl Drop for Credit {
    fn drop(&mut self) {
        self.link.tell(&FromHost::Credit { stream: self.stream, cost: self.cost });
    }
}

struct Piece {
    bytes: Vec<u8>,
    written: usize,
    _credit: Option<Credit>,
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

    /// Returns all that has yet to be written, in order.
    pub fn rest(&self) -> Vec<u8> {
        let pieces = self.queue.iter().chain(&self.keys);
        pieces.flat_map(|piece| &piece.bytes[piece.written..]).copied().collect()
    }

    pub fn is_full(&self) -> bool {
        self.weight > MAX_QUEUED_BYTES
    }

    fn piece(&mut self, bytes: Vec<u8>, credit: Option<Credit>) -> Option<Piece> {
        let piece = Some(Piece { bytes, written: 0, _credit: credit })
            .filter(|piece| !piece.bytes.is_empty())?;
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

    pub fn press(&mut self, bytes: Vec<u8>, credit: Option<Credit>) {
        let piece = self.piece(bytes, credit);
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
