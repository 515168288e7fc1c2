//! Leads another machine's commands to the hub of this account.

use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::client::Welcome;
use janus_protocol::link::calls::{Done, Door};
use janus_protocol::stream::Stream;
use janus_sys::daemon::connect_silently;
use janus_sys::network::connect_to_loopback;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::program::Host;

pub async fn meet(host: Arc<Host>) -> Result<Welcome> {
    let mut notices = Vec::new();
    let (started, environment) =
        tokio::join!(host.home.start_hub(), host.login.environment(&mut notices));
    Ok(Welcome { secret: started?.1, environment })
}

pub async fn dial(host: Arc<Host>, door: Door, stream: Stream) -> Result<Done> {
    let folder = host.home.hub();
    if let Door::Port(port) = door {
        let connection = connect_to_loopback(port).await?;
        connection.set_nodelay(true)?;
        return Ok(carry(connection, stream));
    }
    let mut connected = connect_silently(&folder).await;
    if connected.is_err() && door == Door::Socket {
        host.home.start_hub().await?;
        connected = connect_silently(&folder).await;
    }
    Ok(carry(connected.context("No hub runs there")?, stream))
}

fn carry(connection: impl AsyncRead + AsyncWrite + Send + 'static, stream: Stream) -> Done {
    let (source, target) = tokio::io::split(connection);
    tokio::spawn(stream.carry(source, target));
    Done {}
}
