//! The commands by which agents work together. Only `acp` does more than print the reply.

use anyhow::{Result, bail};
use janus_protocol::client::Reply;
use janus_protocol::team::{AcpOrder, TeamRequest};

use crate::{hub, print};

pub async fn run(request: TeamRequest, joined_as: Option<String>, json: bool) -> Result<()> {
    let label = if let TeamRequest::Acp { label, .. } = &request { label.clone() } else { None };
    let turn = match hub::ask_team(request, joined_as).await? {
        Reply::Acp(reply) => hub::AcpTurn::new(label.clone(), reply.turn),
        reply => return print::reply(reply, json),
    };
    tokio::select! {
        result = stream(turn) => result,
        _ = tokio::signal::ctrl_c() => {
            hub::ask_team(TeamRequest::Acp { label, order: AcpOrder::Cancel }, None).await?;
            bail!("Interrupted")
        }
    }
}

async fn stream(mut turn: hub::AcpTurn) -> Result<()> {
    let mut line_end = "";
    loop {
        match turn.next().await {
            Ok(Some(text)) => print::part(&text).map(|()| line_end = "\n")?,
            ended => return print::part(line_end).and(ended.map(drop)),
        }
    }
}
