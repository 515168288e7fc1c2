//! Commands from the page, as far as its link allows them.

use std::sync::Arc;

use anyhow::Result;
use janus_command::{Command, text};
use janus_protocol::client::{Reply, Request};
use janus_protocol::page::Answer;
use janus_protocol::team::TeamRequest;

use crate::access::Grant;
use crate::api::command_line::{self, Surroundings};
use crate::api::{Caller, Hub};

pub async fn run(
    hub: &Arc<Hub>,
    grant: Grant,
    command: Command,
    current: Option<String>,
) -> Result<Answer> {
    match &command {
        Command::Send { label, .. }
        | Command::Ask {
            request:
                Request::Answer { label, .. }
                | Request::Interrupt { label }
                | Request::Dismiss { label, .. }
                | Request::Keys { label, .. }
                | Request::ClearQueue { label },
            ..
        } => drop(grant.type_into(&hub.tabs, label)?),
        Command::Team { request: TeamRequest::Acp { label: Some(label), .. }, .. } => {
            drop(grant.type_into(&hub.tabs, label)?)
        }
        _ => grant.manage()?,
    }
    let is_capture = matches!(command, Command::Ask { request: Request::Capture { .. }, .. });
    Ok(
        match command_line::run(
            hub,
            command,
            Surroundings { caller: Caller::Person, current, origin: None },
        )
        .await?
        {
            Reply::Open { label, typing } => Answer::Open { label, typing },
            Reply::Answering { label, .. } => Answer::Chat { label },
            Reply::Text { text: path } if is_capture => {
                Answer::Capture { text: tokio::fs::read_to_string(&path).await?, path }
            }
            reply => Answer::Text { text: text::reply(reply, false)?.0 },
        },
    )
}
