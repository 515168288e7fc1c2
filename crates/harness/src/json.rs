//! Takes values out of a CLI's JSON, which may lack them or have another type in their place.

use serde_json::Value;

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the `text` of each part in a list.
pub fn text(value: &Value) -> String {
    let parts: Vec<_> = value
        .as_str()
        .into_iter()
        .chain(items(value).filter_map(|part| part["text"].as_str()))
        .collect();
    parts.join("\n").trim().into()
}

/// Reads a number of seconds since 1970.
pub fn time_at(seconds: &Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(seconds.as_i64()?).ok()
}
