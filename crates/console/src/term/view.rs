//! The selected tab's terminal: a copy of its screen, and the way for keys to reach it.

use janus_client::{self as client, Connection};
use janus_protocol::client::{Request, ViewEvent};
use janus_protocol::{Body, Frame, Size};
use janus_screen::Screen;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::{QUEUED_READS, SEQUENCE_GAP};

/// The host's own limit is the one that counts.
const SCROLLBACK_LINES: usize = 100_000;

pub struct View {
    pub label: String,
    pub is_typing: bool,
    pub screen: Screen,
    typed: Vec<u8>,
    outgoing: mpsc::Sender<Frame>,
    incoming: mpsc::Receiver<Body>,
    carrier: Option<AbortOnDropHandle<anyhow::Result<()>>>,
}

impl View {
    pub fn closed(label: String, size: Size) -> Self {
        let (screen, outgoing, incoming) =
            (Screen::new(size, SCROLLBACK_LINES), mpsc::channel(1).0, mpsc::channel(1).1);
        Self {
            label,
            is_typing: false,
            screen,
            typed: Vec::new(),
            outgoing,
            incoming,
            carrier: None,
        }
    }

    pub fn open(label: String, size: Size, is_typing: bool) -> Self {
        let ((outgoing, queued), (shown, incoming)) =
            (mpsc::channel(QUEUED_READS), mpsc::channel(1));
        let request =
            Request::Attach { label: label.clone(), size, typing: is_typing, stays: true };
        let carrier = tokio::spawn(async move {
            let (_, Connection { mut reader, writer }) = client::open(request).await?;
            let showing = async {
                while let Some(frame) = reader.next().await? {
                    let _ = shown.send(frame.body).await;
                }
                Ok(())
            };
            tokio::select! {
                ended = showing => ended,
                ended = writer.drain(queued) => Ok(ended?),
            }
        });
        Self {
            is_typing,
            outgoing,
            incoming,
            carrier: Some(AbortOnDropHandle::new(carrier)),
            ..Self::closed(label, size)
        }
    }

    pub fn has_ended(&self) -> bool {
        self.outgoing.is_closed()
    }

    /// Takes in the next output, and returns what it asks of the clipboard.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        match self.incoming.recv().await? {
            Body::Terminal { bytes, .. } => {
                return Some(self.screen.feed(&bytes).clipboard.unwrap_or_default());
            }
            body => {
                if let Ok(ViewEvent::Resize { size }) = body.parse() {
                    self.screen.resize(size);
                }
            }
        }
        Some(Vec::new())
    }

    /// One that only watches keeps the tab's size.
    pub fn resize(&mut self, size: Size) {
        if self.is_typing && size != self.screen.size() {
            self.screen.resize(size);
            let _ = self.outgoing.try_send(Body::control(&ViewEvent::Resize { size }).into());
        }
    }

    pub fn press(&mut self, bytes: &[u8]) {
        self.typed.extend(bytes.iter().filter(|_| self.is_typing));
    }

    /// What came in one read goes in one piece, as it would directly.
    pub fn send_keys(&mut self) {
        if !self.typed.is_empty() {
            let bytes = std::mem::take(&mut self.typed).into();
            let _ = self.outgoing.try_send(Body::Terminal { stream: 0, bytes }.into());
        }
    }

    /// Keys typed just ahead of Ctrl+] get their turn to be sent.
    pub async fn finish(mut self) {
        self.send_keys();
        drop((self.outgoing, self.incoming));
        if let Some(carrier) = self.carrier {
            let _ = tokio::time::timeout(SEQUENCE_GAP * 4, carrier).await;
        }
    }
}
