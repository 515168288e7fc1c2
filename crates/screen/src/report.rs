//! The Program Status Protocol (OSC 7501), in which a program says what it is doing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// A path such as `startup/trust`; empty for the program as a whole.
    pub id: String,
    pub state: Reported,
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reported {
    Idle,
    Working,
    Blocked(Blocker),
    Done,
    Error,
    /// Withdraws this record and those below it.
    Clear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Blocker {
    Permission,
    Question,
    Auth,
    Other,
}

impl Report {
    pub(crate) fn parse(body: &str) -> Option<Self> {
        let field = |name: &str| {
            body.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let state = match field("state")? {
            "idle" => Reported::Idle,
            "working" => Reported::Working,
            "done" => Reported::Done,
            "error" => Reported::Error,
            "clear" => Reported::Clear,
            "blocked" => Reported::Blocked(match field("kind") {
                Some("permission") => Blocker::Permission,
                Some("question") => Blocker::Question,
                Some("auth") => Blocker::Auth,
                _ => Blocker::Other,
            }),
            _ => return None,
        };
        let message = field("msg")
            .and_then(|text| STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok())
            .map(|bytes| String::from_utf8_lossy(&bytes).replace(char::is_control, " "));
        Some(Self { id: field("id").unwrap_or_default().into(), state, message })
    }
}
