//! What the hub sends to a client.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::info::TabInfo;
use super::queries::*;
use crate::program::SendOutcome;
use crate::rescue::Rescue;
use crate::team::AcpReply;
use crate::{Address, Size, State, Status, Token};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Launched(Launched),
    /// The result is this tab.
    Open {
        label: String,
        typing: bool,
    },
    /// The same as a table and as JSON.
    Listing {
        text: String,
        json: serde_json::Value,
    },
    Acp(AcpReply),
    Image {
        path: String,
        base64: String,
    },
    /// A tab's ACP agent has begun a turn, for the client to follow.
    Answering {
        label: String,
        turn: u64,
    },
    Completions(Completions),
    #[serde(rename = "tabs")]
    TabList(TabList),
    ClosedTabs(ClosedTabs),
    Sent {
        outcome: SendOutcome,
    },
    Queue {
        messages: Vec<QueuedMessage>,
    },
    Transcript(Transcript),
    State {
        state: State,
    },
    Text {
        text: String,
    },
    Path {
        path: String,
    },
    Closed {
        tabs: Vec<ClosedTab>,
    },
    /// What happened to each of several tabs. Any problem makes the command fail.
    Report {
        done: Vec<String>,
        problems: Vec<String>,
    },
    Connections(Connections),
    Tokens {
        tokens: Vec<TokenInfo>,
    },
    #[serde(rename = "link")]
    DashboardLink(DashboardLink),
    LinkPort(LinkPort),
    Found(Found),
    Events(Events),
    LastReply(LastReply),
    TranscriptChanges(TranscriptChanges),
    StartReport(StartReport),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ViewEvent {
    Resize {
        size: Size,
    },
    /// The program has ended, and this is the last frame.
    Ended {
        status: Box<Status>,
    },
    /// The tab is gone, and this is the last frame.
    Closed {
        tab: Box<ClosedTab>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    pub tabs: Vec<TabInfo>,
    /// Otherwise these are only the tabs that changed.
    pub is_whole: bool,
}

/// One element of `list --closed --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClosedTab {
    /// `harness transcript` takes it, once another tab has the label.
    pub id: String,
    pub label: String,
    pub program: String,
    pub address: Option<Address>,
    #[cfg_attr(test, ts(type = "string"))]
    pub closed: Timestamp,
    /// Why it closed, if nobody asked it to.
    pub failure: Option<String>,
    /// Where its work went, in sentences.
    pub rescue: Vec<String>,
    pub saved: Option<Saved>,
    #[serde(default)]
    pub can_reopen: bool,
    pub recording: Option<String>,
}

/// What was saved of a workspace: refs under `refs/janus/rescue/<name>/`, files, or the whole
/// folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Saved {
    pub name: String,
    /// The address that git uses for it on the hub's machine.
    pub repository: String,
    /// The one that the tab was launched from.
    pub project: String,
    /// It is unknown if the host closed the workspace by itself, with no hub to tell.
    #[cfg_attr(test, ts(type = "{ refs: Array<string> } | null"))]
    pub contents: Option<Rescue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QueuedMessage {
    pub text: String,
    /// Why it is not known whether this was submitted. Such a message is kept, and never retyped.
    pub unconfirmed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Connection {
    pub name: String,
    pub tabs: Vec<String>,
    pub closes_tabs: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenInfo {
    pub name: Token,
    pub source: Option<String>,
    pub problem: Option<String>,
}
