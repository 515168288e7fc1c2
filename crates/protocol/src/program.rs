//! What a tab runs, and what became of a message to it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Program {
    Shell,
    Harness(HarnessSpec),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HarnessSpec {
    pub name: String,
    /// This comes from the settings. Empty means the usual command of the CLI called `name`.
    pub command: Vec<String>,
    pub args: Vec<String>,
    /// These come from `--arg`, and follow those of the settings.
    pub extra_args: Vec<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub prompt: Option<String>,
    pub allow_all: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum SendOutcome {
    Delivered,
    Queued {
        reason: String,
    },
    /// It may or may not have been submitted, and is never typed again unasked.
    Unconfirmed {
        reason: String,
    },
}
