//! `harness` and `agent`.

use anyhow::Result;
use janus_protocol::client::{Launch, Reply, Request};

use super::{attach, is_at_terminal};
use crate::{hub, print};

pub async fn run(launch: Launch, project: Option<String>, detached: bool) -> Result<()> {
    let request =
        Request::Launch { launch: Box::new(launch), origin: hub::origin(project.as_deref())? };
    match hub::ask(request).await? {
        Reply::Launched { label } if !detached && is_at_terminal() && hub::own_tab().is_none() => {
            attach::run(&label, true).await
        }
        reply => print::reply(reply, false),
    }
}
