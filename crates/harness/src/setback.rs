//! Why a turn failed.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_REASON_BYTES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub text: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    #[default]
    Other,
    SignIn,
    Limit {
        resets_at: Option<Timestamp>,
    },
    /// The CLI will go on by itself after this time.
    AwaitedLimit(Timestamp),
}

impl Setback {
    /// The cause is told from the status of the provider's answer.
    pub fn of_status(text: String, status: Option<u64>) -> Self {
        let cause = match status {
            Some(401) => Cause::SignIn,
            Some(429) => Cause::Limit { resets_at: None },
            _ => Cause::Other,
        };
        Self { text, cause }
    }

    /// The text starts with that status, if it has one.
    pub fn of_text(text: String) -> Self {
        let status = text.get(..3).and_then(|digits| digits.parse().ok());
        Self::of_status(text, status)
    }

    pub fn describe(&self) -> String {
        let mut text = in_words(&self.text).split_whitespace().collect::<Vec<_>>().join(" ");
        janus_protocol::shorten(&mut text, MAX_REASON_BYTES);
        match self.cause {
            Cause::Other if text.is_empty() => "failed".into(),
            Cause::Other => format!("failed: {text}"),
            Cause::SignIn => format!("signed out: {text}"),
            Cause::Limit { resets_at: None } => format!("usage limit: {text}"),
            Cause::Limit { resets_at: Some(time) } | Cause::AwaitedLimit(time) => {
                format!("usage limit until {}: {text}", time_of_day(time))
            }
        }
    }
}

/// A CLI may end its text with the provider's whole answer, of which a person needs the message.
fn in_words(text: &str) -> String {
    let reworded = text.find('{').and_then(|start| {
        let answer: Value = serde_json::from_str(&text[start..]).ok()?;
        let message = answer["error"]["message"].as_str().or(answer["message"].as_str())?;
        Some(format!("{}{message}", &text[..start]))
    });
    reworded.unwrap_or(text.into())
}

#[test]
fn a_providers_answer_is_told_by_its_message() {
    assert_eq!(in_words(r#"400 {"type":"error","error":{"message":"Too long"}}"#), "400 Too long");
    assert_eq!(in_words("expected { here"), "expected { here");
}

fn time_of_day(time: Timestamp) -> String {
    let is_soon = time.duration_since(Timestamp::now()) < SignedDuration::from_hours(20);
    let form = if is_soon { "%H:%M %Z" } else { "%b %-d %H:%M %Z" };
    time.to_zoned_datetime(TimeZone::system()).strftime(form).to_string()
}
