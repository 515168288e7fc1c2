//! How far a long transfer or rescue has come.

use std::fmt;
use std::sync::Arc;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Step {
    /// Git is reading a workspace's files. This counts files.
    Reading,
    /// Work is being copied into the repository that a workspace came from. This counts bytes.
    Saving,
    /// Files that git does not hold are being moved out of a workspace. This counts files.
    Moving,
    /// A workspace is being deleted. This counts files.
    Deleting,
    /// This counts the bytes that have come from a host.
    Receiving,
    /// This counts the bytes that have gone to a host.
    Sending,
    /// A move waits for ssh, which may be asking something.
    SigningIn,
    /// A move is making the workspace that it goes to.
    Preparing,
    /// A move waits for the end of a turn.
    Waiting,
    /// A move is starting the programs again.
    Starting,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Progress {
    pub step: Step,
    pub done: u64,
    pub total: Option<u64>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (doing, counts_bytes) = match self.step {
            Step::Reading => ("reading files", false),
            Step::Saving => ("saving work", true),
            Step::Moving => ("moving files", false),
            Step::Deleting => ("deleting the workspace", false),
            Step::Receiving => ("receiving", true),
            Step::Sending => ("sending", true),
            Step::SigningIn => {
                ("signing in; the tab whose name ends in -move shows what ssh asks", false)
            }
            Step::Preparing => ("preparing the new workspace", false),
            Step::Waiting => ("moving once the turn or command ends; --now does not wait", false),
            Step::Starting => ("starting there", false),
        };
        let amount = |count: u64| match counts_bytes {
            true => ByteSize(count).display().si().to_string(),
            false => count.to_string(),
        };
        match self.total {
            Some(total) => write!(f, "{doing}: {} of {}", amount(self.done), amount(total)),
            None if self.done == 0 => f.write_str(doing),
            None => write!(f, "{doing}: {}", amount(self.done)),
        }
    }
}

/// Long work tells this of each advance. That is cheap, since the listener sets the pace at which
/// people are told.
#[derive(Clone)]
pub struct Reporter(Arc<dyn Fn(Progress) + Send + Sync>);

impl Reporter {
    pub fn new(listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn silent() -> Self {
        Self::new(|_| {})
    }

    pub fn report(&self, step: Step, done: u64, total: Option<u64>) {
        (self.0)(Progress { step, done, total });
    }
}
