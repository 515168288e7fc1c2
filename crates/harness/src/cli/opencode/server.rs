//! The HTTP server of one tab's own OpenCode.

use std::io::Read;
use std::time::Duration;

use base64::prelude::*;
use janus_protocol::Secret;
use serde_json::Value;

use super::USER;

/// A server that is still starting accepts a request and may never answer it.
const HEADER_TIMEOUT: Duration = Duration::from_secs(1);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Server {
    agent: ureq::Agent,
    address: String,
    credentials: String,
}

impl Server {
    pub fn new(port: u16, password: &Secret) -> Self {
        let settings = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let pair = BASE64_STANDARD.encode(format!("{USER}:{}", password.expose()));
        Self {
            agent: settings.timeout_recv_response(Some(CALL_TIMEOUT)).build().new_agent(),
            address: format!("http://127.0.0.1:{port}"),
            credentials: format!("Basic {pair}"),
        }
    }

    pub fn events(&self) -> Option<impl Read> {
        let request = self.agent.get(format!("{}/global/event", self.address));
        let request = request.config().timeout_recv_response(Some(HEADER_TIMEOUT)).build();
        Some(
            request
                .header("authorization", &self.credentials)
                .call()
                .ok()?
                .into_body()
                .into_reader(),
        )
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        let request = self.agent.get(format!("{}{path}", self.address));
        let response = request.header("authorization", &self.credentials).call().ok()?;
        serde_json::from_slice(&response.into_body().read_to_vec().ok()?).ok()
    }

    /// This returns at once. The event stream shows whether it had an effect.
    pub fn post(&self, path: &str, folder: &str, body: &Value) {
        let request = self.agent.post(format!("{}{path}", self.address)).query("directory", folder);
        let request =
            request.header("authorization", &self.credentials).content_type("application/json");
        let body = body.to_string();
        std::thread::spawn(move || request.send(body));
    }
}
