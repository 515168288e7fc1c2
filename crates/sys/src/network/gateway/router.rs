//! Hands each packet that leaves the workspace to the task of its flow.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::device::Stack;
use super::packet::{self, Flow, Kind};
use super::refusals::Refusal;
use super::rules::{Rules, Verdict};
use super::tun::Tun;
use super::{datagrams, tcp};
use crate::network::holder::MTU;

/// A further connection is refused.
const MAX_FLOWS: usize = 4096;
/// A further packet is dropped, as a router's full queue drops it.
const QUEUED_PACKETS: usize = 512;

pub async fn route(interface: Tun, rules: Arc<Rules>, refuse: mpsc::Sender<Refusal>) {
    let interface = Arc::new(interface);
    let mut flows = HashMap::<Flow, mpsc::Sender<Vec<u8>>>::new();
    let (mut tasks, mut buffer) = (JoinSet::<Flow>::new(), vec![0; MTU]);
    while let Ok(length) = interface.read(&mut buffer).await {
        while let Some(ended) = tasks.try_join_next() {
            // A new flow may have the same two ends already.
            if let Some(flow) =
                ended.ok().filter(|flow| flows.get(flow).is_some_and(mpsc::Sender::is_closed))
            {
                flows.remove(&flow);
            }
        }
        let Some(packet) = packet::parse(&buffer[..length]) else { continue };
        let (flow, bytes) = (packet.flow, buffer[..length].to_vec());
        if let Some(queue) = flows.get(&flow).filter(|queue| !queue.is_closed()) {
            let _ = queue.try_send(bytes);
        } else if packet.may_begin_flow && tasks.len() < MAX_FLOWS && admits(&rules, flow, &refuse)
        {
            let ((queue, later), interface) = (mpsc::channel(QUEUED_PACKETS), interface.clone());
            flows.insert(flow, queue);
            tasks.spawn(async move {
                match flow.kind {
                    Kind::Tcp => tcp::carry(&interface, flow.target, bytes, later).await,
                    Kind::Udp | Kind::Ping => {
                        datagrams::carry(&interface, flow, bytes, later).await
                    }
                }
                flow
            });
        } else {
            Stack::new(&interface, flow.target.ip()).receive(bytes);
        }
        tokio::task::consume_budget().await;
    }
}

fn admits(rules: &Rules, flow: Flow, refuse: &mpsc::Sender<Refusal>) -> bool {
    let refusal = match rules.judge(flow.target) {
        Verdict::Open => return true,
        Verdict::Unreachable => return false,
        Verdict::ClosedMachine => Refusal::OnMachine(flow.target),
        Verdict::ClosedAddress => Refusal::Elsewhere(flow.target),
    };
    if flow.kind == Kind::Tcp {
        let _ = refuse.try_send(refusal);
    }
    false
}
