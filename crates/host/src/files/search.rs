//! Search by name or content, in all that git does not ignore.

use std::io::Read;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use cap_std::fs::Dir;
use ignore::{WalkBuilder, WalkState};
use janus_protocol::files::{FileAnswer, Hit};
use janus_sys::locked;
use regex::bytes::{Regex, RegexBuilder};

use super::names;

const MAX_HITS: usize = 500;
const MAX_SEARCHED_BYTES: u64 = 4 << 20;
const FIRST_READ_BYTES: usize = 64 << 10;
const MAX_LINE_CHARS: usize = 200;
const QUICK: Duration = Duration::from_millis(30);
const THOROUGH: Duration = Duration::from_secs(20);

/// Letter case counts only if the text has a capital.
pub fn search(
    root: &Dir,
    folder: &Path,
    text: &str,
    in_content: bool,
    is_quick: bool,
    searches: &AtomicU64,
) -> Result<FileAnswer> {
    let wanted = RegexBuilder::new(&regex::escape(text))
        .case_insensitive(!text.contains(char::is_uppercase))
        .build()?;
    let (began, number) = (Instant::now(), searches.fetch_add(1, Ordering::Relaxed) + 1);
    let (hits, is_partial) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    // Comparing paths part by part would cost as much as reading a small file.
    let start = folder.join("").as_os_str().len();
    let mut walk = WalkBuilder::new(folder);
    walk.hidden(false).ignore(false).filter_entry(|entry| entry.file_name() != ".git");
    walk.build_parallel().run(|| {
        let mut buffer = Vec::new();
        let (wanted, hits, is_partial) = (wanted.clone(), &hits, &is_partial);
        Box::new(move |entry| {
            let file =
                entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
            let Some(file) = file else { return WalkState::Continue };
            let name = &file.path().as_os_str().as_encoded_bytes()[start..];
            let found = match in_content {
                true => lines_in(root, &janus_sys::path_of(name.into()), &wanted, &mut buffer)
                    .unwrap_or_default(),
                false => wanted.is_match(name).then(|| (None, String::new())).into_iter().collect(),
            };
            let mut hits = locked(hits);
            hits.extend(found.into_iter().map(|(line, text)| Hit {
                path: names::encode(name),
                line,
                text,
            }));
            let patience = if is_quick && !hits.is_empty() { QUICK } else { THOROUGH };
            let is_wanted = searches.load(Ordering::Relaxed) == number;
            if is_wanted && hits.len() < MAX_HITS && began.elapsed() < patience {
                return WalkState::Continue;
            }
            is_partial.store(true, Ordering::Relaxed);
            WalkState::Quit
        })
    });
    let mut hits = std::mem::take(&mut *locked(&hits));
    hits.sort_unstable();
    hits.truncate(MAX_HITS);
    Ok(FileAnswer::Found { hits, is_partial: is_partial.into_inner() })
}

/// System calls are nearly all of the cost, so a small file gets three: open, read and close.
fn lines_in(
    root: &Dir,
    path: &Path,
    wanted: &Regex,
    buffer: &mut Vec<u8>,
) -> Option<Vec<(Option<u64>, String)>> {
    let mut file = janus_sys::files::open_at_once(root, path).ok()?;
    buffer.resize(FIRST_READ_BYTES, 0);
    let mut length = file.read(buffer).ok()?;
    if length == FIRST_READ_BYTES {
        (file.metadata().ok()?.len() <= MAX_SEARCHED_BYTES && !buffer.contains(&0)).then_some(())?;
        length += file.take(MAX_SEARCHED_BYTES).read_to_end(buffer).ok()?;
    }
    let bytes =
        Some(&buffer[..length]).filter(|bytes| wanted.is_match(bytes) && !bytes.contains(&0))?;
    let lines =
        (1..).zip(bytes.split(|&byte| byte == b'\n')).filter(|(_, line)| wanted.is_match(line));
    let shown = |line| String::from_utf8_lossy(line).trim().chars().take(MAX_LINE_CHARS).collect();
    Some(lines.take(MAX_HITS).map(|(number, line)| (Some(number), shown(line))).collect())
}
