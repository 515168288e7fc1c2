//! Rows that left the screen, kept as compressed text and colour sequences.
//!
//! A wrapped row is stored without a line break, so a viewer of any width wraps it anew.

use std::borrow::Cow;
use std::collections::VecDeque;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec;
use serde::{Deserialize, Serialize};

use crate::row::{Line, Row};
use crate::scanner::{Scanner, Token};

const BLOCK_BYTES: usize = 32 << 10;
/// Bounds memory when every row is unusually heavy; the oldest rows then go early.
const MAX_MEAN_ROW_BYTES: usize = 1 << 10;
pub const LINE_ENDS: u8 = b'\n';
pub const LINE_GOES_ON: u8 = 0x1f;

const COMPRESSION_LEVEL: u8 = 2;

struct Block {
    /// These are the rows themselves, unless they are fewer than `bytes`. Then they are deflated.
    stored: Vec<u8>,
    bytes: usize,
    /// The number of the row after this block's last.
    end: u64,
}

impl Block {
    fn is_packed(&self) -> bool {
        self.stored.len() < self.bytes
    }

    fn pack(&mut self) {
        let packed = compress_to_vec(&self.stored, COMPRESSION_LEVEL);
        if packed.len() < self.bytes {
            self.stored = packed.as_slice().into();
        }
    }

    fn rows(&self) -> Cow<'_, [u8]> {
        match self.is_packed() {
            true => decompress_to_vec(&self.stored).unwrap_or_default().into(),
            false => self.stored.as_slice().into(),
        }
    }
}

pub struct Scrollback {
    limit: usize,
    blocks: VecDeque<Block>,
    block_bytes: usize,
    newest: Vec<u8>,
    /// Rows are numbered from the start of the terminal; `start..end` are stored.
    start: u64,
    end: u64,
}

/// Says which rows the saved blocks hold.
#[derive(Serialize, Deserialize)]
pub struct SavedRows {
    limit: usize,
    start: u64,
    /// Each block has its length when unpacked, and the number of the row after its last.
    blocks: Vec<(usize, u64)>,
    /// Older rows were left out.
    pub is_cut: bool,
}

impl Scrollback {
    /// Returns the blocks that hold at least the last `rows` rows, each in the form that it has now.
    pub fn save(&self, rows: usize) -> (SavedRows, Vec<&[u8]>) {
        let first = self.end.saturating_sub(rows as u64);
        let left_out = self.blocks.partition_point(|block| block.end <= first);
        let start = left_out.checked_sub(1).map_or(self.start, |last| self.blocks[last].end);
        let kept = self.blocks.range(left_out..);
        let sizes = kept.clone().map(|block| (block.bytes, block.end));
        let blocks = sizes.chain([(self.newest.len(), self.end)]).collect();
        let is_cut = left_out > 0 && start > self.first_kept();
        let parts = kept.map(|block| &*block.stored).chain([&*self.newest]);
        (SavedRows { limit: self.limit, start, blocks, is_cut }, parts.collect())
    }

