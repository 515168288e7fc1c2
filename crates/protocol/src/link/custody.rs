//! Which hub a host serves, and what another would need to know of its tabs.
//!
//! A host stores these, so they only ever gain fields that have defaults.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Program, WorkspaceInfo};
use crate::team::When;
use crate::{HostId, HubId, TabId, WorkspaceId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub hub: HubId,
    pub machine: String,
}

/// It holds no secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TabDescription {
    pub id: TabId,
    pub label: String,
    pub created: Timestamp,
    /// A navigator has none.
    pub program: Option<Program>,
    pub wanted: Wanted,
    pub team: Option<String>,
    pub role: Option<String>,
    pub workspace: WorkspaceId,
    pub clone: WorkspaceInfo,
    pub conversation: Option<String>,
    pub acp_session: Option<String>,
    /// These are the names of the credentials that the program had.
    pub credentials: Vec<String>,
    pub schedules: Vec<TabSchedule>,
}

/// What a person last asked of a tab's program. Only its host knows whether that runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Running,
    Asleep,
    Stopped,
    /// It has no program.
    Nothing,
}

/// Text that is sent to a tab at set times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TabSchedule {
    pub name: String,
    pub when: When,
    pub text: String,
    pub made: Timestamp,
    pub next: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Adoption {
    pub hosts: Vec<(HostId, Vec<TabDescription>)>,
    /// Each says why a host could not be taken over.
    pub problems: Vec<String>,
}
