//! What a navigator asks about one tree, and the hub about a tab's results.
//!
//! A path is relative to the root. A byte of it that is not UTF-8 travels as U+10FF00 plus the
//! byte.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::WorkspaceId;
pub use crate::ids::TrashId;

pub const MAX_FILE_BYTES: u64 = 20 << 20;
/// How long a machine's trash keeps what a navigator deleted or replaced.
pub const TRASH_DAYS: u32 = 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Root {
    Workspace { id: WorkspaceId },
    Folder { path: String },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub enum FileAsk {
    List {
        path: String,
    },
    /// The version of each of these files and folders.
    Versions {
        paths: Vec<String>,
    },
    GitStatus,
    /// A quick search returns as soon as it has something to show.
    Search {
        text: String,
        in_content: bool,
        is_quick: bool,
    },
    Create {
        path: String,
        is_folder: bool,
    },
    Delete {
        paths: Vec<String>,
    },
    /// `source` is another root on this machine: a label from the page, a folder from the hub.
    Transfer {
        source: Option<String>,
        moves: Vec<Move>,
        is_copy: bool,
        replaces: bool,
    },
    Undo,
    Redo,
    /// Lists what the machine's trash holds from under this root.
    ListTrash,
    /// Puts an item back where it was, or at `to`, whose folders are made if need be.
    Restore {
        #[cfg_attr(test, ts(type = "string"))]
        id: TrashId,
        to: Option<String>,
    },
    DeleteForGood {
        #[cfg_attr(test, ts(type = "string"))]
        id: TrashId,
    },
    Locate {
        path: String,
    },
    /// The answer is `Done` if the diff still has the version that the asker knows.
    Changes {
        #[serde(default)]
        known: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Move {
    pub from: String,
    pub to: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS), ts(export))]
pub enum FileAnswer {
    Done,
    /// Folders come first, and end in a slash.
    Listing {
        names: Vec<String>,
        version: Option<String>,
    },
    Versions {
        versions: Vec<Option<String>>,
    },
    /// Each line is git's two letters, a space and a path.
    GitStatus {
        lines: Vec<String>,
    },
    Found {
        hits: Vec<Hit>,
        is_partial: bool,
    },
    /// Nothing was done: these exist.
    Clash {
        paths: Vec<String>,
    },
    /// The newest items come first, and `more` counts those that were left out.
    Trash {
        items: Vec<TrashItem>,
        more: usize,
        days: u32,
    },
    /// The item stays in the trash.
    NotRestored {
        obstacle: Obstacle,
    },
    Located {
        path: String,
    },
    Changes {
        diff: String,
        is_cut: bool,
        /// The changes to these files are not in the diff.
        #[serde(default)]
        unreadable: Vec<String>,
        #[serde(default)]
        version: Option<String>,
    },
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Hit {
    pub path: String,
    pub line: Option<u64>,
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct TrashItem {
    #[cfg_attr(test, ts(type = "string"))]
    pub id: TrashId,
    pub path: String,
    pub is_folder: bool,
    pub cause: TrashCause,
    #[cfg_attr(test, ts(type = "string"))]
    pub deleted: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum TrashCause {
    Deleted,
    /// A move or a copy took its name.
    Replaced,
    /// The navigator made it, and that was undone.
    Undone,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Obstacle {
    NameTaken,
    FolderGone,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum SaveOutcome {
    Saved {
        version: String,
    },
    /// Nothing was saved, because the file has changed.
    Conflict,
}
