//! One tab, as all parts of the hub see it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use janus_protocol::link::calls::{PressKeys, ReadScreen};
use janus_protocol::link::{Picture, TabSchedule};
use janus_protocol::{Environment, HostId, Outcome, Progress, State, Status, TabId};
use tokio::sync::watch;

use super::display::{LaunchStep, Shown};
use super::driver::Activity;
use super::events::{EventLog, Told};
use super::glance::Glance;
use super::queue::Queued;
use super::{Attention, Kind, Passage, Phase, Placement, Record, Source, Tabs, Work};
use crate::hosts::{HostClient, Link};

pub struct TabState {
    pub record: Record,
    pub shown: Shown,
    pub queue: VecDeque<Queued>,
    /// The launching shell's environment holds credentials, so only this hub has it.
    pub environment: Option<Environment>,
    /// The last screen at rest.
    pub picture: Option<Arc<Picture>>,
    pub viewers: usize,
    /// This grows whenever the feed has changed.
    pub feed_changes: u64,
    /// The tab is a fork of this one.
    pub parent: Option<TabId>,
    /// The tab is being moved.
    pub passage: Option<Passage>,
    /// Its host is told of these, so that they go along with an adoption.
    pub schedules: Vec<TabSchedule>,
    pub glance: Glance,
    pub(super) events: Arc<EventLog>,
    pub(super) told: Told,
    pub(super) progress: Option<Progress>,
    pub(super) link: Link,
    /// What the host has said of the tab on this link, while it has the tab.
    pub(super) reported: Option<Status>,
    pub(super) launch_step: LaunchStep,
    pub(super) activity: Activity,
}

impl TabState {
    pub fn state(&self) -> State {
        self.shown.status.state
    }

    /// Returns why the launch failed, or why the tab was lost for good.
    pub fn failure(&self) -> Option<&str> {
        self.record.closure.as_ref()?.failure.as_deref()
    }

    /// Returns whether the last turn, the program or the launch has failed.
    pub fn has_failed(&self) -> bool {
        let status = &self.shown.status;
        match status.state {
            State::Idle => status.outcome == Some(Outcome::Error),
            State::Offline => status.exit_status != Some(0),
            _ => false,
        }
    }

    /// Returns whether the tab is closing, and that waits for a host which is out of reach.
    pub fn is_waiting_to_close(&self) -> bool {
        self.record.closure.as_ref().is_some_and(|closure| closure.work == Work::Waiting)
    }

    /// Returns whether it went to sleep by itself, and a message has come since.
    pub fn is_about_to_wake(&self) -> bool {
        self.record.is_dozing && !self.queue.is_empty()
    }

    /// Returns whether the host has the tab's terminal, and can be reached.
    pub fn is_hosted(&self) -> bool {
        self.reported.is_some()
    }

    /// Returns whether the tab has left the list.
    pub fn is_gone(&self) -> bool {
        let is_hidden = self.record.closure.as_ref().is_some_and(|closure| closure.is_hidden);
        let is_unseen = self.record.kind == Kind::Stopover && self.passage.is_none();
        is_hidden || is_unseen || self.record.phase == Phase::Closed
    }

    /// Returns whether the tab's program runs on a host of another protocol version.
    pub fn is_outdated(&self) -> bool {
        self.record.phase == Phase::Running
            && matches!(&self.link, Link::Up(host) if host.is_outdated())
    }

    /// Says why the tab's program runs on the host of an earlier installation, if it does.
    pub fn upgrade_notice(&self) -> Option<String> {
        let Link::Up(HostClient { upgrade_problem: Some(problem), .. }) = &self.link else {
            return None;
        };
        Some(format!("upgrade: its old host goes on, since {problem}. `janus restart` tries again"))
    }

    /// Says how to finish a close that waits for its host.
    pub fn closing_advice(&self) -> Option<String> {
        let label = &self.record.label;
        let way = match self.shown.source {
            Source::SignIn(_) => format!("`janus attach {label}` shows what ssh asks"),
            _ => "`janus reconnect` tries now".into(),
        };
        self.is_waiting_to_close().then(|| {
            format!(
                "close: it waits for the tab's machine, where the program may still run. {way}, \
                 and `janus close {label}` again hides the tab meanwhile"
            )
        })
    }
}

pub struct Tab {
    pub id: TabId,
    pub attention: Attention,
    state: watch::Sender<TabState>,
}

/// A tab is written as its label.
impl fmt::Display for Tab {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.label())
    }
}

impl Tab {
    /// From now on a message does not wake it.
    pub fn stop_dozing(&self, tabs: &Tabs) {
        self.amend(tabs, |state| {
            state.record.is_dozing = false;
            state.refresh();
        });
    }

