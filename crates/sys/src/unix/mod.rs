//! Linux and macOS.

mod account;
mod descriptor;
mod open_files;
pub mod passing;
mod process;
mod pty;
mod socket;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;
mod terminal;

use std::fs::{DirBuilder, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

#[cfg(target_os = "linux")]
pub use account::account_name;
pub use account::{login_environment, login_shell, machine_name, own_environment};
pub use descriptor::{ATOMIC_WRITE_BYTES, Descriptor, close_standard_output};
pub use open_files::{allow_many_open_files, ensure_spare_files};
pub use process::{describe_exit, detach, hang_up, kill, spawn_marked, termination};
pub use pty::{Pty, Tty};
pub use socket::{Listener, Stream, connect, stream_of};
#[cfg(target_os = "macos")]
pub use system::unmarked_orphans_in;
pub use system::{arguments_of, find_processes, folder_of, mark, processes_naming};
pub use terminal::{RawTerminal, terminal_size};
pub use tokio::process::{Child as Process, ChildStdout as Output};

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates files for the owner alone, and refuses to open a link.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options
}

pub fn make_writable(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))
}

pub fn make_writable_in(root: &cap_std::fs::Dir, folder: &Path) -> io::Result<()> {
    root.set_permissions(folder, cap_std::fs::Permissions::from_std(Permissions::from_mode(0o700)))
}

/// Sends a file or a folder to the drive. On macOS it may still be in the drive's cache.
pub fn write_out(path: &Path) -> io::Result<()> {
    let file = private_file().read(true).open(path)?;
    Ok(rustix::fs::fsync(file)?)
}

#[cfg(target_os = "linux")]
pub fn sync_file_system(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(std::fs::File::open(path)?)?)
}

#[cfg(not(target_os = "linux"))]
pub fn sync_file_system(_: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}

pub fn free_bytes(path: &Path) -> Option<u64> {
    let space = rustix::fs::statvfs(path).ok()?;
    Some(space.f_bavail.saturating_mul(space.f_frsize))
}

/// Makes `link` lead to `target`, with no moment at which it is missing.
pub fn repoint_link(link: &Path, target: &Path) -> io::Result<()> {
    let draft = link.with_added_extension(std::process::id().to_string());
    std::os::unix::fs::symlink(target, &draft)?;
    std::fs::rename(draft, link)
}

pub fn path_of(bytes: Vec<u8>) -> std::path::PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into()
}

/// Runs a role that this system needs `janus` to play, if the words name one.
#[cfg(target_os = "linux")]
pub fn run_role(words: &[std::ffi::OsString]) -> Option<anyhow::Result<()>> {
    crate::isolation::run_role(words).or_else(|| crate::network::run_role(words))
}

/// Runs a role that this system needs `janus` to play, if the words name one.
#[cfg(not(target_os = "linux"))]
pub fn run_role(_: &[std::ffi::OsString]) -> Option<anyhow::Result<()>> {
    None
}

/// Returns a number that a copy of the file does not share.
pub fn file_number(file: &std::fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::ino(file)
}

pub fn time_of_change(file: &std::fs::Metadata) -> Option<std::time::SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) =
        (file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    Some(std::time::UNIX_EPOCH + std::time::Duration::new(seconds, nanoseconds))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(0o700))
}

pub fn link_in(folder: &cap_std::fs::Dir, link: &Path, target: &Path) -> io::Result<()> {
    folder.symlink_contents(target, link)
}

/// Opening a pipe would otherwise wait for a writer.
pub fn without_waiting(options: &mut cap_std::fs::OpenOptions) {
    cap_std::fs::OpenOptionsExt::custom_flags(options, libc::O_NONBLOCK);
}

pub fn session_of(pid: u32) -> Option<u32> {
    let pid = rustix::process::Pid::from_raw(pid.try_into().ok()?)?;
    rustix::process::getsid(Some(pid)).ok()?.as_raw_pid().try_into().ok()
}