    pub fn restore(saved: &SavedRows, parts: &[&[u8]]) -> Option<Self> {
        let block =
            |(&(bytes, end), &stored): (_, &&[u8])| Block { stored: stored.into(), bytes, end };
        let mut blocks: VecDeque<_> = saved.blocks.iter().zip(parts).map(block).collect();
        let last = blocks.pop_back()?;
        Some(Self {
            limit: saved.limit,
            block_bytes: blocks.iter().map(|block| block.bytes).sum(),
            blocks,
            newest: last.stored,
            start: saved.start,
            end: last.end,
        })
    }

    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            blocks: VecDeque::new(),
            block_bytes: 0,
            newest: Vec::new(),
            start: 0,
            end: 0,
        }
    }

    /// How many rows have ever left the screen.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn push(&mut self, row: Row) {
        if row.is_wrapped() {
            row.without_wrap_padding().encode(&mut self.newest);
            self.newest.push(LINE_GOES_ON);
        } else {
            row.trimmed().encode(&mut self.newest);
            self.newest.push(LINE_ENDS);
        }
        self.count_new_rows(1);
    }

    /// Adds rows that are encoded already, each with the mark that ends it.
    pub fn push_encoded(&mut self, rows: &[u8], count: u64) {
        self.newest.extend_from_slice(rows);
        self.count_new_rows(count);
    }

    fn count_new_rows(&mut self, count: u64) {
        self.end += count;
        if self.newest.len() >= BLOCK_BYTES {
            self.seal_block();
        }
    }

    pub fn pack(&mut self) {
        if self.newest.len() >= BLOCK_BYTES / 4 {
            self.seal_block();
        }
        self.blocks.iter_mut().filter(|block| !block.is_packed()).for_each(Block::pack);
        self.newest.shrink_to_fit();
    }

    fn seal_block(&mut self) {
        let stored = std::mem::take(&mut self.newest);
        self.block_bytes += stored.len();
        self.blocks.push_back(Block { bytes: stored.len(), stored, end: self.end });
        let max_bytes = self.limit * MAX_MEAN_ROW_BYTES + BLOCK_BYTES;
        while let Some(oldest) = self.blocks.front()
            && (oldest.end <= self.first_kept() || self.block_bytes - oldest.bytes > max_bytes)
        {
            self.start = oldest.end;
            self.block_bytes -= oldest.bytes;
            self.blocks.pop_front();
        }
    }

    pub fn clear(&mut self) {
        *self = Self { start: self.end, end: self.end, ..Self::new(self.limit) };
    }

    fn first_kept(&self) -> u64 {
        self.end.saturating_sub(self.limit as u64)
    }

    /// Passes on each row from number `from` on, and whether it is wrapped.
    fn for_each(&self, from: u64, mut take: impl FnMut(&[u8], bool)) {
        let from = from.max(self.first_kept());
        let mut first = self.start;
        for block in &self.blocks {
            if block.end > from {
                split_rows(&block.rows(), from.saturating_sub(first), &mut take);
            }
            first = block.end;
        }
        split_rows(&self.newest, from.saturating_sub(first), &mut take);
    }

    /// Writes the rows from number `from` on, as a terminal should receive them.
    pub fn replay(&self, from: u64, out: &mut Vec<u8>) {
        self.for_each(from, |row, is_wrapped| {
            out.extend_from_slice(row);
            out.extend_from_slice(if is_wrapped { b"" } else { b"\r\n" });
        });
    }

    /// Returns how many rows from number `from` on have been dropped for lack of room.
    pub fn dropped_since(&self, from: u64) -> u64 {
        let was_cleared_since = self.start > self.first_kept();
        if was_cleared_since { 0 } else { self.first_kept().saturating_sub(from) }
    }

    pub fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        self.for_each(0, |row, is_wrapped| {
            lines.push(Line { sequences: row.into(), text: text_of(row), is_wrapped });
        });
        lines
    }

    pub fn text(&self) -> String {
        let mut styled = Vec::new();
        self.replay(0, &mut styled);
        text_of(&styled)
    }
}

fn text_of(sequences: &[u8]) -> String {
    let mut text = String::new();
    Scanner::default().scan(sequences, |token| match token {
        Token::Ascii(bytes) => text.extend(bytes.iter().map(|&byte| char::from(byte))),
        Token::Unicode(characters) => text.push_str(characters),
        Token::Control(b'\n') => {
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        _ => {}
    });
    text
}

fn split_rows(rows: &[u8], skip: u64, take: &mut impl FnMut(&[u8], bool)) {
    let mut start = 0;
    for (index, end) in memchr::memchr2_iter(LINE_ENDS, LINE_GOES_ON, rows).enumerate() {
        if index as u64 >= skip {
            take(&rows[start..end], rows[end] == LINE_GOES_ON);
        }
        start = end + 1;
    }
}
