//! Puts one value into the text of `config.yaml`, and leaves all else, comments included.

use serde_json::{Value, json};

use crate::Settings;

/// Tries each small edit that might do, and takes the first that reads back as `wanted`.
pub fn edit(text: &str, path: &[&str], value: &Value, wanted: &Settings) -> Option<String> {
    let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
    let edited = candidates(text, path, value)
        .into_iter()
        .find(|candidate| Settings::parse(candidate).is_ok_and(|settings| settings == *wanted));
    edited.map(|edited| format!("{mark}{edited}"))
}

/// Returns the text as it is, with the rest of the path put in after each key of the path that it
/// has, and with the whole path at its end.
fn candidates(text: &str, path: &[&str], value: &Value) -> Vec<String> {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let unended = !text.is_empty() && !text.ends_with('\n');
    let whole = format!("{text}{}", if unended { end } else { "" });
    let mut all = vec![text.to_owned()];
    for (depth, key) in path.iter().enumerate().rev() {
        for (at, _) in whole.match_indices(key) {
            let Some(colon) = whole[at + key.len()..].find(':') else { continue };
            let (before, after) = whole.split_at(at + key.len() + colon + 1);
            let mut edits = insertions(after, &path[depth + 1..], value, end);
            if depth + 1 == path.len() {
                edits.extend(replacements(after, value));
            }
            all.extend(edits.into_iter().map(|after| format!("{before}{after}")));
        }
    }
    all.push(whole + &block(path, value, 0, end));
    all
}

/// `after` follows the colon of a key, whose old value is to give way. That ends at a space, a comma,
/// a brace or the end of a line, and may span several lines.
fn replacements(after: &str, value: &Value) -> impl Iterator<Item = String> {
    const MAX_ENDS: usize = 200;
    let ends = after.match_indices([' ', ',', '}', '\r', '\n']).take(MAX_ENDS);
    let rests = ends.map(|(at, _)| after.split_at(at));
    // A comment is never a part of the value that goes.
    let rests = rests.take_while(|(old, _)| !old.contains(" #"));
    rests.map(move |(_, rest)| format!(" {}{rest}", written(value)))
}

/// `after` follows the colon of a key, whose value is to get `path` and below that `value`.
fn insertions(after: &str, path: &[&str], value: &Value, end: &str) -> Vec<String> {
    let nested =
        path.iter().rev().fold(written(value), |inner, key| format!("{{{}: {inner}}}", spelt(key)));
    let rest = after.trim_start();
    if let Some(items) = rest.strip_prefix(['{', '[']) {
        let (opening, is_empty) =
            (&after[..after.len() - rest.len()], items.trim_start().starts_with(['}', ']']));
        let separator = if is_empty { "" } else { ", " };
        return vec![format!("{opening}{}{separator}{items}", &nested[..nested.len() - 1])];
    }
    let old_word = after
        .trim_start_matches(' ')
        .trim_start_matches(|each: char| each.is_alphanumeric() || "'\"~".contains(each));
    let (line, below) = after.split_at(after.find('\n').map_or(after.len(), |at| at + 1));
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let next = below.lines().find(is_content).unwrap_or_default();
    let indent = next.len() - next.trim_start().len();
    vec![
        format!("{line}{}{below}", block(path, value, indent, end)),
        format!(" {nested}{old_word}"),
    ]
}

/// Returns a line for each key, or with no key a line that adds the value's item to a list.
fn block(path: &[&str], value: &Value, indent: usize, end: &str) -> String {
    match path {
        [] => format!("{:indent$}- {}{end}", "", value[0]),
        [key] => format!("{:indent$}{key}: {}{end}", "", written(value)),
        [key, rest @ ..] => {
            format!("{:indent$}{}:{end}{}", "", spelt(key), block(rest, value, indent + 2, end))
        }
    }
}

/// A string of JSON is one of YAML too.
fn spelt(key: &str) -> String {
    if key.chars().all(char::is_alphabetic) { key.into() } else { json!(key).to_string() }
}

fn written(value: &Value) -> String {
    value.as_str().filter(|text| !text.is_empty()).map_or(value.to_string(), spelt)
}
