//! Carries one connection to a port of a tab.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use janus_protocol::link::calls::Dial;
use janus_protocol::{Failure, Reporter, State, TabId};
use janus_sys::locked;
use janus_sys::network::{begin_carrying, end_carrying};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use crate::hosts::HostClient;
use crate::tab::{Source, Tab};

/// Each may hold a few megabytes that its reader has not taken.
pub const MAX_CONNECTIONS_PER_PORT: usize = 128;
/// A new connection waits this long for a link that is coming back, or for a tab that moves.
const LINK_PATIENCE: Duration = Duration::from_secs(15);

/// A client that has sent all it had may be waiting for its answer, or may have gone. Nothing tells
/// the two apart, so such a connection stays until its place is needed.
#[derive(Default)]
struct Place {
    has_client_finished: AtomicBool,
    taken: CancellationToken,
}

/// The oldest comes first.
type Places = Vec<Weak<Place>>;

#[derive(Default)]
pub struct Tunnels(Mutex<HashMap<(TabId, u16), Places>>);

impl Tunnels {
    /// `head` has been read from the connection already. After a failure, nothing has been written.
    pub async fn carry(
        &self,
        tab: &Tab,
        dial: Dial,
        head: &[u8],
        connection: &mut TcpStream,
    ) -> Result<(), Failure> {
        let place = self.take_place(&dial).ok_or_else(|| {
            Failure::new(format!(
                "Port {} of {tab} has {MAX_CONNECTIONS_PER_PORT} connections open. Close some.",
                dial.port
            ))
        })?;
        let host = reach(tab).await?;
        // The first bytes follow the call at once, which saves each connection a round trip.
        let pending = host.begin(dial, &Reporter::silent()).await?;
        let _ = begin_carrying(connection);
        let (source, target) = connection.split();
        let source = InspectReader::new(source, |read: &[u8]| {
            place.has_client_finished.store(read.is_empty(), Ordering::Relaxed);
        });
        let carrying = host.stream_of(&pending).carry(head.chain(source), target);
        match place.taken.run_until_cancelled(carrying).await {
            Some(Ok(())) => end_carrying(connection),
            // A link that has dropped gives no reply, and may have carried half an answer.
            Some(Err(_)) if !host.ended.is_cancelled() => {
                pending.reply().await.inspect_err(|_| end_carrying(connection))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn take_place(&self, &Dial { tab, port, .. }: &Dial) -> Option<Arc<Place>> {
        let mut all = locked(&self.0);
        all.retain(|_, places| {
            places.retain(|place| place.strong_count() > 0);
            !places.is_empty()
        });
        let places = all.entry((tab, port)).or_default();
        if places.len() == MAX_CONNECTIONS_PER_PORT {
            let may_go = |place: &Weak<Place>| {
                place
                    .upgrade()
                    .is_some_and(|place| place.has_client_finished.load(Ordering::Relaxed))
            };
            places.remove(places.iter().position(may_go)?).upgrade()?.taken.cancel();
        }
        let place = Arc::default();
        places.push(Arc::downgrade(&place));
        Some(place)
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
