//! What a host sends. It is input like any other: checked, bounded, and only about its own tabs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::client::Request;
use janus_protocol::link::{FromHost, HUB_SILENCE_LIMIT, PING_INTERVAL, ToHost};
use janus_protocol::stream::{Arrival, MAX_WINDOW};
use janus_protocol::{
    Body, Failure, HostId, LogEntry, Progress, State, Status, Step, TabId, frame_cost,
};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use super::channel::Channel;
use super::ssh::JOIN_TIMEOUT;
use super::{HostClient, Observer, ViewNews};

const MAX_CALLS: usize = 256;
/// Other hosts on the same ssh session can keep that alive while this one hangs.
const HOST_SILENCE_LIMIT: Duration = Duration::from_secs(60);

/// The relay has said that the host has gone or hung up, so ssh itself still works.
#[derive(Debug)]
pub struct HostLeft(String);

impl std::fmt::Display for HostLeft {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for HostLeft {}

pub struct Traffic {
    observer: Arc<dyn Observer>,
    host: HostId,
    client: HostClient,
    channel: Channel,
    pings: Interval,
    last_heard: Instant,
    /// This is longer while the host may still be starting.
    silence_limit: Duration,
    calls: JoinSet<()>,
    call_handles: HashMap<u64, AbortHandle>,
    /// The cost of the output that the recorder has yet to write.
    unrecorded: Arc<AtomicUsize>,
}

impl Traffic {
    pub fn new(
        observer: Arc<dyn Observer>,
        host: HostId,
        client: HostClient,
        channel: Channel,
    ) -> Self {
        let mut pings = interval(PING_INTERVAL);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self {
            observer,
            host,
            client,
            channel,
            pings,
            last_heard: Instant::now(),
            silence_limit: JOIN_TIMEOUT,
            calls: JoinSet::new(),
            call_handles: HashMap::new(),
            unrecorded: Arc::default(),
        }
    }

    /// Handles one frame, or sends one ping. An error says why the link has ended.
    pub async fn step(&mut self) -> Result<()> {
        tokio::select! {
            biased;
            () = self.client.ended.cancelled() => bail!("it stopped reading"),
            _ = self.pings.tick(), if self.host != HostId::LOCAL => self.ping(),
            arrival = self.channel.incoming.recv() => {
                (self.last_heard, self.silence_limit) = (Instant::now(), HUB_SILENCE_LIMIT);
                self.take(arrival.context("it was closed")?.map_err(HostLeft)?)
            }
        }
    }

    /// Any byte that arrives proves the link alive, however long its frame takes to complete.
    fn ping(&self) -> Result<()> {
        self.client.tell(&ToHost::Ping);
        let Some(ssh) = &self.channel.carrier else { return Ok(()) };
        let silence = self.last_heard.elapsed();
        if silence >= HOST_SILENCE_LIMIT || silence.min(ssh.silence()) >= self.silence_limit {
            ssh.ended.cancel();
            bail!("it went silent");
        }
        Ok(())
    }

    fn take(&mut self, body: Body) -> Result<()> {
        match body {
            Body::Log { tab, entry } => self.record(tab, entry),
            // Of all that another version says, only the outcomes of the unchanging calls can be
            // read.
            body if self.client.is_outdated() => match body.parse() {
                Ok(message @ (FromHost::Reply { .. } | FromHost::SendEnded { .. })) => {
                    self.obey(message)
                }
                _ => Ok(()),
            },
            Body::Terminal { stream, bytes } => self.client.show(stream, ViewNews::Show(bytes)),
            Body::Stream { stream, part } => match self.client.streams.receive(stream, part)? {
                Arrival::Message(json) => self.obey(Body::Control(json).parse()?),
                Arrival::PartOfMessage { received, length } => {
                    let (done, total) = (received as u64, Some(length as u64));
                    self.client.advance(stream, Progress { step: Step::Receiving, done, total });
                    Ok(())
                }
                Arrival::Nothing => Ok(()),
            },
            control @ Body::Control(_) => self.obey(control.parse()?),
        }
    }

    fn obey(&mut self, message: FromHost) -> Result<()> {
        match message {
            FromHost::Reply { id, result } => self.client.complete(id, result)?,
            FromHost::Progress { id, progress } => self.client.advance(id, progress),
            FromHost::Status { tab, status } => self.set_status(tab, *status)?,
            FromHost::Notice { tab, text } => self.observer.clone().notice(self.host, tab, text),
            FromHost::SendEnded { tab, id, outcome } => {
                self.observer.clone().send_ended(self.host, tab, id, outcome);
            }
            FromHost::Credit { stream, cost } => {
                self.client.show(stream, ViewNews::Credit(cost))?
            }
            FromHost::Typed { stream, echo, grace } => {
                self.client.show(stream, ViewNews::Typed(echo, grace))?
            }
            FromHost::Scrolled { stream, row } => {
                self.client.show(stream, ViewNews::Scrolled(row))?
            }
            FromHost::Sized { stream, size } => self.client.show(stream, ViewNews::Sized(size))?,
            FromHost::Call { call, tab, is_acp, request } => self.call(call, tab, is_acp, *request),
            FromHost::CallAbandoned { call } => {
                if let Some(handle) = self.call_handles.remove(&call) {
                    handle.abort();
                }
            }
            FromHost::Pong => {}
        }
        Ok(())
    }

    fn set_status(&self, tab: TabId, mut status: Status) -> Result<()> {
        if matches!(
            status.state,
            State::Reconnecting | State::Asleep | State::Stopped | State::Adopted
        ) {
            bail!("the host claimed a state that is the hub's to decide");
        }
        status.shorten();
        self.observer.clone().status(self.host, tab, status)
    }

    fn record(&self, tab: TabId, entry: LogEntry) -> Result<()> {
        let cost = frame_cost(entry.length());
        ensure!(
            self.unrecorded.fetch_add(cost, Ordering::Relaxed) < MAX_WINDOW,
            "the host overran the recording's window"
        );
        let (client, unrecorded) = (self.client.clone(), self.unrecorded.clone());
        let acknowledge = move |offset| {
            unrecorded.fetch_sub(cost, Ordering::Relaxed);
            client.tell(&ToHost::Recorded { tab, offset, cost });
        };
        self.observer.clone().output(self.host, tab, entry, Box::new(acknowledge));
        Ok(())
    }

    fn call(&mut self, call: u64, tab: TabId, is_acp: bool, request: Request) {
        while self.calls.try_join_next().is_some() {}
        self.call_handles.retain(|_, handle| !handle.is_finished());
        let client = self.client.clone();
        let reply =
            move |result| client.tell(&ToHost::CallReply { call, result: Box::new(result) });
        if self.calls.len() >= MAX_CALLS {
            return reply(Err(Failure::new("Too many janus commands are running in these tabs.")));
        }
        let answer = self.observer.clone().call(self.host, tab, is_acp, request);
        self.call_handles.insert(call, self.calls.spawn(async move { reply(answer.await) }));
    }
}
