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
    #[serde(default)]
    pub habits: Box<Habits>,
}

/// What the settings say of a program that Janus does not know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// A wake adds these arguments.
    pub resume: Vec<String>,
    /// These are regular expressions for its screen.
    pub working: Option<String>,
    pub waiting: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum SendOutcome {
    Delivered,
    Queued {
        reason: String,
    },
    /// The program would not have taken it as it was meant, so it was not submitted.
    Refused {
        reason: String,
    },
    /// It may or may not have been submitted, and is never typed again unasked.
    Unconfirmed {
        reason: String,
    },
}
