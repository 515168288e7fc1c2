//! `adopt`, which brings tabs and then their schedules.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::Address;
use janus_protocol::client::{Origin, Reply};

use super::Hub;
use crate::control::adoption::{self, Adopted};
use crate::tab::Notice;
use crate::teams::schedules;

pub async fn adopt(hub: Arc<Hub>, address: Option<Address>, origin: Origin) -> Result<Reply> {
    let Adopted { tabs, mut done, mut problems } =
        adoption::adopt(&hub.tabs, address.clone(), &origin).await?;
    for (tab, described) in tabs {
        let taken = schedules::take_on(&hub.teams, &tab, described).await;
        problems.extend(taken.err().map(|error| format!("{tab}: {error:#}")));
        let is_astray = tab.record().notices.contains(&Notice::OtherProject);
        done.extend(
            is_astray.then(|| format!("{tab}: {}", Notice::OtherProject.describe(&tab.label()))),
        );
    }
    let machine = address.as_ref().map(Address::destination);
    for tab in hub.tabs.registry.matching(|state| state.record.placement.machine() == machine) {
        tab.withdraw_notices(&hub.tabs, |notice| matches!(notice, Notice::Unattended(_)));
    }
    if done.is_empty() && problems.is_empty() {
        let place = address.as_ref().map_or("this machine", Address::host);
        done.push(format!("No other machine's hub has a tab on {place}."));
    }
    Ok(Reply::Report { done, problems })
}
