//! `events`.

use anyhow::Result;
use janus_protocol::client::ReadEvents;

use crate::{hub, print};

pub async fn run() -> Result<()> {
    let mut after = None;
    loop {
        let news = hub::outlasting(async || hub::query(ReadEvents { after }).await).await?;
        if news.missed {
            eprintln!("Some events were missed. `janus list --json` shows how things stand.");
        }
        for event in news.events {
            print::text(&serde_json::to_string(&event)?)?;
        }
        after = Some(news.last);
    }
}