    pub(super) fn new(record: Record, events: Arc<EventLog>) -> Arc<Self> {
        let id = record.id;
        let state = TabState {
            shown: Shown::new(record.conversation.clone()),
            record,
            queue: VecDeque::new(),
            environment: None,
            picture: None,
            viewers: 0,
            feed_changes: 0,
            parent: None,
            passage: None,
            schedules: Vec::new(),
            glance: Glance::default(),
            events,
            told: Told::default(),
            progress: None,
            link: Link::Connecting,
            reported: None,
            launch_step: LaunchStep::default(),
            activity: Activity::default(),
        };
        Arc::new(Self { id, attention: Attention::default(), state: watch::Sender::new(state) })
    }

    pub fn read<T>(&self, read: impl FnOnce(&TabState) -> T) -> T {
        read(&self.state.borrow())
    }

    /// The closure holds the tab's lock, so it must not call the tab's other methods.
    pub fn change<T>(&self, change: impl FnOnce(&mut TabState) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| {
            result = Some(change(state));
            state.tell_changes();
        });
        result.expect("send_modify runs its closure")
    }

    /// Changes the record, and has it stored.
    pub fn amend<T>(&self, tabs: &Tabs, change: impl FnOnce(&mut TabState) -> T) -> T {
        tabs.to_describe.notify_one();
        self.change(|state| {
            let result = change(state);
            tabs.store.save_tab(state.record.to_row(&tabs.mask));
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

    pub async fn wait_for(&self, holds: impl Fn(&TabState) -> bool) {
        self.until(|state| holds(state).then_some(())).await;
    }

    pub async fn leaves(&self, source: &Source) {
        self.wait_for(|state| state.shown.source != *source).await;
    }

    pub fn changes(&self) -> watch::Receiver<TabState> {
        self.state.subscribe()
    }

    pub fn record(&self) -> Record {
        self.read(|state| state.record.clone())
    }

    pub fn label(&self) -> String {
        self.read(|state| state.record.label.clone())
    }

    pub fn phase(&self) -> Phase {
        self.read(|state| state.record.phase.clone())
    }

    pub fn placement(&self) -> Placement {
        self.read(|state| state.record.placement.clone())
    }

    pub fn host(&self) -> HostId {
        self.read(|state| state.record.placement.host)
    }

    pub fn state(&self) -> State {
        self.read(TabState::state)
    }

    pub fn source(&self) -> Source {
        self.read(|state| state.shown.source.clone())
    }

    /// Returns the link behind which the tab's terminal is, while that can be reached.
    pub fn client(&self) -> Option<HostClient> {
        if let Source::Host(client) = self.source() { Some(client) } else { None }
    }

    pub fn is_closing(&self) -> bool {
        self.read(|state| state.record.phase.is_closing())
    }

    pub fn is_confined(&self) -> bool {
        self.read(|state| state.record.placement.is_confined())
    }

    pub fn ensure_program(&self) -> Result<()> {
        ensure!(
            self.read(|state| state.record.kind.has_program()),
            "{self} is a navigator or a joined agent, and runs no program in Janus. \
             `msg` reaches a joined one."
        );
        Ok(())
    }

    pub fn ensure_open(&self) -> Result<()> {
        match self.read(|state| state.failure().map(String::from)) {
            Some(failure) => bail!(failure),
            None if self.is_closing() => bail!("{self} is closing."),
            None => self.ensure_not_adopted(),
        }
    }

    pub fn ensure_not_adopted(&self) -> Result<()> {
        let Phase::Adopted(machine) = self.phase() else { return Ok(()) };
        bail!("{machine} has adopted {self}. To take it back: {}", self.record().way_back())
    }

    pub fn ensure_not_moving(&self) -> Result<()> {
        ensure!(
            self.read(|state| state.passage.is_none()),
            "{self} is moving. Try again once it has arrived."
        );
        Ok(())
    }

    pub fn mark_read(&self) {
        self.change(|state| state.record.known.unread = false);
    }

    /// Something may have changed the files of the tab's folder.
    pub fn stir(&self) {
        self.change(|state| state.glance.stirrings += 1);
    }

    /// A person has addressed the tab, so it may send messages again.
    pub fn attend(&self) {
        if self.read(|state| state.record.unattended > 0) {
            self.change(|state| state.record.unattended = 0);
        }
    }

    /// Returns the screen's text and its version. With `newer_than`, waits for another version.
    pub async fn screen(&self, history: bool, newer_than: Option<u64>) -> Result<(String, u64)> {
        match self.source() {
            Source::SignIn(pane) | Source::Still(pane) | Source::Stale(pane) => {
                Ok(pane.text(history, newer_than).await)
            }
            Source::Host(host) => {
                let screen = host.call(ReadScreen { tab: self.id, history, newer_than }).await?;
                let text = screen.text.replace(|each: char| each.is_control() && each != '\n', "");
                Ok((text, screen.version))
            }
        }
    }

    pub async fn press(&self, keys: Vec<String>) -> Result<()> {
        match self.source() {
            Source::Host(host) => {
                host.call(PressKeys { tab: self.id, keys }).await?;
                self.stir();
            }
            Source::SignIn(pane) if pane.press_named(&keys) => {}
            _ => bail!("{self} is {}, so it takes no keys.", self.state()),
        }
        Ok(())
    }
}
