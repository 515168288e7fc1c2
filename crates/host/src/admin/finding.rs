//! One row of what `doctor` prints.

use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fine,
    /// Missing, but only some tabs need it.
    Absent,
    Broken,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub subject: String,
    pub verdict: Verdict,
    pub text: String,
    pub advice: Option<String>,
}

impl Finding {
    pub fn new(subject: &str, verdict: Verdict, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), verdict, text: text.into(), advice: None }
    }

    pub fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: (self.verdict != Verdict::Fine).then(|| advice.into()), ..self }
    }

    pub(super) fn of(subject: &str, result: Result<String>, otherwise: Verdict) -> Self {
        match result {
            Ok(text) => Self::new(subject, Verdict::Fine, text),
            Err(error) => Self::new(subject, otherwise, format!("{error:#}")),
        }
    }
}
