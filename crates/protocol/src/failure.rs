//! Why a request failed: a code for programs and a message for people.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::stream::StreamError;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: FailureCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    Usage,
    TimedOut,
    /// A run has stopped at something that only a person can answer.
    NeedsPerson,
    /// The machine has no terminal driver.
    NoTerminal,
    /// The link to the host ended before the reply came.
    Disconnected,
    #[serde(other)]
    Failed,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_code(FailureCode::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::with_code(FailureCode::Usage, message)
    }

    pub fn with_code(code: FailureCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// Keeps the code of a `Failure` that travelled inside another error.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let code = match (error.downcast_ref::<Self>(), error.downcast_ref()) {
            (Some(inner), _) => inner.code,
            (None, Some(StreamError::LinkEnded)) => FailureCode::Disconnected,
            (None, _) => FailureCode::Failed,
        };
        Self::with_code(code, without_error_numbers(&format!("{error:#}")))
    }
}

/// Rust ends the system's own words for an error with its number, which tells a person nothing.
pub fn without_error_numbers(text: &str) -> String {
    let mut parts = text.split(" (os error ");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + part.split_once(')').map_or(part, |(_, rest)| rest))
}

impl From<StreamError> for Failure {
    fn from(error: StreamError) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
