//! The ports that a tab listens on, and those of its machine that it may be granted.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A TCP port on which one of a tab's processes listens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct OpenPort {
    pub port: u16,
    pub program: String,
    /// The hub sets this, whatever a host has said.
    pub url: Option<String>,
}

/// The network that a tab's program runs in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum NetworkState {
    Machine,
    Own,
    /// Its own has ended, and only its loopback is left.
    Lost,
}

/// A place that is closed to a workspace until it is granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Destination {
    /// With none, it is the port on each of the machine's own addresses.
    pub address: Option<IpAddr>,
    pub port: u16,
}

pub fn parse_port(text: &str) -> Result<u16, String> {
    match text.parse() {
        Ok(port @ 1..) => Ok(port),
        _ => Err(format!("A port is a number from 1 to 65535, not {text:?}.")),
    }
}

impl From<u16> for Destination {
    fn from(port: u16) -> Self {
        Self { address: None, port }
    }
}

impl From<SocketAddr> for Destination {
    fn from(place: SocketAddr) -> Self {
        Self { address: Some(place.ip().to_canonical()), port: place.port() }
    }
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<SocketAddr>() {
            Ok(place) if place.port() != 0 => Ok(place.into()),
            _ => parse_port(text.strip_prefix("localhost:").unwrap_or(text))
                .map(Self::from)
                .map_err(|complaint| {
                    format!("{complaint} It may follow an IP address, as in 172.17.0.2:5432.")
                }),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.address {
            Some(address) => SocketAddr::new(address, self.port).fmt(f),
            None => self.port.fmt(f),
        }
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.to_string()
    }
}

impl TryFrom<String> for Destination {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
