//! Follows the event stream of one tab's own OpenCode server.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};
use std::time::{Duration, Instant};

use janus_protocol::Outcome;
use janus_protocol::feed::Entry;
use janus_protocol::gauges::Gauges;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::requests;
use super::server::Server;
use crate::json::{items, string};
use crate::setback::{Cause, Setback};
use crate::{Event, Joining};

/// The server opens its port some seconds after the program starts.
const RETRY: Duration = Duration::from_millis(100);
const MAX_RETRIES: usize = 1200;
const MAX_EVENT_BYTES: u64 = 8 << 20;
/// A growing reply is passed on at most this often.
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);
/// OpenCode waits this long to try again only if the provider has told it to.
const LONG_WAIT_MILLISECONDS: i64 = 60_000;

pub fn follow(server: &Server, joining: Joining, emit: &dyn Fn(Option<Event>) -> bool) {
    let mut follower = Follower {
        server,
        children: HashSet::new(),
        busy: None,
        open: Vec::new(),
        reply: None,
        model: Value::Null,
    };
    for _ in 0..MAX_RETRIES {
        if let Some(events) = server.events() {
            if joining == Joining::Midway {
                for event in follower.catch_up().into_iter().flatten() {
                    emit(Some(event));
                }
            }
            let (mut stream, mut line) = (BufReader::new(events), Vec::new());
            while stream
                .by_ref()
                .take(MAX_EVENT_BYTES)
                .read_until(b'\n', &mut line)
                .is_ok_and(|length| length > 0)
            {
                let event = line
                    .strip_prefix(b"data:")
                    .and_then(|json| serde_json::from_slice::<Value>(json).ok());
                for event in event.iter().flat_map(|event| follower.read(event)) {
                    emit(Some(event));
                }
                line.clear();
            }
            for event in follower.withdraw(|_| true).into_iter().chain([Event::Silenced]) {
                emit(Some(event));
            }
        }
        std::thread::sleep(RETRY);
        if !emit(None) {
            return;
        }
    }
}

struct Follower<'a> {
    server: &'a Server,
    /// Sub-agents have conversations of their own, which are not the tab's.
    children: HashSet<String>,
    busy: Option<String>,
    /// These are the conversation and the id of each open request.
    open: Vec<(String, String)>,
    reply: Option<Reply>,
    /// This is the model whose context window has been looked up.
    model: Value,
}

/// The part of a reply that is being written.
struct Reply {
    id: String,
    text: String,
    passed_on: Option<Instant>,
}

