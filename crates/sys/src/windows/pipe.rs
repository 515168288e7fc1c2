//! Named pipes in place of sockets. The file at a socket's path holds the pipe's name.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::Secret;
use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use tokio::sync::Mutex;
use tokio_util::either::Either;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;

use super::owner;

pub type Stream = Either<NamedPipeServer, NamedPipeClient>;

const BUSY_RECHECK: Duration = Duration::from_millis(5);
const BUSY_TRIES: usize = 6000;

/// Removes its file when dropped.
pub struct Listener {
    name: String,
    /// The instance that the next client will get.
    next: Mutex<NamedPipeServer>,
    path: PathBuf,
}

impl Listener {
    pub fn bind(path: &Path) -> Result<Self> {
        let name = format!(r"\\.\pipe\janus-{}", Secret::random().expose());
        let next = instance(&name, true)
            .and_then(|first| crate::files::replace(path, name.as_bytes()).map(|()| first))
            .with_context(|| format!("Cannot listen at {}", path.display()))?;
        Ok(Self { name, next: Mutex::new(next), path: path.into() })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        let mut next = self.next.lock().await;
        let connected = next.connect().await;
        let stream = std::mem::replace(&mut *next, instance(&self.name, false)?);
        connected.map(|()| Either::Left(stream))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn instance(name: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    // SAFETY: the attributes are valid for the length of the call.
    owner::privately(|attributes| unsafe {
        ServerOptions::new()
            .first_pipe_instance(is_first)
            .reject_remote_clients(true)
            .create_with_security_attributes_raw(name, std::ptr::from_mut(attributes).cast())
    })
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    let name = std::fs::read_to_string(path)?;
    for _ in 0..BUSY_TRIES {
        match ClientOptions::new().open(&name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {
                tokio::time::sleep(BUSY_RECHECK).await;
            }
            // Once a daemon has died, any account can make a pipe of that name.
            Ok(pipe) if !owner::is_own(&pipe)? => {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            pipe => return pipe.map(Either::Right),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}
