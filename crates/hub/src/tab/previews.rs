//! The links to the pages that tabs serve.
//!
//! Each port of each tab has a name of its own under `.localhost`, which browsers resolve by
//! themselves and for which they keep cookies apart. The name is a signature of the two, so it
//! cannot be guessed and stays the same wherever the tab moves.

use hmac::{Hmac, KeyInit, Mac};
use janus_protocol::{Secret, TabId};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

const SIGNATURE_BYTES: usize = 12;

#[derive(Clone, Serialize, Deserialize)]
pub struct PreviewSite {
    /// The hub listens here, for all links.
    pub port: u16,
    key: Secret,
}

impl PreviewSite {
    pub fn new(port: u16) -> Self {
        Self { port, key: Secret::random() }
    }

    pub fn url(&self, tab: TabId, port: u16) -> Option<String> {
        Some(format!("http://{}/", self.host(tab, port)?.expose()))
    }

    /// Returns the port that the value of a `Host` header stands for, if that is one of this tab's.
    pub fn port_named(&self, host: &str, tab: TabId) -> Option<u16> {
        let port = host.split_once('-')?.0.parse().ok()?;
        (self.host(tab, port)? == Secret::new(host.to_ascii_lowercase())).then_some(port)
    }

    fn host(&self, tab: TabId, port: u16) -> Option<Secret> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key.expose().as_bytes()).ok()?;
        let signature = mac.chain_update(format!("{tab} {port}")).finalize().into_bytes();
        let digits = hex::encode(&signature[..SIGNATURE_BYTES]);
        Some(Secret::new(format!("{port}-{digits}.localhost:{}", self.port)))
    }
}
