//! Windows 10 1809 and newer.
#![allow(unsafe_code)]

mod descriptor;
mod job;
mod owner;
mod pipe;
mod pty;
mod stand_by;
mod terminal;

use std::ffi::OsStr;
use std::fs::OpenOptions;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Once;

use tokio::process::Command;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OPEN_REPARSE_POINT;
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

pub use crate::census::{arguments_of, folder_of, processes_naming};
pub use descriptor::{ATOMIC_WRITE_BYTES, Descriptor};
pub use job::{find_processes, hang_up, kill, spawn_marked};
pub use owner::{create_private_folder, login_environment};
pub use pipe::{Listener, Stream, connect};
pub use pty::{Output, Process, Pty, Tty};
pub use stand_by::run_role;
pub use terminal::{RawTerminal, terminal_size};

const HANDLE_STEP: usize = 4;
const HANDLE_SEARCH_END: usize = 16 << 10;

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn check(succeeded: windows_sys::core::BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Gives the command a hidden console of its own, and no handle that this process inherited.
pub fn detach(command: &mut Command) {
    static KEPT_BACK: Once = Once::new();
    KEPT_BACK.call_once(|| {
        for handle in (HANDLE_STEP..HANDLE_SEARCH_END).step_by(HANDLE_STEP) {
            // SAFETY: a missing handle only makes the call fail.
            unsafe { SetHandleInformation(handle as _, HANDLE_FLAG_INHERIT, 0) };
        }
    });
    command.creation_flags(CREATE_NO_WINDOW);
}

pub fn close_standard_output() -> io::Result<()> {
    let handle = io::stdout().as_raw_handle();
    // SAFETY: the standard library looks the handle up for each write, and finds none from now on.
    unsafe {
        check(SetStdHandle(STD_OUTPUT_HANDLE, std::ptr::null_mut()))?;
        if !handle.is_null() {
            drop(OwnedHandle::from_raw_handle(handle));
        }
    }
    Ok(())
}

/// Files inherit their folder's owner-only access. A link is opened itself, never followed.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    options
}

#[expect(clippy::permissions_set_readonly_false, reason = "on Windows it grants nobody anything")]
pub fn make_writable(folder: &Path) -> io::Result<()> {
    let mut permissions = folder.metadata()?.permissions();
    permissions.set_readonly(false);
    std::fs::set_permissions(folder, permissions)
}

pub fn make_writable_in(root: &cap_std::fs::Dir, folder: &Path) -> io::Result<()> {
    let mut permissions = root.metadata(folder)?.permissions();
    permissions.set_readonly(false);
    root.set_permissions(folder, permissions)
}

/// Only a file that can be opened for writing can be synced here, and others are passed over.
pub fn write_out(path: &Path) -> io::Result<()> {
    match OpenOptions::new().write(true).open(path) {
        Ok(file) => file.sync_all(),
        Err(_) => Ok(()),
    }
}

/// Only an administrator may sync a whole volume.
pub fn sync_file_system(_: &Path) -> io::Result<()> {
    Err(io::Error::other("some of its files cannot be read or synced"))
}

/// A full disk is not told from other failures here, whose own words name it.
pub fn free_bytes(_: &Path) -> Option<u64> {
    None
}

pub fn repoint_link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::other("Windows cannot be the far side of a link. Use WSL there."))
}

pub fn describe_exit(status: ExitStatus) -> String {
    format!("exited with status {}", status.code().unwrap_or_default())
}

/// Returns when the system shuts down.
pub async fn termination() {
    match tokio::signal::windows::ctrl_shutdown() {
        Ok(mut asked) => asked.recv().await.unwrap_or_default(),
        Err(_) => std::future::pending().await,
    }
}

pub fn login_shell() -> Option<String> {
    Some("powershell".into())
}

pub fn machine_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

pub fn own_environment() -> janus_protocol::Environment {
    normalised(std::env::vars_os())
}

/// Windows ignores the case of names, and has neither HOME nor SHELL.
fn normalised(
    variables: impl Iterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
) -> janus_protocol::Environment {
    let mut environment: janus_protocol::Environment =
        variables.map(|(name, value)| (name.to_ascii_uppercase(), value)).collect();
    let home = environment.text("USERPROFILE").map(String::from);
    for (name, value) in [("HOME", home), ("SHELL", login_shell())] {
        if let Some(value) = value.filter(|_| environment.text(name).is_none()) {
            environment.set(name, value);
        }
    }
    environment
}

/// The standard library does not tell a file's number here.
pub fn file_number(_: &std::fs::Metadata) -> u64 {
    0
}

pub fn time_of_change(_: &std::fs::Metadata) -> Option<std::time::SystemTime> {
    None
}

pub fn is_executable(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "exe")
}

/// A file's name decides that here.
pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn link_in(_: &cap_std::fs::Dir, _: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// No path in a folder is a pipe here.
pub fn without_waiting(_: &mut cap_std::fs::OpenOptions) {}

/// Windows has no such limit on handles.
pub fn allow_many_open_files() {}

pub fn ensure_spare_files() -> io::Result<()> {
    Ok(())
}

/// Only an isolated program needs a port in place of a pipe, and there is none here.
pub fn stream_of(_: tokio::net::TcpStream) -> io::Result<Stream> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Windows has no such sessions.
pub fn session_of(_pid: u32) -> Option<u32> {
    None
}
