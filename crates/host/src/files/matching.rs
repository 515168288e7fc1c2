//! Finds a search's text in one file.

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use cap_std::fs::Dir;
use regex::bytes::{Regex, RegexBuilder};

pub const MAX_HITS: usize = 500;
const MAX_SEARCHED_BYTES: u64 = 4 << 20;
const FIRST_READ_BYTES: usize = 64 << 10;
const MAX_EXCERPT_CHARS: usize = 200;
/// The list of results is narrow, so a match must come early in its excerpt to be seen.
const MAX_CHARS_BEFORE_MATCH: usize = 20;

/// Letter case counts only if the text has a capital.
pub fn pattern(text: &str) -> Result<Regex> {
    let is_lowercase = !text.contains(char::is_uppercase);
    Ok(RegexBuilder::new(&regex::escape(text)).case_insensitive(is_lowercase).build()?)
}

/// Returns the number and an excerpt of each line that matches.
///
/// System calls are nearly all of the cost, so a small file gets three: open, read and close.
pub fn lines_in(
    folder: &Dir,
    path: &Path,
    wanted: &Regex,
    buffer: &mut Vec<u8>,
) -> Option<Vec<(u64, String)>> {
    let mut file = janus_sys::files::open_at_once(folder, path).ok()?;
    buffer.resize(FIRST_READ_BYTES, 0);
    let mut length = file.read(buffer).ok()?;
    if length == FIRST_READ_BYTES {
        (file.metadata().ok()?.len() <= MAX_SEARCHED_BYTES && !buffer.contains(&0)).then_some(())?;
        length += file.take(MAX_SEARCHED_BYTES).read_to_end(buffer).ok()?;
    }
    let bytes =
        Some(&buffer[..length]).filter(|bytes| wanted.is_match(bytes) && !bytes.contains(&0))?;
    let lines = (1..).zip(bytes.split(|&byte| byte == b'\n'));
    let matches = lines
        .filter_map(|(number, line)| Some((number, excerpt(line, wanted.find(line)?.start()))));
    Some(matches.take(MAX_HITS).collect())
}

fn excerpt(line: &[u8], match_start: usize) -> String {
    let (before, rest) = line.split_at(match_start);
    let (before, rest) = (String::from_utf8_lossy(before), String::from_utf8_lossy(rest));
    let before = before.trim_start();
    let skipped = before.chars().count().saturating_sub(MAX_CHARS_BEFORE_MATCH);
    let shown = before.chars().skip(skipped).chain(rest.trim_end().chars());
    let shown: String = shown.take(MAX_EXCERPT_CHARS).collect();
    if skipped > 0 { format!("…{shown}") } else { shown }
}
