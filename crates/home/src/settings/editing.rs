//! Changes one setting in `config.yaml`, and leaves all else, comments included.

use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow};

use super::errors::explain;
use crate::{Home, Settings};

#[derive(Clone, Copy)]
pub enum Setting<'a> {
    Driver(&'a str),
    RestoreOnStart(bool),
}

impl Home {
    pub fn change_setting(&self, setting: Setting) -> Result<()> {
        self.edit_settings(|text| setting.apply(text))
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
    /// Tries each small edit that might do, and takes the first that reads back as intended.
    pub fn apply(self, text: &str) -> Result<String> {
        let mut wanted = Settings::parse(text)?;
        let (section, key, value) = match self {
            Self::Driver(name) => {
                wanted.terminal.driver =
                    serde_saphyr::from_str(name).map_err(|error| anyhow!(explain(&error, name)))?;
                ("terminal:", "driver:", name.to_owned())
            }
            Self::RestoreOnStart(is_on) => {
                wanted.restore.on_start = is_on;
                ("restore:", "on_start:", is_on.to_string())
            }
        };
        let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let whole =
            format!("{text}{}", if text.is_empty() || text.ends_with('\n') { "" } else { end });
        let replaced = text.match_indices(key).map(|(at, _)| {
            let (before, rest) = text.split_at(at + key.len());
            let after = rest
                .trim_start_matches(' ')
                .trim_start_matches(|each: char| each.is_alphanumeric() || "'\"".contains(each));
            format!("{before} {value}{after}")
        });
        let inserted = whole.match_indices(section).flat_map(|(at, _)| {
            let (before, after) =
                whole.split_at(at + whole[at..].find('\n').unwrap_or_default() + 1);
            [2, 4].map(|indent| format!("{before}{:indent$}{key} {value}{end}{after}", ""))
        });
        let appended = format!("{whole}{section}{end}  {key} {value}{end}");
        let mut candidates =
            [text.to_owned()].into_iter().chain(replaced).chain(inserted).chain([appended]);
        let edited = candidates
            .find(|candidate| Settings::parse(candidate).is_ok_and(|settings| settings == wanted));
        edited.with_context(|| {
            format!(
                "Set `{key} {value}` under `{section}` by hand: the file's layout is not one that \
                 Janus can edit."
            )
        })
    }
}
