//! What has happened to the tabs lately, for `janus events` and for the parts of the hub that react.

use std::collections::VecDeque;

use janus_protocol::client::Events;
use janus_protocol::event::{Happening, TabEvent};
use janus_protocol::{Outcome, State};
use janus_secrets::Mask;
use jiff::Timestamp;
use tokio::sync::watch;

use super::{Phase, TabState};

/// A reader that falls further behind than this is told so. A page of them must fit a frame.
const MAX_KEPT_BYTES: usize = 4 << 20;
const EVENT_BYTES: usize = 512;

pub struct EventLog(watch::Sender<Kept>);

struct Kept {
    events: VecDeque<TabEvent>,
    bytes: usize,
    /// This is the number of the newest event. It starts at the clock's, so that the numbers of
    /// the next hub are higher.
    last: u64,
    first_ever: u64,
}

impl Default for EventLog {
    fn default() -> Self {
        let last = Timestamp::now().as_microsecond().unsigned_abs();
        Self(watch::Sender::new(Kept { events: VecDeque::new(), bytes: 0, last, first_ever: last }))
    }
}

impl EventLog {
    fn add(&self, event: TabEvent) {
        self.0.send_modify(|kept| {
            kept.bytes += size_of_event(&event);
            kept.events.push_back(event);
            kept.last += 1;
            while kept.bytes > MAX_KEPT_BYTES
                && let Some(oldest) = kept.events.pop_front()
            {
                kept.bytes -= size_of_event(&oldest);
            }
        });
    }

    /// Returns the number of the newest event.
    pub fn last(&self) -> u64 {
        self.0.borrow().last
    }

    /// Waits until there are events past that number.
    pub async fn after(&self, number: u64) -> Events {
        let (first_ever, last) = (self.0.borrow().first_ever, self.last());
        // Any other number is of an earlier hub.
        let number = if (first_ever..=last).contains(&number) { number } else { first_ever };
        let _ = self.0.subscribe().wait_for(|kept| kept.last > number).await;
        let kept = self.0.borrow();
        let wanted = usize::try_from(kept.last - number).unwrap_or(usize::MAX);
        let events = kept.events.iter().skip(kept.events.len().saturating_sub(wanted)).cloned();
        Events { events: events.collect(), last: kept.last, missed: wanted > kept.events.len() }
    }
}

/// Events end up in logs and chats, unlike the request that a person reads before answering it.
pub fn masked(mut events: Events, mask: &Mask) -> Events {
    for event in &mut events.events {
        let texts: Vec<&mut String> = match &mut event.what {
            Happening::State { reason: text, .. }
            | Happening::Failed { reason: text }
            | Happening::Closed { failure: text } => text.iter_mut().collect(),
            Happening::Notice { text, .. } => vec![text],
            Happening::Request { request } => request.texts_mut().collect(),
            _ => Vec::new(),
        };
        texts.into_iter().for_each(|text| *text = mask.text(text));
    }
    events
}

/// A request holds its text about twice.
fn size_of_event(event: &TabEvent) -> usize {
    match &event.what {
        Happening::Request { request } => EVENT_BYTES + 2 * request.text.len(),
        _ => EVENT_BYTES,
    }
}

/// What the log has been told of one tab.
#[derive(Default)]
pub(super) struct Told {
    /// There is none while the tab is not listed.
    label: Option<String>,
    state: Option<State>,
    last_state: State,
    request: Option<u64>,
}

impl Told {
    /// Stands for a tab that an earlier hub has opened.
    pub fn earlier(state: &TabState) -> Self {
        let last_state = state.record.known.state;
        let label = (!state.is_gone()).then(|| state.record.label.clone());
        Self { label, state: Some(last_state), last_state, request: None }
    }
}

impl TabState {
    pub fn tell(&self, what: Happening) {
        let (id, label) = (self.record.id, self.record.label.clone());
        self.events.add(TabEvent { time: Timestamp::now(), id, label, what });
    }

    /// Adds an event for each thing that has changed since this last ran.
    pub(super) fn tell_changes(&mut self) {
        if self.is_gone() {
            if self.told.label.take().is_some() && self.record.phase != Phase::Passive {
                self.tell(Happening::Closed { failure: self.failure().map(String::from) });
            }
            return;
        }
        let (record, status) = (&self.record, &self.shown.status);
        if self.told.label.as_ref() != Some(&record.label) {
            let what = match self.told.label.replace(record.label.clone()) {
                Some(from) => Happening::Renamed { from },
                None => Happening::Opened {
                    program: record.kind.program_name().into(),
                    host: record.placement.address.as_ref().map(|address| address.host().into()),
                },
            };
            self.tell(what);
        }
        if self.told.state.replace(status.state) != Some(status.state) {
            self.tell(Happening::State { state: status.state, reason: status.reason.clone() });
        }
        if let Some(request) = &status.request
            && self.told.request.replace(request.id) != Some(request.id)
        {
            let masked = self.shown.masked_request.clone().filter(|masked| masked.id == request.id);
            self.tell(Happening::Request { request: masked.unwrap_or(request.clone().into()) });
        }
        let before = std::mem::replace(&mut self.told.last_state, record.known.state);
        let has_stopped = match record.known.state {
            State::Idle => matches!(before, State::Working | State::Waiting),
            State::Offline => !before.has_ended() && !record.phase.is_closing(),
            _ => false,
        };
        if has_stopped {
            self.tell(match status.outcome {
                _ if self.has_failed() => Happening::Failed { reason: status.reason.clone() },
                Some(Outcome::Interrupted) if status.state == State::Idle => Happening::Interrupted,
                _ => Happening::Finished,
            });
        }
    }
}
