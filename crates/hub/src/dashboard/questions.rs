//! A page's questions. Each is checked against its link's grant here, whatever the page shows.

use std::io::SeekFrom;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use axum::extract::ws::{Message, WebSocket};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use janus_home::Setting;
use janus_protocol::Failure;
use janus_protocol::files::{FileAnswer, FileAsk};
use janus_protocol::link::calls::{Locate, Whereabouts};
use janus_protocol::page::{Answer, Ask, News, Question};
use janus_sys::locked;
use tokio::fs::File;
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio::sync::mpsc;

use super::{commands, overview, settings};
use crate::access::Grant;
use crate::api::{Hub, connections, suggestions};
use crate::control::parse_line;
use crate::files;
use crate::notify::web_push;
use crate::tab::{Tab, Tabs, Visitor};

const MAX_OPEN_QUESTIONS: usize = 64;
const RECORDING_PAGE_BYTES: u64 = 4 << 20;

pub async fn serve(hub: &Arc<Hub>, grant: Grant, socket: WebSocket) -> Result<()> {
    let (mut to_page, from_page) = socket.split();
    let (news, mut outbox) = mpsc::channel(1);
    let visitors = Mutex::default();
    let questions =
        from_page.err_into().try_for_each_concurrent(MAX_OPEN_QUESTIONS, |message| async {
            let Message::Text(text) = message else { return Ok(()) };
            let Question { id, ask } = serde_json::from_str(&text)?;
            let answer = answer(hub, grant, &visitors, ask).await;
            let answer = answer
                .unwrap_or_else(|error| Answer::Failed { message: Failure::from(error).message });
            Ok(news.send(serde_json::to_string(&News::Answer { id, answer })?).await?)
        });
    let sending = async {
        while let Some(text) = outbox.recv().await {
            to_page.send(Message::text(text)).await?;
        }
        Ok(())
    };
    tokio::select! {
        result = questions => return result,
        result = sending => return result,
        result = overview::publish(hub, grant, &news) => return result,
        () = hub.exiting.cancelled() => {}
    }
    if hub.stopped.is_cancelled() {
        for last in overview::farewell(hub, grant).await? {
            to_page.send(Message::text(serde_json::to_string(&last)?)).await?;
        }
    }
    Ok(())
}

