//! A tab as the hub knows it.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use janus_protocol::client::{ClosedTab, TabInfo};
use janus_protocol::link::{HostReply, HostRequest, Picture, Program};
use janus_protocol::{Environment, HostId, State, Status, TabId, WorkspaceId};
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Hub;
use crate::link::HostClient;
use crate::pane::Pane;
use crate::record::{Kind, Known, Record};
use crate::resting::Rest;
use crate::sends::Queued;

const MAX_NOTICES: usize = 20;

/// What a viewer of the tab sees, and where its keys go.
#[derive(Clone)]
pub enum Body {
    Hosted(HostClient),
    SignIn(Arc<Pane>),
    /// A still picture. Keys go nowhere.
    Still(Arc<Pane>),
    /// The link is down. A viewer keeps the picture that it has, and a new one gets this.
    Away(Arc<Pane>),
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Hosted(one), Self::Hosted(other)) => one.is(other),
            (Self::SignIn(one), Self::SignIn(other))
            | (Self::Still(one), Self::Still(other))
            | (Self::Away(one), Self::Away(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

pub struct TabState {
    pub record: Record,
    pub status: Status,
    pub body: Body,
    pub queue: VecDeque<Queued>,
    /// The launching shell's. It holds credentials, so it goes with this hub.
    pub environment: Option<Environment>,
    /// The last screen at rest.
    pub picture: Option<Picture>,
    /// The link over which the program was seen to exit.
    pub exit_witness: Option<HostClient>,
    pub viewers: usize,
    pub feed_changes: u64,
    /// How often each state has been entered, so that a waiter misses no short one.
    pub entries: [u64; State::ALL.len()],
    /// Why the launch failed or the tab was lost.
    pub failure: Option<String>,
    pub closed: Option<ClosedTab>,
    pub since: Timestamp,
}

impl TabState {
    pub fn set_status(&mut self, mut status: Status) {
        // A remote navigator has the state of its link.
        if !self.record.has_process()
            && self.record.address.is_none()
            && status.state != State::Offline
        {
            status = Status { state: State::Idle, ..Status::default() };
        }
        if status.state != self.status.state {
            self.entries[status.state as usize] += 1;
            self.since = Timestamp::now();
            let known = &mut self.record.known;
            if status.state == known.state && known.since != Timestamp::UNIX_EPOCH {
                self.since = known.since;
            } else if status.state != State::Reconnecting {
                let has_news = status.state == State::Waiting
                    || known.state == State::Working
                        && matches!(status.state, State::Idle | State::Offline);
                let unread = known.unread || has_news && self.viewers == 0;
                *known = Known { state: status.state, since: self.since, unread };
            }
        }
        self.status = status;
    }

    /// For the states that the hub decides, in which nothing is known of the process.
    pub fn enter(&mut self, state: State, reason: impl Into<String>) {
        let Status { outcome, conversation, pid, .. } = self.status.clone();
        let pid = pid.filter(|_| !state.has_ended());
        self.set_status(Status { outcome, conversation, pid, ..Status::new(state, reason) });
    }

    pub fn show_rest(&mut self, rest: &Rest) {
        self.enter(rest.state, "");
        self.status.reason.clone_from(&rest.reason);
        self.body = Body::Still(Pane::of(self.picture.as_ref()));
    }

    pub fn show_away(&mut self, reason: &str) {
        self.enter(State::Reconnecting, reason);
        if !matches!(self.body, Body::Away(_)) {
            self.body = Body::Away(Pane::of(self.picture.as_ref()));
        }
    }

    pub fn add_notice(&mut self, mut notice: String) {
        janus_protocol::shorten(&mut notice, janus_protocol::MAX_LINE_BYTES);
        if !self.record.notices.contains(&notice) {
            self.record.notices.push(notice);
            let excess = self.record.notices.len().saturating_sub(MAX_NOTICES);
            self.record.notices.drain(..excess);
        }
    }
}

pub struct Tab {
    pub id: TabId,
    pub label: String,
    pub host: HostId,
    pub workspace: Option<WorkspaceId>,
    pub closing: CancellationToken,
    /// Sleeping and waking take turns.
    pub lifecycle: tokio::sync::Mutex<()>,
    state: watch::Sender<TabState>,
}

impl Tab {
    pub fn new(record: Record, status: Status, body: Body) -> Arc<Self> {
        Arc::new(Self {
            id: record.id,
            label: record.label.clone(),
            host: record.host,
            workspace: record.workspace,
            closing: CancellationToken::new(),
            lifecycle: Default::default(),
            state: watch::Sender::new(TabState {
                record,
                status,
                body,
                queue: VecDeque::new(),
                environment: None,
                picture: None,
                exit_witness: None,
                viewers: 0,
                feed_changes: 0,
                entries: Default::default(),
                failure: None,
                closed: None,
                since: Timestamp::now(),
            }),
        })
    }

    pub fn without_process(record: Record, pane: Arc<Pane>) -> Arc<Self> {
        Self::new(record, Status { state: State::Idle, ..Status::default() }, Body::Still(pane))
    }

    pub fn read<T>(&self, read: impl FnOnce(&TabState) -> T) -> T {
        read(&self.state.borrow())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut TabState) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.expect("send_modify runs its closure")
    }

    /// Changes the record, and has it stored.
    pub fn amend<T>(&self, hub: &Hub, change: impl FnOnce(&mut TabState) -> T) -> T {
        self.change(|state| {
            let result = change(state);
            hub.store.save_tab(&state.record, &hub.mask);
            result
        })
    }

    /// Returns the first `Some` that `check` gives, now or after any change.
    pub async fn until<T>(&self, mut check: impl FnMut(&TabState) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(found) = check(&changes.borrow_and_update()) {
                return found;
            }
            let _ = changes.changed().await;
        }
    }

    pub fn changes(&self) -> watch::Receiver<TabState> {
        self.state.subscribe()
    }

    pub fn ensure_program(&self) -> Result<()> {
        anyhow::ensure!(
            self.read(|state| state.record.has_process()),
            "{} is a navigator or a joined agent, and runs no program in Janus. `msg` reaches a joined one.",
            self.label
        );
        Ok(())
    }

    pub fn body(&self) -> Body {
        self.read(|state| state.body.clone())
    }

    pub async fn leaves(&self, body: &Body) {
        self.until(|state| (state.body != *body).then_some(())).await;
    }

    pub fn mark_read(&self) {
        self.change(|state| state.record.known.unread = false);
    }

    /// The text and its version. With `newer_than`, waits for another version.
    pub async fn screen(&self, history: bool, newer_than: Option<u64>) -> Result<(String, u64)> {
        match self.body() {
            Body::SignIn(pane) | Body::Still(pane) | Body::Away(pane) => {
                Ok(pane.text(history, newer_than).await)
            }
            Body::Hosted(host) => match host
                .request(HostRequest::ReadScreen { tab: self.id, history, newer_than })
                .await?
            {
                HostReply::Screen { text, version } => {
                    Ok((text.replace(|each: char| each.is_control() && each != '\n', ""), version))
                }
                other => Err(other.unexpected().into()),
            },
        }
    }

    pub async fn press(&self, keys: Vec<String>) -> Result<()> {
        match self.body() {
            Body::Hosted(host) => {
                drop(host.request(HostRequest::Keys { tab: self.id, keys }).await?)
            }
            Body::SignIn(pane) if pane.press_named(&keys) => {}
            _ => bail!(
                "{} is {}, so it takes no keys.",
                self.label,
                self.read(|state| state.status.state)
            ),
        }
        Ok(())
    }

    pub fn info(&self, hub: &Hub) -> TabInfo {
        self.read(|TabState { record, status, queue, since, .. }| TabInfo {
            label: record.label.clone(),
            kind: match record.program {
                _ if record.kind == Kind::Navigator => "files",
                _ if record.kind == Kind::Seat => "joined",
                Program::Shell => "agent",
                Program::Harness(_) => "harness",
            }
            .into(),
            program: record.program_name().into(),
            status: status.clone(),
            host: record.address.as_ref().map(|address| address.host().into()),
            address: record.address.clone(),
            cwd: record.cwd.clone(),
            workspace: record.workspace.is_some(),
            isolated: record.is_isolated(),
            offline: record.is_offline(),
            commit: record.clone.as_ref().map(|clone| clone.commit.clone()),
            team: record.team.clone().unwrap_or_else(|| {
                Path::new(&record.project)
                    .file_name()
                    .map_or("/".into(), |name| name.display().to_string())
            }),
            role: record.role.clone(),
            model: record.bookmark.model.clone().or(match &record.program {
                Program::Harness(spec) => spec.model.clone(),
                Program::Shell => None,
            }),
            queued: queue.len(),
            tokens: record.tokens,
            notices: record.notices.clone(),
            recording: Some(hub.recorder.path(&record.recording_name()).display().to_string()),
            since: *since,
            unread: record.known.unread,
            progress: None,
        })
    }
}
