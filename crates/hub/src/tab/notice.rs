//! What a tab has to tell a person, beside its state.

use janus_protocol::client::Weight;
use janus_protocol::{Destination, NetworkState, Status};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    /// The tab's machine said this, in its own words. Nothing reads it or takes it back.
    #[serde(rename = "text")]
    FromMachine(String),
    /// The same, for something routine that asks for nothing.
    Routine(String),
    /// The workspace starts at another commit than the launching project is at. Only stores of
    /// format 2 hold this, since `Start` says more.
    OtherCommit { workspace: String, project: String },
    /// This says how the workspace differs from the launching project.
    Start(String),
    /// The project's set-up command failed, in this way.
    SetUpFailed(String),
    /// The recording could not be written, for this reason.
    NotRecorded(String),
    /// The store could not take a message, for this reason. The next that it takes ends this.
    NotStored(String),
    /// The tab had this label, which a newer tab has too.
    Relabelled(String),
    /// The last wake failed, for this reason.
    WakeFailed(String),
    /// The last wake failed because the link was down.
    WakeUnreached,
    /// A message may or may not have been typed, for this reason. Clearing the queue takes it back.
    Unconfirmed(String),
    /// The agent was ended in the middle of a turn. Its next turn takes this back.
    CutShort,
    /// Janus was down for too long to restore the tab unasked.
    DownTooLong,
    /// A forward was ended, because another program had taken this port while no hub ran.
    ForwardLost(u16),
    /// The tab was adopted from a folder that is no copy of its project.
    OtherProject,
    /// This names other tabs on its machine that could be adopted.
    Unattended(String),
}

impl Notice {
    /// Returns the free text, which may be long or hold a secret.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::FromMachine(text)
            | Self::Routine(text)
            | Self::Start(text)
            | Self::Unattended(text)
            | Self::SetUpFailed(text)
            | Self::NotRecorded(text)
            | Self::NotStored(text)
            | Self::WakeFailed(text)
            | Self::Unconfirmed(text) => Some(text),
            Self::OtherCommit { .. }
            | Self::Relabelled(_)
            | Self::WakeUnreached
            | Self::ForwardLost(_)
            | Self::OtherProject
            | Self::CutShort
            | Self::DownTooLong => None,
        }
    }

    /// Returns whether it is about the tab's present machine or workspace.
    pub fn is_of_place(&self) -> bool {
        matches!(
            self,
            Self::FromMachine(_)
                | Self::Routine(_)
                | Self::OtherCommit { .. }
                | Self::Start(_)
                | Self::SetUpFailed(_)
                | Self::Unattended(_)
        )
    }

    pub fn weight(&self) -> Weight {
        match self {
            Self::Routine(_) | Self::Relabelled(_) | Self::Unattended(_) => Weight::Note,
            _ => Weight::Warning,
        }
    }

    /// Returns whether it tells of one occasion, so that the same words again are news.
    pub fn is_of_an_occasion(&self) -> bool {
        matches!(
            self,
            Self::CutShort | Self::Unconfirmed(_) | Self::WakeFailed(_) | Self::WakeUnreached
        )
    }

    pub fn describe(&self, label: &str) -> String {
        match self {
            Self::FromMachine(text) | Self::Routine(text) | Self::Start(text) | Self::Unattended(text) => text.clone(),
            Self::OtherCommit { workspace, project } => {
                format!(
                    "commit: the workspace starts at {workspace}, but this project is at {project}"
                )
            }
            Self::SetUpFailed(problem) => format!("setup: the command failed ({problem})"),
            Self::NotRecorded(problem) => format!("recording: {problem}"),
            Self::NotStored(problem) => {
                format!("store: messages would not survive a restart: {problem}")
            }
            Self::Relabelled(old) => {
                format!("label: this was {old}, which a newer tab is called too")
            }
            Self::WakeFailed(problem) => format!("wake: {problem}"),
            Self::WakeUnreached => {
                format!("wake: its machine was out of reach. `janus wake {label}` tries again")
            }
            Self::Unconfirmed(reason) => {
                format!(
                    "send: a message is unconfirmed: {reason}. `janus queue {label}` has its text"
                )
            }
            Self::ForwardLost(port) => {
                format!(
                    "forward: port {port} was taken while Janus was down, so that forward has ended"
                )
            }
            Self::OtherProject => {
                "adopt: it is of another project. For `fetch`, run `janus adopt` again in your copy of that".into()
            }
            Self::CutShort => {
                format!("turn: it was cut short. `janus send {label} go on` takes it up again")
            }
            Self::DownTooLong => {
                "restore: Janus was down for over 24 hours, so it waits for `janus restore`".into()
            }
        }
    }
}

/// These hold for as long as the host says so, and are not stored.
pub fn network_notices(status: &Status, label: &str) -> Vec<String> {
    let lost = (status.network == Some(NetworkState::Lost)).then(|| {
        format!(
            "network: its own has ended. To get a new one: janus sleep {label}; janus wake {label}"
        )
    });
    lost.into_iter().chain(status.refused.iter().map(|each| refusal_notice(*each, label))).collect()
}

pub fn refusal_notice(destination: Destination, label: &str) -> String {
    let (what, grant) = match destination.address {
        None => (format!("port {destination} of its machine"), destination.to_string()),
        // A shell would take the brackets of IPv6 for a pattern.
        Some(_) => (
            format!("{destination}, a container or a metadata service"),
            format!("'{destination}'"),
        ),
    };
    format!("network: it was refused {what}. To allow that: janus grant {label} port {grant}")
}
