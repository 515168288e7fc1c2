//! Changes one setting in `config.yaml`, and leaves all else, comments included.

use std::io::ErrorKind;

use anyhow::{Context, Result};
use serde_json::json;

use super::layout;
use crate::{Home, Settings};

#[derive(Clone, Copy)]
pub enum Setting<'a> {
    Driver(&'a str),
    RestoreOnStart(bool),
    Ntfy(Option<&'a str>),
    NotifyCommand(&'a [String]),
    NotifyText(bool),
}

impl Home {
    /// It makes all of the changes, or none.
    pub fn change_settings(&self, changes: &[Setting]) -> Result<()> {
        self.edit_settings(|text| {
            changes.iter().try_fold(text.to_owned(), |text, setting| setting.apply(&text))
        })
    }

    pub(super) fn edit_settings(&self, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        // Two edits at once would each write the file without the other's change.
        let lock = janus_sys::files::lock_file(&self.folder("")?.join("config.lock"))?;
        lock.lock()?;
        self.settings()?;
        // The file may be a link into the user's dotfiles.
        let path = self.settings_file().canonicalize().unwrap_or(self.settings_file());
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text?,
        };
        let edited = edit(&text)?;
        if edited != text {
            janus_sys::files::replace(&path, edited.as_bytes())
                .with_context(|| format!("Cannot write {}", path.display()))?;
        }
        Ok(())
    }
}

impl Setting<'_> {
    pub fn apply(self, text: &str) -> Result<String> {
        let mut wanted = Settings::parse(text.trim_start_matches('\u{feff}'))?;
        let (section, key, value) = match self {
            Self::Driver(name) => ("terminal", "driver", json!(name)),
            Self::RestoreOnStart(is_on) => ("restore", "on_start", json!(is_on)),
            Self::Ntfy(topic) => ("notify", "ntfy", json!(topic)),
            Self::NotifyCommand(words) => ("notify", "command", json!(words)),
            Self::NotifyText(is_on) => ("notify", "text", json!(is_on)),
        };
        // The value is read as the file would have it, so that it passes the same checks.
        let alone = Settings::parse(&json!({section: {key: value}}).to_string())?;
        match self {
            Self::Driver(_) => wanted.terminal.driver = alone.terminal.driver,
            Self::RestoreOnStart(_) => wanted.restore = alone.restore,
            Self::Ntfy(_) => wanted.notify.ntfy = alone.notify.ntfy,
            Self::NotifyCommand(_) => wanted.notify.command = alone.notify.command,
            Self::NotifyText(_) => wanted.notify.text = alone.notify.text,
        }
        layout::edit(text, &[section, key], &value, &wanted).with_context(|| {
            format!(
                "Set `{key}` under `{section}:` by hand: the file's layout is not one that Janus \
                 can edit."
            )
        })
    }
}
