//! A number that changes when a file or anything in a folder does.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::Result;
use cap_std::fs::Dir;

use super::content::version_of;
use super::place::Place;

/// A larger file is judged by its size and time, since reading it would be slow.
const MAX_READ_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(place: &Place) -> Result<Self> {
        hash(&place.open_root()?, &place.path).map(Self)
    }
}

fn hash(root: &Dir, path: &Path) -> Result<u64> {
    let metadata = root.symlink_metadata(path)?;
    let mut hasher = DefaultHasher::new();
    if metadata.is_dir() {
        let names = root.read_dir(path)?.map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<Result<Vec<_>>>()?;
        names.sort();
        for name in names {
            (&name, hash(root, &path.join(&name))?).hash(&mut hasher);
        }
    } else if metadata.is_symlink() {
        root.read_link_contents(path)?.hash(&mut hasher);
    } else if metadata.is_file() && metadata.len() <= MAX_READ_BYTES {
        root.read(path)?.hash(&mut hasher);
    } else {
        version_of(&metadata).hash(&mut hasher);
    }
    Ok(hasher.finish())
}
