//! How much of its context, its money and its allowance an agent has used, as its CLI reports that.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A part is `None` where the CLI has not said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gauges {
    pub context_used: Option<u64>,
    pub context_window: Option<u64>,
    pub cost_usd: Option<f64>,
    pub limits: Option<Vec<Limit>>,
    /// This is the name that the CLI has given the conversation.
    pub title: Option<String>,
}

/// These are in tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ContextUse {
    pub used: u64,
    pub window: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Limit {
    pub minutes: u64,
    pub used_percent: f64,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub resets_at: Option<Timestamp>,
}

impl Gauges {
    /// Takes each part that the newer ones know.
    pub fn update(&mut self, newer: Self) {
        self.context_used = newer.context_used.or(self.context_used);
        self.context_window = newer.context_window.or(self.context_window);
        self.cost_usd = newer.cost_usd.or(self.cost_usd);
        self.limits = newer.limits.or(self.limits.take());
        self.title = newer.title.or(self.title.take());
    }

    pub fn context(&self) -> Option<ContextUse> {
        Some(ContextUse { used: self.context_used?, window: self.context_window })
    }
}
