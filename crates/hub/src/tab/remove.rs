//! Takes a tab off its host, for a sleep, a stop or a close.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::link::calls::{Close, End, TakePicture};
use janus_protocol::{Failure, FailureCode};

use super::driver::Outcome;
use super::{Event, Tab, Tabs, close, feed, queue};
use crate::hosts::{HostClient, Pane, Session};

pub async fn run(tabs: &Arc<Tabs>, tab: &Arc<Tab>) -> Outcome {
    if tab.is_closing() {
        return close::remove(tabs, tab).await;
    }
    let session = tabs.session_of(tab);
    let removed = insist(&session, |host| async move {
        // This comes before the end, while the program still has its screen and its folder.
        keep_picture(tabs, tab, &host, true).await;
        end_and_close(tabs, tab, &host).await
    });
    match removed.await.flatten() {
        Ok(()) => Event::Removed.into(),
        Err(error) => error.into(),
    }
}

/// Asks on one link after another, until one carries the answer. The outer error means that the
/// session is over.
pub async fn insist<T, F>(session: &Session, ask: impl Fn(HostClient) -> F) -> Result<Result<T>>
where
    F: Future<Output = Result<T>>,
{
    loop {
        match ask(session.connected().await?).await.map_err(Failure::from) {
            Err(failure) if failure.code == FailureCode::Disconnected => {}
            answer => return Ok(answer.map_err(Into::into)),
        }
    }
}

/// A CLI writes the last of its transcript as it ends, so that is read between the two steps.
pub async fn end_and_close(tabs: &Tabs, tab: &Tab, host: &HostClient) -> Result<()> {
    // If the processes cannot be ended, the reply to the second step says so too.
    let _ = host.call(End { tab: tab.id }).await;
    queue::collect_outcomes(tabs, tab, host).await?;
    feed::catch_up(tabs, tab, host).await;
    host.call(Close { tab: tab.id }).await?;
    Ok(())
}

pub async fn keep_picture(tabs: &Tabs, tab: &Tab, host: &HostClient, history: bool) {
    let Ok(mut picture) = host.call(TakePicture { tab: tab.id, history }).await else { return };
    let pane = Pane::of(Some(&picture));
    picture.sequences = pane.read(|screen| screen.picture(history, |text| tabs.mask.text(text)));
    tab.change(|state| {
        // A program that has ended has no folder, so the last known one stays.
        let earlier_folder = state.picture.as_ref().and_then(|earlier| earlier.folder.clone());
        picture.folder = picture.folder.take().or(earlier_folder);
        tabs.store.save_picture(tab.id, &picture);
        state.picture = Some(Arc::new(picture));
    });
}
