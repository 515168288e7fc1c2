//! What a tab has to tell a person, beside its state.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// This is shown as it is, and nothing takes it back.
    Text(String),
    /// The last wake failed, for this reason.
    WakeFailed(String),
    /// A message may or may not have been typed, for this reason. Clearing the queue takes it back.
    Unconfirmed(String),
    /// Janus was down for too long to restore the tab unasked.
    DownTooLong,
}

impl Notice {
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Text(text) | Self::WakeFailed(text) | Self::Unconfirmed(text) => Some(text),
            Self::DownTooLong => None,
        }
    }

    pub fn describe(&self, label: &str) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::WakeFailed(problem) => format!("wake: {problem}"),
            Self::Unconfirmed(reason) => {
                format!(
                    "send: a message is unconfirmed: {reason}. `janus queue {label}` has its text"
                )
            }
            Self::DownTooLong => {
                "restore: Janus was down for over 24 hours, so it waits for `janus restore`".into()
            }
        }
    }
}
