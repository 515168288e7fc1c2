//! Each tab's numbered output, kept until the hub has recorded it.
//!
//! It follows the live stream at lower priority, under one window for the whole link. When a tab's
//! buffer overflows its oldest output goes, and the hub sees the gap in the numbers.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;
use janus_protocol::stream::{Priority, Window};
use janus_protocol::{Body, LogEntry, LogEvent, TabId, frame_cost};
use janus_sys::locked;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Link;

const MAX_BUFFER_BYTES: usize = 16 << 20;
/// What an entry takes up besides its bytes.
const ENTRY_OVERHEAD: usize = 96;
const MAX_ENTRY_BYTES: usize = 32 << 10;
/// Less than a full entry is gathered this long, so that an echo is not followed at once by its own
/// record, and a flood goes in few frames.
const GATHER: Duration = Duration::from_millis(20);
const BEHIND_BYTES: usize = 1 << 20;
const CATCH_UP: Duration = Duration::from_millis(5);
/// How long a closing tab waits for the hub to record a little more.
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Log {
    entries: VecDeque<LogEntry>,
    /// How many of them are on their way to the hub.
    sent: usize,
    /// The hub may answer with an offset short of the last entry's end, so replies are counted.
    unanswered: usize,
    weight: usize,
    end: u64,
    /// Output before this offset has been gathered for long enough.
    due: u64,
}

impl Log {
    fn push(&mut self, at: u64, event: LogEvent) {
        let entry = LogEntry { offset: self.end, at, event };
        self.end = entry.end();
        self.weight += entry.length() + ENTRY_OVERHEAD;
        self.entries.push_back(entry);
        while self.weight > MAX_BUFFER_BYTES {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        if let Some(entry) = self.entries.pop_front() {
            self.weight -= entry.length() + ENTRY_OVERHEAD;
            self.sent = self.sent.saturating_sub(1);
        }
    }

    fn has_a_frame(&self) -> bool {
        self.entries.get(self.sent).is_some_and(|first| {
            first.offset < self.due || self.end - first.offset >= MAX_ENTRY_BYTES as u64
        })
    }

    /// Joins small pieces from the same moment, which would each cost a frame.
    fn next_unsent(&mut self) -> Option<LogEntry> {
        let mut first = self.entries.get(self.sent).filter(|_| self.has_a_frame())?.clone();
        (self.sent, self.unanswered) = (self.sent + 1, self.unanswered + 1);
        if let LogEvent::Output(bytes) = &mut first.event {
            let mut joined = Vec::new();
            while let Some(LogEntry { at, event: LogEvent::Output(more), .. }) =
                self.entries.get(self.sent)
                && at.saturating_sub(first.at) < GATHER.as_millis() as u64
                && bytes.len() + joined.len() + more.len() <= MAX_ENTRY_BYTES
            {
                joined.extend_from_slice(more);
                self.sent += 1;
            }
            if !joined.is_empty() {
                *bytes = [&bytes[..], &joined].concat().into();
            }
        }
        Some(first)
    }
}

struct Shared {
    logs: HashMap<TabId, Log>,
    /// Tabs with output for the next time that gathering ends.
    gathering: HashSet<TabId>,
    /// Tabs with a frame to send, served in turn.
    turns: VecDeque<TabId>,
    window: Window,
    link: Option<Link>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            logs: HashMap::new(),
            gathering: HashSet::new(),
            turns: VecDeque::new(),
            window: Window::new(Priority::Background),
            link: None,
        }
    }
}

impl Shared {
    fn is_linked(&self) -> bool {
        self.link.as_ref().is_some_and(|link| !link.ended.is_cancelled())
    }

    fn queue(&mut self, tab: TabId) {
        if !self.turns.contains(&tab) {
            self.turns.push_back(tab);
        }
    }

    fn send(&mut self) {
        let Some(link) = self.link.as_ref().filter(|link| !link.ended.is_cancelled()) else {
            return;
        };
        while self.window.has_room()
            && let Some(tab) = self.turns.pop_front()
        {
            if let Some(entry) = self.logs.get_mut(&tab).and_then(Log::next_unsent) {
                self.window.send(frame_cost(entry.length()), Instant::now());
                link.send(Body::Log { tab, entry });
                self.turns.push_back(tab);
            }
        }
    }
}

#[derive(Default)]
pub struct Logs {
    shared: Mutex<Shared>,
    appended: Notify,
    acknowledged: Notify,
}

