//! The process in a tmux window. It is the program's parent, and one more viewer of its terminal.
//!
//! So tmux sees only what viewers see: no query, which it would answer a second time, and no flood.
//! The window also outlives the program, which tmux would otherwise rob of its last output.

use std::path::Path;

use anyhow::{Context, Result};
use janus_protocol::link::FromHost;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, VIEW_WINDOW, frame_cost};
use janus_sys::{RawTerminal, Spawn, Tty};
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

pub async fn serve(socket: &Path) -> Result<()> {
    let (input, output) = tokio::io::split(janus_sys::connect(socket).await?);
    let (mut reader, mut writer) = (Reader::new(input), Writer::new(output));
    let Opening { spawn, tty, server } = reader.message().await?;
    let (terminal, pane) = (RawTerminal::open()?, std::env::var("TMUX_PANE")?);
    let process = spawn.on(Tty::named(&tty)?);
    let started =
        process.as_ref().map(|process| process.id()).map_err(|error| format!("{error:#}"));
    writer.message(&started).await?;

    let mut exit = Some(Box::pin(Exit::of(process?)));
    let mut typed = 0;
    loop {
        tokio::select! {
            Some(exited) = async { Some(exit.as_mut()?.await) } => {
                exit = None;
                writer.message(&FromWindow::Exited(exited)).await?;
            }
            frame = reader.next() => match frame?.context("The tab has closed.")?.body {
                Body::Terminal { bytes, .. } => {
                    janus_sys::write_all(&terminal.device, &bytes).await?;
                    writer.message(&FromWindow::Drawn(frame_cost(bytes.len()))).await?;
                }
                body => match body.parse()? {
                    FromHost::Credit { cost, .. } => typed -= cost,
                    FromHost::Sized { size, .. } => {
                        let [columns, rows] = [size.columns(), size.rows()].map(|count| count.to_string());
                        server.run(&["resize-window", "-t", &pane, "-x", &columns, "-y", &rows]).await?;
                    }
                    _ => {}
                },
            },
            keys = terminal.device.read_ready(KEY_BYTES), if typed < VIEW_WINDOW => {
                let keys = Some(keys?).filter(|keys| !keys.is_empty()).context("The window has closed.")?;
                typed += frame_cost(keys.len());
                writer.send(Body::Terminal { stream: 0, bytes: keys.into() }).await?;
            }
        }
    }
}
