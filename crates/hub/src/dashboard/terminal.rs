//! Joins a page's socket to a tab's terminal.

use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::ws::{Message, WebSocket};
use futures_util::{SinkExt, StreamExt};
use janus_protocol::client::ViewEvent;
use janus_protocol::page::{TerminalEvent, TerminalRequest};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, VIEW_WINDOW};
use tokio::sync::{mpsc, watch};
use tokio::time::{interval, timeout};

use crate::access::Grant;
use crate::api::Hub;
use crate::control::view;

const MAX_QUEUED_INPUTS: usize = 2048;
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// A phone that vanishes must not keep the terminal's size.
const SILENCE_LIMIT: Duration = Duration::from_secs(35);

pub async fn serve(
    hub: &Hub,
    grant: Grant,
    request: TerminalRequest,
    socket: WebSocket,
) -> Result<()> {
    let tab = match request.typing {
        true => grant.type_into(&hub.tabs, &request.label)?,
        false => grant.watch(&hub.tabs, &request.label)?,
    };
    let ((keys_in, keys_out), (output_in, output_out)) =
        (tokio::io::duplex(VIEW_WINDOW), tokio::io::duplex(VIEW_WINDOW));
    let (mut to_page, mut from_page) = socket.split();
    // A browser reads a socket as fast as it fills, so only the page can say when it has kept up.
    let undrawn = watch::Sender::new(0);
    // Keys wait here, so that a long paste never holds up the news that output was drawn.
    let (inputs, mut queued) = mpsc::channel(MAX_QUEUED_INPUTS);
    let up = async {
        loop {
            let input = match timeout(SILENCE_LIMIT, from_page.next())
                .await?
                .context("the page left")??
            {
                Message::Binary(bytes) if bytes.len() <= view::MAX_KEYS_BYTES => {
                    Body::Terminal { stream: 0, bytes }
                }
                Message::Text(text) => match serde_json::from_str(&text)? {
                    TerminalEvent::Resize { size } => Body::control(&ViewEvent::Resize { size }),
                    TerminalEvent::Drawn { bytes } => {
                        undrawn.send_modify(|left: &mut usize| *left = left.saturating_sub(bytes));
                        continue;
                    }
                },
                _ => continue,
            };
            inputs.try_send(input).ok().context("the page typed too far ahead")?;
        }
    };
    let typing = async {
        let mut viewer = Writer::new(keys_out);
        while let Some(input) = queued.recv().await {
            viewer.send(input).await?;
        }
        Ok(())
    };
    let down = async {
        let (mut viewer, mut undrawn_now) = (Reader::new(output_in), undrawn.subscribe());
        let mut pings = interval(PING_INTERVAL);
        loop {
            let next = async {
                undrawn_now.wait_for(|left| *left < VIEW_WINDOW).await?;
                Ok::<_, anyhow::Error>(match viewer.next().await?.context("the view ended")?.body {
                    Body::Terminal { bytes, .. } => {
                        undrawn.send_modify(|left| *left += bytes.len());
                        Message::Binary(bytes)
                    }
                    event => {
                        Message::text(serde_json::to_string(&event.parse::<TerminalEvent>()?)?)
                    }
                })
            };
            let message = tokio::select! {
                message = next => message?,
                _ = pings.tick() => Message::Ping(Default::default()),
            };
            to_page.send(message).await?;
        }
    };
    let (keys, output) = (Reader::new(keys_in), Writer::new(output_out));
    tokio::select! {
        result = view::stay(&hub.tabs, &tab, request.size, view::Role::of(request.typing), keys, output) => result,
        result = up => result,
        result = typing => result,
        result = down => result,
        () = hub.exiting.cancelled() => Ok(()),
    }
}
