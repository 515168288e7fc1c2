//! Decides which events are worth a call, and when.

use std::sync::Arc;
use std::time::Duration;

use janus_home::Settings;
use janus_protocol::event::{Happening, TabEvent};
use janus_protocol::{State, shorten};
use tokio::time::{Instant, sleep};

use super::{Call, Cause, Notifier};
use crate::tab::{Tab, TabState};

/// A request that `-y` or a script answers, and a turn that the next follows at once, call nobody.
const GRACE: Duration = Duration::from_millis(1500);
/// A push holds about 4 KiB, and a lock screen shows much less.
const MAX_TEXT_BYTES: usize = 500;

impl Notifier {
    /// This never returns. `last` is the number of the last event that is not news.
    pub async fn keep_calling(self: &Arc<Self>, mut last: u64) {
        loop {
            let news = self.tabs.events.after(last).await;
            last = news.last;
            for event in news.events {
                if let Some(tab) = self.tabs.registry.get(event.id)
                    && let Some(cause) = tab.read(|state| cause_of(&event.what, state))
                {
                    tokio::spawn(self.clone().consider(tab, cause, event));
                }
            }
        }
    }

    async fn consider(self: Arc<Self>, tab: Arc<Tab>, cause: Cause, event: TabEvent) {
        let (happened, occasion) = (Instant::now(), tab.read(occasion_of));
        let request = match &event.what {
            Happening::Request { request } => Some(request.id),
            _ => None,
        };
        let is_over = |state: &TabState| match (cause, request) {
            (Cause::Held, _) => false,
            (Cause::Failed, _) if state.failure().is_some() => false,
            _ if state.is_gone() => true,
            // While the link is down nothing is known, so the request counts as open.
            (_, Some(id)) if state.state() != State::Reconnecting => {
                state.shown.status.request.as_ref().is_none_or(|open| open.id != id)
            }
            _ => occasion_of(state) != occasion,
        };
        let due = async {
            sleep(GRACE).await;
            tab.attention.lapse().await;
        };
        tokio::select! {
            biased;
            () = tab.wait_for(is_over) => return,
            () = due => {}
        }
        // A request still needs its answer after the person has looked, and other news does not.
        let is_seen = cause != Cause::Request && tab.attention.is_renewed_since(happened);
        let is_repeat = request.is_some() && tab.read(|state| state.record.called_for) == request;
        let settings = self.usable_settings().await;
        if is_seen || is_repeat || !self.has_channel(&settings).await {
            return;
        }
        if request.is_some() {
            tab.amend(&self.tabs, |state| state.record.called_for = request);
        }
        let call = tab.read(|state| self.word(state, cause, event, &settings));
        self.send_and_report(call, &settings).await;
    }

    fn word(&self, state: &TabState, cause: Cause, event: TabEvent, settings: &Settings) -> Call {
        let (label, status) = (state.record.label.clone(), &state.shown.status);
        let (title, detail, text) = match &event.what {
            Happening::Request { request } => {
                ("needs you", Some(request.kind.name().into()), Some(request.text.clone()))
            }
            Happening::Held { to } => {
                ("needs you", Some(format!("a message to {to} is held")), None)
            }
            Happening::Finished => ("has finished", None, state.activity()),
            Happening::Failed { .. } => ("has failed", None, status.reason.clone()),
            _ => ("needs you", None, status.reason.clone()),
        };
        let address = state.record.placement.address.as_ref();
        let place = address.map(|address| format!(" on {}", address.host())).unwrap_or_default();
        let detail = detail.map(|detail: String| format!(": {detail}")).unwrap_or_default();
        let mut body = format!("{}{place}{detail}", state.record.kind.program_name());
        if let Some(text) = text.filter(|_| settings.notify.text) {
            body = format!("{body}\n{}", self.tabs.mask.text(&text));
            shorten(&mut body, MAX_TEXT_BYTES);
        }
        let title = format!("{label} {title}");
        Call { time: event.time, label, event: cause, id: Some(event.id), title, body, url: None }
    }
}

/// This stays the same for as long as the tab stays as it is, whatever its link does.
fn occasion_of(state: &TabState) -> (State, jiff::Timestamp) {
    (state.record.known.state, state.record.known.since)
}

fn cause_of(what: &Happening, state: &TabState) -> Option<Cause> {
    // A shell finishes or fails with every command.
    let is_agent = state.is_agent();
    match what {
        Happening::Request { .. } => Some(Cause::Request),
        Happening::State { state: State::Waiting, .. } if state.shown.status.request.is_none() => {
            Some(Cause::Request)
        }
        Happening::Held { .. } => Some(Cause::Held),
        Happening::Finished if is_agent && state.queue.is_empty() => Some(Cause::Finished),
        Happening::Failed { .. } if is_agent => Some(Cause::Failed),
        _ => None,
    }
}
