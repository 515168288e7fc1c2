//! A subscription's usage limit, in the headers and errors that the CLIs read.

use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

const USUAL_PERCENT: u64 = 40;
const WINDOW_SECONDS: u64 = 5 * 3600;

/// The limit is reached only once, and lifts at this time.
#[derive(Default)]
pub struct Allowance(Mutex<Option<u64>>);

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl Allowance {
    pub fn exhaust(&self, seconds: u64) {
        self.0.lock().unwrap().get_or_insert(now() + seconds);
    }

    fn lifts(&self) -> Option<u64> {
        self.0.lock().unwrap().filter(|&time| time > now())
    }

    pub fn headers(&self) -> HeaderMap {
        let (percent, reset, status) = match self.lifts() {
            Some(time) => (100, time, "rejected"),
            None => (USUAL_PERCENT, now() + WINDOW_SECONDS, "allowed"),
        };
        let (share, reset) = ((percent as f64 / 100.0).to_string(), reset.to_string());
        let anthropic = [
            ("status", status),
            ("reset", &reset),
            ("representative-claim", "five_hour"),
            ("overage-status", "rejected"),
            ("5h-utilization", &share),
            ("5h-reset", &reset),
        ];
        let codex = [
            ("used-percent", &*percent.to_string()),
            ("window-minutes", "300"),
            ("reset-at", &reset),
        ]
        .map(|(name, value)| (format!("x-codex-primary-{name}"), value.to_owned()));
        let anthropic = anthropic
            .map(|(name, value)| (format!("anthropic-ratelimit-unified-{name}"), value.into()));
        let wait = self.lifts().map(|time| ("retry-after".into(), (time - now()).to_string()));
        let all = anthropic.into_iter().chain(codex).chain(wait);
        all.map(|(name, value): (String, String)| {
            (HeaderName::try_from(name).unwrap(), value.parse().unwrap())
        })
        .collect()
    }

    pub fn refusal(&self) -> Option<Response> {
        let error = json!({"type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": self.lifts()?});
        Some(
            (StatusCode::TOO_MANY_REQUESTS, self.headers(), Json(json!({"error": error})))
                .into_response(),
        )
    }
}
