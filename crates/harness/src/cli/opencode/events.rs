//! Follows the event stream of one tab's own OpenCode server.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use base64::prelude::*;
use janus_protocol::{Outcome, Secret};
use serde_json::Value;

use super::USER;
use crate::Event;

/// The server opens its port some seconds after the program starts.
const RETRY: Duration = Duration::from_millis(100);
const MAX_RETRIES: usize = 1200;
/// A server that is still starting accepts a request and may never answer it.
const HEADER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_EVENT_BYTES: u64 = 1 << 20;

pub fn follow(port: u16, password: &Secret, emit: &dyn Fn(Option<Event>) -> bool) {
    let credentials =
        format!("Basic {}", BASE64_STANDARD.encode(format!("{USER}:{}", password.expose())));
    let settings = ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .timeout_recv_response(Some(HEADER_TIMEOUT));
    let agent = settings.build().new_agent();
    let mut turns = Turns::default();
    for _ in 0..MAX_RETRIES {
        if let Ok(response) = agent
            .get(format!("http://127.0.0.1:{port}/global/event"))
            .header("authorization", &credentials)
            .call()
        {
            let (mut stream, mut line) =
                (BufReader::new(response.into_body().into_reader()), Vec::new());
            while stream
                .by_ref()
                .take(MAX_EVENT_BYTES)
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
            {
                let event = line
                    .strip_prefix(b"data:")
                    .and_then(|json| serde_json::from_slice::<Value>(json).ok());
                for event in event.iter().flat_map(|event| turns.read(&event["payload"])) {
                    emit(Some(event));
                }
                line.clear();
            }
            emit(Some(Event::Silenced));
        }
        std::thread::sleep(RETRY);
        if !emit(None) {
            return;
        }
    }
}

#[derive(Default)]
struct Turns {
    /// Sub-agents have conversations of their own, which are not the tab's.
    children: HashSet<String>,
    busy: Option<String>,
}

impl Turns {
    fn read(&mut self, event: &Value) -> Vec<Event> {
        let details = &event["properties"];
        let Some(session) = details["sessionID"].as_str().or(details["info"]["id"].as_str()) else {
            return Vec::new();
        };
        let is_current = self.busy.as_deref() == Some(session);
        let outcome = match (event["type"].as_str(), details["status"]["type"].as_str()) {
            (Some("session.created" | "session.updated"), _)
                if details["info"]["parentID"].is_string() =>
            {
                self.children.insert(session.into());
                return Vec::new();
            }
            (Some("session.status"), Some("busy" | "retry"))
                if !is_current && !self.children.contains(session) =>
            {
                self.busy = Some(session.into());
                return vec![Event::TurnBegan, Event::Conversation(Some(session.into()))];
            }
            (Some("session.status"), Some("idle")) if is_current => Outcome::Done,
            (Some("session.error"), _)
                if is_current && details["error"]["name"] == "MessageAbortedError" =>
            {
                Outcome::Interrupted
            }
            (Some("session.error"), _) if is_current => Outcome::Error,
            _ => return Vec::new(),
        };
        self.busy = None;
        vec![Event::TurnEnded(outcome)]
    }
}
