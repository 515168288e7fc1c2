//! Carries a pack or a parcel between a tab's host and the hub of a machine that has its project.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use janus_protocol::client::Cargo;
use janus_protocol::files::Root;
use janus_protocol::link::Receiver;
use janus_protocol::link::calls::{Pack, Unpack};
use janus_protocol::stream::Stream;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, Failure, Step};
use serde_json::{Value, to_value};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{push, reach};
use crate::tab::{Tab, Tabs};

/// Returns the reply, which is to follow the bytes.
pub async fn serve(
    tabs: &Arc<Tabs>,
    tab: &Tab,
    cargo: Cargo,
    reader: &mut Reader<impl AsyncRead + Unpin>,
    writer: &mut Writer<impl AsyncWrite + Unpin>,
) -> Result<Value> {
    Ok(match (cargo, reach(tabs, tab).await?) {
        (Cargo::Nothing, _) => to_value(push::manifest(tabs, tab).await?)?,
        (Cargo::Pack { project, message }, (host, root)) => {
            let packing = tab.with_progress(Step::Reading, async |progress| {
                let passing = async |stream: &mut Stream| pass_on(stream, writer).await;
                host.call_with_stream(Pack { root, project, message }, progress, passing).await
            });
            to_value(packing.await?.0)?
        }
        (Cargo::Parcel, (host, Root::Workspace { id })) => {
            let unpack = Unpack { receiver: Receiver::Workspace { id } };
            let unpacking = tab.with_progress(Step::Sending, async |progress| {
                let passing = async |stream: &mut Stream| {
                    while let Some(bytes) = next_piece(reader).await? {
                        stream.write(bytes).await?;
                    }
                    stream.finish();
                    Ok(())
                };
                host.call_with_stream(unpack, progress, passing).await
            });
            to_value(unpacking.await?.0)?
        }
        (Cargo::Parcel, _) => bail!("{tab} has no workspace."),
    })
}

pub async fn pass_on(
    stream: &mut Stream,
    writer: &mut Writer<impl AsyncWrite + Unpin>,
) -> Result<()> {
    while let Some(bytes) = stream.read().await? {
        writer.send(Body::Terminal { stream: 0, bytes }).await?;
    }
    Ok(writer.send(Body::Terminal { stream: 0, bytes: Bytes::new() }).await?)
}

/// Returns `None` after the last piece. A reply that comes before that is a failure.
pub async fn next_piece(reader: &mut Reader<impl AsyncRead + Unpin>) -> Result<Option<Bytes>> {
    match reader.next().await?.context("The link dropped. Try again.")?.body {
        Body::Terminal { bytes, .. } => Ok(Some(bytes).filter(|bytes| !bytes.is_empty())),
        reply => Err(reply
            .parse::<Result<(), Failure>>()?
            .err()
            .context("A transfer was cut short.")?
            .into()),
    }
}
