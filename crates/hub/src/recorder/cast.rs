//! One tab's recording, in asciicast version 2.
//!
//! At half the tab's limit the file becomes `<name>.earlier.cast` and a new one begins, so the
//! newest output is always kept. A bookmark beside it pairs an offset in the output with a length
//! of the file, so a hub that was killed in mid-write neither doubles nor loses anything.

use std::fs;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::{LogEntry, LogEvent, Size};
use janus_secrets::{Mask, MaskedStream};
use janus_sys::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Space;

/// Every bookmark has this length, so one write replaces the last.
const BOOKMARK_BYTES: usize = 200;
const BLOCK_BYTES: u64 = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
struct Bookmark {
    offset: u64,
    length: u64,
    size: Size,
    /// The tab's time at the start of this file, and of its last event, in milliseconds.
    origin: u64,
    latest: u64,
}

pub struct Cast {
    path: PathBuf,
    created: Timestamp,
    bookmark: Bookmark,
    /// Runs ahead of the bookmark by what is held back below.
    received: u64,
    masked: MaskedStream,
    partial_character: Vec<u8>,
    has_warned: bool,
}

pub fn path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.cast"))
}

/// Cuts the file to at most `length`, and to a whole line: a power cut can leave less, or zeros.
fn cut_back(path: &Path, length: u64) -> std::io::Result<()> {
    let mut file = files::private_file().read(true).write(true).open(path)?;
    let mut end = length.min(file.metadata()?.len());
    while end > 0 {
        let mut block = vec![0; end.min(BLOCK_BYTES) as usize];
        end -= block.len() as u64;
        file.seek(SeekFrom::Start(end))?;
        file.read_exact(&mut block)?;
        if let Some(index) = block.iter().rposition(|&byte| byte == b'\n') {
            return file.set_len(end + index as u64 + 1);
        }
    }
    file.set_len(0)
}

impl Cast {
    pub fn resume(folder: &Path, name: &str, created: Timestamp, mask: Mask) -> Self {
        let path = path(folder, name);
        let stored = fs::read(path.with_extension("bookmark"))
            .ok()
            .and_then(|json| serde_json::from_slice::<Bookmark>(&json).ok());
        let _ = cut_back(&path, stored.as_ref().map_or(u64::MAX, |bookmark| bookmark.length));
        let bookmark = stored.unwrap_or_default();
        let (received, masked) = (bookmark.offset, MaskedStream::new(mask));
        Self {
            path,
            created,
            bookmark,
            received,
            masked,
            partial_character: Vec::new(),
            has_warned: false,
        }
    }

    pub fn add(&mut self, entry: LogEntry, space: &mut Space) -> (u64, Option<String>) {
        if entry.end() <= self.received {
            return (self.bookmark.offset, None);
        }
        let mut events = Vec::new();
        if entry.offset > self.received {
            events.push(("o", self.release()));
            events.push((
                "m",
                format!("gap: {} bytes of output were not recorded", entry.offset - self.received),
            ));
        }
        let known = self.received.saturating_sub(entry.offset) as usize;
        self.received = entry.end();
        match entry.event {
            LogEvent::Output(bytes) => events.push(("o", self.decode(&bytes[known..]))),
            LogEvent::Resize(size) => {
                self.bookmark.size = size;
                events.push(("o", self.release()));
                events.push(("r", format!("{}x{}", size.columns(), size.rows())));
            }
        }
        self.bookmark.latest = self.bookmark.latest.max(entry.at);
        let failure = self
            .write(&events, space)
            .err()
            .filter(|_| !std::mem::replace(&mut self.has_warned, true));
        let warning =
            failure.map(|error| format!("cannot write {}: {error:#}", self.path.display()));
        (self.bookmark.offset, warning)
    }

    pub fn finish(mut self, space: &mut Space) {
        let rest = self.release();
        if !rest.is_empty() {
            let _ = self.write(&[("o", rest)], space);
        }
        let _ = fs::remove_file(self.path.with_extension("bookmark"));
    }

    fn decode(&mut self, bytes: &[u8]) -> String {
        let mut bytes =
            [std::mem::take(&mut self.partial_character), self.masked.push(bytes)].concat();
        if let Err(error) = str::from_utf8(&bytes)
            && error.error_len().is_none()
        {
            self.partial_character = bytes.split_off(error.valid_up_to());
        }
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
    }

    fn release(&mut self) -> String {
        String::from_utf8_lossy(
            &[std::mem::take(&mut self.partial_character), self.masked.finish()].concat(),
        )
        .into()
    }

    /// Opens the file each time: hundreds of tabs then hold no descriptors, and a deleted file
    /// returns.
    fn write(&mut self, events: &[(&str, String)], space: &mut Space) -> Result<()> {
        self.bookmark.offset =
            self.received - (self.masked.held().len() + self.partial_character.len()) as u64;
        let mut lines = self.lines(events)?;
        space.reserve((lines.len() + BOOKMARK_BYTES) as u64);
        let mut length = self.path.metadata().map_or(0, |file| file.len());
        if length > 0 && length + lines.len() as u64 > space.limits.tab_limit / 2 {
            fs::rename(&self.path, self.path.with_extension("earlier.cast"))?;
            length = 0;
        }
        if length == 0 {
            files::create_private_folder(&space.folder)?;
            self.bookmark.origin = self.bookmark.latest;
            lines = [self.header().into_bytes(), self.lines(events)?].concat();
        }
        let mut file = files::append(&self.path)?;
        if let Err(error) = file.write_all(&lines) {
            // Half a line would make the whole file unplayable.
            file.set_len(length)?;
            return Err(error.into());
        }
        self.bookmark.length = length + lines.len() as u64;
        let bookmark = format!("{:BOOKMARK_BYTES$}", serde_json::to_string(&self.bookmark)?);
        Ok(files::lock_file(&self.path.with_extension("bookmark"))?
            .write_all(bookmark.as_bytes())?)
    }

    fn header(&self) -> String {
        let Bookmark { size, origin, .. } = self.bookmark;
        let timestamp = self.created.as_second().saturating_add_unsigned(origin / 1000);
        let header = json!({
            "version": 2, "width": size.columns(), "height": size.rows(), "timestamp": timestamp,
            "idle_time_limit": 2, "env": {"TERM": "xterm-256color"},
        });
        format!("{header}\n")
    }

    fn lines(&self, events: &[(&str, String)]) -> Result<Vec<u8>> {
        let seconds = (self.bookmark.latest - self.bookmark.origin) as f64 / 1000.0;
        let mut lines = Vec::with_capacity(events.iter().map(|(_, data)| data.len() * 2).sum());
        for (code, data) in events.iter().filter(|(_, data)| !data.is_empty()) {
            serde_json::to_writer(&mut lines, &(seconds, code, data))?;
            lines.push(b'\n');
        }
        Ok(lines)
    }
}
