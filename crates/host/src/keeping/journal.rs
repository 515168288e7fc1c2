//! A terminal's last checkpoint and all that has happened since, in two files that take turns.
//!
//! A file has its generation, and then records of a kind, a length and that many bytes. The older
//! file is emptied only once the newer has its checkpoint, so a kill at any moment leaves one whole.

use std::fs::File;
use std::io::{self, IoSlice, Write};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use janus_sys::keeper::{Handle, Keepable, nameless_file};

/// A checkpoint is due after this much, but no sooner than the interval unless the limit is reached.
const USUAL_BYTES: usize = 64 << 10;
const INTERVAL: Duration = Duration::from_secs(1);
const MAX_BYTES: usize = 2 << 20;
/// A terminal at rest keeps no more than this beyond its checkpoint.
const RESTING_BYTES: usize = 2 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// These are the bulk of the checkpoint that follows.
    Part = 0,
    Checkpoint = 1,
    Output = 2,
    Change = 3,
}

pub struct Journal {
    files: [File; 2],
    generation: u64,
    /// This counts the bytes after the checkpoint. With none, the files hold nothing of use.
    length: Option<usize>,
    begun: Instant,
}

#[derive(Debug, PartialEq)]
pub struct Contents {
    generation: u64,
    pub parts: Vec<Bytes>,
    pub checkpoint: Bytes,
    pub later: Vec<(Kind, Bytes)>,
}

impl Journal {
    pub fn new() -> io::Result<Self> {
        Ok(Self::of([nameless_file()?, nameless_file()?], 0))
    }

    fn of(files: [File; 2], generation: u64) -> Self {
        Self { files, generation, length: None, begun: Instant::now() }
    }

    /// Returns `None` if neither file has a whole checkpoint.
    pub fn read(files: [File; 2]) -> io::Result<Option<(Self, Contents)>> {
        let both = [super::read_whole(&files[0])?, super::read_whole(&files[1])?];
        let whole = both.into_iter().filter_map(|bytes| Contents::parse(bytes.into()));
        let newest = whole.max_by_key(|contents| contents.generation);
        Ok(newest.map(|contents| (Self::of(files, contents.generation), contents)))
    }

    pub fn handles(&self) -> io::Result<[Handle; 2]> {
        Ok([self.files[0].share()?, self.files[1].share()?])
    }

    pub fn is_whole(&self) -> bool {
        self.length.is_some()
    }

    pub fn is_due(&self) -> bool {
        let length = self.length.unwrap_or(USUAL_BYTES);
        length >= MAX_BYTES || length >= USUAL_BYTES && self.begun.elapsed() >= INTERVAL
    }

    pub fn is_due_at_rest(&self) -> bool {
        self.length.is_none_or(|length| length > RESTING_BYTES)
    }

    fn file(&self, generation: u64) -> &File {
        &self.files[generation as usize % 2]
    }

    pub fn begin(&mut self, checkpoint: &[u8], parts: &[&[u8]]) {
        let generation = self.generation + 1;
        let write = || {
            let mut file = self.file(generation);
            file.set_len(0)?;
            file.write_all(&generation.to_be_bytes())?;
            parts.iter().try_for_each(|part| write_record(file, Kind::Part, part))?;
            write_record(file, Kind::Checkpoint, checkpoint)?;
            self.file(self.generation).set_len(0)
        };
        let written = write();
        (self.generation, self.length, self.begun) = (generation, Some(0), Instant::now());
        written.unwrap_or_else(|error| self.abandon(&error));
    }

    pub fn add(&mut self, kind: Kind, bytes: &[u8]) {
        let Some(length) = &mut self.length else { return };
        *length += bytes.len();
        write_record(self.file(self.generation), kind, bytes)
            .unwrap_or_else(|error| self.abandon(&error));
    }

    /// A journal with a hole could have a message typed twice, so none is better.
    fn abandon(&mut self, error: &io::Error) {
        janus_sys::log(format!("A terminal's journal cannot be written: {error}"));
        self.length = None;
        self.files.iter().for_each(|file| drop(file.set_len(0)));
    }
}

fn write_record(mut file: &File, kind: Kind, bytes: &[u8]) -> io::Result<()> {
    let (kind, length) = ([kind as u8], (bytes.len() as u64).to_be_bytes());
    let mut slices = &mut [&kind[..], &length, bytes].map(IoSlice::new)[..];
    while !slices.is_empty() {
        let written = file.write_vectored(slices)?;
        IoSlice::advance_slices(&mut slices, written);
    }
    Ok(())
}

impl Contents {
    fn parse(mut bytes: Bytes) -> Option<Self> {
        let generation = bytes.try_get_u64().ok()?;
        let mut records = std::iter::from_fn(|| {
            let kinds = [Kind::Part, Kind::Checkpoint, Kind::Output, Kind::Change];
            let kind = *kinds.get(usize::from(bytes.try_get_u8().ok()?))?;
            let length = usize::try_from(bytes.try_get_u64().ok()?).ok()?;
            (length <= bytes.len()).then(|| (kind, bytes.split_to(length)))
        });
        let mut parts = Vec::new();
        let checkpoint = loop {
            match records.next()? {
                (Kind::Part, part) => parts.push(part),
                (_, checkpoint) => break checkpoint,
            }
        };
        Some(Self { generation, parts, checkpoint, later: records.collect() })
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn copy_of(bytes: &[u8]) -> File {
        let mut file = nameless_file().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_kill_at_any_byte_leaves_a_checkpoint_and_whole_records(
            pieces in vec(vec(any::<u8>(), 0..20), 0..6),
            cut in any::<Index>(),
        ) {
            let (mut journal, mut images) = (Journal::new().unwrap(), Vec::new());
            for checkpoint in [b"old", b"new"] {
                journal.begin(checkpoint, &[b"part"]);
                pieces.iter().for_each(|piece| journal.add(Kind::Output, piece));
                images.push(super::super::read_whole(journal.file(journal.generation)).unwrap());
            }
            let newer = &images[1][..cut.index(images[1].len() + 1)];
            let (_, found) = Journal::read([copy_of(newer), copy_of(&images[0])]).unwrap().unwrap();
            let later: Vec<_> = found.later.iter().map(|(_, bytes)| bytes.to_vec()).collect();
            prop_assert_eq!(found.parts, [Bytes::from("part")]);
            prop_assert!(later == pieces || found.checkpoint == "new" && pieces.starts_with(&later));
        }
    }
}
