//! The process in a tmux window. It is the program's parent, and one more viewer of its terminal.
//!
//! So tmux sees only what viewers see: no query, which it would answer a second time, and no flood.
//! The window also outlives the program, which tmux would otherwise rob of its last output.

use std::path::Path;
use std::pin::pin;

use anyhow::{Context, Result};
use futures_util::FutureExt;
use janus_protocol::link::FromHost;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, Size, VIEW_WINDOW, frame_cost};
use janus_sys::{RawTerminal, Spawn, Stream, Tty};
use serde::{Deserialize, Serialize};

use super::Exit;
use super::tmux::Server;

const KEY_BYTES: usize = 4096;

/// It holds tokens, so it travels over a socket and never through tmux.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub spawn: Spawn,
    pub tty: String,
    pub server: Server,
}

#[derive(Serialize, Deserialize)]
pub enum FromWindow {
    Drawn(usize),
    Exited(Exit),
}

struct Window {
    server: Server,
    terminal: RawTerminal,
    pane: String,
}

pub async fn serve(socket: &Path) -> Result<()> {
    let mut stream = janus_sys::connect(socket).await?;
    let Opening { spawn, tty, server } = Reader::new(&mut stream).message().await?;
    let window =
        Window { server, terminal: RawTerminal::open()?, pane: std::env::var("TMUX_PANE")? };
    let process = spawn.on(Tty::named(&tty)?);
    let started =
        process.as_ref().map(|process| process.id()).map_err(|error| format!("{error:#}"));
    Writer::new(&mut stream).message(&started).await?;

    let exit = Exit::of(process?).shared();
    // While the tab is open, the keeper holds the socket for the next host.
    while !window.show(stream, exit.clone()).await.is_ok_and(|is_closed| is_closed) {
        stream = janus_sys::connect(socket).await.context("The tab has closed.")?;
    }
    Ok(())
}

impl Window {
    /// Serves one host. Returns whether it is the window that has closed.
    async fn show(&self, stream: Stream, exit: impl Future<Output = Exit>) -> Result<bool> {
        let (input, output) = tokio::io::split(stream);
        let (mut reader, mut writer) = (Reader::new(input), Writer::new(output));
        let (mut exit, mut typed) = (pin!(exit.fuse()), 0);
        loop {
            tokio::select! {
                exited = &mut exit => writer.message(&FromWindow::Exited(exited)).await?,
                frame = reader.next() => match frame?.context("The host has gone.")?.body {
                    Body::Terminal { bytes, .. } => {
                        if janus_sys::write_all(&self.terminal.device, &bytes).await.is_err() {
                            return Ok(true);
                        }
                        writer.message(&FromWindow::Drawn(frame_cost(bytes.len()))).await?;
                    }
                    body => match body.parse() {
                        Ok(FromHost::Credit { cost, .. }) => typed -= cost,
                        Ok(FromHost::Sized { size, .. }) => self.resize(size).await,
                        _ => {}
                    },
                },
                keys = self.terminal.device.read_ready(KEY_BYTES), if typed < VIEW_WINDOW => {
                    let Some(keys) = keys.ok().filter(|keys| !keys.is_empty()) else { return Ok(true) };
                    typed += frame_cost(keys.len());
                    writer.send(Body::Terminal { stream: 0, bytes: keys.into() }).await?;
                }
            }
        }
    }

    async fn resize(&self, size: Size) {
        let [columns, rows] = [size.columns(), size.rows()].map(|count| count.to_string());
        let words = ["resize-window", "-t", &self.pane, "-x", &columns, "-y", &rows];
        let _ = self.server.run(&words).await;
    }
}
