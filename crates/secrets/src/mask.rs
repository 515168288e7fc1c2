//! Replaces known secrets with asterisks in whatever is about to be written to disk.

use std::sync::{Arc, PoisonError, RwLock};

use janus_protocol::{Environment, Secret};
use memchr::memmem::Finder;
use serde_json::Value;

use crate::{Sensitivity, passwords_in_urls};

/// Anything shorter would blank ordinary words.
const MIN_SECRET_BYTES: usize = 8;
/// A file's settings are often examples, with a password such as `postgres`.
const MIN_BYTES_IN_A_FILE: usize = 12;

/// A growing set of secrets. Clones share it.
#[derive(Clone, Default)]
pub struct Mask(Arc<RwLock<Vec<Finder<'static>>>>);

impl Mask {
    pub fn learn(&self, secret: &Secret) {
        let secret = secret.expose().as_bytes();
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if secret.len() >= MIN_SECRET_BYTES && known.iter().all(|other| other.needle() != secret) {
            known.push(Finder::new(secret).into_owned());
            known.sort_by_key(|finder| std::cmp::Reverse(finder.needle().len()));
        }
    }

    /// Learns the values of the variables that hold a secret.
    pub fn learn_from(&self, environment: &Environment) {
        for (name, value) in environment.iter() {
            self.learn_setting(&name.to_string_lossy(), &value.to_string_lossy());
        }
    }

    /// Learns the passwords of the addresses in the value, or else the value if it is a secret.
    pub fn learn_setting(&self, name: &str, value: &str) {
        let whole = (Sensitivity::of(name, value) == Sensitivity::Secret).then_some(value);
        passwords_or(value, whole).iter().for_each(|secret| self.learn(&Secret::new(*secret)));
    }

    /// Learns the secrets in lines of settings, such as those of a `.env`, INI or YAML file.
    pub fn learn_in_text(&self, text: &str) {
        // Either sign may also be part of the name or of the value, so both are tried.
        for (line, sign) in text.lines().flat_map(|line| [(line, '='), (line, ':')]) {
            let (name, value) = line.split_once(sign).unwrap_or_default();
            let name = name.split_whitespace().last().unwrap_or_default().trim_matches('"');
            let value = value.split(" #").next().unwrap_or_default();
            let value = value.trim().trim_matches([',', '"', '\'']);
            let is_secret = !value.contains([' ', '$', '('])
                && Sensitivity::of(name, value) == Sensitivity::Secret;
            let secrets = passwords_or(line, is_secret.then_some(value));
            secrets.into_iter().for_each(|secret| self.learn_unless_example(secret));
        }
    }

    /// Learns a secret that stands in a file, unless it is short enough to be an example.
    pub fn learn_unless_example(&self, secret: &str) {
        if secret.len() >= MIN_BYTES_IN_A_FILE {
            self.learn(&Secret::new(secret));
        }
    }

    /// Learns the secrets in a stored sign-in, or in what a credential helper has printed.
    pub fn learn_in_json(&self, name: &str, value: &Value) {
        match value {
            // OpenCode's names for its tokens say nothing by themselves.
            Value::String(text) if ["access", "refresh", "key"].contains(&name) => {
                self.learn_setting("token", text)
            }
            Value::String(text) if !name.ends_with("Url") => self.learn_setting(name, text),
            Value::Object(fields) => {
                fields.iter().for_each(|(name, value)| self.learn_in_json(name, value))
            }
            _ => {}
        }
    }

    /// Returns all that it has learnt, for the host that follows this one.
    pub fn secrets(&self) -> Vec<Secret> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        known.iter().map(|finder| Secret::new(String::from_utf8_lossy(finder.needle()))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    pub fn text(&self, text: &str) -> String {
        let mut bytes = Vec::from(text);
        self.blank(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns how many of the last bytes could be the start of a secret.
    fn blank(&self, bytes: &mut [u8]) -> usize {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        for finder in known.iter() {
            let mut from = 0;
            while let Some(found) = finder.find(&bytes[from..]) {
                let start = from + found;
                from = start + finder.needle().len();
                bytes[start..from].fill(b'*');
            }
        }
        let starts = known.iter().filter_map(|finder| {
            let secret = finder.needle();
            (1..secret.len().min(bytes.len() + 1))
                .rfind(|&length| bytes.ends_with(&secret[..length]))
        });
        starts.max().unwrap_or(0)
    }
}

/// Masks output that comes in pieces, where a secret may straddle two.
pub struct MaskedStream {
    mask: Mask,
    held: Vec<u8>,
}

impl MaskedStream {
    pub fn new(mask: Mask) -> Self {
        Self { mask, held: Vec::new() }
    }

    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = [&self.held, piece].concat();
        let undecided = self.mask.blank(&mut bytes);
        self.held = bytes.split_off(bytes.len() - undecided);
        bytes
    }

    /// Returns the bytes that wait, because they may be the start of a secret.
    pub fn held(&self) -> &[u8] {
        &self.held
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

#[test]
fn secrets_are_found_in_files_of_settings() {
    let mask = Mask::default();
    mask.learn_in_text(
        "export API_TOKEN=\"first-secret-1\" # mine\r\naws_secret_access_key = second/secret+2\n\
         password: third-secret-3==\nhttps://me:fourth-secret-4@example.com\n\
         DB=pg://me:postgres@db\nNAME=an-ordinary-value",
    );
    for secret in ["first-secret-1", "second/secret+2", "third-secret-3==", "fourth-secret-4"] {
        assert_eq!(mask.text(secret), "*".repeat(secret.len()));
    }
    assert_eq!(mask.text("postgres an-ordinary-value"), "postgres an-ordinary-value");
}

/// Returns the passwords of the addresses in the text, or `other` if it has none.
fn passwords_or<'a>(text: &'a str, other: Option<&'a str>) -> Vec<&'a str> {
    let passwords: Vec<_> = passwords_in_urls(text).collect();
    if passwords.is_empty() { Vec::from_iter(other) } else { passwords }
}
