//! The lines that `janus events` prints.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::client::Weight;
use crate::{Dialog, State, TabId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TabEvent {
    pub time: Timestamp,
    pub label: String,
    #[serde(flatten)]
    pub what: Happening,
    pub id: TabId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Happening {
    Opened {
        program: String,
        host: Option<String>,
    },
    State {
        state: State,
        reason: Option<String>,
    },
    Request {
        request: Box<Dialog>,
    },
    /// A turn, a shell's command or the program has ended well.
    Finished,
    Failed {
        reason: Option<String>,
    },
    Interrupted,
    Notice {
        text: String,
        weight: Weight,
    },
    /// A message of this tab's waits for a person to release it.
    Held {
        to: String,
    },
    Renamed {
        from: String,
    },
    Closed {
        failure: Option<String>,
    },
}
