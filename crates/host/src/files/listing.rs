//! The names in one folder, within limits that keep the reply small enough for the link.

use anyhow::{Result, ensure};
use cap_std::fs::Dir;
use janus_protocol::files::FileAnswer;

use super::content;
use crate::results::names;

const MAX_ENTRIES: usize = 200_000;
const MAX_JSON_BYTES: usize = 32 << 20;

pub fn list(root: &Dir, path: &str) -> Result<FileAnswer> {
    let path = names::decode(path);
    let version = content::version(root, &path);
    let mut entries = Vec::new();
    let mut json_bytes = 0;
    for entry in root.read_dir(&path)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        if name == ".git" {
            continue;
        }
        let is_folder = kind.is_dir() || kind.is_symlink() && root.is_dir(path.join(&name));
        let mut name = names::encode(name.as_encoded_bytes());
        let order = (!is_folder, name.to_lowercase());
        if is_folder {
            name.push('/');
        }
        json_bytes += serde_json::to_string(&name)?.len() + ",".len();
        entries.push((order, name));
        ensure!(entries.len() <= MAX_ENTRIES, "it has over {MAX_ENTRIES} entries. Use the search");
        ensure!(
            json_bytes <= MAX_JSON_BYTES,
            "its names take over {} MiB. Use the search",
            MAX_JSON_BYTES >> 20
        );
    }
    entries.sort_unstable();
    let names = entries.into_iter().map(|(_, name)| name).collect();
    Ok(FileAnswer::Listing { names, version })
}

#[cfg(unix)]
#[test]
fn a_folder_whose_names_would_overfill_a_reply_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    // JSON spends six bytes on each of these characters.
    let padding = "\u{1}".repeat(245);
    for number in 0..23_000 {
        std::fs::write(folder.path().join(format!("{number}{padding}")), "").unwrap();
    }
    let root = janus_sys::files::open_folder(folder.path()).unwrap();
    let refusal = list(&root, "").map(drop).unwrap_err();
    assert_eq!(refusal.to_string(), "its names take over 32 MiB. Use the search");
}
