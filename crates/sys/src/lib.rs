//! All that differs between operating systems: terminals, sockets, processes and private files.

#[cfg(not(target_os = "linux"))]
mod census;
pub mod daemon;
pub mod disk;
pub mod files;
pub mod isolation;
#[cfg_attr(unix, path = "keeper/mod.rs")]
#[cfg_attr(windows, path = "windows/keeper.rs")]
pub mod keeper;
pub mod network;
mod process_set;
pub mod service;
mod spawn;
mod turns;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use platform::{
    ATOMIC_WRITE_BYTES, Descriptor, Listener, Output, Process, Pty, RawTerminal, Stream, Tty,
    allow_many_open_files, arguments_of, connect, describe_exit, ensure_spare_files, folder_of,
    login_environment, login_shell, machine_name, own_environment, path_of, processes_naming,
    run_role, session_of, stream_of, terminal_size, termination,
};
pub use process_set::{ProcessSet, end_unmarked_in, mark_processes_for};
pub use spawn::{
    Confinement, Invocation, Spawn, command, find_program, has_desktop, open_on_desktop,
};
pub use turns::give_short_turns;

/// How a terminal treats what is typed, as the program in it has asked.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Discipline {
    /// The program gets whole lines, which the system edits.
    pub by_line: bool,
    pub echoes: bool,
    /// It is set as GNU Readline sets it, and as neither `read` nor `stty raw` does.
    pub is_like_readline: bool,
}

/// Locks even after a panic elsewhere, so that one failed task does not fail all the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes to a daemon's log. Unlike `eprintln!`, it survives a full disk.
pub fn log(message: impl std::fmt::Display) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{message:#}\n").as_bytes());
}

pub async fn write_all(device: &Descriptor, mut bytes: &[u8]) -> std::io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[device.write_some(bytes).await?..];
    }
    Ok(())
}

/// Serves each connection in a task of its own, a bounded number at once. They end with this
/// future.
pub async fn serve_each<T, A, S>(accept: impl Fn() -> A, serve: impl Fn(T) -> S)
where
    A: Future<Output = std::io::Result<T>>,
    S: Future<Output = std::io::Result<()>> + Send + 'static,
{
    const MAX_CONNECTIONS: usize = 64;
    serve_up_to(MAX_CONNECTIONS, accept, serve).await
}

/// Does the same with another bound. Further connections wait for their turn.
pub async fn serve_up_to<T, A, S>(limit: usize, accept: impl Fn() -> A, serve: impl Fn(T) -> S)
where
    A: Future<Output = std::io::Result<T>>,
    S: Future<Output = std::io::Result<()>> + Send + 'static,
{
    const BACKOFF: std::time::Duration = std::time::Duration::from_millis(100);
    let mut open = tokio::task::JoinSet::new();
    loop {
        while open.try_join_next().is_some() {}
        if open.len() == limit {
            open.join_next().await;
        }
        match accept().await {
            Ok(connection) => drop(open.spawn(serve(connection))),
            Err(_) => tokio::time::sleep(BACKOFF).await,
        }
    }
}
