//! Connects a stream from the hub to a port of a tab.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_protocol::link::calls::{Dial, Done};
use janus_protocol::stream::Stream;
use janus_sys::network::{Listening, begin_carrying, connect_to_loopback, end_carrying};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;

use super::Watched;
use super::scan::Round;
use crate::link::{Lane, Lanes};

/// Returns once it has connected. The connection then lasts until either end, or the link, ends.
pub async fn dial(tab: Arc<Watched>, call: Dial, stream: Stream, lanes: &Lanes) -> Result<Done> {
    let connection = connect(tab, &call)
        .await
        .with_context(|| format!("Nothing answers on port {}", call.port))?;
    begin_carrying(&connection)?;
    // In the link's own thread, no piece has to wake another.
    let connection = connection.into_std()?;
    let mut connection = lanes.within(Lane::Quick, || TcpStream::from_std(connection))?;
    lanes.get(Lane::Quick).spawn(async move {
        let (source, target) = connection.split();
        if stream.carry(source, target).await.is_ok() {
            end_carrying(&connection);
        }
    });
    Ok(Done {})
}

async fn connect(tab: Arc<Watched>, &Dial { port, is_own, .. }: &Dial) -> Result<TcpStream> {
    let network = tab.subject.network.clone();
    let namespace = network.as_ref().map(|network| network.namespace);
    let find = move || {
        let mut round = Round::new();
        let is_at_port = |socket: &Listening| socket.address.port() == port;
        // Another tab may listen on the same port of the other loopback address.
        let own = tab.look(&mut round).iter().map(|server| server.socket).find(is_at_port);
        let any = || round.listeners(namespace).iter().copied().find(is_at_port);
        if is_own { own } else { own.or_else(any) }
    };
    let target = match spawn_blocking(find).await? {
        Some(socket) => socket.target(),
        None if !is_own && network.is_none() => return Ok(connect_to_loopback(port).await?),
        None => bail!("the tab does not listen there"),
    };
    Ok(match network {
        Some(network) => network.sockets.connect(target).await?,
        None => TcpStream::connect(target).await?,
    })
}
