//! Adds one grant to a project's `allow` in `config.yaml`, and leaves all else, comments included.

use std::path::Path;

use anyhow::{Context, Result};
use janus_protocol::Grant;
use serde_json::{Value, json};

use super::{Grants, layout};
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
    pub fn with_grant(text: &str, project: &Path, grant: &Grant) -> Result<String> {
        let mut wanted = Self::parse(text.trim_start_matches('\u{feff}'))?;
        let name = wanted.key_of(project).cloned().unwrap_or(project.display().to_string());
        let project = wanted.projects.entry(name.clone()).or_default().get_or_insert_default();
        let (key, value) = project.allow.add(grant);
        let path = ["projects", &name, "allow", key];
        layout::edit(text, &path, &value, &wanted).with_context(|| {
            format!(
                "Add `{key}: {value}` under projects, {name}, allow by hand: the layout of \
                 config.yaml is not one that Janus can edit."
            )
        })
    }
}
