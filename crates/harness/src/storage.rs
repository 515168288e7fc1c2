//! A CLI's files. In an isolated workspace its processes may have put links and pipes in their
//! place, so there every path is opened through a handle that it cannot leave.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

const HOME_EXTENSION: &str = "home";
const MAX_SETTINGS_BYTES: u64 = 64 << 20;

/// How an isolated workspace gets one of the user's files.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// It can read the original.
    Linked,
    /// It gets a copy once, to change as it likes.
    Copied,
    /// It can write the original too. For a sign-in, which stops working once it is renewed
    /// elsewhere.
    Shared,
    /// It gets a fresh copy at each start, of which [`crate::Cli::take_back`] may return a part.
    Lent,
}

pub struct Belonging {
    pub from: PathBuf,
    /// Within the workspace's home.
    pub to: PathBuf,
    pub sharing: Sharing,
    /// What a copy holds, given the original.
    pub edit: fn(&str) -> String,
}

impl Belonging {
    pub fn new(from: impl Into<PathBuf>, to: impl Into<PathBuf>, sharing: Sharing) -> Self {
        Self { from: from.into(), to: to.into(), sharing, edit: str::to_owned }
    }

    pub fn edited(self, edit: fn(&str) -> String) -> Self {
        Self { edit, ..self }
    }

    /// Each list has names in `from`, with spaces between them.
    pub(crate) fn within(from: Option<PathBuf>, to: &str, lists: &[(Sharing, &str)]) -> Vec<Self> {
        let named =
            lists.iter().flat_map(|(sharing, names)| names.split(' ').map(|name| (name, *sharing)));
        named
            .filter_map(|(name, sharing)| {
                Some(Self::new(from.as_ref()?.join(name), Path::new(to).join(name), sharing))
            })
            .collect()
    }
}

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
