//! `janus rescue`, on the machine that holds the rescue.

use anyhow::Result;
use janus_home::Home;
use janus_protocol::Reporter;
use janus_protocol::link::Rescue;
use serde::{Deserialize, Serialize};

use crate::workspace::kept::Closed;
pub use crate::workspace::kept::source_of as source_of_kept;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Inspect,
    Retry,
    Drop,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub action: Action,
    pub name: String,
    /// The repository that the workspace was cloned from.
    pub source: String,
}

/// Returns what the rescue holds afterwards.
pub async fn perform(home: Home, task: Task, progress: Reporter) -> Result<Rescue> {
    let work = async move {
        let closed = Closed::new(&home, &task.name, &task.source)?;
        match task.action {
            Action::Inspect => closed.inspect().await,
            Action::Retry => closed.retry(&progress).await,
            Action::Drop => closed.delete(&progress).await.map(|()| Rescue::default()),
        }
    };
    // A workspace blocks in place, which the one thread of a command's runtime does not allow.
    let run = || {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.worker_threads(1).enable_all().build()?.block_on(work)
    };
    tokio::task::spawn_blocking(run).await?
}
