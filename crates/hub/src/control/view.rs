//! Connects a client's terminal to a tab, and keeps it connected as the source of its screen
//! changes.

use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use janus_home::Predict;
use janus_protocol::client::ViewEvent;
use janus_protocol::link::ToHost;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{self as protocol, CREDIT_STEP, Size, VIEW_WINDOW, frame_cost};
use janus_screen::{Predictor, RESTORE_DEFAULTS};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use crate::hosts::{HostClient, Pane, ViewNews};
use crate::tab::{Source, Tab, TabState, Tabs};

/// Time for a program's last output to arrive after the news that it has ended.
const LAST_OUTPUT: Duration = Duration::from_millis(250);
const AWAY: &str = " Reconnecting. The agent works on; keys are not sent. Ctrl+] d leaves. ";
pub const MAX_KEYS_BYTES: usize = 16 << 10;

enum Input {
    Keys(Bytes),
    Resize(Size),
}

/// Whether a viewer's keys reach the program.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Typing,
    Watching,
}

impl Role {
    pub fn of(typing: bool) -> Self {
        if typing { Self::Typing } else { Self::Watching }
    }
}

/// How long a viewer follows its tab.
#[derive(Clone, Copy, PartialEq)]
enum Span {
    UntilProgramEnds,
    /// Such a viewer says by itself that the link is down, and shows any size when it only watches.
    UntilTabCloses,
}

struct Viewer<'a, R, W> {
    tabs: &'a Tabs,
    tab: &'a Tab,
    size: Size,
    role: Role,
    span: Span,
    /// The first row of the scrollback that the viewer lacks.
    history_from: u64,
    /// What it shows came from the host.
    is_current: bool,
    /// There is one while it types into a program on another machine.
    predictor: Option<Predictor>,
    reader: Reader<R>,
    writer: Writer<W>,
}

/// Runs a closure when dropped, since any await here may be the last.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Ends when the tab's program does.
pub async fn serve(
    tabs: &Tabs,
    tab: &Tab,
    size: Size,
    role: Role,
    reader: Reader<impl AsyncRead + Unpin>,
    writer: Writer<impl AsyncWrite + Unpin>,
) -> Result<()> {
    let mut viewer = Viewer::new(tabs, tab, size, role, Span::UntilProgramEnds, reader, writer);
    let farewell = async {
        let event = tab.until(|state| match state.record.as_closed(&tabs.recorder) {
            Some(closed) => state.is_gone().then(|| ViewEvent::Closed { tab: closed.into() }),
            None if state.state().has_ended() => {
                Some(ViewEvent::Ended { status: state.shown.status.clone().into() })
            }
            None => None,
        });
        let event = event.await;
        tokio::time::sleep(LAST_OUTPUT).await;
        event
    };
    let event = tokio::select! {
        result = viewer.follow() => return result,
        event = farewell => event,
    };
    Ok(timeout(LAST_OUTPUT * 20, viewer.writer.message(&event)).await??)
}

/// While this lives, the tab's news do not count as unread. A page may be out of sight, so it has
/// none.
pub fn presence(tab: &Tab) -> impl Sized {
    tab.mark_read();
    tab.change(|state| state.viewers += 1);
    (tab.attention.visit(), Finally(|| tab.change(|state| state.viewers -= 1)))
}

/// Stays through sleep and wake, until the tab is closed.
pub async fn stay(
    tabs: &Tabs,
    tab: &Tab,
    size: Size,
    role: Role,
    reader: Reader<impl AsyncRead + Unpin>,
    writer: Writer<impl AsyncWrite + Unpin>,
) -> Result<()> {
    let mut viewer = Viewer::new(tabs, tab, size, role, Span::UntilTabCloses, reader, writer);
    tokio::select! {
        result = viewer.follow() => result,
        () = tab.wait_for(TabState::is_gone) => Ok(()),
    }
}

impl<'a, R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Viewer<'a, R, W> {
    fn new(
        tabs: &'a Tabs,
        tab: &'a Tab,
        size: Size,
        role: Role,
        span: Span,
        reader: Reader<R>,
        writer: Writer<W>,
    ) -> Self {
        Self {
            tabs,
            tab,
            size,
            role,
            span,
            history_from: 0,
            is_current: false,
            predictor: None,
            reader,
            writer,
        }
    }

    fn mirrors(&self) -> bool {
        self.span == Span::UntilTabCloses && self.role == Role::Watching
    }

    async fn show_pane(&mut self, pane: &Pane) -> Result<()> {
        let size = if self.mirrors() { pane.read(|screen| screen.size()) } else { self.size };
        if self.mirrors() {
            self.writer.message(&ViewEvent::Resize { size }).await?;
        }
        self.show(pane.read(|screen| screen.repaint(size))).await
    }

    /// Ends when the client leaves.
    async fn follow(&mut self) -> Result<()> {
        let tab = self.tab;
        loop {
            let source = tab.source();
            let watch = async {
                match &source {
                    Source::Host(host) => self.watch_host(host).await,
                    Source::SignIn(pane) => self.watch_pane(pane, true).await,
                    Source::Still(pane) => self.watch_pane(pane, tab.is_closing()).await,
                    Source::Stale(pane) => self.wait_for_link(pane).await,
                }
            };
            tokio::select! {
                result = watch => return result,
                () = tab.leaves(&source) => {}
            }
            self.predict(Predictor::withdraw).await?;
            self.predictor = None;
        }
    }

