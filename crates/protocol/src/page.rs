//! Messages between the dashboard's page and the hub. `web/src/wire` is generated from them.

use serde::{Deserialize, Serialize};

use crate::Size;
use crate::client::{ClosedTab, Connection, QueuedMessage, TabInfo};
use crate::feed::{Match, NumberedEntry};
use crate::files::{FileAnswer, FileAsk, SaveOutcome};
use crate::team::{Notification, ScheduleInfo};

pub const MAX_IMAGE_BYTES: usize = 10 << 20;

/// A socket's first message from the page, in answer to the hub's nonce.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub struct SignIn {
    pub proof: String,
    /// The hub proves itself with this in turn.
    pub nonce: String,
    /// With none, the socket carries [`Question`]s and [`News`].
    pub terminal: Option<TerminalRequest>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TerminalRequest {
    pub label: String,
    pub size: Size,
    pub typing: bool,
}

/// On a terminal's socket, between the binary messages that hold keys and output.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub enum TerminalEvent {
    Resize {
        size: Size,
    },
    /// The page has drawn this much output.
    Drawn {
        bytes: usize,
    },
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub struct Question {
    pub id: u64,
    pub ask: Ask,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Ask {
    /// A command as typed. `current` is the tab that a missing label or project stands for.
    Line {
        line: String,
        current: Option<String>,
    },
    Words {
        words: Vec<String>,
        current: Option<String>,
    },
    Complete {
        line: String,
    },
    Suggestions,
    /// The entries that were added or changed after this revision.
    Feed {
        label: String,
        after: i64,
    },
    LastReply {
        label: String,
    },
    Queue {
        label: String,
    },
    Whereabouts {
        label: String,
    },
    Connections {
        label: String,
    },
    Seen {
        label: String,
    },
    PasteImage {
        label: String,
        kind: ImageKind,
        base64: String,
    },
    /// The whole lines from this byte on, up to a limit.
    Recording {
        label: String,
        offset: u64,
    },
    RestoreOnStart {
        is_on: bool,
    },
    Files {
        label: String,
        ask: FileAsk,
    },
    ReadFile {
        label: String,
        path: String,
    },
    /// Nothing is saved if the file has left this version.
    SaveFile {
        label: String,
        path: String,
        version: Option<String>,
        base64: String,
    },
    OpenExternally {
        label: String,
        path: String,
    },
    Search {
        text: String,
    },
    /// The person is at these tabs now, and at no others. That lapses unless it is said again.
    Attend {
        tabs: Vec<String>,
    },
    Settings,
    SetNotify {
        ntfy: Option<String>,
        command: Vec<String>,
        with_text: bool,
    },
    Subscribe {
        subscription: Subscription,
    },
    Unsubscribe {
        endpoint: String,
    },
    /// Shows that the connection is alive.
    Ping,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum ImageKind {
    Png,
    Jpeg,
    Gif,
    Webp,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub enum News {
    Overview(Overview),
    /// These have changed.
    Tabs {
        tabs: Vec<PageTab>,
    },
    Answer {
        id: u64,
        answer: Answer,
    },
    /// A person has stopped Janus, and this is the last message.
    Stopped,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Answer {
    Done,
    Failed {
        message: String,
    },
    Text {
        text: String,
    },
    Files {
        answer: FileAnswer,
    },
    File {
        base64: String,
        version: String,
    },
    Saved {
        outcome: SaveOutcome,
    },
    /// The command's result is this tab.
    Open {
        label: String,
        typing: bool,
    },
    /// The command's result will show in this tab's chat.
    Chat {
        label: String,
    },
    Capture {
        path: String,
        text: String,
    },
    /// Whole lines to offer in place of what was typed.
    Completions {
        lines: Vec<String>,
    },
    Suggestions {
        harnesses: Vec<String>,
        projects: Vec<String>,
        addresses: Vec<String>,
    },
    Feed {
        entries: Vec<NumberedEntry>,
        revision: i64,
    },
    Queue {
        messages: Vec<QueuedMessage>,
    },
    Whereabouts {
        folder: Option<String>,
        branch: Option<String>,
    },
    Connections {
        connections: Vec<Connection>,
    },
    Recording {
        text: String,
        next: u64,
    },
    Found {
        matches: Vec<Match>,
    },
    Settings {
        settings: PageSettings,
    },
}

/// How to reach one browser with Web Push. The keys are in base64url.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Subscription {
    pub endpoint: String,
    pub name: String,
    pub p256dh: String,
    pub auth: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Device {
    pub endpoint: String,
    pub name: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PageSettings {
    pub restore_on_start: bool,
    pub ntfy: Option<String>,
    pub command: Vec<String>,
    pub with_text: bool,
    /// A browser subscribes with this public key, which is in base64url.
    pub push_key: String,
    pub devices: Vec<Device>,
    /// This is the full link through `dashboard.origin`, if that is set.
    pub phone_link: Option<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Overview {
    pub may_type: bool,
    pub may_manage: bool,
    pub tabs: Vec<PageTab>,
    /// The latest that failed or left work behind.
    pub closed: Vec<ClosedTab>,
    pub schedules: Vec<ScheduleInfo>,
    pub notifications: Vec<Notification>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PageTab {
    pub project: String,
    pub has_chat: bool,
    pub is_restorable: bool,
    pub is_closing: bool,
    /// Janus was down too long to restore it unasked.
    pub is_overdue: bool,
    /// Grows whenever the feed has changed.
    pub feed_changes: u64,
    #[serde(flatten)]
    pub info: TabInfo,
}

impl ImageKind {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Gif => "gif",
            Self::Webp => "webp",
        }
    }
}
