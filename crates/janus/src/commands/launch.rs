//! `harness` and `agent`.

use anyhow::Result;
use janus_protocol::client::{Launch, LaunchTab};

use super::{attach, is_at_terminal};
use crate::{hub, print};

pub async fn run(launch: Launch, project: Option<String>, detached: bool) -> Result<()> {
    let origin = hub::origin(project.as_deref())?;
    let label = hub::query(LaunchTab { launch: Box::new(launch), origin }).await?.label;
    if !detached && is_at_terminal() && hub::own_tab().is_none() {
        return attach::run(&label, true).await;
    }
    print::text(&label)
}
