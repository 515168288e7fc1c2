//! `wait`: for a state, for text, or until the tab has worked through what it was sent.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use janus_protocol::client::{Reply, StartReport, Weight};
use janus_protocol::link::Disposal;
use janus_protocol::{Outcome, State};
use tokio::time::timeout;

use crate::hosts::PROMPT_QUIET;
use crate::tab::{Phase, Record, Source, Tab, TabState, Tabs};

pub async fn wait(tabs: &Tabs, label: &str, states: &[State], text: Option<&str>) -> Result<State> {
    let tab = match tabs.registry.find(label) {
        Ok(tab) => tab,
        Err(unknown) => match tabs.store.closed_tabs::<Record>(Some(label.into())).await?.pop() {
            Some(record) => {
                let failure = record.closure.and_then(|closure| closure.failure);
                bail!(failure.unwrap_or(format!("{} is closed.", record.label)))
            }
            None => return Err(unknown),
        },
    };
    let label = tab.label();
    let lost = tab.until(|state| match state.failure() {
        Some(failure) => Some(failure.to_owned()),
        None if state.is_gone() || state.is_waiting_to_close() => {
            Some(format!("{label} was closed."))
        }
        None if state.record.phase.is_adopted() && !states.contains(&State::Adopted) => {
            Some(format!("{label} was adopted {}.", state.shown.status.reason.as_deref()?))
        }
        None => None,
    });
    let met = async {
        let Some(text) = text else {
            let state = wait_for_state(&tab, states).await?;
            return match tab.read(failure_of_turn).filter(|_| states.is_empty()) {
                Some(reason) => Err(anyhow!("{label}: {reason}")),
                None => Ok(state),
            };
        };
        wait_for_text(&tab, text).await?;
        if states.is_empty() { Ok(tab.state()) } else { wait_for_state(&tab, states).await }
    };
    tokio::select! {
        biased;
        reason = lost => Err(anyhow!(reason)),
        () = ssh_asks(&tab), if states.is_empty() && text.is_none() => Ok(State::Waiting),
        met = met => met,
    }
}

/// The turn of a shell's ACP agent has no reason here, and is no concern of `wait`.
fn failure_of_turn(state: &TabState) -> Option<String> {
    let status = &state.shown.status;
    let has_failed = status.state == State::Idle && status.outcome == Some(Outcome::Error);
    status.reason.clone().filter(|_| has_failed)
}

async fn wait_for_state(tab: &Tab, states: &[State]) -> Result<State> {
    let before = tab.read(|state| state.shown.entries);
    tab.until(|tab_state| {
        let state = tab_state.shown.status.state;
        let is_at_rest = state == State::Waiting
            || state.has_ended() && !tab_state.is_about_to_wake()
            || state == State::Idle && tab_state.queue.is_empty();
        let passed = states
            .iter()
            .find(|&&wanted| tab_state.shown.entries[wanted as usize] > before[wanted as usize]);
        if states.contains(&state) || states.is_empty() && is_at_rest {
            Some(Ok(state))
        } else {
            passed.map(|&state| Ok(state)).or_else(|| went_offline(tab_state, before).map(Err))
        }
    })
    .await
}

/// A program that ends during the wait will never do what is waited for.
fn went_offline(state: &TabState, before: [u64; State::ALL.len()]) -> Option<anyhow::Error> {
    let has_ended = state.shown.entries[State::Offline as usize] > before[State::Offline as usize];
    has_ended.then(|| {
        anyhow!(
            "{} went offline: {}.",
            state.record.label,
            state.shown.status.reason.as_deref().unwrap_or("it ended")
        )
    })
}

async fn wait_for_text(tab: &Tab, text: &str) -> Result<()> {
    let before = tab.read(|state| state.shown.entries);
    loop {
        let source = tab.source();
        let watch = async {
            let mut seen = None;
            while let Ok((screen, version)) = tab.screen(false, seen).await {
                if screen.contains(text) {
                    return;
                }
                seen = Some(version);
            }
            // The link dropped, and the tab is about to get another source.
            std::future::pending().await
        };
        tokio::select! {
            () = watch => return Ok(()),
            () = tab.leaves(&source) => {}
            error = tab.until(|state| went_offline(state, before)) => {
                return tab.screen(false, None).await?.0.contains(text).then_some(()).ok_or(error);
            }
        }
    }
}

/// Whoever launched these tabs may change or close the original of their work once this returns.
pub async fn for_work(opened: &[Arc<Tab>]) -> Result<Reply> {
    for tab in opened {
        tokio::select! {
            () = tab.wait_for(|state| !state.is_arriving()) => {}
            () = ssh_asks(tab) => return Ok(Reply::Text {
                text: format!("The work is copied once you have answered ssh: `janus attach {tab}`."),
            }),
        }
        if tab.record().disposal == Disposal::Discard {
            tab.ensure_open()?;
        }
    }
    Ok(Reply::Done)
}

pub async fn for_start(tab: &Tab) -> Result<StartReport> {
    let is_at_sign_in = tokio::select! {
        () = tab.wait_for(|state| state.record.phase != Phase::Launching) => false,
        () = ssh_asks(tab) => true,
    };
    tab.ensure_open()?;
    let warnings =
        tab.read(TabState::notices).into_iter().filter(|it| it.weight == Weight::Warning);
    let warnings = warnings.map(|notice| notice.text).collect();
    Ok(StartReport { id: tab.id.to_string(), is_at_sign_in, warnings })
}

/// A question leaves its line unfinished.
async fn ssh_asks(tab: &Tab) {
    if let Source::SignIn(pane) = tab.source() {
        let mut changes = pane.changes();
        while tab.source() == Source::SignIn(pane.clone()) {
            if !pane.is_in_a_line() {
                let _ = changes.changed().await;
            } else if timeout(PROMPT_QUIET, changes.changed()).await.is_err()
                && tab.source() == Source::SignIn(pane.clone())
            {
                return;
            }
        }
    }
    std::future::pending().await
}
