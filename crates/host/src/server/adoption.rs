//! A hub takes over the hosts that others run in this account.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::link::calls::TakeOver;
use janus_protocol::link::{Adoption, Owner, TabDescription, ask};
use janus_protocol::{HostId, HubId, LASTING_SINCE};
use tokio::task::block_in_place;

use super::Server;
use crate::link::{Charge, describe_host};
use crate::program::Host;
use crate::terminal::Order;
use crate::workspace::Record;

/// The new owner has at least this long to greet the host, whatever the former one allowed.
const MIN_LINGER_SECONDS: u64 = 600;

pub async fn take_over(server: Arc<Server>, owner: Owner) -> Result<Vec<TabDescription>> {
    let host = &server.host;
    if host.custody.give_to(owner) {
        host.workspaces.change_lease(|lease| {
            lease.linger_seconds = lease.linger_seconds.map(|own| own.max(MIN_LINGER_SECONDS));
        });
        host.uplink.hang_up();
        server.tabs.order_all(|| Order::ChangeOwner).await;
    }
    // On a full disk the change holds all the same, and is written at a later contact.
    server.note_contact().await?;
    let (mut tabs, workspaces) = (host.custody.tabs(), host.workspaces.ids());
    tabs.retain(|tab| workspaces.contains(&tab.workspace));
    Ok(tabs)
}

/// Returns the hosts of other machines that have a workspace in this account.
fn neighbours(host: &Host) -> Vec<(HostId, Record, Charge)> {
    block_in_place(|| {
        let mut records: Vec<_> =
            Record::all(&host.home).into_iter().map(|(record, _)| record).collect();
        records.retain(|record| record.owner != HostId::LOCAL);
        records.sort_by_key(|record| record.owner);
        records.dedup_by_key(|record| record.owner);
        let read =
            |record: Record| (record.owner, Charge::read(&host.home.host(record.owner)), record);
        records.into_iter().map(read).map(|(id, charge, record)| (id, record, charge)).collect()
    })
}

pub async fn adopt_all(host: Arc<Host>, owner: Owner) -> Adoption {
    let mut adoption = Adoption::default();
    for (id, Record { name, lease, .. }, _) in neighbours(&host) {
        let taking = async {
            let mut peer = host.home.start_host(id, janus_sys::own_environment).await?;
            anyhow::ensure!(
                peer.version >= LASTING_SINCE,
                "its host is too old. Run `janus restart --upgrade` on {} first",
                lease.machine
            );
            ask(&mut peer.stream, TakeOver { owner: owner.clone() }).await
        };
        match taking.await {
            Ok(tabs) => adoption.hosts.push((id, tabs)),
            Err(error) => adoption.problems.push(format!("{name}: {error:#}")),
        }
    }
    adoption
}

pub async fn list_unattended(host: Arc<Host>, hub: HubId) -> Result<Vec<String>> {
    let mut labels = Vec::new();
    for (id, _, Charge { owner, tabs }) in neighbours(&host) {
        if owner.is_none_or(|owner| owner.hub == hub) {
            continue;
        }
        // A host that does not answer could not be adopted either.
        let Ok(described) = describe_host(&host.home, id).await else { continue };
        let is_linked = described.is_some_and(|it| it.is_linked);
        labels.extend(tabs.into_iter().filter(|_| !is_linked).map(|tab| tab.label));
    }
    Ok(labels)
}
