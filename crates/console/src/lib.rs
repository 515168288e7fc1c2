//! `janus attach`: one tab, full screen, in the person's own terminal.
//!
//! The tab's output is passed through rather than drawn, so the terminal's own scrollback, search
//! and selection work.

mod prefix;

use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::client::ViewEvent;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, Frame, Size};
use janus_screen::Screen;
use janus_sys::{Descriptor, RawTerminal};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::timeout;

use prefix::Prefix;

const READ_BYTES: usize = 4096;
/// Room for a large paste, so that Ctrl+] is seen even while the program does not read.
const QUEUED_READS: usize = 16 << 10;
/// How long the rest of an escape sequence may take before the start counts as the Esc key.
const SEQUENCE_GAP: Duration = Duration::from_millis(25);
const SAVE_TITLE: &str = "\x1b[22t";
const RESTORE_TITLE: &str = "\x1b[23t";

pub enum Ending {
    /// The person left, or their terminal did.
    Left,
    /// The hub went away.
    Disconnected,
    Told(ViewEvent),
}

/// A terminal in raw mode that shows one tab, over one connection after another.
pub struct Attachment {
    terminal: RawTerminal,
    /// What the terminal has been sent, so that it can be undone.
    mirror: Screen,
    prefix: Prefix,
}

impl Attachment {
    pub async fn open(size: Size) -> Result<Self> {
        let terminal = RawTerminal::open().context("attach needs a terminal")?;
        // What is on the screen moves into the scrollback instead of being painted over.
        write(
            &terminal.device,
            format!("{SAVE_TITLE}{}", "\n".repeat(size.rows().into())).as_bytes(),
        )
        .await?;
        Ok(Self { terminal, mirror: Screen::new(size, 0), prefix: Prefix::default() })
    }

    pub fn size(&self) -> Size {
        self.mirror.size()
    }

    pub async fn run(
        &mut self,
        mut reader: Reader<impl AsyncRead + Unpin>,
        writer: Writer<impl AsyncWrite + Unpin>,
    ) -> Ending {
        let Self { terminal: RawTerminal { device, signals, .. }, mirror, prefix } = self;
        let (outgoing, queued) = mpsc::channel::<Frame>(QUEUED_READS);
        let show = async {
            loop {
                tokio::select! {
                    frame = reader.next() => match frame.ok().flatten().map(|frame| frame.body) {
                        // Through the mirror, so that even a hostile host can ask this terminal nothing.
                        Some(Body::Terminal { bytes, .. }) => {
                            let effects = mirror.feed(&bytes);
                            let output = [effects.display, effects.clipboard.unwrap_or_default()].concat();
                            if write(device, &output).await.is_err() {
                                return Ending::Left;
                            }
                        }
                        Some(body) => return body.parse().map_or(Ending::Disconnected, Ending::Told),
                        None => return Ending::Disconnected,
                    },
                    size = signals.next_size() => {
                        let Some(size) = size else { return Ending::Left };
                        mirror.resize(size);
                        let _ = outgoing.try_send(Body::control(&ViewEvent::Resize { size }).into());
                    }
                }
            }
        };
        let send = async {
            let _ = writer.drain(queued).await;
            // The hub's last message may still be unread.
            std::future::pending().await
        };
        tokio::select! {
            ending = show => ending,
            () = read_keys(device, prefix, &outgoing) => Ending::Left,
            never = send => never,
        }
    }

    /// Leaves the terminal in its default modes, with the cursor below what the tab showed.
    pub async fn close(self) {
        let _ = write(
            &self.terminal.device,
            &[&self.mirror.undo()[..], RESTORE_TITLE.as_bytes()].concat(),
        )
        .await;
    }
}

/// Returns when the person leaves.
async fn read_keys(device: &Descriptor, prefix: &mut Prefix, outgoing: &mpsc::Sender<Frame>) {
    loop {
        let read = device.read_ready(READ_BYTES);
        let read = if prefix.is_holding() {
            timeout(SEQUENCE_GAP, read).await.ok()
        } else {
            Some(read.await)
        };
        let (keys, leaves) = match read {
            Some(Ok(bytes)) if !bytes.is_empty() => prefix.feed(&bytes),
            Some(_) => return,
            None => (prefix.flush(), false),
        };
        if !keys.is_empty() {
            let _ = outgoing.send(Body::Terminal { stream: 0, bytes: keys.into() }.into()).await;
        }
        if leaves {
            // Keys typed just ahead of Ctrl+] get their turn to be sent.
            let _ = timeout(SEQUENCE_GAP * 4, outgoing.reserve_many(QUEUED_READS)).await;
            return tokio::task::yield_now().await;
        }
    }
}

async fn write(device: &Descriptor, mut bytes: &[u8]) -> std::io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[device.write_some(bytes).await?..];
    }
    Ok(())
}
