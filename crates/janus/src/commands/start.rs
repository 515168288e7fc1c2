//! `janus` alone.

use anyhow::Result;
use janus_protocol::client::Request;

use super::ask;

pub async fn run(relaunch: bool) -> Result<()> {
    match relaunch {
        true => ask(Request::Restore { environment: janus_home::own_environment() }).await?,
        false => ask(Request::Begin { is_restart: false }).await?,
    }
    ask(Request::List).await
}
