//! A tab's connections: its ssh session, its terminal, its ACP agent, its forwards, its
//! databases and its browser.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use janus_protocol::client::{Connection, Reply};
use janus_protocol::team::AcpOrder;
use janus_protocol::{Address, HostId};

use super::Hub;
use crate::control::{acp, end};
use crate::tab::Tab;
use crate::tools::Tool;

#[derive(PartialEq)]
enum Target {
    Ssh(Address, HostId),
    Terminal { program: String },
    Acp { agent: String },
    Port(u16),
    Tool(Tool),
}

impl Target {
    fn closes_tabs(&self) -> bool {
        matches!(self, Self::Ssh(..) | Self::Terminal { .. })
    }
}

/// This is the connection's public name.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ssh(address, _) => write!(f, "ssh:{address}"),
            Self::Terminal { program } => write!(f, "terminal:{program}"),
            Self::Acp { agent } => write!(f, "acp:{agent}"),
            Self::Port(port) => write!(f, "port:{port}"),
            Self::Tool(Tool::Database(name)) => write!(f, "sqlite:{name}"),
            Self::Tool(Tool::Browser(id)) => write!(f, "browser:{id}"),
        }
    }
}

struct Used {
    target: Target,
    /// A tool that a person opened outside any tab has no users.
    users: Vec<Arc<Tab>>,
}

/// Returns all connections, or those of the tab with this label.
fn all(hub: &Hub, label: Option<&str>) -> Result<Vec<Used>> {
    let mut connections: Vec<Used> = Vec::new();
    for tab in hub.tabs.registry.matching(|state| !state.is_gone() && !state.is_waiting_to_close())
    {
        let record = tab.record();
        if let Some(address) = record.placement.address {
            let target = Target::Ssh(address, record.placement.host);
            match connections.iter_mut().find(|used| used.target == target) {
                Some(shared) => shared.users.push(tab.clone()),
                None => connections.push(Used { target, users: vec![tab.clone()] }),
            }
        }
        let program = record.kind.program_name().into();
        let terminal = record.kind.has_program().then_some(Target::Terminal { program });
        let agent = tab
            .read(|state| state.shown.status.acp.clone())
            .map(|acp| Target::Acp { agent: acp.name });
        let tools = hub.tools.in_use(Some(tab.id)).into_iter().map(Target::Tool);
        let ports =
            BTreeSet::from_iter(record.forwards.into_values()).into_iter().map(Target::Port);
        let own = terminal.into_iter().chain(agent).chain(ports).chain(tools);
        connections.extend(own.map(|target| Used { target, users: vec![tab.clone()] }));
    }
    for tool in hub.tools.in_use(None) {
        connections.push(Used { target: Target::Tool(tool), users: Vec::new() });
    }
    if let Some(label) = label {
        let tab = hub.tabs.registry.find(label)?;
        connections.retain(|used| used.users.iter().any(|user| user.id == tab.id));
    }
    Ok(connections)
}

pub fn list(hub: &Hub, label: Option<&str>) -> Result<Vec<Connection>> {
    let describe = |used: Used| Connection {
        name: used.target.to_string(),
        tabs: used.users.iter().map(|tab| tab.label()).collect(),
        closes_tabs: used.target.closes_tabs(),
    };
    Ok(all(hub, label)?.into_iter().map(describe).collect())
}

pub async fn close(hub: &Hub, name: &str, label: Option<&str>) -> Result<Reply> {
    let mut named = all(hub, label)?;
    named.retain(|used| used.target.to_string() == name);
    let used = match &named[..] {
        [] => bail!("No connection is called {name:?}. `janus connection list` shows them."),
        [only] => only,
        [.., own] if own.users.is_empty() => own,
        several => {
            let choice =
                |used: &Used| format!("\n  janus connection close {name} in {}", used.users[0]);
            let choices: String = several.iter().map(choice).collect();
            bail!("{name} fits {} connections. Say which:{choices}", several.len())
        }
    };
    match &used.target {
        Target::Ssh(..) | Target::Terminal { .. } => {
            return Ok(end::close(&hub.tabs, &used.users).await);
        }
        Target::Acp { .. } => drop(acp::run(&hub.tabs, &used.users[0], AcpOrder::Reset).await?),
        Target::Port(port) => hub.ports.forwards.close(&used.users[0], *port).await,
        Target::Tool(tool) => hub.tools.disconnect(used.users.first(), tool).await,
    }
    Ok(Reply::Text { text: format!("Closed {name}.") })
}
