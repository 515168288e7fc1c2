//! What an agent CLI needs of the user's set-up, in order to work in a workspace as it does outside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use janus_protocol::Environment;
use serde_json::Value;

use crate::storage;

/// Where a CLI usually runs, and where it is to run now.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    /// This is the user's own.
    pub environment: &'a Environment,
    pub source: &'a Path,
    pub clone: &'a Path,
    /// This is the workspace's own home if it is isolated, and else the user's.
    pub home: &'a Path,
    /// The content of the source's own untracked settings, by their paths in it. Tracked ones may be
    /// anybody's work, so what they name does not come along.
    pub local_files: &'a BTreeMap<String, String>,
    pub is_offline: bool,
    /// With a helper's name after it, this command runs that helper outside the isolation.
    pub helper_command: &'a str,
}

#[derive(Default)]
pub struct Needs {
    pub belongings: Vec<Belonging>,
    /// It reads these where they are.
    pub readable: Vec<PathBuf>,
    /// These are commands and paths from its settings.
    pub named: Vec<Named>,
    /// These are instructions, which may import other files.
    pub instructions: Vec<Named>,
    /// It keeps these variables although they hold secrets. A closing `*` stands for any ending.
    pub variables: Vec<String>,
    /// Its settings set these variables. They may choose its provider or its proxy.
    pub own_variables: Environment,
    /// These keys and values stand in its settings. Those that are secrets are to be masked.
    pub literals: Vec<(String, String)>,
    /// These commands make its credentials, and so run outside. The key is the helper's name.
    pub helpers: BTreeMap<String, String>,
    pub clouds: Vec<Cloud>,
    /// It may reach these addresses when its workspace is offline.
    pub providers: Vec<String>,
    /// It may reach these only when it is not: they give out the machine's cloud credentials.
    pub identity_services: Vec<String>,
    /// These are the addresses of its MCP servers and hooks.
    pub servers: Vec<String>,
    pub account: Account,
    /// These cannot come along, each for the reason given.
    pub left: Vec<(PathBuf, &'static str)>,
}

/// One of the user's files, and its place in the workspace's home.
pub struct Belonging {
    pub from: PathBuf,
    pub to: PathBuf,
    pub sharing: Sharing,
}

pub enum Sharing {
    /// The workspace can read the original.
    Linked,
    /// It gets this text to change as it likes. Until it does, each start brings the newest.
    Copied(String),
}

pub struct Named {
    pub text: String,
    /// A relative path in the text starts here. With none, it means something in the clone.
    pub folder: Option<PathBuf>,
}

/// A provider whose credentials are not the CLI's own.
pub enum Cloud {
    Aws { profile: Option<String>, region: Option<String> },
    Google { region: Option<String> },
}

/// How a CLI is signed in, as far as its files and variables show.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Account {
    #[default]
    None,
    Subscription,
    /// The text names the variable, file or provider.
    Other(String),
}

impl Places<'_> {
    pub(crate) fn user(&self) -> &Path {
        Path::new(self.environment.text("HOME").unwrap_or("/"))
    }

    /// Returns the text with each quoted path in the source made to name the same in the clone.
    pub(crate) fn moved(&self, text: &str) -> String {
        let (source, clone) = (self.source.display(), self.clone.display());
        // The clone may lie in the source, so in the other order a path would move twice.
        ['/', '"'].iter().fold(text.into(), |text, end| {
            text.replace(&format!("\"{source}{end}"), &format!("\"{clone}{end}"))
        })
    }
}

impl Needs {
    /// `names` has spaces between them.
    pub(crate) fn link(&mut self, from: &Path, to: &str, names: &str) {
        self.belongings.extend(names.split_whitespace().map(|name| Belonging {
            from: from.join(name),
            to: Path::new(to).join(name),
            sharing: Sharing::Linked,
        }));
    }

