//! What `janus --hub` needs of the two hubs: this machine's carries it, and the other serves it.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::link::calls::Door;
use crate::link::{Kinship, Known};
use crate::{Environment, Secret, TabId};

/// What a command asks of this machine's hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Errand {
    /// Signs in unless that has been done, and answers with an [`Arrival`].
    Arrive {
        environment: Environment,
    },
    /// The reply says whether the link is up. Unlike an arrival, this never hurries ssh.
    Look,
    /// This gets no reply. The rest of the connection leads to the other hub.
    Enter {
        door: Door,
    },
    /// This port of this machine is to lead to the same port there.
    Tunnel {
        port: u16,
    },
    /// The other hub is to make this forward, and the same port of this machine is to lead to it.
    Forward {
        label: String,
        port: u16,
        local: u16,
    },
    /// Copies the project there, and answers with a [`StandIn`]. Any further message deletes that.
    CopyProject {
        origin: Origin,
    },
    Fetch {
        label: String,
        message: Option<String>,
        origin: Origin,
    },
    Push {
        label: String,
        reference: Option<String>,
        origin: Origin,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    Welcome(Welcome),
    /// ssh needs a person in the tab of this machine's hub that has this label.
    SignIn(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub secret: Secret,
    /// This is that of a login there.
    pub environment: Environment,
}

/// A copy of this machine's project on the other, with its edits.
#[derive(Debug, Serialize, Deserialize)]
pub struct StandIn {
    pub folder: String,
    /// The copy was made from this repository, which outlasts it.
    pub source: String,
}

/// What passes between a tab's tree and a project on another machine. Bytes travel as terminal
/// frames, the last of them empty, and the reply follows them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Cargo {
    /// The reply is a [`Manifest`].
    Nothing,
    /// A pack comes from the tab.
    Pack { project: Kinship, message: Option<String> },
    /// A parcel goes to it.
    Parcel,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub tab: TabId,
    pub origin: Option<String>,
    /// A tab with no workspace has none.
    pub known: Option<Known>,
}
