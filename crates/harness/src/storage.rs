//! A CLI's files. In an isolated workspace its processes may have put links and pipes in their
//! place, so there every path is opened through a handle that it cannot leave.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail};
use cap_std::fs::Dir;

const HOME_EXTENSION: &str = "home";
const MAX_SETTINGS_BYTES: u64 = 64 << 20;
/// A lock that is this old was left by a process that died.
const LOCK_STALE_AFTER: Duration = Duration::from_secs(60);
const LOCK_RECHECK: Duration = Duration::from_millis(20);

/// The HOME of an isolated workspace's processes.
pub fn own_home(workspace: &Path) -> PathBuf {
    workspace.with_added_extension(HOME_EXTENSION)
}

/// The isolated workspace, or its home, that the path lies in.
pub fn fence(path: &Path) -> Option<&Path> {
    let is_one = |place: &&Path| {
        place.parent().is_some_and(|parent| parent.ends_with("workspaces"))
            && (place.extension().is_some_and(|each| each == HOME_EXTENSION)
                || own_home(place).exists())
    };
    // The outermost, since a workspace can make one of these within itself.
    path.ancestors().filter(is_one).last()
}

pub fn open(path: &Path) -> io::Result<File> {
    let Some(root) = fence(path) else { return File::open(path) };
    let handle = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
    janus_sys::files::open_plain(&handle, path.strip_prefix(root).unwrap_or(path))
}

pub fn read(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    open(path)?.take(MAX_SETTINGS_BYTES).read_to_string(&mut text)?;
    Ok(text)
}

pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // The user's own file may be a link into their dotfiles.
    let real = path.canonicalize().ok().filter(|_| fence(path).is_none());
    janus_sys::files::replace(real.as_deref().unwrap_or(path), content)
}

/// Claude Code guards a file with a folder, which it makes and removes.
pub struct FolderLock {
    within: Dir,
    name: PathBuf,
}

impl FolderLock {
    /// This blocks for as long as `patience`.
    pub fn take(path: &Path, patience: Duration) -> Result<Self> {
        let root = fence(path).or(path.parent()).unwrap_or(path);
        let (within, name) = (janus_sys::files::open_folder(root)?, path.strip_prefix(root)?);
        let deadline = Instant::now() + patience;
        while let Err(error) = within.create_dir(name) {
            if error.kind() != io::ErrorKind::AlreadyExists || Instant::now() > deadline {
                bail!("cannot lock it: {error}");
            }
            let changed = within.metadata(name).and_then(|lock| lock.modified());
            if changed.is_ok_and(|time| time.into_std() + LOCK_STALE_AFTER < SystemTime::now()) {
                let _ = within.remove_dir(name);
            }
            std::thread::sleep(LOCK_RECHECK);
        }
        Ok(Self { within, name: name.into() })
    }

    /// Shows that its holder still lives.
    pub fn renew(&self) {
        let lock = janus_sys::files::open_at_once(&self.within, &self.name);
        let _ = lock.and_then(|lock| lock.set_modified(SystemTime::now()));
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = self.within.remove_dir(&self.name);
    }
}