    pub(crate) fn copy(
        &mut self,
        from: &Path,
        to: &str,
        names: &str,
        edit: &dyn Fn(&str) -> String,
    ) {
        for name in names.split_whitespace() {
            let (from, to) = (from.join(name), Path::new(to).join(name));
            if let Ok(text) = storage::read(&from) {
                let sharing = Sharing::Copied(edit(text.trim_start_matches('\u{feff}')));
                self.belongings.push(Belonging { from, to, sharing });
            }
        }
    }

    /// Notes the files and the variables that the strings in this part of the settings name.
    pub(crate) fn name(&mut self, settings: &Value, folder: Option<&Path>) {
        self.note_servers(settings);
        for text in strings(settings) {
            let names = text.split('$').skip(1).map(|rest| {
                let rest = rest.trim_start_matches('{');
                rest.split(|each: char| !each.is_ascii_alphanumeric() && each != '_').next()
            });
            self.variables.extend(names.flatten().map(String::from));
            self.named.push(Named { text: text.into(), folder: folder.map(Into::into) });
        }
    }

    pub(crate) fn note_servers(&mut self, settings: &Value) {
        let own = ["url", "httpUrl"].into_iter().filter_map(|key| settings[key].as_str());
        self.servers.extend(own.map(String::from));
        let fields = settings.as_object().into_iter().flat_map(|fields| fields.values());
        fields
            .chain(settings.as_array().into_iter().flatten())
            .for_each(|part| self.note_servers(part));
    }

    pub(crate) fn note_literals(&mut self, settings: &Value) {
        settings.as_array().into_iter().flatten().for_each(|item| self.note_literals(item));
        for (key, value) in settings.as_object().into_iter().flatten() {
            match value {
                Value::String(text) if !text.contains(['$', '{']) && key != "apiKeyHelper" => {
                    self.literals.push((key.clone(), text.trim_start_matches("Bearer ").into()));
                }
                other => self.note_literals(other),
            }
        }
    }

    /// Notes the Markdown at this path, or in this folder and those in it.
    pub(crate) fn instruct(&mut self, path: &Path) {
        const MAX_DEPTH: usize = 3;
        let files = walkdir::WalkDir::new(path).max_depth(MAX_DEPTH).follow_links(true);
        for file in files.into_iter().flatten().map(walkdir::DirEntry::into_path) {
            if file.extension().is_some_and(|end| end == "md")
                && let Ok(text) = storage::read(&file)
            {
                // One CLI looks beside a link for what it imports, and another beside its target.
                for place in [file.canonicalize().unwrap_or_default(), file] {
                    let folder = place.parent().map(Into::into);
                    self.instructions.push(Named { text: text.clone(), folder });
                }
            }
        }
    }

    pub(crate) fn keep(&mut self, names: &str) {
        self.variables.extend(names.split_whitespace().map(String::from));
    }

    pub fn keeps(&self, name: &str) -> bool {
        self.variables.iter().any(|kept| {
            kept.strip_suffix('*').map_or(kept == name, |start| name.starts_with(start))
        })
    }
}

impl Account {
    /// Returns the first of these variables that is set.
    pub(crate) fn in_variables(environment: &Environment, names: &[&str]) -> Option<Self> {
        let name = names.iter().find(|name| environment.text(name).is_some())?;
        Some(Self::Other((*name).into()))
    }
}

pub(crate) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Returns whether the variable is set to something that means yes.
pub(crate) fn is_on(environment: &Environment, name: &str) -> bool {
    environment.text(name).is_some_and(|value| !["0", "false"].contains(&&*value.to_lowercase()))
}

/// Reads settings that may have comments and trailing commas.
pub(crate) fn parse_settings(text: &str) -> Value {
    json5::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

#[test]
fn a_literal_is_found_within_a_list() {
    let mut needs = Needs::default();
    needs.note_literals(
        &serde_json::json!({"Stop": [{"headers": {"Authorization": "Bearer key"}}]}),
    );
    assert_eq!(needs.literals, [("Authorization".into(), "key".into())]);
}
