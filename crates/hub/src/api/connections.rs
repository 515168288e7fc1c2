//! A tab's connections: its ssh session, its terminal, its ACP agent, its databases and its browser.

use std::sync::Arc;

use anyhow::{Result, bail};
use janus_protocol::client::{Connection, Reply};
use janus_protocol::team::AcpOrder;

use crate::tab::Tab;
use crate::{Hub, acp, closing};

struct Used {
    name: String,
    /// None for a tool that a person opened outside any tab.
    users: Vec<Arc<Tab>>,
}

impl Used {
    fn closes_tabs(&self) -> bool {
        self.name.starts_with("ssh:") || self.name.starts_with("terminal:")
    }
}

fn all(hub: &Hub, label: Option<&str>) -> Result<Vec<Used>> {
    let mut connections: Vec<Used> = Vec::new();
    for tab in hub.registry.tabs() {
        let (address, terminal, agent) = tab.read(|state| {
            let terminal = state
                .record
                .has_process()
                .then(|| format!("terminal:{}", state.record.program_name()));
            (
                state.record.address.clone(),
                terminal,
                state.status.acp.as_ref().map(|agent| format!("acp:{}", agent.name)),
            )
        });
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
        let own = terminal.into_iter().chain(agent).chain(hub.tools.connections(Some(tab.id)));
        connections.extend(own.map(|name| Used { name, users: vec![tab.clone()] }));
    }
    connections.extend(
        hub.tools.connections(None).into_iter().map(|name| Used { name, users: Vec::new() }),
    );
    if let Some(tab) = label.map(|label| hub.registry.find(label)).transpose()? {
        connections.retain(|used| used.users.iter().any(|user| user.id == tab.id));
    }
    Ok(connections)
}

pub fn list(hub: &Hub, label: Option<&str>) -> Result<Vec<Connection>> {
    let describe = |used: Used| Connection {
        tabs: used.users.iter().map(|tab| tab.label.clone()).collect(),
        closes_tabs: used.closes_tabs(),
        name: used.name,
    };
    Ok(all(hub, label)?.into_iter().map(describe).collect())
}

pub async fn close(hub: &Arc<Hub>, name: &str, label: Option<&str>) -> Result<Reply> {
    let named: Vec<_> = all(hub, label)?.into_iter().filter(|used| used.name == name).collect();
    let used = match &named[..] {
        [] => bail!("No connection is called {name:?}. `janus connection list` shows them."),
        [only] => only,
        [.., own] if own.users.is_empty() => own,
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
    };
    match used.users.first() {
        _ if used.closes_tabs() => {
            return Ok(Reply::Closed { tabs: closing::close_all(hub, used.users.clone()).await });
        }
        Some(tab) if name.starts_with("acp:") => drop(acp::run(hub, tab, AcpOrder::Reset).await?),
        tab => hub.tools.disconnect(tab.map(Arc::as_ref), name).await,
    }
    Ok(Reply::Text { text: format!("Closed {name}.") })
}
