//! Git's settings: reading all that apply in a folder, and writing them for another.

use anyhow::Result;
use janus_protocol::Environment;

use crate::Git;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    System,
    Global,
    /// The repository's own, or one worktree's.
    Local,
    /// It came from the environment or the command line.
    Command,
}

/// Git gives the section and the name in lower case, and a subsection as it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub scope: Scope,
    pub key: String,
    pub value: String,
}

/// The settings in the order in which git reads them, so that the last of a key counts.
#[derive(Clone, Debug, Default)]
pub struct Config(pub Vec<Setting>);

impl Git {
    /// Has a repository that lies inside this one commit as this one does, unless it knows an author.
    pub async fn lend_identity(&self, inner: &Git) -> Result<()> {
        let (outer, own) = tokio::try_join!(self.config(), inner.config())?;
        for key in ["user.name", "user.email"] {
            if let (Some(value), None) = (outer.get(key), own.get(key)) {
                inner.text(&["config", "--", key, value]).await?;
            }
        }
        Ok(())
    }

    /// Returns the settings that are in files, without those that Janus gives its own git.
    pub async fn config(&self) -> Result<Config> {
        let listing =
            self.bytes_given(&["config", "--null", "--show-scope", "--list"], &[]).await?;
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<_> = listing.split('\0').collect();
        let settings = fields.chunks_exact(2).map(|pair| {
            let scope = match pair[0] {
                "global" => Scope::Global,
                "local" | "worktree" => Scope::Local,
                "command" => Scope::Command,
                _ => Scope::System,
            };
            let (key, value) = pair[1].split_once('\n').unwrap_or((pair[1], "true"));
            Setting { scope, key: key.into(), value: value.into() }
        });
        Ok(Config(settings.filter(|setting| setting.scope != Scope::Command).collect()))
    }

    /// Returns the same git with one more setting, which shows in no command line.
    pub fn with_setting(&self, key: &str, value: &str) -> Self {
        let mut git = self.clone();
        add_setting(&mut git.environment, key, value);
        git
    }
}

impl Config {
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |each| each.key == key).map(|each| each.value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|each| each.key == key).map(|each| each.value.as_str())
    }

    pub fn is_on(&self, key: &str) -> bool {
        let value = self.get(key).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "true" | "yes" | "on" | "1")
    }
}

/// Returns one setting as the lines of a file that git reads.
pub fn setting_text(key: &str, value: &str) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let Some((heading, name)) = key.rsplit_once('.') else { return String::new() };
    let heading = match heading.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => heading.into(),
    };
    format!("[{heading}]\n\t{name} = {}\n", quoted(value))
}

/// Gives a setting to every git that runs with this environment.
pub fn add_setting(environment: &mut Environment, key: &str, value: &str) {
    let index: usize =
        environment.text("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    environment.set(format!("GIT_CONFIG_KEY_{index}"), key);
    environment.set(format!("GIT_CONFIG_VALUE_{index}"), value);
    environment.set("GIT_CONFIG_COUNT", (index + 1).to_string());
}
