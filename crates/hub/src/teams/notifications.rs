//! What the hub has to tell a person that belongs to no one tab's state.

use anyhow::Result;
use janus_command::text::age;
use janus_protocol::client::Reply;
use janus_protocol::team::Notification;
use janus_protocol::{MAX_LINE_BYTES, shorten};

use crate::store::Document;
use crate::{Hub, errands};

const KEPT: u32 = 200;

impl Document for Notification {
    const KIND: &str = "notification";
}

pub fn post(hub: &Hub, from: &str, text: &str, command: Option<String>) {
    let mut text = hub.mask.text(text);
    shorten(&mut text, MAX_LINE_BYTES);
    drop(hub.store.insert(
        "",
        &Notification { at: jiff::Timestamp::now(), from: from.into(), text, command },
    ));
    hub.store.keep_newest::<Notification>(KEPT);
    hub.registry.announce();
}

/// Oldest first.
pub async fn all(hub: &Hub) -> Result<Vec<Notification>> {
    Ok(hub
        .store
        .documents(None, KEPT)
        .await?
        .into_iter()
        .map(|(_, notification)| notification)
        .collect())
}

pub async fn list(hub: &Hub) -> Result<Reply> {
    errands::listing(
        &all(hub).await?,
        &["WHEN", "FROM"],
        |Notification { at, from, text, command }| {
            let notes = text
                .lines()
                .map(String::from)
                .chain(command.iter().map(|command| format!("Suggested: janus {command}")));
            (vec![format!("{} ago", age(*at)), from.clone()], notes.collect())
        },
    )
}
