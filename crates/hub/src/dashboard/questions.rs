//! A page's questions. Each is checked against its link's grant here, whatever the page shows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use axum::extract::ws::{Message, WebSocket};
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use janus_protocol::SendId;
use janus_protocol::files::{FileAnswer, FileAsk};
use janus_protocol::link::{HostReply, HostRequest, ImagePart};
use janus_protocol::page::{Answer, Ask, ImageKind, MAX_IMAGE_BYTES, News, Question};
use tokio::sync::mpsc;

use super::links::Grant;
use super::{commands, overview};
use crate::tab::{Body, Tab};
use crate::{Hub, connections, results, suggestions};

const MAX_OPEN_QUESTIONS: usize = 64;
/// Small enough that keys and pings pass between two parts on a slow link.
const IMAGE_PART_CHARS: usize = 128 << 10;
const RECORDING_PAGE_BYTES: u64 = 4 << 20;

pub async fn serve(hub: &Arc<Hub>, grant: Grant, socket: WebSocket) -> Result<()> {
    let (mut to_page, from_page) = socket.split();
    let (news, mut outbox) = mpsc::channel(1);
    let questions =
        from_page.err_into().try_for_each_concurrent(MAX_OPEN_QUESTIONS, |message| async {
            let Message::Text(text) = message else { return Ok(()) };
            let Question { id, ask } = serde_json::from_str(&text)?;
            let answer = answer(hub, grant, ask).await;
            let answer =
                answer.unwrap_or_else(|error| Answer::Failed { message: format!("{error:#}") });
            Ok(news.send(serde_json::to_string(&News::Answer { id, answer })?).await?)
        });
    let sending = async {
        while let Some(text) = outbox.recv().await {
            to_page.send(Message::text(text)).await?;
        }
        Ok(())
    };
    tokio::select! {
        result = questions => result,
        result = sending => result,
        result = overview::publish(hub, grant, &news) => result,
    }
}

async fn answer(hub: &Arc<Hub>, grant: Grant, ask: Ask) -> Result<Answer> {
    let watch = |label: &str| grant.watch(hub, label);
    Ok(match ask {
        Ask::Ping => Answer::Done,
        Ask::Line { line, current } => {
            grant.manage()?;
            commands::run(hub, grant, crate::line::parse(hub, &line, current.as_deref())?, current)
                .await?
        }
        Ask::Words { words, current } => {
            let command =
                janus_command::parse_at(&words, current.as_deref()).map_err(anyhow::Error::msg)?;
            commands::run(hub, grant, command, current).await?
        }
        Ask::Complete { line } => {
            grant.manage()?;
            Answer::Completions { lines: suggestions::complete(hub, &line).await? }
        }
        Ask::Suggestions => {
            grant.manage()?;
            suggestions::for_launch(hub).await?
        }
        Ask::Feed { label, after } => {
            let (entries, revision) = hub.store.feed_changes(watch(&label)?.id, after).await?;
            Answer::Feed { entries, revision }
        }
        Ask::LastReply { label } => {
            Answer::Text { text: hub.store.last_reply(watch(&label)?.id).await? }
        }
        Ask::Queue { label } => {
            Answer::Queue { messages: hub.store.messages(watch(&label)?.id).await? }
        }
        Ask::Whereabouts { label } => whereabouts(&*watch(&label)?).await?,
        Ask::Connections { label } => {
            grant.manage()?;
            Answer::Connections { connections: connections::list(hub, Some(&label))? }
        }
        Ask::Seen { label } => {
            grant.type_into(hub, &label)?.mark_read();
            Answer::Done
        }
        Ask::PasteImage { label, kind, base64 } => {
            paste_image(&*grant.type_into(hub, &label)?, kind, &base64).await?
        }
        Ask::Recording { label, offset } => recording(hub, &*watch(&label)?, offset)?,
        Ask::Files { label, ask } => {
            grant.manage()?;
            Answer::Files { answer: results::ask(hub, &*watch(&label)?, ask).await? }
        }
        Ask::OpenExternally { label, path } => {
            grant.manage()?;
            open_externally(hub, &*watch(&label)?, path).await?
        }
        Ask::RestoreOnStart { is_on } => {
            grant.manage()?;
            hub.home.change_setting(janus_home::Setting::RestoreOnStart(is_on))?;
            hub.registry.announce();
            Answer::Done
        }
    })
}

async fn open_externally(hub: &Arc<Hub>, tab: &Tab, path: String) -> Result<Answer> {
    let (is_local, environment) =
        tab.read(|state| (state.record.address.is_none(), state.environment.clone()));
    ensure!(is_local, "An outside program could not send its changes back to another machine.");
    let FileAnswer::Located { path } = results::ask(hub, tab, FileAsk::Locate { path }).await?
    else {
        bail!(HostReply::UNEXPECTED)
    };
    // The hub's own environment names no display.
    let desktop =
        super::desktop(hub).await.or(environment).unwrap_or_else(janus_sys::own_environment);
    janus_sys::open_on_desktop(path.as_ref(), &desktop).map(|()| Answer::Done)
}

async fn whereabouts(tab: &Tab) -> Result<Answer> {
    let Body::Hosted(host) = tab.body() else {
        return Ok(Answer::Whereabouts { folder: None, branch: None });
    };
    match host.request(HostRequest::Whereabouts { tab: tab.id }).await? {
        HostReply::Whereabouts { folder, branch } => Ok(Answer::Whereabouts { folder, branch }),
        other => Err(other.unexpected().into()),
    }
}

/// Returns the image's path on the tab's machine.
async fn paste_image(tab: &Tab, kind: ImageKind, base64: &str) -> Result<Answer> {
    ensure!(
        base64.len() <= MAX_IMAGE_BYTES.div_ceil(3) * 4,
        "The image is over the limit of {} MiB.",
        MAX_IMAGE_BYTES >> 20
    );
    let Body::Hosted(host) = tab.body() else {
        bail!("{} is {}, so it takes no image.", tab.label, tab.read(|state| state.status.state));
    };
    let (id, mut stored) = (SendId::random(), None);
    for part in base64.as_bytes().chunks(IMAGE_PART_CHARS) {
        let part = ImagePart { tab: tab.id, id, kind, base64: str::from_utf8(part)?.into() };
        match host.request(HostRequest::AppendImage(part)).await? {
            HostReply::Image { path } => stored = Some(path),
            other => bail!(other.unexpected()),
        }
    }
    Ok(Answer::Text { text: janus_protocol::plain_line(&stored.context("The image is empty.")?) })
}

fn recording(hub: &Hub, tab: &Tab, offset: u64) -> Result<Answer> {
    let path = hub.recorder.path(&tab.read(|state| state.record.recording_name()));
    let mut file = File::open(path).with_context(|| format!("{} has no recording", tab.label))?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.take(RECORDING_PAGE_BYTES).read_to_end(&mut bytes)?;
    bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    Ok(Answer::Recording { next: offset + bytes.len() as u64, text: String::from_utf8(bytes)? })
}
