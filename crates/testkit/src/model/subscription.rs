//! The providers' sign-in services. A refresh token works once, as it does at the real ones.

use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use base64::prelude::*;
use serde_json::{Value, json};

const USUAL_LIFETIME_SECONDS: u64 = 8 * 3600;

pub struct Subscription(Mutex<State>);

struct State {
    generation: usize,
    refusals: usize,
    lifetime_seconds: u64,
}

impl Default for Subscription {
    fn default() -> Self {
        Self(Mutex::new(State {
            generation: 1,
            refusals: 0,
            lifetime_seconds: USUAL_LIFETIME_SECONDS,
        }))
    }
}

impl Subscription {
    /// Returns what Claude Code stores of the first token, which has expired.
    pub fn expired_for_claude() -> String {
        Self::for_claude(1000)
    }

    /// Two machines can share this one, since neither has to renew it.
    pub fn lasting_for_claude() -> String {
        Self::for_claude((UNIX_EPOCH.elapsed().unwrap().as_secs() + USUAL_LIFETIME_SECONDS) * 1000)
    }

    fn for_claude(expiry_milliseconds: u64) -> String {
        let scopes = ["user:inference", "user:profile"];
        let token = json!({"accessToken": "access-1", "refreshToken": "refresh-1", "expiresAt": expiry_milliseconds,
            "scopes": scopes, "subscriptionType": "max"});
        json!({"claudeAiOauth": token}).to_string()
    }

    pub fn expired_for_codex() -> String {
        let tokens = json!({"id_token": web_token(1000), "access_token": web_token(1000),
            "refresh_token": "refresh-1", "account_id": "account"});
        json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
            .to_string()
    }

    pub fn set_lifetime(&self, seconds: u64) {
        self.0.lock().unwrap().lifetime_seconds = seconds;
    }

    pub fn renewals(&self) -> usize {
        self.0.lock().unwrap().generation - 1
    }

    /// Each refusal would have signed somebody out.
    pub fn refusals(&self) -> usize {
        self.0.lock().unwrap().refusals
    }

    pub fn refresh_token(&self) -> String {
        format!("refresh-{}", self.renewals() + 1)
    }

    pub(super) fn answer(&self, host: &str, path: &str, body: &[u8]) -> Option<Response> {
        if path.ends_with("/accounts/check") {
            let account = json!({"id": "account", "workspace_backend_origin": "NO_CONSTRAINT",
                "account_routing_override": "NO_CONSTRAINT"});
            return Some(Json(json!({"accounts": [account]})).into_response());
        } else if path.ends_with("/hello") {
            return Some(StatusCode::OK.into_response());
        } else if !path.ends_with("/token") {
            return None;
        }
        let (mut state, body) = (self.0.lock().unwrap(), String::from_utf8_lossy(body));
        let offered = body.split("refresh-").nth(1).and_then(|rest| rest.split(['"', '&']).next());
        // Google's refresh tokens last.
        let current = if host.contains("google") { 1 } else { state.generation };
        if offered != Some(&current.to_string()) && !body.contains("authorization_code") {
            state.refusals += 1;
            return Some(
                (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"}))).into_response(),
            );
        }
        state.generation += 1;
        let State { generation, lifetime_seconds, .. } = *state;
        let identity = web_token(UNIX_EPOCH.elapsed().unwrap().as_secs() + lifetime_seconds);
        let access =
            if host.contains("openai") { identity.clone() } else { format!("access-{generation}") };
        let granted = json!({"access_token": access, "refresh_token": format!("refresh-{generation}"),
            "id_token": identity, "expires_in": lifetime_seconds, "token_type": "Bearer",
            "scope": "user:inference user:profile"});
        Some(Json(granted).into_response())
    }
}

fn web_token(expiry: u64) -> String {
    let account = json!({"chatgpt_account_id": "account", "chatgpt_user_id": "user", "chatgpt_plan_type": "plus"});
    let claims =
        json!({"exp": expiry, "email": "user@example.com", "https://api.openai.com/auth": account});
    let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    format!("{}.{}.x", encode(json!({"alg": "none"})), encode(claims))
}
