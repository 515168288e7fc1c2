//! Copying a file or a whole folder. Links are copied as links.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use janus_protocol::SendId;

type Place<'a> = (&'a Dir, &'a Path);

/// What a failure leaves half made is removed.
pub fn copy(from: Place, to: Place, keeps_times: bool) -> Result<()> {
    copy_tree(from, to, keeps_times).inspect_err(|_| drop(remove(to)))
}

fn copy_tree((source, from): Place, (target, to): Place, keeps_times: bool) -> Result<()> {
    let metadata = source.symlink_metadata(from)?;
    if metadata.is_symlink() {
        #[cfg(unix)]
        target.symlink_contents(source.read_link_contents(from)?, to)?;
    } else if metadata.is_dir() {
        target.create_dir(to)?;
        for entry in source.read_dir(from)? {
            let name = entry?.file_name();
            // A user's copy is made in the trash, under a random name.
            ensure!(keeps_times || !to.starts_with(&name), "it holds Janus's own folder");
            copy_tree((source, &from.join(&name)), (target, &to.join(&name)), keeps_times)?;
        }
        target.set_permissions(to, metadata.permissions())?;
    } else {
        ensure!(metadata.is_file(), "{} is not a regular file", from.display());
        source.copy(from, target, to)?;
        if keeps_times {
            target.open(to)?.into_std().set_modified(metadata.modified()?.into_std())?;
        }
    }
    Ok(())
}

fn remove((root, path): Place) -> std::io::Result<()> {
    if root.symlink_metadata(path)?.is_dir() {
        root.remove_dir_all(path)
    } else {
        root.remove_file(path)
    }
}

/// Between disks. It is renamed first, so that an agent does not write into it behind the copy.
pub fn move_by_copy((source, from): Place, to: Place) -> Result<()> {
    let leaving = from.with_file_name(format!(".janus-{}", SendId::random()));
    source.rename(from, source, &leaving)?;
    if let Err(error) = copy((source, &leaving), to, true) {
        source
            .rename(&leaving, source, from)
            .with_context(|| format!("{error:#}; it is now {}", leaving.display()))?;
        return Err(error);
    }
    remove((source, &leaving)).unwrap_or_else(janus_sys::log);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_move_by_copy_keeps_links_and_times_or_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let root = super::open(folder.path()).unwrap();
    let at = |path| (&*root, Path::new(path));
    root.create_dir("a").unwrap();
    root.write("a/file", "text").unwrap();
    root.symlink_contents("/nowhere", "a/link").unwrap();
    let version = super::content::version(&root, "a/file".as_ref());
    move_by_copy(at("a"), at("b")).unwrap();
    assert_eq!(super::content::version(&root, "b/file".as_ref()), version);
    assert_eq!(root.read_link_contents("b/link").unwrap(), Path::new("/nowhere"));

    let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("b/socket")).unwrap();
    assert!(move_by_copy(at("b"), at("c")).is_err());
    assert_eq!(
        (root.entries().unwrap().count(), root.read_to_string("b/file").unwrap()),
        (1, "text".into())
    );
}
