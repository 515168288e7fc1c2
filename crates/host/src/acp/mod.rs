//! An ACP agent: one process, and one conversation that a turn at a time adds to.

mod consultants;
mod process;
mod session;
mod transcript;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_protocol::client::Choice;
use janus_protocol::feed::Entry;
use janus_protocol::link::AcpSpec;
use janus_protocol::team::AcpReply;
use janus_protocol::{AcpStatus, Dialog, Outcome, State, Status, TabId};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::program::Host;
pub use consultants::Consultants;
use process::Purpose;

const MAX_REPLY_BYTES: usize = 4 << 20;

/// Takes an entry for the feed, which replaces an earlier one with its key.
pub type Recorder = Arc<dyn Fn(String, Entry) + Send + Sync>;

enum Order {
    Prompt(String),
    Cancel,
    Answer(usize),
}

#[derive(Default)]
struct Progress {
    session: Option<String>,
    reply: AcpReply,
    outcome: Option<Outcome>,
    request: Option<Permission>,
    has_ended: bool,
}

struct Permission {
    dialog: Dialog,
    /// The choices that allow and refuse just this once.
    once: [Option<usize>; 2],
}

/// Its process ends when this is dropped.
pub struct Assistant {
    name: String,
    orders: mpsc::Sender<Order>,
    progress: watch::Sender<Progress>,
    changes: watch::Receiver<Progress>,
    _end: DropGuard,
}

impl Assistant {
    pub fn for_tab(host: Arc<Host>, tab: TabId, spec: AcpSpec, record: Recorder) -> Self {
        Self::start(host, Purpose::Tab(tab), spec, record)
    }

    fn start(host: Arc<Host>, purpose: Purpose, spec: AcpSpec, record: Recorder) -> Self {
        let ((orders, inbox), (progress, changes), ending) =
            (mpsc::channel(8), watch::channel(Progress::default()), CancellationToken::new());
        let assistant = Self {
            name: spec.name.clone(),
            orders,
            progress: progress.clone(),
            changes,
            _end: ending.clone().drop_guard(),
        };
        tokio::spawn(async move {
            let Err(error) = process::run(
                &host,
                purpose,
                spec,
                (inbox, progress.clone(), record.clone()),
                ending,
            )
            .await;
            progress.send_modify(|progress| {
                progress.has_ended = true;
                if progress.is_in_turn() {
                    progress.end_turn(Err(format!("{error:#}")), &record);
                }
            });
        });
        assistant
    }

    pub async fn changed(&mut self) {
        let _ = self.changes.changed().await;
    }

    pub fn has_ended(&self) -> bool {
        self.progress.borrow().has_ended
    }

    /// Returns the turn's number.
    pub fn prompt(&self, text: String) -> Result<u64> {
        ensure!(
            !self.progress.borrow().is_in_turn(),
            "It is still answering. Wait, or run `acp cancel`."
        );
        let turn = janus_protocol::unique_number();
        self.progress.send_modify(|progress| {
            let end =
                progress.has_ended.then(|| Err(format!("{} has ended. Ask again.", self.name)));
            progress.reply = AcpReply { turn, text: String::new(), end };
        });
        let _ = self.orders.try_send(Order::Prompt(text));
        Ok(turn)
    }

    pub fn cancel(&self) {
        let _ = self.orders.try_send(Order::Cancel);
    }

    /// Waits for more of the reply than `from` bytes, or for its end.
    pub fn read(&self, turn: u64, from: usize) -> impl Future<Output = Result<AcpReply>> + use<> {
        let mut changes = self.progress.subscribe();
        async move {
            let progress = changes
                .wait_for(|Progress { reply, .. }| {
                    reply.turn != turn || reply.text.len() > from || reply.end.is_some()
                })
                .await?;
            ensure!(
                progress.reply.turn == turn,
                "Another prompt has come since. `harness transcript` has the whole reply."
            );
            Ok(AcpReply {
                turn,
                text: progress.reply.text.get(from..).unwrap_or_default().into(),
                end: progress.reply.end.clone(),
            })
        }
    }

    pub fn is_asking(&self, dialog: u64) -> bool {
        self.progress.borrow().request.as_ref().is_some_and(|open| open.dialog.id == dialog)
    }

    pub fn answer(&self, choice: &Choice) -> Result<()> {
        let index =
            self.progress.borrow().request.as_ref().and_then(|Permission { dialog, once }| {
                match choice {
                    Choice::Allow => once[0],
                    Choice::Deny => once[1].or(Some(usize::MAX)),
                    Choice::DenyBecause(_) | Choice::Several(_) | Choice::Text(_) => None,
                    Choice::Named(_) => janus_harness::position_of(choice, &dialog.choices),
                }
            });
        let index = index.context("That is not one of the choices. `janus list` shows them.")?;
        // In one step, so that the session finds the request gone once it has the answer.
        self.progress.send_modify(|progress| {
            progress.request = None;
            let _ = self.orders.try_send(Order::Answer(index));
        });
        Ok(())
    }

    /// Its turn and its requests count ahead of the shell's own state.
    pub fn amend(&self, status: &mut Status) {
        let progress = self.progress.borrow();
        status.acp = (!progress.has_ended).then(|| AcpStatus {
            name: self.name.clone(),
            session: progress.session.clone(),
            is_in_turn: progress.is_in_turn(),
        });
        status.outcome = progress.outcome;
        if let Some(Permission { dialog, .. }) = &progress.request {
            (status.state, status.signal) = (State::Waiting, Some("acp".into()));
            (status.reason, status.request) = (
                Some(format!("permission: {}", dialog.text.replace('\n', " · "))),
                Some(dialog.clone()),
            );
        } else if progress.is_in_turn() && status.state != State::Waiting {
            (status.state, status.signal, status.reason) =
                (State::Working, Some("acp".into()), None);
        }
    }
}

impl Progress {
    fn is_in_turn(&self) -> bool {
        self.reply.turn != 0 && self.reply.end.is_none()
    }

    fn end_turn(&mut self, result: Result<Outcome, String>, record: &Recorder) {
        let notice = match &result {
            Ok(Outcome::Interrupted) => Some("Interrupted".into()),
            other => other.clone().err(),
        };
        notice
            .clone()
            .into_iter()
            .for_each(|text| record(format!("{}:end", self.reply.turn), Entry::Notice { text }));
        (self.outcome, self.request) = (Some(result.unwrap_or(Outcome::Error)), None);
        self.reply.end = Some(notice.map_or(Ok(()), Err));
    }
}
