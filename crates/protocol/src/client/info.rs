//! What a client is told of an open tab.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::feed::Usage;
use crate::gauges::{ContextUse, Limit};
use crate::{Address, Progress, State, Status, TabKind};

/// One element of `list --json`. A hub of an earlier version gives no field that has a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TabInfo {
    /// It never changes, and is accepted wherever a label is.
    #[serde(default)]
    pub id: String,
    pub label: String,
    pub kind: TabKind,
    pub program: String,
    #[serde(flatten)]
    pub status: Status,
    pub verdict: Option<Verdict>,
    /// This is the last state that was known for sure, which a dropped link does not change.
    #[serde(default)]
    pub last_state: State,
    /// This is the conversation's title, else its first prompt.
    pub task: Option<String>,
    /// This is what the agent does now, else its last reply.
    pub activity: Option<String>,
    pub branch: Option<String>,
    pub changes: Option<ChangeSize>,
    pub host: Option<String>,
    pub address: Option<Address>,
    pub cwd: Option<String>,
    pub workspace: bool,
    pub isolated: bool,
    pub offline: bool,
    pub commit: Option<String>,
    pub team: String,
    pub role: Option<String>,
    pub model: Option<String>,
    pub queued: usize,
    pub tokens: Option<Usage>,
    pub context: Option<ContextUse>,
    pub cost_usd: Option<f64>,
    pub limits: Option<Vec<Limit>>,
    /// This key is equal for tabs whose `limits` are those of one account.
    pub account: Option<String>,
    pub notices: Vec<String>,
    #[serde(default)]
    pub notice_details: Vec<NoticeInfo>,
    #[serde(default)]
    pub forwards: Vec<Forward>,
    pub recording: Option<String>,
    #[cfg_attr(test, ts(type = "string"))]
    pub since: Timestamp,
    pub unread: bool,
    /// How far a transfer or rescue has come, once it has taken a second.
    pub progress: Option<Progress>,
}

/// The port `local` of this machine leads to the tab's `port`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Forward {
    pub port: u16,
    pub local: u16,
}

impl TabInfo {
    /// Without what the tab shows or asks, and without paths on other machines.
    pub fn for_teammate(self) -> Self {
        let status =
            Status { state: self.status.state, outcome: self.status.outcome, ..Status::default() };
        Self {
            status,
            address: None,
            cwd: None,
            task: None,
            activity: None,
            branch: None,
            changes: None,
            notices: Vec::new(),
            notice_details: Vec::new(),
            forwards: Vec::new(),
            recording: None,
            ..self
        }
    }
}

/// The size of what a tab has changed. `added` and `removed` count lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangeSize {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

/// What sets a tab that has stopped working apart from one that is merely idle.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Verdict {
    /// Its last turn or its program failed.
    Failed,
    /// It has finished, and nobody has looked yet.
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct NoticeInfo {
    /// `dismiss` takes it.
    pub id: String,
    pub text: String,
    pub weight: Weight,
    /// `list` has not printed it yet.
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Weight {
    /// It is good to know, and asks for nothing.
    Note,
    /// Something is not as the person would expect.
    Warning,
}