impl Follower<'_> {
    /// Asks for the turn and the requests that were announced before this stream began.
    fn catch_up(&mut self) -> Option<Vec<Event>> {
        let server = self.server;
        let folder = server.get("/path")?["directory"].take();
        let mut missed = Vec::new();
        for (session, status) in server.get("/session/status")?.as_object()? {
            let path = crate::is_conversation_id(session).then(|| format!("/session/{session}"));
            missed.push(("session.updated", json!({"info": server.get(&path?)?})));
            missed.push(("session.status", json!({"sessionID": session, "status": status})));
        }
        for (kind, path) in [("permission.asked", "/permission"), ("question.asked", "/question")] {
            missed.extend(items(&server.get(path)?).map(|request| (kind, request.clone())));
        }
        let read = |(kind, details)| {
            self.read(
                &json!({"directory": folder, "payload": {"type": kind, "properties": details}}),
            )
        };
        Some(missed.into_iter().flat_map(read).collect())
    }

    fn read(&mut self, event: &Value) -> Vec<Event> {
        let (folder, event) = (string(&event["directory"]), &event["payload"]);
        let details = &event["properties"];
        let Some(session) = details["sessionID"].as_str().or(details["info"]["id"].as_str()) else {
            return Vec::new();
        };
        let is_current = self.busy.as_deref() == Some(session);
        match event["type"].as_str().unwrap_or_default() {
            "session.created" | "session.updated" if details["info"]["parentID"].is_string() => {
                self.children.insert(session.into());
                Vec::new()
            }
            kind @ ("permission.asked" | "question.asked") => {
                let read = if kind == "question.asked" {
                    requests::question
                } else {
                    requests::permission
                };
                self.open.push((session.into(), string(&details["id"])));
                read(self.server, folder, details).map(Event::Asked).into_iter().collect()
            }
            "permission.replied" | "question.replied" | "question.rejected" => {
                self.withdraw(|(_, id)| details["requestID"] == *id)
            }
            "session.status" => self.read_status(session, &details["status"]),
            "session.error" if is_current => {
                self.busy = None;
                let (error, data) = (&details["error"], &details["error"]["data"]);
                if error["name"] == "MessageAbortedError" {
                    return vec![Event::TurnEnded(Outcome::Interrupted)];
                }
                let is_sign_in = error["name"] == "ProviderAuthError";
                let status = data["statusCode"].as_u64().or(is_sign_in.then_some(401));
                let setback = Setback::of_status(string(&data["message"]), status);
                vec![Event::Failed(setback), Event::TurnEnded(Outcome::Error)]
            }
            "message.updated" if is_current => self.measure(&details["info"]).into_iter().collect(),
            "message.part.updated" if is_current && details["part"]["type"] == "text" => {
                let (id, text) = (string(&details["part"]["id"]), string(&details["part"]["text"]));
                self.reply = Some(Reply { id, text, passed_on: None });
                Vec::new()
            }
            "message.part.delta" if is_current => self.grow(session, details).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn read_status(&mut self, session: &str, status: &Value) -> Vec<Event> {
        let is_current = self.busy.as_deref() == Some(session);
        match status["type"].as_str() {
            Some("idle") => {
                let mut events = self.withdraw(|(own, _)| own == session);
                events.extend(
                    self.busy.take_if(|_| is_current).map(|_| Event::TurnEnded(Outcome::Done)),
                );
                events
            }
            _ if self.children.contains(session) => Vec::new(),
            Some("busy") if is_current => vec![Event::Retrying(None)],
            Some("retry") if is_current => vec![Event::Retrying(Some(retry(status)))],
            _ => {
                self.busy = Some(session.into());
                vec![Event::TurnBegan, Event::Conversation(Some(session.into()))]
            }
        }
    }

    fn withdraw(&mut self, is_over: impl Fn(&(String, String)) -> bool) -> Vec<Event> {
        self.open
            .extract_if(.., |request| is_over(request))
            .map(|(_, id)| Event::Settled(id))
            .collect()
    }

    fn grow(&mut self, session: &str, details: &Value) -> Option<Event> {
        let reply = self.reply.as_mut().filter(|reply| details["partID"] == reply.id)?;
        reply.text += details["delta"].as_str()?;
        // Half of a secret could not be masked, so the last word waits.
        let (text, _) = reply.text.rsplit_once(char::is_whitespace)?;
        if reply.passed_on.is_some_and(|last| last.elapsed() < DRAFT_INTERVAL) {
            return None;
        }
        reply.passed_on = Some(Instant::now());
        let entry = Entry::Reply { text: text.trim().into() };
        Some(Event::Drafted { conversation: session.into(), key: reply.id.clone(), entry })
    }

    fn measure(&mut self, message: &Value) -> Option<Event> {
        let model = message["modelID"].as_str().filter(|model| self.model != *model)?;
        self.model = model.into();
        let all = self.server.get("/config/providers")?;
        let provider = items(&all["providers"]).find(|each| each["id"] == message["providerID"])?;
        let context_window =
            provider["models"][model]["limit"]["context"].as_u64().filter(|&size| size > 0);
        Some(Event::Measured(Gauges { context_window, ..Gauges::default() }))
    }
}

fn retry(status: &Value) -> Setback {
    let next = status["next"].as_i64().unwrap_or_default();
    let is_far = next - Timestamp::now().as_millisecond() > LONG_WAIT_MILLISECONDS;
    let (text, time) = (string(&status["message"]), Timestamp::from_millisecond(next).ok());
    match time.filter(|_| is_far || text.to_lowercase().contains("limit")) {
        Some(time) => Setback { text, cause: Cause::AwaitedLimit(time) },
        None => Setback { text: format!("{text}; trying again"), cause: Cause::Other },
    }
}
