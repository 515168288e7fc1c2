//! All that an [`Agent`] would have to be told again if its host were replaced.

use std::time::Instant;

use janus_protocol::SendId;
use janus_protocol::link::SendOutcome;
use serde::{Deserialize, Serialize};

use crate::Agent;
use crate::aftermath::{Aftermath, AftermathMemo};
use crate::delivery::{Delivery, DeliveryMemo};
use crate::pending::RequestsMemo;
use crate::watcher::WatcherMemo;

/// This is part of a stored format. It holds no times, so it changes only when something happens.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memo {
    watcher: WatcherMemo,
    delivery: DeliveryMemo,
    aftermath: AftermathMemo,
    requests: RequestsMemo,
    line_before_draft: Option<String>,
    background: Option<Vec<(String, String)>>,
    is_asked_for_trust: bool,
}

impl Memo {
    /// Returns whether it is outdated as soon as the keys that wait have been written.
    pub fn awaits_keys(&self) -> bool {
        self.delivery.is_half_typed()
    }
}

impl Agent {
    pub fn memo(&self, has_unwritten_keys: bool) -> Memo {
        Memo {
            watcher: self.watcher.memo(),
            delivery: self.delivery.memo(has_unwritten_keys),
            aftermath: self.aftermath.memo(),
            requests: self.desk.requests.memo(),
            line_before_draft: self.draft.empty_line.clone(),
            background: self.background.clone(),
            is_asked_for_trust: self.is_asked_for_trust,
        }
    }

    /// Returns what has become of the latest sends. They are too many to be part of each memo.
    pub fn outcomes(&self) -> Vec<(SendId, SendOutcome)> {
        self.delivery.outcomes.iter().cloned().collect()
    }

    /// Makes a new agent go on where the one with this memo stopped.
    pub fn recall(
        mut self,
        memo: Memo,
        outcomes: Vec<(SendId, SendOutcome)>,
        now: Instant,
    ) -> Self {
        let (delivery, line_before) = Delivery::recall(memo.delivery, outcomes, now);
        self.draft.empty_line = line_before.or(memo.line_before_draft);
        self.desk.requests.recall(memo.requests, now);
        Self {
            watcher: self.watcher.recall(memo.watcher),
            delivery,
            aftermath: Aftermath::recall(memo.aftermath),
            background: memo.background,
            is_asked_for_trust: memo.is_asked_for_trust,
            ..self
        }
    }
}
