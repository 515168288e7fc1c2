//! Moving a file or a whole folder, so that it is whole under one of its two names at every moment.

use std::collections::HashSet;
use std::io::ErrorKind;

use anyhow::{Context, Result, ensure};
use janus_protocol::unique_name;

use super::copying::{Purpose, copy, remove};
use super::fingerprint::Fingerprint;
use super::place::Place;

/// A move never lands on anything.
pub fn move_to(from: &Place, to: &Place) -> Result<()> {
    ensure_free(to)?;
    match from.open_root()?.rename(&from.path, &to.open_root()?, &to.path) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => move_by_copy(from, to),
        moved => Ok(moved?),
    }
}

pub fn ensure_free(place: &Place) -> Result<()> {
    ensure!(!place.exists(), "{} exists, and would be lost.", place.path.display());
    Ok(())
}

/// Waits until the moves from and to these places would outlast a power cut. A failure is only
/// logged, since the moves have been made and nothing depends on them yet.
pub fn sync_moves<'a>(places: impl IntoIterator<Item = &'a Place>) {
    let folders: HashSet<_> = places.into_iter().map(Place::folder).collect();
    for folder in folders.into_iter().filter(Place::exists) {
        folder.sync_with_ancestors().unwrap_or_else(janus_sys::log);
    }
}

/// Between disks, the original keeps its name until the whole copy is on the disk under the new
/// one. So a crash leaves at worst a spare copy under a hidden name.
fn move_by_copy(from: &Place, to: &Place) -> Result<()> {
    let before = Fingerprint::of(from)?;
    let draft = hidden_beside(to);
    copy(from, &draft, Purpose::Move)?;
    if let Err(error) = rename(&draft, to) {
        remove(&draft).unwrap_or_else(janus_sys::log);
        return Err(error);
    }

    let leaving = hidden_beside(from);
    if let Err(error) = to.folder().sync_with_ancestors().and_then(|()| rename(from, &leaving)) {
        remove(to).unwrap_or_else(janus_sys::log);
        return Err(error);
    }
    // An agent may have written to the original behind the copy. It cannot find the hidden name.
    if Fingerprint::of(&leaving).ok() != Some(before) {
        rename(&leaving, from).with_context(|| {
            format!("it changed while it was copied, and is now {}", leaving.path.display())
        })?;
        remove(to).unwrap_or_else(janus_sys::log);
        anyhow::bail!("it changed while it was copied to the other disk. Try again");
    }
    remove(&leaving).unwrap_or_else(janus_sys::log);
    Ok(())
}

fn hidden_beside(place: &Place) -> Place {
    Place::new(&place.root, place.path.with_file_name(format!(".janus-{}", unique_name())))
}

/// Both places are in one folder.
fn rename(from: &Place, to: &Place) -> Result<()> {
    ensure_free(to)?;
    let root = from.open_root()?;
    Ok(root.rename(&from.path, &root, &to.path)?)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::os::unix::net::UnixListener;
    use std::path::Path;

    use super::*;

    fn folder_with_a_file() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("a")).unwrap();
        fs::write(root.path().join("a/file"), "text").unwrap();
        root
    }

    #[test]
    fn a_move_by_copy_keeps_links_and_times() {
        let folder = folder_with_a_file();
        let root = folder.path();
        let modified = |path| fs::metadata(root.join(path)).unwrap().modified().unwrap();
        symlink("/nowhere", root.join("a/link")).unwrap();
        let time = modified("a/file");

        move_by_copy(&Place::new(root, "a"), &Place::new(root, "b")).unwrap();

        assert_eq!(modified("b/file"), time);
        assert_eq!(fs::read_link(root.join("b/link")).unwrap(), Path::new("/nowhere"));
        assert_eq!(fs::read_dir(root).unwrap().count(), 1);
    }

    #[test]
    fn a_move_by_copy_that_fails_changes_nothing() {
        let folder = folder_with_a_file();
        let root = folder.path();
        let _socket = UnixListener::bind(root.join("a/socket")).unwrap();

        assert!(move_by_copy(&Place::new(root, "a"), &Place::new(root, "b")).is_err());

        assert_eq!(fs::read_to_string(root.join("a/file")).unwrap(), "text");
        assert_eq!(fs::read_dir(root).unwrap().count(), 1);
    }

    #[test]
    fn a_move_by_copy_spares_a_file_that_took_the_name_meanwhile() {
        let folder = folder_with_a_file();
        let root = folder.path();
        fs::write(root.join("b"), "newer").unwrap();

        assert!(move_by_copy(&Place::new(root, "a/file"), &Place::new(root, "b")).is_err());

        assert_eq!(fs::read_to_string(root.join("b")).unwrap(), "newer");
        assert_eq!(fs::read_to_string(root.join("a/file")).unwrap(), "text");
    }
}
