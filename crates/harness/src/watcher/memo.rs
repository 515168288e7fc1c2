//! What a watcher knows that the screen would not tell the next one.

use std::time::Duration;

use janus_protocol::Status;
use serde::{Deserialize, Serialize};

use super::Watcher;
use crate::KNOWN;
use crate::reports::Reports;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WatcherMemo {
    /// This is the name of the CLI that has the terminal.
    cli: String,
    status: Status,
    reports: Reports,
    turns_begun: u64,
    turns_ended: u64,
    first_prompt: Option<(String, bool)>,
    grace: Option<Duration>,
    last_grace: Duration,
    is_in_turn: bool,
    has_been_ready: bool,
    has_had_input: bool,
    awaits_conversation: bool,
    was_interrupted: bool,
    owes_turn: bool,
}

impl Watcher {
    pub fn memo(&self) -> WatcherMemo {
        WatcherMemo {
            cli: self.cli.name().into(),
            // A request gets a new id, so that no earlier answer can land on another.
            status: Status { request: None, ..self.status.clone() },
            reports: self.reports.clone(),
            turns_begun: self.turns_begun,
            turns_ended: self.turns_ended,
            first_prompt: self.first_prompt.clone(),
            grace: self.grace,
            last_grace: self.last_grace,
            is_in_turn: self.is_in_turn,
            has_been_ready: self.has_been_ready,
            has_had_input: self.has_had_input,
            awaits_conversation: self.awaits_conversation,
            was_interrupted: self.was_interrupted,
            owes_turn: self.owes_turn,
        }
    }

    pub fn recall(self, memo: WatcherMemo) -> Self {
        Self {
            cli: KNOWN.into_iter().find(|cli| cli.name() == memo.cli).unwrap_or(self.cli),
            status: memo.status,
            reports: memo.reports,
            turns_begun: memo.turns_begun,
            turns_ended: memo.turns_ended,
            first_prompt: memo.first_prompt,
            grace: memo.grace,
            last_grace: memo.last_grace,
            is_in_turn: memo.is_in_turn,
            has_been_ready: memo.has_been_ready,
            has_had_input: memo.has_had_input,
            awaits_conversation: memo.awaits_conversation,
            was_interrupted: memo.was_interrupted,
            owes_turn: memo.owes_turn,
            ..self
        }
    }
}
