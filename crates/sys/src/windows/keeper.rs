//! A pseudoconsole cannot be handed to another process, so Windows has no keeper.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Result, bail};

use crate::{Invocation, Spawn, Tty};

pub const ROLE: &str = "keeper-serve";
const NONE_HERE: &str = "Windows cannot hand a terminal to another process";

pub struct Handle(());

pub trait Keepable: Sized {
    fn share(&self) -> io::Result<Handle> {
        Err(io::Error::other(NONE_HERE))
    }

    fn from_handle(_: Handle) -> io::Result<Self> {
        Err(io::Error::other(NONE_HERE))
    }
}

impl Keepable for File {}
impl Keepable for tokio::net::TcpListener {}
impl Keepable for crate::Listener {}
impl Keepable for crate::Pty {}
impl Keepable for crate::Stream {}
impl Keepable for crate::network::Sockets {}

pub fn nameless_file() -> io::Result<File> {
    Err(io::Error::other(NONE_HERE))
}

pub async fn serve(_: &Path) -> Result<()> {
    bail!(NONE_HERE)
}

pub async fn look_into(_: PathBuf) -> Result<Vec<Vec<Handle>>> {
    Ok(Vec::new())
}

pub struct Keeper(());

impl Keeper {
    pub fn new(_: PathBuf, _: Invocation) -> Self {
        Self(())
    }

    pub async fn is_running(&self) -> bool {
        false
    }

    pub async fn take_over<T>(
        &self,
        _: impl Fn(Vec<Handle>) -> Result<T>,
    ) -> Result<Vec<(Receipt, T)>> {
        Ok(Vec::new())
    }

    pub async fn reserve(&self) -> Result<Receipt> {
        bail!(NONE_HERE)
    }

    pub async fn appoint(&self, _: Invocation) {}

    pub async fn dismiss(&self) -> Result<()> {
        Ok(())
    }
}

pub struct Receipt(());

impl Receipt {
    pub fn is_good(&self) -> bool {
        false
    }

    pub async fn hold(&self, _: Vec<Handle>) {}

    pub async fn spawn(&self, _: &Spawn, _: Tty) -> Result<u32> {
        bail!(NONE_HERE)
    }

    pub fn exit(&self, _: u32) -> impl Future<Output = Option<ExitStatus>> + use<> {
        std::future::ready(None)
    }
}
