//! Keeps the user's `deny` and `ask` rules in force where the home and the project are elsewhere.

use std::path::Path;

use serde_json::{Value, json};

use super::needs::user_settings;
use crate::Places;
use crate::cli::read_settings;

const TOOLS_WITH_PATHS: [&str; 4] = ["Read", "Edit", "Write", "NotebookEdit"];

/// Adds the rules as they are now to the settings of one launch. The workspace cannot change those,
/// whatever it does with its copies.
pub fn add_restrictions(settings: &mut Value, places: &Places) {
    let in_source = |name| read_settings(&places.source.join(".claude").join(name));
    let files = [
        (user_settings(places.environment), places.user().join(".claude")),
        (in_source("settings.json"), places.source.into()),
        (in_source("settings.local.json"), places.source.into()),
    ];
    for kind in ["deny", "ask"] {
        let mut rules = settings["permissions"][kind].as_array().cloned().unwrap_or_default();
        for (file, folder) in &files {
            let own = file["permissions"][kind].as_array().into_iter().flatten();
            let spellings =
                own.filter_map(Value::as_str).flat_map(|rule| spellings(rule, folder, places));
            rules.extend(spellings.map(Value::from));
        }
        if !rules.is_empty()
            && (settings["permissions"].is_object() || settings["permissions"].is_null())
        {
            settings["permissions"][kind] = json!(rules);
        }
    }
}

/// Returns the rule for the place that it names outside, and for the same place in the workspace.
/// One slash at the start of its path stands for `folder`.
fn spellings(rule: &str, folder: &Path, places: &Places) -> Vec<String> {
    let parts = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
    let Some((tool, pattern)) = parts.filter(|(tool, _)| TOOLS_WITH_PATHS.contains(tool)) else {
        return vec![rule.into()];
    };
    let starts = [("//", Path::new("/")), ("~/", places.user()), ("/", folder)];
    let path =
        starts.iter().find_map(|(start, base)| Some(base.join(pattern.strip_prefix(start)?)));
    let Some(path) = path else { return vec![rule.into()] };
    let moves = [(places.source, places.clone), (places.user(), places.home)];
    let moved = moves.iter().filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
    let mut all: Vec<_> = moved.chain([path.clone()]).collect();
    all.dedup();
    all.iter().map(|path| format!("{tool}(/{})", path.display())).collect()
}
