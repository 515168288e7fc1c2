//! Ports of this machine that lead to the same ports of the other hub's.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_protocol::client::{Reply, Request};
use janus_protocol::link::calls::Door;
use janus_sys::network::{begin_carrying, end_carrying};
use janus_sys::{locked, serve_up_to};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::Visit;
use super::courier::Courier;
use crate::hosts::Link;
use crate::ports::LoopbackListener;

const MAX_TUNNELS: usize = 64;
const MAX_CONNECTIONS_PER_TUNNEL: usize = 256;
/// A hub that is restarting is asked again after this long.
const RETRY: Duration = Duration::from_secs(2);

impl Visit {
    pub(super) fn tunnel(self: &Arc<Self>, port: u16) -> Result<Reply> {
        if let Some(listener) = self.listen(port)? {
            self.serve(listener, std::future::pending());
        }
        Ok(Reply::Done)
    }

    /// The tunnel lasts only as long as the forward, since the other machine's port might otherwise
    /// be some service's.
    pub(super) async fn forward(
        self: &Arc<Self>,
        label: String,
        port: u16,
        local: u16,
    ) -> Result<Reply> {
        let listener = self.listen(local)?;
        let courier = Courier::ask(self, Request::Forward { label, port, local }).await?;
        let machine = self.stopover.tab.placement().machine().unwrap_or_default().to_owned();
        let reply = courier.reply().await.with_context(|| format!("On {machine}"))?;
        if let Some(listener) = listener {
            self.serve(listener, self.clone().end_of_forward(local));
        }
        Ok(reply)
    }

    async fn end_of_forward(self: Arc<Self>, local: u16) {
        let ask = async || {
            Courier::ask(&self, Request::AwaitForwardEnd { local }).await?.answer::<Reply>().await
        };
        while ask().await.is_err() {
            tokio::time::sleep(RETRY).await;
            self.stopover.session.until(|link| matches!(link, Link::Up(_))).await;
        }
    }

    /// Returns `None` if the port leads there already.
    fn listen(&self, port: u16) -> Result<Option<LoopbackListener>> {
        let tunnels = locked(&self.tunnels);
        if tunnels.contains_key(&port) {
            return Ok(None);
        }
        ensure!(tunnels.len() < MAX_TUNNELS, "{MAX_TUNNELS} ports lead there already.");
        let listener = LoopbackListener::bind(port);
        Ok(Some(listener.with_context(|| format!("Cannot listen on port {port} of this machine"))?))
    }

    fn serve(
        self: &Arc<Self>,
        listener: LoopbackListener,
        end: impl Future<Output = ()> + Send + 'static,
    ) {
        let (visit, port) = (self.clone(), listener.port);
        let serving = async move {
            let carry = |connection| visit.clone().carry_to_port(port, connection);
            tokio::select! {
                () = serve_up_to(MAX_CONNECTIONS_PER_TUNNEL, || listener.accept(), carry) => {}
                () = end => {}
            }
            locked(&visit.tunnels).remove(&port);
        };
        locked(&self.tunnels).insert(port, AbortOnDropHandle::new(tokio::spawn(serving)));
    }

    async fn carry_to_port(
        self: Arc<Self>,
        port: u16,
        mut connection: TcpStream,
    ) -> std::io::Result<()> {
        let _user = self.users.subscribe();
        self.users.send_replace(());
        begin_carrying(&connection)?;
        let (source, target) = connection.split();
        self.carry(Door::Port(port), source, target).await.map_err(std::io::Error::other)?;
        end_carrying(&connection);
        Ok(())
    }
}
