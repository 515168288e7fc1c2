//! What the page's Settings show and change. It is read from the files each time.

use anyhow::Result;
use janus_home::Setting;
use janus_protocol::page::{Answer, Device, PageSettings};

use crate::access::Grant;
use crate::api::Hub;
use crate::notify::web_push;

pub async fn read(hub: &Hub, grant: Grant) -> Result<Answer> {
    grant.manage()?;
    let file = hub.tabs.home.settings()?;
    let subscriptions = hub.access.push().await.subscriptions.into_iter();
    let settings = PageSettings {
        restore_on_start: file.restore.on_start,
        ntfy: file.notify.ntfy,
        command: file.notify.command,
        with_text: file.notify.text,
        push_key: web_push::public_key(&hub.access).await?,
        devices: subscriptions
            .map(|each| Device { endpoint: each.endpoint, name: each.name })
            .collect(),
        phone_link: hub.access.outside_link(grant).await?,
    };
    Ok(Answer::Settings { settings })
}

pub async fn change(hub: &Hub, grant: Grant, changes: &[Setting<'_>]) -> Result<Answer> {
    grant.manage()?;
    hub.tabs.home.change_settings(changes)?;
    hub.tabs.registry.announce();
    read(hub, grant).await
}
