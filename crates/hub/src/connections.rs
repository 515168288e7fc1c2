//! A tab's connections: `ssh:<address>` for its session and `terminal:<program>` for its process.

use std::sync::Arc;

use anyhow::{Result, bail};
use janus_protocol::client::Connection;

use crate::Hub;
use crate::tab::Tab;

struct Used {
    name: String,
    users: Vec<Arc<Tab>>,
}

impl Used {
    fn labels(&self) -> Vec<String> {
        self.users.iter().map(|tab| tab.label.clone()).collect()
    }
}

fn all(hub: &Hub, label: Option<&str>) -> Result<Vec<Used>> {
    let mut connections: Vec<Used> = Vec::new();
    for tab in hub.registry.tabs() {
        let (address, program) = tab
            .read(|state| (state.record.address.clone(), state.record.program_name().to_owned()));
        if let Some(address) = address {
            let name = format!("ssh:{address}");
            match connections
                .iter_mut()
                .find(|used| used.name == name && used.users[0].host == tab.host)
            {
                Some(shared) => shared.users.push(tab.clone()),
                None => connections.push(Used { name, users: vec![tab.clone()] }),
            }
        }
        if tab.ensure_program().is_ok() {
            connections.push(Used { name: format!("terminal:{program}"), users: vec![tab] });
        }
    }
    if let Some(tab) = label.map(|label| hub.registry.find(label)).transpose()? {
        connections.retain(|used| used.users.iter().any(|user| user.id == tab.id));
    }
    Ok(connections)
}

pub fn list(hub: &Hub, label: Option<&str>) -> Result<Vec<Connection>> {
    Ok(all(hub, label)?
        .into_iter()
        .map(|used| Connection { tabs: used.labels(), name: used.name })
        .collect())
}

/// The tabs that closing this connection closes.
pub fn users(hub: &Hub, name: &str, label: Option<&str>) -> Result<Vec<Arc<Tab>>> {
    let named: Vec<_> = all(hub, label)?.into_iter().filter(|used| used.name == name).collect();
    match &named[..] {
        [] => bail!("No connection is called {name:?}. `janus connection list` shows them."),
        [only] => Ok(only.users.clone()),
        several => {
            let choices = several.iter().map(|used| {
                format!("\n  janus connection close {name} in {}", used.users[0].label)
            });
            bail!(
                "{name} fits {} connections. Say which:{}",
                several.len(),
                choices.collect::<String>()
            )
        }
    }
}