    async fn input(reader: &mut Reader<R>) -> Result<Input> {
        match reader.next().await?.map(|frame| frame.body) {
            Some(protocol::Body::Terminal { bytes, .. }) if bytes.len() <= MAX_KEYS_BYTES => {
                Ok(Input::Keys(bytes))
            }
            Some(body) => match body.parse()? {
                ViewEvent::Resize { size } => Ok(Input::Resize(size)),
                _ => anyhow::bail!("that is not a viewer's message"),
            },
            None => anyhow::bail!("the viewer left"),
        }
    }

    async fn show(&mut self, bytes: impl Into<Bytes>) -> Result<()> {
        Ok(self.writer.send(protocol::Body::Terminal { stream: 0, bytes: bytes.into() }).await?)
    }

    /// Passes on what a step of the predictor draws, if there is one.
    async fn predict(&mut self, step: impl FnOnce(&mut Predictor) -> Vec<u8>) -> Result<()> {
        match self.predictor.as_mut().map(step) {
            Some(drawing) if !drawing.is_empty() => self.show(drawing).await,
            _ => Ok(()),
        }
    }

    async fn watch_host(&mut self, host: &HostClient) -> Result<()> {
        let (stream, mut events) = host.open_view();
        let _close = Finally(|| host.close_view(stream));
        let Self { size, history_from, .. } = *self;
        let typing = self.role == Role::Typing;
        let size = (!self.mirrors()).then_some(size);
        let predicts = typing
            && !self.tab.placement().is_local()
            && self
                .tabs
                .home
                .settings()
                .is_ok_and(|settings| settings.terminal.predict == Predict::Auto);
        self.predictor = predicts.then(|| Predictor::new(self.size));
        host.tell(&ToHost::View { stream, tab: self.tab.id, size, typing, history_from, predicts });
        let (mut typed, mut owed) = (0, 0);
        loop {
            tokio::select! {
                Some(event) = events.recv() => match event {
                    ViewNews::Show(bytes) => {
                        owed += frame_cost(bytes.len());
                        self.is_current = true;
                        if predicts {
                            self.predict(|predictor| predictor.output(&bytes)).await?;
                        } else {
                            self.show(bytes).await?;
                        }
                        if owed >= CREDIT_STEP {
                            host.credit(stream, std::mem::take(&mut owed));
                        }
                    }
                    ViewNews::Credit(cost) => typed -= cost,
                    ViewNews::Typed(echo, grace) => {
                        self.predict(|predictor| predictor.acknowledge(echo, grace, Instant::now())).await?;
                    }
                    ViewNews::Scrolled(row) => self.history_from = row,
                    ViewNews::Sized(size) => {
                        self.writer.message(&ViewEvent::Resize { size }).await?;
                    }
                },
                input = Self::input(&mut self.reader), if typed < VIEW_WINDOW => match input? {
                    Input::Keys(bytes) if typing => {
                        typed += frame_cost(bytes.len());
                        let is_submitted = bytes.contains(&b'\r');
                        host.type_into(stream, bytes.clone());
                        self.predict(|predictor| predictor.keys(&bytes, Instant::now())).await?;
                        self.tab.attend();
                        self.tab.attention.renew();
                        if is_submitted {
                            self.tab.stir();
                        }
                    }
                    Input::Keys(_) => {}
                    Input::Resize(_) if self.mirrors() => {}
                    Input::Resize(size) => {
                        self.size = size;
                        host.tell(&ToHost::Resize { stream, size });
                        self.predict(|predictor| predictor.resize(size)).await?;
                    }
                },
                else => return Ok(()),
            }
        }
    }

    async fn wait_for_link(&mut self, pane: &Pane) -> Result<()> {
        loop {
            if !self.is_current {
                self.show_pane(pane).await?;
            }
            if self.span == Span::UntilProgramEnds {
                let row = self.size.rows();
                self.show(format!(
                    "{RESTORE_DEFAULTS}\x1b[{row}H\x1b[2K\x1b[?7l\x1b[7m{AWAY}\x1b[0m\x1b[?7h"
                ))
                .await?;
            }
            loop {
                if let Input::Resize(size) = Self::input(&mut self.reader).await? {
                    break self.size = size;
                }
            }
        }
    }

    /// A prompt or a failure is fitted to the viewer. A program's last screen keeps its size.
    async fn watch_pane(&mut self, pane: &Pane, is_fitted: bool) -> Result<()> {
        self.is_current = false;
        // The program's modes would turn a click or Enter into an escape sequence at ssh's prompt.
        self.show(RESTORE_DEFAULTS).await?;
        let mut changes = pane.changes();
        let mut resized = true;
        loop {
            if std::mem::take(&mut resized) {
                changes.mark_changed();
                if is_fitted && !self.mirrors() {
                    pane.fit(self.size);
                }
            }
            tokio::select! {
                _ = changes.changed() => self.show_pane(pane).await?,
                input = Self::input(&mut self.reader) => match input? {
                    Input::Keys(bytes) if self.role == Role::Typing => drop(pane.press(bytes.into())),
                    Input::Keys(_) => {}
                    Input::Resize(size) => (self.size, resized) = (size, true),
                },
            }
        }
    }
}
