//! Carries one connection to a port of a tab.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use janus_protocol::link::calls::Dial;
use janus_protocol::{Failure, Reporter, State, TabId};
use janus_sys::locked;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::hosts::HostClient;
use crate::tab::{Source, Tab};

/// Each may hold a few megabytes that its reader has not taken.
pub const MAX_CONNECTIONS_PER_TAB: usize = 128;
/// A new connection waits this long for a link that is coming back, or for a tab that moves.
const LINK_PATIENCE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Tunnels {
    /// These are the places that each tab has left for connections, while it has any open.
    places: Mutex<HashMap<TabId, Weak<Semaphore>>>,
}

impl Tunnels {
    /// `head` has been read from the connection already. After a failure, nothing has been written.
    pub async fn carry(
        &self,
        tab: &Tab,
        dial: Dial,
        head: &[u8],
        connection: &mut TcpStream,
    ) -> Result<(), Failure> {
        let places = self.places_of(tab.id);
        let _place = places.try_acquire().map_err(|_| {
            Failure::new(format!(
                "{tab} has {MAX_CONNECTIONS_PER_TAB} connections open, and takes no more."
            ))
        })?;
        let host = reach(tab).await?;
        // The first bytes follow the call at once, which saves each connection a round trip.
        let pending = host.begin(dial, &Reporter::silent()).await?;
        let (source, target) = connection.split();
        let carried = host.stream_of(&pending).carry(head.chain(source), target).await;
        if carried.is_err() {
            // A link that has dropped gives no reply, and may have carried half an answer.
            if !host.ended.is_cancelled() {
                pending.reply().await?;
            }
            let _ = connection.set_zero_linger();
        }
        Ok(())
    }

    fn places_of(&self, tab: TabId) -> Arc<Semaphore> {
        let mut all = locked(&self.places);
        all.retain(|_, places| places.strong_count() > 0);
        all.get(&tab).and_then(Weak::upgrade).unwrap_or_else(|| {
            let places = Arc::new(Semaphore::new(MAX_CONNECTIONS_PER_TAB));
            all.insert(tab, Arc::downgrade(&places));
            places
        })
    }
}

async fn reach(tab: &Tab) -> Result<HostClient, Failure> {
    let decided = tab.until(|state| match &state.shown.source {
        Source::Host(host) => Some(Some(host.clone())),
        _ if matches!(state.state(), State::Reconnecting | State::Provisioning) => None,
        _ => Some(None),
    });
    let host = timeout(LINK_PATIENCE, decided).await.ok().flatten();
    host.ok_or_else(|| Failure::new(format!("{tab} is {}.", tab.state())))
}