impl Logs {
    pub fn append(&self, tab: TabId, at: u64, event: LogEvent) {
        let mut shared = locked(&self.shared);
        let log = shared.logs.entry(tab).or_default();
        match event {
            LogEvent::Output(bytes) => bytes
                .chunks(MAX_ENTRY_BYTES)
                .for_each(|piece| log.push(at, LogEvent::Output(Bytes::copy_from_slice(piece)))),
            resize => log.push(at, resize),
        }
        if log.has_a_frame() {
            shared.queue(tab);
            shared.send();
        }
        if shared.gathering.insert(tab) && shared.gathering.len() == 1 {
            self.appended.notify_one();
        }
    }

    /// Returns the offset of the tab's next output, and the newest of what the hub has not recorded.
    pub fn save(&self, tab: TabId, max_bytes: usize) -> (u64, Vec<LogEntry>) {
        let shared = locked(&self.shared);
        let Some(log) = shared.logs.get(&tab) else { return (0, Vec::new()) };
        let mut weight = 0;
        let fits = |entry: &&LogEntry| {
            weight += entry.length() + ENTRY_OVERHEAD;
            weight <= max_bytes
        };
        let count = log.entries.iter().rev().take_while(fits).count();
        (log.end, log.entries.range(log.entries.len() - count..).cloned().collect())
    }

    /// Goes on with what an earlier host saved.
    pub fn resume(&self, tab: TabId, end: u64, entries: Vec<LogEntry>) {
        let weight = entries.iter().map(|entry| entry.length() + ENTRY_OVERHEAD).sum();
        let log = Log { entries: entries.into(), weight, end, due: end, ..Log::default() };
        let mut shared = locked(&self.shared);
        shared.logs.insert(tab, log);
        shared.queue(tab);
        shared.send();
    }

    /// A new link gets all that was never acknowledged.
    pub fn rewind(&self, link: &Link) {
        let mut shared = locked(&self.shared);
        shared.logs.values_mut().for_each(|log| (log.sent, log.unanswered) = (0, 0));
        shared.turns = shared.logs.keys().copied().collect();
        shared.window = Window::new(Priority::Background);
        shared.link = Some(link.clone());
        shared.send();
    }

    pub async fn pump(&self) {
        loop {
            self.appended.notified().await;
            sleep(GATHER).await;
            let shared = &mut *locked(&self.shared);
            for tab in std::mem::take(&mut shared.gathering) {
                shared.logs.entry(tab).and_modify(|log| log.due = log.end);
                shared.queue(tab);
            }
            shared.send();
        }
    }

    pub fn acknowledge(&self, tab: TabId, offset: u64, cost: usize) {
        let mut shared = locked(&self.shared);
        shared.window.acknowledge(cost, Instant::now());
        if let Some(log) = shared.logs.get_mut(&tab) {
            log.unanswered = log.unanswered.saturating_sub(1);
            while log.entries.front().is_some_and(|entry| entry.end() <= offset) {
                log.drop_oldest();
            }
            if log.entries.is_empty() {
                log.entries.shrink_to(16);
            }
        }
        shared.send();
        self.acknowledged.notify_waiters();
    }

    /// Gives the recorder a moment if it is far behind. Never more, so a stalled hub stalls no
    /// agent.
    pub async fn let_recorder_catch_up(&self, tab: TabId) {
        let acknowledged = self.acknowledged.notified();
        let is_behind = |shared: &Shared| {
            shared.is_linked() && shared.logs.get(&tab).is_some_and(|log| log.weight > BEHIND_BYTES)
        };
        if is_behind(&locked(&self.shared)) {
            let _ = timeout(CATCH_UP, acknowledged).await;
        }
    }

    /// Forgets a tab, after giving the hub a fair chance to record its last output.
    pub async fn retire(&self, tab: TabId) {
        let _ = timeout(FLUSH_PATIENCE, async {
            loop {
                let acknowledged = self.acknowledged.notified();
                let is_owed = |shared: &Shared| {
                    shared.is_linked()
                        && shared
                            .logs
                            .get(&tab)
                            .is_some_and(|log| log.unanswered > 0 || log.sent < log.entries.len())
                };
                if !is_owed(&locked(&self.shared)) {
                    return;
                }
                acknowledged.await;
            }
        })
        .await;
        locked(&self.shared).logs.remove(&tab);
    }
}
