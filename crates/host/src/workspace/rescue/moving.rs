//! Moves a file or a folder among those already rescued, without ever replacing one of them.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use janus_sys::files;

/// Moves `path` in `from` to `target` in `to`. Two folders of one name are merged. Where any other
/// name is taken, the newcomer gets a number, as in `notes.2`.
pub fn move_into(from: &Dir, path: &Path, to: &Dir, target: &Path) -> io::Result<()> {
    let mut folder = to.try_clone()?;
    for name in target.parent().into_iter().flatten() {
        folder = enter(&folder, name.as_ref())?;
    }
    let name = Path::new(target.file_name().ok_or(ErrorKind::InvalidInput)?);
    if is_folder(from, path) && is_folder(&folder, name) {
        for entry in from.read_dir(path)?.collect::<io::Result<Vec<_>>>()? {
            let inner = entry.file_name();
            move_into(from, &path.join(&inner), &folder, &name.join(&inner))?;
        }
        return Ok(());
    }
    let name = first_name(name, |name| is_free(&folder, name));
    match from.rename(path, &folder, &name) {
        // Nothing can leave a read-only folder, and such a folder cannot change its parent.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            for folder in path.ancestors().take(2).filter(|each| is_folder(from, each)) {
                files::make_writable_in(from, folder)?;
            }
            from.rename(path, &folder, &name)
        }
        moved => moved,
    }
}

/// Opens a folder in `parent`, which is made if need be. It never follows a link.
fn enter(parent: &Dir, name: &Path) -> io::Result<Dir> {
    let name = first_name(name, |name| is_folder(parent, name) || is_free(parent, name));
    if !is_folder(parent, &name) {
        parent.create_dir(&name)?;
    }
    parent.open_dir(name)
}

/// Returns the first of `name`, `name.2`, `name.3` and so on that fits.
fn first_name(name: &Path, fits: impl Fn(&Path) -> bool) -> PathBuf {
    let (mut candidate, mut number) = (name.to_owned(), 1);
    while !fits(&candidate) {
        number += 1;
        candidate = name.with_added_extension(number.to_string());
    }
    candidate
}

fn is_folder(parent: &Dir, name: &Path) -> bool {
    parent.symlink_metadata(name).is_ok_and(|metadata| metadata.is_dir())
}

fn is_free(parent: &Dir, name: &Path) -> bool {
    parent.symlink_metadata(name).is_err()
}
