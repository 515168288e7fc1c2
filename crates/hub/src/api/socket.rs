//! A person's client on the hub's own socket.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::Either;
use janus_protocol::client::{Call, Reply, Request};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Failure, greeting};
use janus_sys::Stream;
use tokio::time::sleep;

use super::{Caller, Hub, answer};
use crate::control::{listing, view};
use crate::files::courier;

/// A client that has just connected to a hub which is exiting has this long to make its call.
const LAST_CALL: Duration = Duration::from_millis(50);

pub async fn serve(hub: Arc<Hub>, mut stream: Stream) -> Result<()> {
    let version = greeting::exchange(&mut stream).await?;
    let (input, output) = tokio::io::split(stream);
    let (mut reader, mut writer) = (Reader::new(input), Writer::new(output));
    let call: Call = tokio::select! {
        call = reader.message() => call?,
        // `restart` holds a silent connection, by which it learns that this hub has gone.
        () = async { hub.exiting.cancelled().await; sleep(LAST_CALL).await } => return Ok(()),
    };
    ensure!(call.request.is_known_to(version));
    let is_wait = call.request.is_a_wait();
    let reply = match call.request {
        _ if call.secret != hub.secret => Err(Failure::new("That is not this hub's secret.")),
        Request::Watch => {
            hub.ports.previews.listen().unwrap_or_else(janus_sys::log);
            writer.message(&Ok::<_, Failure>(Reply::Done)).await?;
            return tokio::select! {
                result = listing::publish(&hub.tabs, writer) => result,
                _ = reader.next() => Ok(()),
                () = hub.exiting.cancelled() => Ok(()),
            };
        }
        Request::Visit { address, errand } => {
            let visiting = hub.visits.serve(address, errand, reader, writer);
            return hub.exiting.run_until_cancelled(visiting).await.unwrap_or(Ok(()));
        }
        Request::Courier { label, cargo } => {
            let carrying = async {
                let tab = hub.tabs.registry.find(&label)?;
                courier::serve(&hub.tabs, &tab, cargo, &mut reader, &mut writer).await
            };
            let reply = carrying.await.map_err(Failure::from);
            return Ok(writer.message(&reply).await?);
        }
        Request::Attend { label } => {
            let Ok(tab) = hub.tabs.registry.find(&label) else { return Ok(()) };
            let _presence = view::presence(&tab);
            writer.message(&Ok::<_, Failure>(Reply::Done)).await?;
            hub.exiting.run_until_cancelled(reader.next()).await;
            return Ok(());
        }
        Request::Attach { label, size, typing, stays, is_aside } => {
            match hub.tabs.registry.find(&label) {
                Ok(tab) => {
                    writer.message(&Ok::<_, Failure>(Reply::Done)).await?;
                    let role = view::Role::of(typing);
                    let _presence = (!is_aside).then(|| view::presence(&tab));
                    let viewing = match stays {
                        true => {
                            Either::Left(view::stay(&hub.tabs, &tab, size, role, reader, writer))
                        }
                        false => {
                            Either::Right(view::serve(&hub.tabs, &tab, size, role, reader, writer))
                        }
                    };
                    return hub.exiting.run_until_cancelled(viewing).await.unwrap_or(Ok(()));
                }
                Err(error) => Err(error.into()),
            }
        }
        request => tokio::select! {
            reply = answer(&hub, Caller::Person, request) => reply,
            _ = reader.next() => return Ok(()),
            // The client asks the next hub.
            () = hub.exiting.cancelled(), if is_wait => return Ok(()),
        },
    };
    if let Err(error) = writer.message(&reply).await {
        // A reply that does not fit a frame fails its request, and must not look like a lost hub.
        let failure = Failure::new(format!("The hub's reply could not be sent: {error}."));
        writer.message(&Err::<Reply, _>(failure)).await?;
    }
    Ok(())
}
