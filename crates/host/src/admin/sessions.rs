//! `janus hosts`: the sessions that other machines run in this account.

use anyhow::Result;
use janus_home::Home;
use janus_protocol::HostId;
use janus_protocol::link::calls::{Description, Expire, Shutdown};
use janus_protocol::link::{Rescue, ask};
use serde::Serialize;

use crate::link::describe_host;
use crate::workspace::Record;

#[derive(Serialize)]
pub struct Session {
    pub id: HostId,
    /// The machine that launched it.
    pub machine: String,
    pub workspace: String,
    pub source: String,
    /// `connected`, `lingering`, `unresponsive`, or `dead` when no host runs, as after a reboot.
    pub state: &'static str,
    pub tabs: usize,
    /// After this its agents are stopped, and its clone is rescued and deleted.
    pub seconds_left: Option<u64>,
}

pub async fn list(home: &Home) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    for (record, silence) in
        Record::all(home).into_iter().filter(|(record, _)| record.owner != HostId::LOCAL)
    {
        let (state, tabs) = match describe_host(home, record.owner).await {
            Ok(Some(Description { is_linked: true, tabs })) => ("connected", tabs),
            Ok(Some(Description { is_linked: false, tabs })) => ("lingering", tabs),
            Ok(None) => ("dead", 0),
            Err(_) => ("unresponsive", 0),
        };
        let linger = record.lease.linger_seconds.filter(|_| state != "connected");
        let seconds_left = linger.map(|linger| linger.saturating_sub(silence.as_secs()));
        let Record { owner: id, name: workspace, source, lease, .. } = record;
        sessions.push(Session {
            id,
            machine: lease.machine,
            workspace,
            source,
            state,
            tabs,
            seconds_left,
        });
    }
    sessions.sort_by(|one, other| one.workspace.cmp(&other.workspace));
    Ok(sessions)
}

/// Ends its agents, and rescues and deletes its clone. A dead one gets a host for the purpose.
pub async fn stop(home: &Home, id: HostId) -> Result<Vec<Rescue>> {
    let mut peer = home.start_host(id, || home.daemon_environment()).await?;
    let rescues = ask(&mut peer.stream, Expire {}).await?.rescues;
    let _ = ask(&mut peer.stream, Shutdown {}).await;
    Ok(rescues)
}
