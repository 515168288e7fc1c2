//! A pane's terminal: a copy of its tab's screen, and the way for keys to reach it.

use std::task::{Context, Poll};
use std::time::Duration;

use janus_client::{self as client, Connection};
use janus_protocol::client::{Request, ViewEvent};
use janus_protocol::{Body, Frame, Size};
use janus_screen::Screen;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::Pager;
use crate::{QUEUED_READS, SEQUENCE_GAP};

/// The host's own limit is the one that counts.
const SCROLLBACK_LINES: usize = 100_000;
/// How long a program may keep a frame unfinished before it is drawn anyway.
const LONGEST_FRAME: Duration = Duration::from_millis(100);

pub struct View {
    pub id: String,
    pub is_typing: bool,
    pub screen: Screen,
    /// This covers the live screen while the person has scrolled back.
    pub scrollback: Option<Pager>,
    /// Until then the screen is not drawn, since a frame or its first picture is on its way.
    pub held_until: Option<Instant>,
    typed: Vec<u8>,
    outgoing: mpsc::Sender<Frame>,
    incoming: mpsc::Receiver<Body>,
    carrier: Option<AbortOnDropHandle<anyhow::Result<()>>>,
}

impl View {
    pub fn closed(id: String, size: Size) -> Self {
        let (screen, outgoing, incoming) =
            (Screen::new(size, SCROLLBACK_LINES), mpsc::channel(1).0, mpsc::channel(1).1);
        Self {
            id,
            is_typing: false,
            screen,
            scrollback: None,
            held_until: None,
            typed: Vec::new(),
            outgoing,
            incoming,
            carrier: None,
        }
    }

    pub fn open(id: String, size: Size, is_typing: bool) -> Self {
        let ((outgoing, queued), (shown, incoming)) =
            (mpsc::channel(QUEUED_READS), mpsc::channel(1));
        let request = Request::Attach {
            label: id.clone(),
            size,
            typing: is_typing,
            stays: true,
            is_aside: true,
        };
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
            held_until: Some(Instant::now() + LONGEST_FRAME),
            outgoing,
            incoming,
            carrier: Some(AbortOnDropHandle::new(carrier)),
            ..Self::closed(id, size)
        }
    }

    pub fn has_ended(&self) -> bool {
        self.outgoing.is_closed()
    }

    pub fn is_held(&self) -> bool {
        self.held_until.is_some()
    }

    /// Takes in output if some has come, and returns what that asks of the clipboard.
    pub fn poll_output(&mut self, context: &mut Context) -> Option<Vec<u8>> {
        let Poll::Ready(Some(body)) = self.incoming.poll_recv(context) else { return None };
        match body {
            Body::Terminal { bytes, .. } => {
                let clipboard = self.screen.feed(&bytes).clipboard;
                let until = self.held_until.unwrap_or_else(|| Instant::now() + LONGEST_FRAME);
                self.held_until = self.screen.is_mid_frame().then_some(until);
                if let Some(pager) = &mut self.scrollback {
                    pager.take_late_scrollback(&self.screen);
                }
                return Some(clipboard.unwrap_or_default());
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

    pub fn scroll_back(&mut self, size: Size) -> &mut Pager {
        self.scrollback.get_or_insert_with(|| Pager::of_screen(&self.screen, size))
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
