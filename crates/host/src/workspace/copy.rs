//! The copy that Janus keeps of a project on a machine that has none. It is a bare repository, and
//! workspaces are made from it and rescued into it as from any other.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use janus_git::Git;
use janus_home::{COPIES_FOLDER, Home};
use janus_protocol::Environment;
use janus_protocol::client::check_label;
use janus_protocol::link::CopySpec;
use janus_sys::{Confinement, disk, files};

fn folder_of(home: &Home, name: &str) -> Result<PathBuf> {
    check_label(name).map_err(|complaint| anyhow!(complaint))?;
    Ok(files::real_path(home.folder(COPIES_FOLDER)?)?.join(name))
}

pub fn is_one(home: &Home, repository: &Path) -> bool {
    files::real_path(home.path().join(COPIES_FOLDER))
        .is_ok_and(|folder| repository.starts_with(folder))
}

/// Returns git for the source of a workspace, which may be such a copy.
pub fn git_of_source(folder: &Path, environment: &Environment) -> Git {
    let git = Git::new(folder, environment, Confinement::Account);
    // A user may forbid git to find bare repositories, since a download could hide one.
    match Home::locate().is_ok_and(|home| is_one(&home, folder)) {
        true => git.with_setting("safe.bareRepository", "all"),
        false => git,
    }
}

fn git_at(folder: &Path) -> Git {
    Git::new(folder, &janus_sys::own_environment(), Confinement::Account).with("GIT_DIR", folder)
}

pub fn open(home: &Home, name: &str) -> Result<Git> {
    Ok(git_at(&folder_of(home, name)?))
}

/// Makes the copy, which is empty, unless it is there.
pub async fn ensure(home: &Home, spec: &CopySpec) -> Result<Git> {
    let folder = folder_of(home, &spec.name)?;
    if !folder.exists() {
        // It gets its name only once it is whole.
        let draft =
            tempfile::Builder::new().prefix(".new-").tempdir_in(home.folder(COPIES_FOLDER)?)?;
        let git = git_at(draft.path()).with("GIT_DEFAULT_REF_FORMAT", "files");
        let format =
            if spec.uses_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        git.text(&["init", "--quiet", "--bare", "--template=", format]).await?;
        if let Some(origin) = &spec.origin {
            git.text(&["remote", "add", "--", "origin", origin]).await?;
        }
        let named = tokio::task::block_in_place(|| {
            disk::sync_tree(draft.path()).and_then(|()| disk::rename(draft.path(), &folder))
        });
        // Another launch may have been quicker.
        named.or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(git_at(&folder))
}
