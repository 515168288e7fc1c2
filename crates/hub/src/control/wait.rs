//! `wait`: for a state, for text, or until the tab has worked through what it was sent.

use anyhow::{Result, anyhow, bail};
use janus_protocol::State;

use crate::Hub;
use crate::tab::{Tab, TabState};

pub async fn wait(hub: &Hub, label: &str, states: &[State], text: Option<&str>) -> Result<State> {
    let tab = match hub.registry.find(label) {
        Ok(tab) => tab,
        Err(unknown) => match hub.store.closed_tabs(Some(label.into())).await?.pop() {
            Some(closed) => bail!(closed.failure.unwrap_or(format!("{label} is closed."))),
            None => return Err(unknown),
        },
    };
    let lost = tab.until(|state| {
        state
            .failure
            .clone()
            .or_else(|| state.closed.as_ref().map(|_| format!("{label} was closed.")))
    });
    let met = async {
        let Some(text) = text else { return wait_for_state(&tab, states).await };
        wait_for_text(&tab, text).await?;
        if states.is_empty() {
            Ok(tab.read(|state| state.status.state))
        } else {
            wait_for_state(&tab, states).await
        }
    };
    tokio::select! {
        biased;
        reason = lost => Err(anyhow!(reason)),
        met = met => met,
    }
}

async fn wait_for_state(tab: &Tab, states: &[State]) -> Result<State> {
    let before = tab.read(|state| state.entries);
    tab.until(|tab_state| {
        let state = tab_state.status.state;
        let is_at_rest = state == State::Waiting
            || state.has_ended()
            || state == State::Idle && tab_state.queue.is_empty();
        let passed = states
            .iter()
            .find(|&&wanted| tab_state.entries[wanted as usize] > before[wanted as usize]);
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
    let has_ended = state.entries[State::Offline as usize] > before[State::Offline as usize];
    has_ended.then(|| {
        anyhow!(
            "{} went offline: {}.",
            state.record.label,
            state.status.reason.as_deref().unwrap_or("it ended")
        )
    })
}

async fn wait_for_text(tab: &Tab, text: &str) -> Result<()> {
    let before = tab.read(|state| state.entries);
    loop {
        let body = tab.body();
        let watch = async {
            let mut seen = None;
            while let Ok((screen, version)) = tab.screen(false, seen).await {
                if screen.contains(text) {
                    return;
                }
                seen = Some(version);
            }
            // The link dropped, and the tab is about to get another body.
            std::future::pending().await
        };
        tokio::select! {
            () = watch => return Ok(()),
            () = tab.leaves(&body) => {}
            error = tab.until(|state| went_offline(state, before)) => {
                return tab.screen(false, None).await?.0.contains(text).then_some(()).ok_or(error);
            }
        }
    }
}
