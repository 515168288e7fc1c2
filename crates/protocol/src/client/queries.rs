//! The requests whose answer a client acts on. Each one's type names the type of its answer.
//!
//! The reply to any other request is only shown, so [`Reply`] says how to show it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ClosedTab, Connection, Launch, Offshoot, Origin, Reply, Request, TabInfo};
use crate::event::TabEvent;
use crate::feed::{Entry, Match, NumberedEntry};

pub trait Query: Into<Request> {
    type Answer: Into<Reply> + DeserializeOwned;

    /// The hub answers through this, so that it cannot give another type than the client expects.
    fn answer(&self, answer: Self::Answer) -> Reply {
        answer.into()
    }
}

/// Declares each query's struct, which has a variant of the same name in [`Request`].
macro_rules! queries {
    ($($(#[doc = $doc:literal])* $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $(pub $field: $type),*
        }

        impl From<$name> for Request {
            fn from(query: $name) -> Self {
                Self::$name(query)
            }
        }

        impl Query for $name {
            type Answer = $answer;
        }
    )*};
}

/// Declares each answer's struct, which has a variant of the same name in [`Reply`].
macro_rules! answers {
    ($($(#[doc = $doc:literal])* $name:ident { $($field:ident: $type:ty),* };)*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub struct $name {
            $(pub $field: $type),*
        }

        impl From<$name> for Reply {
            fn from(answer: $name) -> Self {
                Self::$name(answer)
            }
        }
    )*};
}

queries! {
    LaunchTab { launch: Box<Launch>, origin: Origin } -> Launched;
    LaunchOffshoot { offshoot: Offshoot, origin: Origin } -> Launched;
    List {} -> TabList;
    /// Lists the tabs that run on hosts of another protocol version.
    ListOutdated {} -> TabList;
    /// Lists every closed tab whose rescue has not been dropped, however old it is.
    ListRescues {} -> ClosedTabs;
    ListConnections { label: Option<String> } -> Connections;
    /// Reads one page: the entries after number `after`.
    ReadTranscript { label: String, after: i64 } -> Transcript;
    Complete { line: String } -> Completions;
    /// `origin` is where the dashboard launches when no tab says otherwise, and has the desktop.
    MakeLink {
        label: Option<String>, is_view_only: bool, port: Option<u16>, origin: Option<Origin>
    } -> DashboardLink;
    /// Returns the port on which the links to tabs' pages are served.
    ListenForLinks {} -> LinkPort;
    /// Looks in one tab's transcript, or in all.
    Search { text: String, label: Option<String> } -> Found;
    /// Waits for the events past number `after`. With none, it only says where to begin.
    ReadEvents { after: Option<u64> } -> Events;
    ReadLastReply { label: String } -> LastReply;
    /// Returns a page of the entries that changed after this revision, and with `waits` waits for
    /// one.
    FollowTranscript { label: String, after: i64, waits: bool } -> TranscriptChanges;
    /// Waits until a new tab's program has started, or ssh asks something.
    AwaitStart { label: String } -> StartReport;
}

answers! {
    /// A launch of several agents has the label of each but the first in `others`. With
    /// `takes_work`, the tabs have yet to copy it from where it is.
    Launched { label: String, others: Vec<String>, takes_work: bool };
    TabList { tabs: Vec<TabInfo> };
    ClosedTabs { tabs: Vec<ClosedTab> };
    Connections { connections: Vec<Connection> };
    /// With `more`, another page follows that entry.
    Transcript { entries: Vec<Entry>, more: Option<i64> };
    /// These are whole lines to offer in place of `line`.
    Completions { line: String, lines: Vec<String> };
    /// `outside` goes through `dashboard.origin`.
    DashboardLink { here: String, outside: Option<String> };
    LinkPort { port: u16 };
    /// The newest come first. With `is_cut`, older entries match too.
    Found { matches: Vec<Match>, is_cut: bool };
    /// `missed` says that some events before these are no longer known.
    Events { events: Vec<TabEvent>, last: u64, missed: bool };
    LastReply { text: String };
    /// `id` is the tab's. Once it `is_closed`, no entry changes any more.
    TranscriptChanges { id: String, entries: Vec<NumberedEntry>, revision: i64, is_closed: bool };
    StartReport { id: String, is_at_sign_in: bool, warnings: Vec<String> };
}
