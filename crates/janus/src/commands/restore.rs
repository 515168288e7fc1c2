//! `restore`.

use anyhow::Result;
use janus_protocol::client::{Reply, Request};

use crate::{hub, print};

pub async fn run() -> Result<()> {
    let reply = hub::ask(Request::Restore { environment: hub::environment() }).await?;
    if matches!(&reply, Reply::Report { done, problems } if done.is_empty() && problems.is_empty())
    {
        // Not on the output, which has a line for each restored tab.
        eprintln!("Nothing to restore. `janus wake <tab>` opens a tab that sleeps or has ended.");
    }
    print::reply(reply, false)
}
