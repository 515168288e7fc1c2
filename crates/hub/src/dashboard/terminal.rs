//! Joins a page's socket to a tab's terminal.

use anyhow::{Context, Result};
use axum::extract::ws::{Message, WebSocket};
use futures_util::{SinkExt, StreamExt};
use janus_protocol::client::ViewEvent;
use janus_protocol::page::{Seat, TerminalEvent};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, VIEW_WINDOW};
use tokio::sync::watch;

use super::links::Grant;
use crate::{Hub, viewing};

pub async fn serve(hub: &Hub, grant: Grant, seat: Seat, socket: WebSocket) -> Result<()> {
    let tab = match seat.typing {
        true => grant.type_into(hub, &seat.label)?,
        false => grant.watch(hub, &seat.label)?,
    };
    let ((keys_in, keys_out), (output_in, output_out)) =
        (tokio::io::duplex(VIEW_WINDOW), tokio::io::duplex(VIEW_WINDOW));
    let (mut to_page, mut from_page) = socket.split();
    // A browser reads a socket as fast as it fills, so only the page can say when it has kept up.
    let undrawn = watch::Sender::new(0);
    let up = async {
        let mut viewer = Writer::new(keys_out);
        loop {
            match from_page.next().await.context("the page left")?? {
                Message::Binary(bytes) => viewer.send(Body::Terminal { stream: 0, bytes }).await?,
                Message::Text(text) => match serde_json::from_str(&text)? {
                    TerminalEvent::Resize { size } => {
                        viewer.message(&ViewEvent::Resize { size }).await?
                    }
                    TerminalEvent::Drawn { bytes } => {
                        undrawn.send_modify(|left: &mut usize| *left = left.saturating_sub(bytes))
                    }
                },
                _ => {}
            }
        }
    };
    let down = async {
        let (mut viewer, mut undrawn_now) = (Reader::new(output_in), undrawn.subscribe());
        loop {
            undrawn_now.wait_for(|left| *left < VIEW_WINDOW).await?;
            let message = match viewer.next().await?.context("the view ended")?.body {
                Body::Terminal { bytes, .. } => {
                    undrawn.send_modify(|left| *left += bytes.len());
                    Message::Binary(bytes)
                }
                event => Message::text(serde_json::to_string(&event.parse::<TerminalEvent>()?)?),
            };
            to_page.send(message).await?;
        }
    };
    let (keys, output) = (Reader::new(keys_in), Writer::new(output_out));
    tokio::select! {
        result = viewing::serve_page(&tab, seat.size, seat.typing, keys, output) => result,
        result = up => result,
        result = down => result,
        _ = tab.until(|state| state.closed.is_some().then_some(())) => Ok(()),
    }
}
