//! ACP agents that belong to no tab, and only give advice.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use janus_protocol::MonitorId;
use janus_protocol::link::AcpSpec;
use janus_protocol::team::AcpReply;
use janus_sys::locked;

use super::{Assistant, Purpose};
use crate::program::Host;

#[derive(Default)]
pub struct Consultants(Mutex<HashMap<MonitorId, Assistant>>);

impl Consultants {
    /// The same id continues the same conversation. Returns the whole reply.
    pub async fn ask(
        &self,
        host: Arc<Host>,
        id: MonitorId,
        spec: AcpSpec,
        prompt: String,
    ) -> Result<AcpReply> {
        let reading = {
            let mut all = locked(&self.0);
            // One that is in mid-turn was asked by a hub that has gone since.
            all.retain(|other, known| {
                !known.has_ended() && (*other != id || !known.progress.borrow().is_in_turn())
            });
            let consultant = all.entry(id).or_insert_with(|| {
                Assistant::start(host.clone(), Purpose::Advice, spec, Arc::new(|_, _| {}))
            });
            consultant.prompt(prompt)?;
            consultant.progress.subscribe()
        };
        let reply =
            { reading }.wait_for(|progress| progress.reply.end.is_some()).await?.reply.clone();
        reply.end.clone().unwrap_or(Ok(())).map(|()| reply).map_err(|complaint| anyhow!(complaint))
    }

    pub fn dismiss(&self, id: MonitorId) {
        locked(&self.0).remove(&id);
    }
}
