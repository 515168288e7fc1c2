//! What the hub has to tell a person that belongs to no one tab's state.

use anyhow::Result;
use janus_command::text::age;
use janus_protocol::client::Reply;
use janus_protocol::team::Notification;
use janus_protocol::{MAX_LINE_BYTES, shorten};

use crate::control::table;
use crate::store::Document;
use crate::tab::Tabs;

const KEPT: u32 = 200;

impl Document for Notification {
    const KIND: &str = "notification";
}

pub fn post(tabs: &Tabs, from: &str, text: &str, command: Option<String>) {
    let mut text = tabs.mask.text(text);
    shorten(&mut text, MAX_LINE_BYTES);
    let notification =
        Notification { at: jiff::Timestamp::now(), from: from.into(), text, command };
    tabs.store.append("", &notification);
    tabs.store.keep_newest::<Notification>("", "TRUE", KEPT);
    tabs.registry.announce();
}

/// Takes back the notifications that offer this command.
pub fn withdraw(tabs: &Tabs, command: String) {
    tabs.store.remove_those_with::<Notification>("command", command);
    tabs.registry.announce();
}

/// Posts the text unless it is already there.
pub async fn post_once(tabs: &Tabs, from: &str, text: &str) {
    if all(tabs).await.unwrap_or_default().iter().all(|earlier| earlier.text != text) {
        post(tabs, from, text, None);
    }
}

/// Returns them oldest first.
pub async fn all(tabs: &Tabs) -> Result<Vec<Notification>> {
    Ok(tabs
        .store
        .documents(None, KEPT)
        .await?
        .into_iter()
        .map(|(_, notification)| notification)
        .collect())
}

pub async fn list(tabs: &Tabs) -> Result<Reply> {
    table(&all(tabs).await?, &["WHEN", "FROM"], |Notification { at, from, text, command }| {
        let notes = text
            .lines()
            .map(String::from)
            .chain(command.iter().map(|command| format!("Suggested: janus {command}")));
        (vec![format!("{} ago", age(*at)), from.clone()], notes.collect())
    })
}
