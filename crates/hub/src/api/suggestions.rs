//! What completion and the launch form offer.

use std::path::Path;

use anyhow::Result;
use janus_command::Names;
use janus_protocol::Address;
use janus_protocol::page::Answer;

use crate::control::launch;
use crate::tab::Tabs;

/// ssh allows 16.
const MAX_INCLUDE_DEPTH: usize = 4;

pub async fn complete(tabs: &Tabs, line: &str) -> Result<Vec<String>> {
    Ok(janus_command::complete(line, &names(tabs).await?))
}

async fn names(tabs: &Tabs) -> Result<Names> {
    let mut addresses = tabs.store.recent("$.placement.address").await?;
    if let Some(home) = std::env::home_dir() {
        addresses.extend(ssh_hosts(&home, &home.join(".ssh/config"), MAX_INCLUDE_DEPTH));
    }
    let (labels, mut closed_labels) = (tabs.registry.labels(), tabs.store.recent("$.label").await?);
    closed_labels.retain(|label| !labels.contains(label));
    Ok(Names {
        labels,
        closed_labels,
        harnesses: launch::harness_names(&tabs.home),
        addresses: distinct(addresses),
    })
}

/// `folder` is where the dashboard was opened from.
pub async fn for_launch(tabs: &Tabs, folder: Option<String>) -> Result<Answer> {
    let Names { harnesses, addresses, .. } = names(tabs).await?;
    let projects = folder.into_iter().chain(tabs.store.recent("$.project").await?);
    Ok(Answer::Suggestions { harnesses, addresses, projects: distinct(projects) })
}

fn distinct(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().filter(|name| seen.insert(name.clone())).collect()
}

/// Returns the names on `Host` lines that are no patterns.
fn ssh_hosts(home: &Path, file: &Path, depth: usize) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut hosts = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines() {
        let mut words = line
            .split([' ', '\t', '=', '"'])
            .filter(|word| !word.is_empty())
            .take_while(|word| !word.starts_with('#'));
        match words.next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "host" => {
                hosts.extend(words.filter(|word| word.parse::<Address>().is_ok()).map(String::from))
            }
            "include" if depth > 0 => {
                let patterns = words.map(|word| {
                    word.strip_prefix("~/")
                        .map_or(home.join(".ssh").join(word), |rest| home.join(rest))
                });
                let files = patterns
                    .flat_map(|pattern| glob::glob(&pattern.to_string_lossy()))
                    .flatten()
                    .flatten();
                hosts.extend(files.flat_map(|file| ssh_hosts(home, &file, depth - 1)));
            }
            _ => {}
        }
    }
    hosts
}
