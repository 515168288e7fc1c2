//! Asks another host of this account how it is.

use std::time::Duration;

use anyhow::Result;
use janus_home::Home;
use janus_protocol::HostId;
use janus_protocol::link::ask;
use janus_protocol::link::calls::{Describe, Description};
use janus_sys::daemon;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(5);

/// Returns `None` if it does not run, and fails if it does not answer.
pub async fn describe_host(home: &Home, id: HostId) -> Result<Option<Description>> {
    let asking = async {
        let Some(mut peer) = daemon::connect(&home.host(id)).await? else { return Ok(None) };
        Ok(ask(&mut peer.stream, Describe {}).await.ok())
    };
    timeout(PATIENCE, asking).await?
}
