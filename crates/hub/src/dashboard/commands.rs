//! Commands from the page, as far as its link allows them.

use std::sync::Arc;

use anyhow::Result;
use janus_command::{Command, text};
use janus_protocol::client::{Reply, Request};
use janus_protocol::page::Answer;
use janus_protocol::team::TeamRequest;

use super::links::Grant;
use crate::Hub;
use crate::line::{self, Surroundings};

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
                | Request::Keys { label, .. }
                | Request::ClearQueue { label },
            ..
        } => drop(grant.type_into(hub, label)?),
        Command::Team { request: TeamRequest::Acp { label: Some(label), .. }, .. } => {
            drop(grant.type_into(hub, label)?)
        }
        _ => grant.manage()?,
    }
    let is_capture = matches!(command, Command::Ask { request: Request::Capture { .. }, .. });
    Ok(match line::run(hub, command, Surroundings { current, origin: None }).await? {
        Reply::Open { label, typing } => Answer::Open { label, typing },
        Reply::Answering { label, .. } => Answer::Chat { label },
        Reply::Text { text: path } if is_capture => {
            Answer::Capture { text: std::fs::read_to_string(&path)?, path }
        }
        reply => Answer::Text { text: text::reply(reply, false)?.0 },
    })
}