/// `visitors` stand for the person at the tabs that this page shows.
async fn answer(
    hub: &Arc<Hub>,
    grant: Grant,
    visitors: &Mutex<Vec<Visitor>>,
    ask: Ask,
) -> Result<Answer> {
    let watch = |label: &str| grant.watch(&hub.tabs, label);
    Ok(match ask {
        Ask::Ping => Answer::Done,
        Ask::Line { line, current } => {
            grant.manage()?;
            commands::run(hub, grant, parse_line(&hub.tabs, &line, current.as_deref())?, current)
                .await?
        }
        Ask::Words { words, current } => {
            let command =
                janus_command::parse_at(&words, current.as_deref()).map_err(anyhow::Error::msg)?;
            commands::run(hub, grant, command, current).await?
        }
        Ask::Complete { line } => {
            grant.manage()?;
            Answer::Completions { lines: suggestions::complete(&hub.tabs, &line).await? }
        }
        Ask::Suggestions => {
            grant.manage()?;
            suggestions::for_launch(&hub.tabs, hub.access.folder().await).await?
        }
        Ask::Feed { label, after } => {
            let (entries, revision) = hub.tabs.store.feed_changes(watch(&label)?.id, after).await?;
            Answer::Feed { entries, revision }
        }
        Ask::LastReply { label } => {
            Answer::Text { text: hub.tabs.store.last_reply(watch(&label)?.id).await? }
        }
        Ask::Queue { label } => {
            Answer::Queue { messages: hub.tabs.store.messages(watch(&label)?.id).await? }
        }
        Ask::Whereabouts { label } => whereabouts(&*watch(&label)?).await?,
        Ask::Connections { label } => {
            grant.manage()?;
            Answer::Connections { connections: connections::list(hub, Some(&label))? }
        }
        Ask::Seen { label } => {
            grant.type_into(&hub.tabs, &label)?.mark_read();
            Answer::Done
        }
        Ask::PasteImage { label, kind, base64 } => {
            let tab = grant.type_into(&hub.tabs, &label)?;
            Answer::Text {
                text: files::paste_image(&tab, kind, &BASE64_STANDARD.decode(base64)?).await?,
            }
        }
        Ask::Recording { label, offset } => recording(&hub.tabs, &*watch(&label)?, offset).await?,
        Ask::Files { label, ask } => {
            grant.manage()?;
            Answer::Files { answer: files::ask(&hub.tabs, &*watch(&label)?, ask).await? }
        }
        Ask::ReadFile { label, path } => {
            grant.manage()?;
            let (content, version) = files::read(&hub.tabs, &*watch(&label)?, path).await?;
            Answer::File { base64: BASE64_STANDARD.encode(content), version }
        }
        Ask::SaveFile { label, path, version, base64 } => {
            grant.manage()?;
            let (tab, content) = (watch(&label)?, BASE64_STANDARD.decode(base64)?);
            let outcome = files::save(&hub.tabs, &tab, path, version, &content).await?;
            tab.stir();
            Answer::Saved { outcome }
        }
        Ask::OpenExternally { label, path } => {
            grant.manage()?;
            open_externally(hub, &*watch(&label)?, path).await?
        }
        Ask::Search { text } => {
            grant.manage()?;
            Answer::Found { matches: hub.tabs.store.search(&text, None).await?.matches }
        }
        Ask::Attend { tabs } => {
            // Whoever only watches could not answer, and must not keep the owner from being called.
            let own = tabs.iter().filter_map(|label| grant.type_into(&hub.tabs, label).ok());
            *locked(visitors) = own.map(|tab| tab.attention.visit()).collect();
            Answer::Done
        }
        Ask::Settings => settings::read(hub, grant).await?,
        Ask::RestoreOnStart { is_on } => {
            settings::change(hub, grant, &[Setting::RestoreOnStart(is_on)]).await?;
            Answer::Done
        }
        Ask::SetNotify { ntfy, command, with_text } => {
            let changes = [
                Setting::Ntfy(ntfy.as_deref()),
                Setting::NotifyCommand(&command),
                Setting::NotifyText(with_text),
            ];
            settings::change(hub, grant, &changes).await?
        }
        Ask::Subscribe { subscription } => {
            grant.manage()?;
            web_push::subscribe(&hub.access, subscription).await?;
            settings::read(hub, grant).await?
        }
        Ask::Unsubscribe { endpoint } => {
            grant.manage()?;
            web_push::unsubscribe(&hub.access, &endpoint).await?;
            settings::read(hub, grant).await?
        }
    })
}

async fn open_externally(hub: &Arc<Hub>, tab: &Tab, path: String) -> Result<Answer> {
    let (is_local, environment) =
        tab.read(|state| (state.record.placement.is_local(), state.environment.clone()));
    ensure!(is_local, "An outside program could not send its changes back to another machine.");
    let FileAnswer::Located { path } = files::ask(&hub.tabs, tab, FileAsk::Locate { path }).await?
    else {
        bail!("The host named no path.")
    };
    // The hub's own environment names no display.
    let desktop =
        hub.access.desktop().await.or(environment).unwrap_or_else(janus_sys::own_environment);
    janus_sys::open_on_desktop(path.as_ref(), &desktop).map(|()| Answer::Done)
}

async fn whereabouts(tab: &Tab) -> Result<Answer> {
    let Whereabouts { folder, branch } = match tab.client() {
        Some(host) => host.call(Locate { tab: tab.id }).await?,
        None => Whereabouts::default(),
    };
    Ok(Answer::Whereabouts { folder, branch })
}

async fn recording(tabs: &Tabs, tab: &Tab, offset: u64) -> Result<Answer> {
    let path = tabs.recorder.path(&tab.read(|state| state.record.recording.clone()));
    let mut file = File::open(path).await.with_context(|| format!("{tab} has no recording"))?;
    file.seek(SeekFrom::Start(offset)).await?;
    let mut bytes = Vec::new();
    file.take(RECORDING_PAGE_BYTES).read_to_end(&mut bytes).await?;
    bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    Ok(Answer::Recording { next: offset + bytes.len() as u64, text: String::from_utf8(bytes)? })
}
