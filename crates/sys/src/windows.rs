//! Windows compiles, but whatever needs a terminal or a socket answers "unsupported".

use std::convert::Infallible;
use std::fs::OpenOptions;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::pin::Pin;
use std::process::ExitStatus;
use std::task::{Context, Poll};

use janus_protocol::Size;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::process::Command;

use crate::Discipline;

pub const ATOMIC_WRITE_BYTES: usize = 512;

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Janus does not run on Windows. Use it in WSL."))
}

pub struct Descriptor(Infallible);
pub struct Pty(Descriptor);
pub struct Tty(Infallible);
pub struct Listener(Box<Infallible>);
pub struct Signals(Infallible);
pub type Stream = Descriptor;

pub struct RawTerminal {
    pub device: Descriptor,
    pub signals: Signals,
}

impl Descriptor {
    pub fn standard_input() -> io::Result<Self> {
        unsupported()
    }

    pub fn standard_output() -> io::Result<Self> {
        unsupported()
    }

    pub async fn read_ready(&self, _: usize) -> io::Result<Vec<u8>> {
        match self.0 {}
    }

    pub async fn write_some(&self, _: &[u8]) -> io::Result<usize> {
        match self.0 {}
    }
}

impl AsyncRead for Descriptor {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, _: &mut ReadBuf) -> Poll<io::Result<()>> {
        match self.0 {}
    }
}

impl AsyncWrite for Descriptor {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, _: &[u8]) -> Poll<io::Result<usize>> {
        match self.0 {}
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        match self.0 {}
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        match self.0 {}
    }
}

impl Pty {
    pub fn open(_: Size) -> io::Result<(Self, Tty)> {
        unsupported()
    }

    pub fn resize(&self, _: Size) -> io::Result<()> {
        match self.0.0 {}
    }

    pub fn foreground_job(&self) -> Option<u32> {
        match self.0.0 {}
    }

    pub fn discipline(&self) -> Discipline {
        match self.0.0 {}
    }

    pub fn has_unread_input(&self) -> bool {
        match self.0.0 {}
    }
}

impl Deref for Pty {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        &self.0
    }
}

impl Tty {
    pub fn connect(self, _: &mut Command) -> io::Result<()> {
        match self.0 {}
    }
}

impl Listener {
    pub fn bind(_: &Path) -> anyhow::Result<Self> {
        Ok(unsupported()?)
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        match *self.0 {}
    }
}

impl RawTerminal {
    pub fn open() -> io::Result<Self> {
        unsupported()
    }
}

impl Signals {
    pub async fn next_size(&mut self) -> Option<Size> {
        match self.0 {}
    }
}

pub async fn connect(_: &Path) -> io::Result<Stream> {
    unsupported()
}

pub fn terminal_size() -> Option<Size> {
    None
}

pub fn close_standard_output() -> io::Result<()> {
    unsupported()
}

pub fn create_private_folder(_: &Path) -> io::Result<()> {
    unsupported()
}

pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

pub fn make_writable(_: &Path) -> io::Result<()> {
    unsupported()
}

pub fn describe_exit(status: ExitStatus) -> String {
    format!("exited with status {}", status.code().unwrap_or_default())
}

pub fn detach(_: &mut Command) {}

pub fn mark(_: &mut Command, _: u64) {}

pub fn find_family(_: Option<u32>, _: impl Fn(u64) -> bool) -> Vec<u32> {
    Vec::new()
}

pub fn hang_up(_: u32, _: Option<u32>) {}

pub fn kill(_: u32) {}

pub async fn termination() {
    std::future::pending().await
}

pub fn folder_of(_: u32) -> Option<String> {
    None
}

pub fn processes_naming(_: &str) -> Vec<u32> {
    Vec::new()
}

pub fn login_shell() -> Option<String> {
    None
}

pub fn machine_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

pub fn repoint_link(_: &Path, _: &Path) -> io::Result<()> {
    unsupported()
}

pub fn path_of(bytes: Vec<u8>) -> std::path::PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
