//! Reads the values of settings that are more than a plain string, list or switch.

use std::time::Duration;

use bytesize::ByteSize;
use janus_protocol::Destination;
use serde::Deserialize;
use serde::de::{Deserializer, Error, Visitor};

pub const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_SCROLLBACK_LINES: usize = 100_000;
const MIN_RECORDING_BYTES: u64 = 256 << 10;

/// A heading with every line under it commented out is null in YAML.
pub fn section<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// Checks a value while the parser still stands on it, so that the error names its line.
pub struct Checked<T> {
    pub expected: &'static str,
    pub parse: fn(&str) -> Option<T>,
}

impl<T> Visitor<'_> for Checked<T> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        (self.parse)(text.trim())
            .ok_or_else(|| E::custom(format!("`{text}` is not {}", self.expected)))
    }

    fn visit_unit<E: Error>(self) -> Result<T, E> {
        self.visit_str("")
    }

    /// YAML reads `off` and `no` as a switch.
    fn visit_bool<E: Error>(self, is_on: bool) -> Result<T, E> {
        self.visit_str(if is_on { "on" } else { "off" })
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

pub fn scrollback<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    input.deserialize_any(Checked {
        expected: "a number of lines from 0 to 100000",
        parse: |text| text.parse().ok().filter(|&lines| lines <= MAX_SCROLLBACK_LINES),
    })
}

pub fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    input.deserialize_any(Checked {
        expected: "0 or a time of up to a year, such as 90s, 30m, 12h or 7d",
        parse: parse_duration,
    })
}

pub fn idle_time<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    input.deserialize_any(Checked {
        expected: "never, or a time of a second to a year, such as 30m or 2h",
        parse: |text| match text.to_ascii_lowercase().as_str() {
            "never" | "off" | "" => Some(None),
            _ => parse_duration(text).filter(|time| time.as_secs() > 0).map(Some),
        },
    })
}

/// The error does not repeat the address, which is a password.
pub fn topic<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let given = Option::<String>::deserialize(input)?.filter(|text| !text.trim().is_empty());
    let Some(text) = given else { return Ok(None) };
    let is_topic = url::Url::parse(&text)
        .is_ok_and(|url| matches!(url.scheme(), "http" | "https") && url.path().len() > 1);
    if !is_topic {
        return Err(D::Error::custom(
            "ntfy takes the whole address of a topic, such as https://ntfy.sh/<topic>",
        ));
    }
    Ok(Some(text.trim().into()))
}

/// A lone capital M is refused, since some mean minutes by it and others months.
fn parse_duration(text: &str) -> Option<Duration> {
    if text.split(|each: char| !each.is_alphabetic()).any(|unit| unit == "M") {
        return None;
    }
    humantime::parse_duration(&text.to_lowercase()).ok().filter(|&time| time <= DAY * 366)
}

/// Plain HTTP would show the terminals to the network, so it is for a tunnel's own end only.
pub fn origin<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    input.deserialize_any(Checked {
        expected: "an https address with no path, such as https://janus.example.com, \
            or http://localhost:<port>",
        parse: |text| if text.is_empty() { Some(None) } else { parse_origin(text).map(Some) },
    })
}

fn parse_origin(text: &str) -> Option<String> {
    let origin = text.trim_end_matches('/').to_ascii_lowercase();
    let (scheme, host) = origin.split_once("://")?;
    let is_safe = scheme == "https"
        || scheme == "http" && matches!(host.split(':').next()?, "localhost" | "127.0.0.1");
    let is_host = !host.is_empty()
        && host.chars().all(|each| each.is_ascii_alphanumeric() || "-.:".contains(each));
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    (is_safe && is_host).then(|| origin.trim_end_matches(usual_port).into())
}

pub fn recording_limit<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    input.deserialize_any(Checked {
        expected: "a size of 256KiB or more, such as 64MB",
        parse: |text| {
            Some(text.parse::<ByteSize>().ok()?.0).filter(|&size| size >= MIN_RECORDING_BYTES)
        },
    })
}

pub fn destinations<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Destination>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Item(#[serde(deserialize_with = "destination")] Destination);
    let items: Vec<Item> = section(input)?;
    Ok(items.into_iter().map(|item| item.0).collect())
}

fn destination<'de, D: Deserializer<'de>>(input: D) -> Result<Destination, D::Error> {
    input.deserialize_any(Checked {
        expected: "a port such as 5432, or an address and a port such as 172.17.0.2:5432",
        parse: |text| text.parse().ok(),
    })
}
