//! Requests that programs in tabs have made of the hub, and that it has yet to answer.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use janus_protocol::client::{Reply, Request};
use janus_protocol::link::FromHost;
use janus_protocol::{Failure, Reporter, TabId, encode_message};
use janus_sys::locked;
use tokio::sync::oneshot;

use super::Link;

const NO_HUB: &str = "This tab's hub is not connected. Try again when it is.";

/// This bit keeps the numbers of the host's own long messages apart from those of its replies.
const OWN_MESSAGE: u32 = 1 << 31;

type Answer = Result<Reply, Failure>;

fn no_hub() -> Failure {
    Failure::with_code(janus_protocol::FailureCode::Disconnected, NO_HUB)
}

#[derive(Default)]
pub struct Calls {
    next: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl Calls {
    pub async fn forward(
        &self,
        link: Option<Link>,
        tab: TabId,
        is_acp: bool,
        request: Request,
    ) -> Answer {
        let link = link.ok_or_else(no_hub)?;
        let (sender, answer) = oneshot::channel();
        let call = self.next.fetch_add(1, Ordering::Relaxed);
        locked(&self.waiting).insert(call, sender);
        let _hang_up = HangUp { calls: self, link: &link, call };
        let message = FromHost::Call { call, tab, is_acp, request: Box::new(request) };
        let id = call as u32 | OWN_MESSAGE;
        let sent =
            link.streams.send_message(id, encode_message(&message), &Reporter::silent()).await;
        sent.map_err(|_| no_hub())?;
        let answer = link.ended.run_until_cancelled(answer).await;
        answer.and_then(Result::ok).unwrap_or_else(|| Err(no_hub()))
    }

    pub fn complete(&self, call: u64, answer: Answer) {
        if let Some(sender) = locked(&self.waiting).remove(&call) {
            let _ = sender.send(answer);
        }
    }
}

/// Tells the hub when a caller leaves before its answer.
struct HangUp<'a> {
    calls: &'a Calls,
    link: &'a Link,
    call: u64,
}

impl Drop for HangUp<'_> {
    fn drop(&mut self) {
        if locked(&self.calls.waiting).remove(&self.call).is_some() {
            self.link.tell(&FromHost::CallAbandoned { call: self.call });
        }
    }
}
