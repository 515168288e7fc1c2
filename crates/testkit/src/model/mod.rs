//! A scripted model server for the real agent CLIs. The newest prompt says what the model does:
//!
//! | Prompt | The model |
//! |---|---|
//! | `say TEXT` | replies with the text; `\n` in it is a line break |
//! | `run COMMAND` | calls the shell tool, then replies `done: <output>` |
//! | `script JSON` | does the same for the command in that JSON string |
//! | `both A \| B` | asks to run two commands at once |
//! | `delegate A \| B` | gives each prompt to a sub-agent, and replies when they have |
//! | `edit FILE` | changes `old` to `new` in the file |
//! | `call TOOL [JSON]` | calls that MCP tool of Janus, then replies `done: <result>` |
//! | `ask` | asks the user to choose Red or Blue; `ask many` allows both, and `ask two` asks twice |
//! | `plan TEXT` | asks the user to approve the plan |
//! | `limit N` | refuses all for N seconds, as at a usage limit |
//! | `hold` | says `thinking`, then nothing until [`Model::release`] |
//! | `recall` | replies `first: <the conversation's first prompt>` |
//! | `fail` | answers with HTTP status 400 |
//! | `refuse` | answers with HTTP status 401, as to a wrong key |
//!
//! Anything else gets `ok`. A monitor that is shown `alarm-42` suggests `send a touch clicked`.

mod allowance;
mod dialects;
mod script;
mod subscription;

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::Proxy;
use crate::server::Server;
use dialects::Dialect;
use script::{Conversation, Move};
pub use subscription::Subscription;

const PROVIDER_NAMES: [&str; 10] = [
    "platform.claude.com",
    "api.anthropic.com",
    "claude.ai",
    "auth.openai.com",
    "chatgpt.com",
    "oauth2.googleapis.com",
    "www.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "us-east5-aiplatform.googleapis.com",
    "bedrock-runtime.eu-west-1.amazonaws.com",
];

/// A request that was a step in a conversation, rather than a title or the like.
#[derive(Clone, Debug)]
pub struct Step {
    pub key: String,
    pub model: String,
    pub effort: Option<String>,
    pub prompts: Vec<String>,
    /// This is the whole request, with the instructions and the tools.
    pub body: String,
    /// It carries a tool's result, so its newest prompt has been seen before.
    pub is_continuation: bool,
    /// This is the last such result.
    pub result: String,
}

#[derive(Default)]
struct Shared {
    steps: Mutex<Vec<Step>>,
    unknown_calls: Mutex<String>,
    releases: watch::Sender<usize>,
    subscription: Subscription,
    allowance: allowance::Allowance,
}

pub struct Model {
    shared: Arc<Shared>,
    server: Server,
}

impl Model {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        Self {
            server: Server::start(Router::new().fallback(serve).with_state(shared.clone())),
            shared,
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port)
    }

    /// Offers the model, and the sign-in services, under the providers' own names.
    pub fn proxy(&self, certificate: &std::path::Path) -> Proxy {
        Proxy::start(&self.server, &PROVIDER_NAMES, certificate)
    }

    pub fn subscription(&self) -> &Subscription {
        &self.shared.subscription
    }

    pub fn steps(&self) -> Vec<Step> {
        self.shared.steps.lock().unwrap().clone()
    }

    /// Returns the path and the headers of each request that was in no known dialect.
    pub fn unknown_calls(&self) -> String {
        self.shared.unknown_calls.lock().unwrap().clone()
    }

    /// The prompt of each turn, in order.
    pub fn prompts(&self) -> Vec<String> {
        self.steps()
            .into_iter()
            .filter(|step| !step.is_continuation)
            .filter_map(|mut step| step.prompts.pop())
            .collect()
    }

    /// Waits until a `hold` is under way.
    #[track_caller]
    pub fn await_hold(&self) {
        crate::until(|| self.shared.releases.receiver_count(), |holders| *holders > 0);
    }

    pub fn release(&self) {
        self.shared.releases.send_modify(|count| *count += 1);
    }
}

async fn serve(State(shared): State<Arc<Shared>>, request: Parts, body: Bytes) -> Response {
    let path = request.uri.path();
    let host = request.headers.get("host").map_or("", |host| host.to_str().unwrap());
    if let Some(response) = shared.subscription.answer(host, path, &body) {
        return response;
    }
    let (Some(dialect), Ok(body)) = (Dialect::at(path), serde_json::from_slice::<Value>(&body))
    else {
        *shared.unknown_calls.lock().unwrap() += &format!("{path} {:?}\n", request.headers);
        return match path.to_lowercase().replace('_', "").ends_with("counttokens") {
            true => Json(json!({"input_tokens": 100, "totalTokens": 100})).into_response(),
            // Codex tries a WebSocket first, and falls back only on this status.
            false if request.headers.contains_key("upgrade") => {
                StatusCode::UPGRADE_REQUIRED.into_response()
            }
            false => StatusCode::NOT_FOUND.into_response(),
        };
    };
    let conversation = Conversation::read(&body);
    if !conversation.is_aside {
        let key = ["x-api-key", "x-goog-api-key", "authorization"]
            .iter()
            .find_map(|name| request.headers.get(*name));
        let effort = ["/output_config/effort", "/reasoning/effort", "/reasoning_effort"]
            .iter()
            .find_map(|at| body.pointer(at));
        shared.steps.lock().unwrap().push(Step {
            key: key.map_or("", |key| key.to_str().unwrap()).trim_start_matches("Bearer ").into(),
            model: body["model"].as_str().unwrap_or(path).into(),
            effort: effort.and_then(Value::as_str).map(Into::into),
            prompts: conversation.prompts.clone(),
            body: body.to_string(),
            result: conversation.results.last().cloned().unwrap_or_default(),
            is_continuation: !conversation.results.is_empty(),
        });
    }
    let mut next = conversation.next_move();
    if let Move::Limit(seconds) = next {
        shared.allowance.exhaust(seconds);
        next = Move::Say("resumed".into());
    }
    if let Some(refusal) = shared.allowance.refusal().filter(|_| !conversation.is_aside) {
        return refusal;
    }
    if next == Move::Fail {
        let error = json!({"type": "error", "error": {"type": "invalid_request_error", "code": 400, "message": "scripted failure"}});
        return (StatusCode::BAD_REQUEST, Json(error)).into_response();
    } else if next == Move::Refuse {
        let error =
            json!({"error": {"type": "authentication_error", "message": "Invalid API key"}});
        return (StatusCode::UNAUTHORIZED, Json(error)).into_response();
    }
    let reply = dialect.reply(&next, &body);
    if body["stream"] != true && !path.contains("stream") {
        return Json(reply.whole).into_response();
    } else if path.ends_with("invoke-with-response-stream") {
        let frames = dialects::bedrock_frames(&(reply.opening + &reply.closing));
        return ([("content-type", "application/vnd.amazon.eventstream")], frames).into_response();
    }
    let mut hold = (next == Move::Hold).then(|| shared.releases.subscribe());
    let closing = async move {
        if let Some(hold) = &mut hold {
            let _ = hold.changed().await;
        }
        reply.closing
    };
    let events =
        stream::iter([reply.opening]).chain(stream::once(closing)).map(Ok::<_, Infallible>);
    (shared.allowance.headers(), [("content-type", "text/event-stream")], Body::from_stream(events))
        .into_response()
}
