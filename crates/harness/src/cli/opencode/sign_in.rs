//! `auth.json`. An entry in it can name settings to fetch and obey, so a workspace only gets a
//! copy.

use std::path::Path;

use anyhow::{Context, Result};

use crate::cli::read_json;
use crate::storage;

pub const FILE: &str = "opencode/auth.json";
const RENEWED: [&str; 3] = ["access", "refresh", "expires"];

/// A subscription's tokens stop working once they have been renewed, so the newer ones go back.
pub fn take_back(copy: &Path, original: &Path) -> Result<()> {
    let Some((lent, mut own)) = read_json(copy).zip(read_json(original)) else { return Ok(()) };
    let before = own.clone();
    for (provider, entry) in own.as_object_mut().context("it is no JSON object")? {
        let newer = &lent[provider];
        if entry["type"] == "oauth" && newer["expires"].as_u64() > entry["expires"].as_u64() {
            RENEWED.iter().for_each(|field| entry[field] = newer[field].clone());
        }
    }
    if own != before {
        storage::replace(original, &serde_json::to_vec_pretty(&own)?)?;
    }
    Ok(())
}

#[test]
fn only_renewed_tokens_go_back() {
    let folder = tempfile::tempdir().unwrap();
    let [copy, original] = ["copy", "original"].map(|name| folder.path().join(name));
    std::fs::write(
        &original,
        r#"{"a": {"type": "oauth", "access": "1", "refresh": "1", "expires": 1}}"#,
    )
    .unwrap();
    let lent = r#"{"a": {"type": "wellknown", "access": "2", "refresh": "2", "expires": 2}, "b": {"type": "wellknown"}}"#;
    std::fs::write(&copy, lent).unwrap();
    take_back(&copy, &original).unwrap();
    assert_eq!(
        read_json(&original).unwrap().to_string(),
        r#"{"a":{"type":"oauth","access":"2","refresh":"2","expires":2}}"#
    );
}
