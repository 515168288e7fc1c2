//! The commands by which agents work together. Only `acp` does more than print the reply.

use anyhow::{Result, bail};
use janus_protocol::client::{Reply, Request};
use janus_protocol::errand::{AcpOrder, AcpReply, Errand};
use janus_protocol::{Failure, FailureCode};

use crate::{hub, print};

pub async fn ask(errand: Errand, seat: Option<String>) -> Result<Reply> {
    hub::ask(Request::Errand { errand, seat, current: None, origin: hub::origin(None)? }).await
}

pub async fn run(errand: Errand, seat: Option<String>, json: bool) -> Result<()> {
    let label = if let Errand::Acp { label, .. } = &errand { label.clone() } else { None };
    let turn = match ask(errand, seat).await? {
        Reply::Acp(reply) => reply.turn,
        reply => return print::reply(reply, json),
    };
    let order = |order| ask(Errand::Acp { label: label.clone(), order }, None);
    tokio::select! {
        result = stream(turn, order) => result,
        _ = tokio::signal::ctrl_c() => order(AcpOrder::Cancel).await.and_then(|_| bail!("Interrupted")),
    }
}

/// The agent runs in its host, so the reply outlasts a dropped link and a replaced hub.
async fn stream<F: Future<Output = Result<Reply>>>(
    turn: u64,
    order: impl Fn(AcpOrder) -> F,
) -> Result<()> {
    let mut from = 0;
    loop {
        match order(AcpOrder::Read { turn, from }).await.map_err(Failure::from) {
            Ok(Reply::Acp(AcpReply { text, end, .. })) => {
                from += text.len();
                print::part(&text)?;
                if let Some(end) = end {
                    print::part(if from > 0 { "\n" } else { "" })?;
                    return end.map_err(anyhow::Error::msg);
                }
            }
            Err(failure)
                if failure.code == FailureCode::Disconnected
                    && (hub::own_tab().is_some() || hub::returns().await) =>
            {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            }
            reply => return print::reply(reply?, false),
        }
    }
}
