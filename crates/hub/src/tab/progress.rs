//! Shows on a tab how far a long transfer or rescue has come.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use janus_protocol::{Progress, Reporter, Step};
use janus_sys::locked;
use tokio::time::sleep;

use super::Tab;

/// Work that is quicker than this shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const INTERVAL: Duration = Duration::from_millis(250);

impl Tab {
    /// Runs the work with a reporter whose news the tab shows. Until there is any, it shows
    /// `first`.
    pub async fn with_progress<T>(&self, first: Step, work: impl AsyncFnOnce(&Reporter) -> T) -> T {
        let latest = Arc::new(Mutex::new(Progress { step: first, done: 0, total: None }));
        let written = latest.clone();
        let reporter = Reporter::new(move |progress| *locked(&written) = progress);
        let show = async {
            sleep(DELAY).await;
            let _clear = ClearOnDrop(self);
            loop {
                let progress = Some(*locked(&latest));
                if self.read(|state| state.progress != progress) {
                    self.change(|state| state.progress = progress);
                }
                sleep(INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            result = work(&reporter) => result,
            never = show => never,
        }
    }
}

struct ClearOnDrop<'a>(&'a Tab);

impl Drop for ClearOnDrop<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.progress = None);
    }
}
