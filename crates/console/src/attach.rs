//! `janus attach`: one tab, full screen, in the person's own terminal.
//!
//! The tab's output is passed through rather than drawn, so the terminal's own scrollback, search
//! and selection work.

use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::client::ViewEvent;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, Frame, Size};
use janus_screen::Screen;
use janus_sys::{Descriptor, RawTerminal, write_all};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::prefix::Prefix;
use crate::{QUEUED_READS, RESTORE_TITLE, SAVE_TITLE, SEQUENCE_GAP, read_keys};

/// A hub that is only being replaced is back by then.
const QUIET_WAIT: Duration = Duration::from_secs(1);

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
        janus_sys::give_short_turns(None);
        // What is on the screen moves into the scrollback instead of being painted over.
        write_all(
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
                        // Through the mirror, so that even a hostile host can ask this terminal
                        // nothing.
                        Some(Body::Terminal { bytes, .. }) => {
                            let output = mirror.feed(&bytes).for_typist();
                            if write_all(device, &output).await.is_err() {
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
            () = pass_keys(device, prefix, &outgoing) => Ending::Left,
            never = send => never,
        }
    }

    /// Shows the text on the top row until the work is done. Returns `None` if the person leaves.
    pub async fn wait<T>(&mut self, text: &str, work: impl Future<Output = T>) -> Option<T> {
        let Self { terminal: RawTerminal { device, .. }, prefix, .. } = self;
        let (dropped, _) = mpsc::channel(QUEUED_READS);
        let say = async {
            tokio::time::sleep(QUIET_WAIT).await;
            let _ =
                write_all(device, format!("\x1b7\x1b[H\x1b[0;7m {text} \x1b[0m\x1b8").as_bytes())
                    .await;
            std::future::pending().await
        };
        tokio::select! {
            done = work => Some(done),
            () = pass_keys(device, prefix, &dropped) => None,
            never = say => never,
        }
    }

    /// Leaves the terminal in its default modes, with the cursor below what the tab showed.
    pub fn close(self) {
        self.terminal.say_last(&[&self.mirror.undo()[..], RESTORE_TITLE.as_bytes()].concat());
    }
}

/// Returns when the person leaves.
async fn pass_keys(device: &Descriptor, prefix: &mut Prefix, outgoing: &mpsc::Sender<Frame>) {
    loop {
        let Some(bytes) = read_keys(device, prefix.splitter.is_holding()).await else { return };
        let (keys, leaves) = prefix.feed(&bytes);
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
