//! What a host sends. It is input like any other: checked, bounded, and only about its own tabs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use janus_protocol::client::Request;
use janus_protocol::link::{FromHost, HUB_SILENCE_LIMIT, LOG_WINDOW, PING_INTERVAL, ToHost};
use janus_protocol::{Body, Failure, HostId, LogEntry, State, Status, TabId, VERSION, frame_cost};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::link::{Channel, HostClient, StreamEvent};
use crate::requests::{self, Caller};
use crate::{Hub, resting, sends};

const MAX_CALLS: usize = 256;

struct Traffic<'a> {
    hub: &'a Arc<Hub>,
    host: HostId,
    client: &'a HostClient,
    calls: JoinSet<()>,
    call_handles: HashMap<u64, AbortHandle>,
    /// The cost of output that the recorder has yet to write.
    unrecorded: Arc<AtomicUsize>,
}

/// Returns why the link ended.
pub async fn serve(
    hub: &Arc<Hub>,
    host: HostId,
    client: &HostClient,
    mut channel: Channel,
) -> anyhow::Error {
    let mut traffic = Traffic {
        hub,
        host,
        client,
        calls: JoinSet::new(),
        call_handles: HashMap::new(),
        unrecorded: Arc::default(),
    };
    let mut pings = interval(PING_INTERVAL);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut last_heard = Instant::now();
    loop {
        let result = tokio::select! {
            biased;
            () = client.ended.cancelled() => Err(anyhow!("it stopped reading")),
            _ = pings.tick(), if channel.carrier.is_some() => {
                client.tell(&ToHost::Ping);
                if last_heard.elapsed() < HUB_SILENCE_LIMIT {
                    continue;
                }
                channel.carrier.iter().for_each(|ssh| ssh.ended.cancel());
                Err(anyhow!("it went silent"))
            }
            arrival = channel.incoming.recv() => {
                last_heard = Instant::now();
                arrival.context("it was closed").and_then(|body| traffic.take(body.map_err(|reason| anyhow!(reason))?))
            }
        };
        if let Err(error) = result {
            return error;
        }
    }
}

impl Traffic<'_> {
    fn take(&mut self, body: Body) -> Result<()> {
        if self.client.version != VERSION {
            // Of all that another version says, only replies to the unchanging requests can be read.
            if let Ok(FromHost::Reply { id, result }) = body.parse() {
                self.client.complete(id, result)?;
            }
            return Ok(());
        }
        let message = match body {
            Body::Terminal { stream, bytes } => {
                return self.client.receive(stream, StreamEvent::Show(bytes));
            }
            Body::Log { tab, entry } => return self.record(tab, entry),
            control => control.parse()?,
        };
        match message {
            FromHost::Reply { id, result } => self.client.complete(id, result)?,
            FromHost::Status { tab, status } => self.set_status(tab, status)?,
            FromHost::SendEnded { tab, id, outcome } => {
                if let Some(tab) = self.hub.registry.hosted_by(self.host, tab) {
                    sends::ended(self.hub, &tab, id, &outcome);
                }
            }
            FromHost::Credit { stream, cost } => {
                self.client.receive(stream, StreamEvent::Credit(cost))?
            }
            FromHost::Call { call, tab, is_acp, request } => self.call(call, tab, is_acp, *request),
            FromHost::CallAbandoned { call } => {
                self.call_handles.remove(&call).iter().for_each(AbortHandle::abort)
            }
            FromHost::Scrolled { stream, row } => {
                self.client.receive(stream, StreamEvent::Scrolled(row))?
            }
            FromHost::Sized { stream, size } => {
                self.client.receive(stream, StreamEvent::Sized(size))?
            }
            FromHost::Pong => {}
        }
        Ok(())
    }

    fn set_status(&self, tab: TabId, mut status: Status) -> Result<()> {
        status.shorten();
        ensure!(
            self.hub.registry.host_of(tab).is_none_or(|host| host == self.host),
            "the host spoke of another's tab"
        );
        if matches!(status.state, State::Reconnecting | State::Asleep | State::Stopped) {
            bail!("the host claimed a state that is the hub's to decide");
        }
        if let Some(tab) =
            self.hub.registry.hosted_by(self.host, tab).filter(|tab| !tab.closing.is_cancelled())
        {
            resting::observe(self.hub, &tab, self.client, status);
        }
        Ok(())
    }

    fn record(&self, tab: TabId, entry: LogEntry) -> Result<()> {
        let cost = frame_cost(entry.length());
        ensure!(
            self.unrecorded.fetch_add(cost, Ordering::Relaxed) < LOG_WINDOW,
            "the host overran the recording's window"
        );
        let (client, unrecorded) = (self.client.clone(), self.unrecorded.clone());
        let acknowledge = move |offset| {
            unrecorded.fetch_sub(cost, Ordering::Relaxed);
            client.tell(&ToHost::Recorded { tab, offset, cost });
        };
        let Some(tab) = self.hub.registry.hosted_by(self.host, tab) else {
            acknowledge(entry.end());
            return Ok(());
        };
        let (hub, (name, created)) = (
            self.hub.clone(),
            tab.read(|state| (state.record.recording_name(), state.record.created)),
        );
        self.hub.recorder.write(name, created, entry, move |offset, warning| {
            acknowledge(offset);
            if let Some(warning) = warning {
                tab.amend(&hub, |state| state.add_notice(warning));
            }
        });
        Ok(())
    }

    fn call(&mut self, call: u64, tab: TabId, is_acp: bool, request: Request) {
        while self.calls.try_join_next().is_some() {}
        self.call_handles.retain(|_, handle| !handle.is_finished());
        let (hub, client) = (self.hub.clone(), self.client.clone());
        let reply =
            move |result| client.tell(&ToHost::CallReply { call, result: Box::new(result) });
        match hub.registry.hosted_by(self.host, tab) {
            Some(tab) if self.calls.len() < MAX_CALLS => {
                let answering = async move {
                    reply(requests::answer(&hub, Caller::Tab { tab, is_acp }, request).await)
                };
                self.call_handles.insert(call, self.calls.spawn(answering));
            }
            Some(_) => {
                reply(Err(Failure::new("Too many janus commands are running in these tabs.")))
            }
            None => reply(Err(Failure::new("This tab is not open on its hub."))),
        }
    }
}
