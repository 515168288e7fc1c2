//! What a host and its keeper say to each other.
//!
//! A keeper outlives many versions of the host, so these messages only ever gain fields that may be
//! ignored. A change beyond that must first ask for the keeper's version, which its greeting has.

use std::io;
use std::os::fd::AsFd;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::Handle;
use crate::platform::passing;
use crate::{Invocation, ProcessSet};

/// Names all that a keeper holds for one thing, such as a tab.
pub type Number = u64;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Asks for a [`News::Held`] for each deposit, and then [`News::Listed`].
    List,
    /// The sender is the host from now on. If it goes, this command is run to bring another.
    Attend {
        revival: Invocation,
    },
    /// The handles come with this.
    Hold(Number),
    /// The terminal comes with this.
    Spawn {
        number: Number,
        invocation: Invocation,
        processes: ProcessSet,
        takes_terminal: bool,
    },
    Release(Number),
    Quit,
}

#[derive(Serialize, Deserialize)]
pub enum News {
    /// The handles come with this. A program that has ended has its raw status.
    Held {
        number: Number,
        handles: usize,
        status: Option<i32>,
    },
    Listed,
    Spawned {
        number: Number,
        pid: Result<u32, String>,
    },
    Exited {
        number: Number,
        status: i32,
    },
}

pub async fn send(
    output: &mut OwnedWriteHalf,
    message: &impl Serialize,
    handles: &[Handle],
) -> io::Result<()> {
    let json = serde_json::to_vec(message)?;
    let bytes = [&(json.len() as u32).to_be_bytes()[..], &json].concat();
    let (socket, passed) = (output.as_ref(), Vec::from_iter(handles.iter().map(AsFd::as_fd)));
    let send = || passing::send(socket.as_fd(), &bytes, &passed);
    let sent = socket.async_io(Interest::WRITABLE, send).await?;
    output.write_all(&bytes[sent..]).await
}

pub async fn receive<T: DeserializeOwned>(
    input: &mut OwnedReadHalf,
) -> io::Result<(T, Vec<Handle>)> {
    let (mut length, socket) = ([0; 4], input.as_ref());
    let receive = || passing::receive(socket.as_fd(), &mut length);
    let (received, handles) = socket.async_io(Interest::READABLE, receive).await?;
    input.read_exact(&mut length[received..]).await?;
    let mut json = vec![0; u32::from_be_bytes(length) as usize];
    input.read_exact(&mut json).await?;
    Ok((serde_json::from_slice(&json)?, handles))
}
