//! Adds one grant to a project's `allow` in `config.yaml`, and leaves all else, comments included.

use std::path::Path;

use anyhow::{Context, Result};
use janus_protocol::Grant;
use serde_json::{Value, json};

use super::Grants;
use crate::{Home, Settings};

impl Home {
    pub fn add_grant(&self, project: &Path, grant: &Grant) -> Result<()> {
        self.edit_settings(|text| Settings::with_grant(text, project, grant))
    }
}

impl Grants {
    /// Returns the key that has changed, and the value or the item to write there.
    fn add(&mut self, grant: &Grant) -> (&'static str, Value) {
        fn push<T: PartialEq + Clone + serde::Serialize>(list: &mut Vec<T>, item: &T) -> Value {
            if !list.contains(item) {
                list.insert(0, item.clone());
            }
            json!([item])
        }
        match grant {
            Grant::Read(path) => ("read", push(&mut self.read, path)),
            Grant::Write(path) => ("write", push(&mut self.write, path)),
            Grant::Variable(name) => ("variables", push(&mut self.variables, name)),
            Grant::Socket(path) => ("sockets", push(&mut self.sockets, path)),
            Grant::Port(port) => {
                let as_text = push(&mut self.ports, port);
                ("ports", if port.address.is_some() { as_text } else { json!([port.port]) })
            }
            Grant::Push(rule) => {
                self.push = *rule;
                ("push", rule.name().into())
            }
        }
    }
}

impl Settings {
    /// Tries each small edit that might do, and takes the first that reads back as intended.
    pub fn with_grant(text: &str, project: &Path, grant: &Grant) -> Result<String> {
        let (mark, text) =
            text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        let mut wanted = Self::parse(text)?;
        let name = wanted.key_of(project).cloned().unwrap_or(project.display().to_string());
        let project = wanted.projects.entry(name.clone()).or_default().get_or_insert_default();
        let (key, value) = project.allow.add(grant);
        let path = ["projects", &name, "allow", key];
        let edited = candidates(text, &path, &value)
            .into_iter()
            .find(|candidate| Self::parse(candidate).is_ok_and(|settings| settings == wanted));
        edited.map(|edited| format!("{mark}{edited}")).with_context(|| {
            format!(
                "Add `{key}: {value}` under projects, {name}, allow by hand: the layout of \
                 config.yaml is not one that Janus can edit."
            )
        })
    }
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
            let edits = insertions(after, &path[depth + 1..], value, end);
            all.extend(edits.into_iter().map(|after| format!("{before}{after}")));
        }
    }
    all.push(whole + &block(path, value, 0, end));
    all
}

/// `after` follows the colon of a key, whose value is to get `path` and below that `value`.
fn insertions(after: &str, path: &[&str], value: &Value, end: &str) -> Vec<String> {
    let nested = path
        .iter()
        .rev()
        .fold(value.to_string(), |inner, key| format!("{{{}: {inner}}}", spelt(key)));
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
        [key] => format!("{:indent$}{key}: {value}{end}", ""),
        [key, rest @ ..] => {
            format!("{:indent$}{}:{end}{}", "", spelt(key), block(rest, value, indent + 2, end))
        }
    }
}

/// A string of JSON is one of YAML too.
fn spelt(key: &str) -> String {
    if key.chars().all(char::is_alphabetic) { key.into() } else { json!(key).to_string() }
}
