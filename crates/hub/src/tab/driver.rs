//! Gives events to a tab's state machine, stores each new phase, and performs the effects.
//!
//! This is the only place that changes a phase. The hub has one thread, so an event is applied
//! whole before any other code sees the tab, and a task that is dropped here never runs again.

use std::sync::Arc;
use std::time::Duration;

use janus_protocol::Failure;
use tokio::task::AbortHandle;

use super::lifecycle::{self, Effect, Reason, Task};
use super::{Event, Kind, Notice, Phase, Start, Tab, TabState, Tabs, close, queue, remove, start};

/// A reboot ends the agents first, and systemd gives the rest up to 90 seconds to follow.
const SHUTDOWN_WINDOW: Duration = Duration::from_secs(120);

/// What the driver is doing for a tab.
#[derive(Default)]
pub struct Activity {
    running: Option<(Task, AbortHandle)>,
    /// What the next start needs, and the store must not keep.
    start: Option<Box<Start>>,
    /// Why the last task failed.
    failure: Option<Failure>,
}

/// What a task has come to. With no event, the phase stays as it is, and a later event tries again.
pub(super) struct Outcome {
    pub event: Option<Event>,
    pub failure: Option<Failure>,
}

impl From<Event> for Outcome {
    fn from(event: Event) -> Self {
        Self { event: Some(event), failure: None }
    }
}

impl From<anyhow::Error> for Outcome {
    fn from(error: anyhow::Error) -> Self {
        Self { event: None, failure: Some(error.into()) }
    }
}

impl TabState {
    /// Returns how the last task went, once none is running.
    pub fn task_result(&self) -> Option<Result<(), Failure>> {
        let Activity { running, failure, .. } = &self.activity;
        let is_busy = running.as_ref().is_some_and(|(task, _)| *task != Task::WatchMachine);
        (!is_busy).then(|| failure.clone().map_or(Ok(()), Err))
    }
}

/// Applies a launch or a wake, with what its program needs in order to start.
pub fn apply_start(tabs: &Arc<Tabs>, tab: &Arc<Tab>, event: Event, start: Start) {
    tab.change(|state| state.activity.start = Some(Box::new(start)));
    apply(tabs, tab, event);
    tab.change(|state| state.activity.start = None);
}

pub fn apply(tabs: &Arc<Tabs>, tab: &Arc<Tab>, event: Event) {
    let before = tab.phase();
    let (phase, effects) = lifecycle::step(before.clone(), event);
    if phase == before && effects.is_empty() {
        return;
    }
    // This comes first, so that the store never shows an ended tab with messages that it may have
    // typed.
    if effects.contains(&Effect::GiveUpSends) {
        queue::give_up(tabs, tab);
    }
    if effects.contains(&Effect::LetGo) {
        queue::withhold_all(tabs, tab);
        drop(tabs.recorder.finish(tab.record().recording));
    }
    tab.amend(tabs, |state| {
        for effect in &effects {
            match effect {
                Effect::NoteClosure { failure } => close::note(tabs, state, failure.as_deref()),
                Effect::LeaveWorkTo(machine) => close::leave_work_to(state, machine),
                _ => {}
            }
        }
        enter(state, phase.clone());
    });
    for effect in effects {
        if let Effect::Run(task) = effect {
            run(tabs, tab, task);
        }
    }
    if phase == Phase::Closed {
        tabs.registry.release(tab.id);
        tabs.store.prune();
    }
}

fn enter(state: &mut TabState, phase: Phase) {
    if let Some((_, task)) = state.activity.running.take_if(|(task, _)| !phase.needs(*task)) {
        task.abort();
    }
    if cuts_turn_short(state, &phase) {
        state.add_notice(Notice::CutShort);
    }
    if matches!(phase, Phase::Ended(_) | Phase::Adopted(_)) {
        state.reported = None;
        queue::take_back(state);
    }
    state.record.phase = phase;
    state.refresh();
}

/// A move tells of this itself, and a program that exits has failed or finished.
fn cuts_turn_short(state: &TabState, next: &Phase) -> bool {
    let (Phase::Ending(reason) | Phase::Ended(reason)) = next else { return false };
    matches!(reason, Reason::Asleep | Reason::Stopped | Reason::Lost)
        && matches!(state.record.kind, Kind::Harness(_))
        && state.record.phase == Phase::Running
        && state.record.known.is_in_turn
}

fn run(tabs: &Arc<Tabs>, tab: &Arc<Tab>, task: Task) {
    if tab
        .read(|state| state.activity.running.as_ref().is_some_and(|(running, _)| *running == task))
    {
        return;
    }
    let start = tab.change(|state| state.activity.start.take());
    // This is decided now, so that of two tabs that close together exactly one is the last.
    let is_last_user = task == Task::LeaveWorkspace && close::is_last_user(tabs, tab);
    let (tabs, own) = (tabs.clone(), tab.clone());
    let running = tokio::spawn(async move {
        let outcome = match (task, start) {
            (Task::Start, Some(start)) => start::run(&tabs, &own, *start).await,
            (Task::Start, None) => Event::StartFailed("Nothing was given to start.".into()).into(),
            (Task::Remove, _) => remove::run(&tabs, &own).await,
            (Task::LeaveWorkspace, _) => close::leave_workspace(&tabs, &own, is_last_user).await,
            (Task::WatchMachine, _) => {
                tokio::time::sleep(SHUTDOWN_WINDOW).await;
                Event::MachineStayedUp.into()
            }
        };
        finish(&tabs, &own, outcome);
    });
    tab.change(|state| {
        state.activity.failure = None;
        if let Some((_, earlier)) = state.activity.running.replace((task, running.abort_handle())) {
            earlier.abort();
        }
    });
}

fn finish(tabs: &Arc<Tabs>, tab: &Arc<Tab>, Outcome { event, failure }: Outcome) {
    tab.change(|state| {
        state.activity.running = None;
        state.activity.failure = failure;
    });
    if let Some(event) = event {
        let has_started = event == Event::Started;
        apply(tabs, tab, event);
        if has_started {
            super::news::note_start(tabs, tab);
        }
    }
}
