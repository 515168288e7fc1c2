//! `[user@]host[:path]`. Parsing is the only way to make one, also from JSON.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::plain_line;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Address(String);

impl Address {
    /// What ssh is given: `[user@]host`.
    pub fn destination(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(destination, _)| destination)
    }

    pub fn host(&self) -> &str {
        self.destination().rsplit('@').next().unwrap_or_default()
    }

    pub fn path(&self) -> Option<&str> {
        self.0.split_once(':').map(|(_, path)| path).filter(|path| !path.is_empty())
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_allowed = |each: char| each.is_ascii_alphanumeric() || ".-_/~".contains(each);
        let (destination, path) = text.split_once(':').unwrap_or((text, ""));
        // A leading dash would be an option to ssh, or to a ProxyCommand that is given %h or %r.
        let is_name =
            |name: &str| !name.is_empty() && !name.starts_with('-') && name.chars().all(is_allowed);
        if destination.split('@').all(is_name) && path.chars().all(is_allowed) {
            return Ok(Self(text.into()));
        }
        Err(format!(
            "Invalid remote address \"{}\". Use [user@]host[:path] with letters, digits, and . - _ / ~ only.",
            plain_line(text)
        ))
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
