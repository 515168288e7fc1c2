//! Whether a person is at a tab. A viewer that was left open does not count for long.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

const LAPSE: Duration = Duration::from_secs(120);

/// It is apart from the tab's state, since every key changes it.
#[derive(Clone, Default)]
pub struct Attention(Arc<watch::Sender<Signs>>);

#[derive(Clone, Copy, Default)]
struct Signs {
    visitors: usize,
    latest: Option<Instant>,
}

/// The tab is before a person's eyes while this lives.
pub struct Visitor(Attention);

impl Drop for Visitor {
    fn drop(&mut self) {
        self.0.0.send_modify(|signs| signs.visitors -= 1);
    }
}

impl Attention {
    pub fn visit(&self) -> Visitor {
        self.0.send_modify(|signs| signs.visitors += 1);
        self.renew();
        Visitor(self.clone())
    }

    /// The person has done something at the tab.
    pub fn renew(&self) {
        self.0.send_modify(|signs| signs.latest = Some(Instant::now()));
    }

    pub fn is_renewed_since(&self, time: Instant) -> bool {
        self.0.borrow().latest.is_some_and(|latest| latest > time)
    }

    /// Returns once nobody is at the tab.
    pub async fn lapse(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let Signs { visitors: 1.., latest: Some(latest) } = *changes.borrow_and_update() else {
                return;
            };
            if timeout_at(latest + LAPSE, changes.changed()).await.is_err() {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_viewer_that_was_left_open_stops_counting_after_its_last_key() {
        let (attention, start) = (Attention::default(), Instant::now());
        let _visitor = attention.visit();
        let typing = async {
            tokio::time::sleep(LAPSE / 2).await;
            attention.renew();
        };
        tokio::join!(attention.lapse(), typing);
        assert_eq!(start.elapsed(), LAPSE / 2 + LAPSE);
    }
}
