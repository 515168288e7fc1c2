//! A person's client on the hub's own socket.

use std::sync::Arc;

use anyhow::{Result, ensure};
use futures_util::future::Either;
use janus_protocol::client::{Call, Reply, Request};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Failure, VERSION, greeting};
use janus_sys::Stream;

use crate::requests::{self, Caller};
use crate::{Hub, listing, viewing};

pub async fn serve(hub: Arc<Hub>, mut stream: Stream) -> Result<()> {
    let version = greeting::exchange(&mut stream).await?;
    let (input, output) = tokio::io::split(stream);
    let (mut reader, mut writer) = (Reader::new(input), Writer::new(output));
    let call: Call = reader.message().await?;
    ensure!(version == VERSION || call.request.never_changes());
    let is_wait = matches!(call.request, Request::Wait { .. });
    let answer = match call.request {
        _ if call.secret != hub.secret => Err(Failure::new("That is not this hub's secret.")),
        Request::Watch => {
            writer.message(&Ok::<_, Failure>(Reply::Done)).await?;
            return tokio::select! {
                result = listing::publish(&hub, writer) => result,
                _ = reader.next() => Ok(()),
                () = hub.exiting.cancelled() => Ok(()),
            };
        }
        Request::Attach { label, size, typing, stays } => match hub.registry.find(&label) {
            Ok(tab) => {
                writer.message(&Ok::<_, Failure>(Reply::Done)).await?;
                let _presence = viewing::presence(&tab);
                let viewing = match stays {
                    true => Either::Left(viewing::stay(&tab, size, typing, reader, writer)),
                    false => Either::Right(viewing::serve(&tab, size, typing, reader, writer)),
                };
                return hub.exiting.run_until_cancelled(viewing).await.unwrap_or(Ok(()));
            }
            Err(error) => Err(error.into()),
        },
        request => tokio::select! {
            answer = requests::answer(&hub, Caller::Person, request) => answer,
            _ = reader.next() => return Ok(()),
            // The client asks the next hub.
            () = hub.exiting.cancelled(), if is_wait => return Ok(()),
        },
    };
    Ok(writer.message(&answer).await?)
}
