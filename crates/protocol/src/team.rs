//! What people and agents ask for when agents work together: ACP, tools, messages, teams, schedules
//! and monitors.

use jiff::Timestamp;
use jiff::civil::Time;
use serde::{Deserialize, Serialize};

/// A missing `label` means the tab that asks, or the current one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TeamRequest {
    Acp {
        label: Option<String>,
        order: AcpOrder,
    },
    Database {
        label: Option<String>,
        order: DatabaseOrder,
    },
    Browser {
        label: Option<String>,
        order: BrowserOrder,
    },
    Members,
    /// `to` is a label, a role or `all`.
    Message {
        to: String,
        text: String,
    },
    Inbox {
        label: Option<String>,
        is_new_only: bool,
    },
    /// Lets a held message through, or drops it.
    Release {
        number: i64,
        is_dropped: bool,
    },
    Join {
        label: String,
    },
    Schedule {
        name: String,
        label: Option<String>,
        when: When,
        text: String,
    },
    Schedules,
    CancelSchedule {
        name: String,
        label: Option<String>,
    },
    LaunchProfile {
        name: String,
    },
    SaveProfile {
        name: String,
        replaces: bool,
    },
    ValidateProfile {
        name: String,
    },
    Profiles,
    Monitor {
        persona: String,
        labels: Vec<String>,
    },
    Monitors,
    Unmonitor {
        persona: String,
    },
    Notifications,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AcpOrder {
    Prompt(String),
    /// Waits for more of the reply than this many bytes, or for its end.
    Read {
        turn: u64,
        from: usize,
    },
    Cancel,
    Reset,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AcpReply {
    pub turn: u64,
    pub text: String,
    /// With why it failed, if it did.
    pub end: Option<Result<(), String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum DatabaseOrder {
    Create { name: String },
    Delete { name: String },
    List,
    Query { name: String, sql: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum BrowserOrder {
    Goto { url: String },
    Content,
    Eval { script: String },
    Shot,
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    At(Time),
    On {
        month: i8,
        day: i8,
        time: Time,
    },
    EverySeconds(i64),
    /// By the calendar, so at the same time of day.
    EveryDays(i64),
    /// `weekday` counts from Monday, 1. With none, each day.
    EveryAt {
        weekday: Option<i8>,
        time: Time,
    },
}

/// One element of `schedule list --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ScheduleInfo {
    pub name: String,
    pub label: Option<String>,
    pub when: String,
    pub text: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub next: Timestamp,
    /// What came of the last time.
    pub last: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Notification {
    #[cfg_attr(test, ts(type = "string"))]
    pub at: Timestamp,
    pub from: String,
    pub text: String,
    /// It runs only when a person says so.
    pub command: Option<String>,
}
