//! Whether a workspace may skip its CLI's trust dialog. Each clone is a new folder to the CLI, so
//! the answer is kept by repository.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use janus_harness::Cli;
use janus_home::Home;
use janus_protocol::Environment;
use janus_sys::files;

/// A JSON pair of CLI and repository to a line.
const FILE: &str = "trusted";

pub struct Trust {
    cli: &'static dyn Cli,
    file: PathBuf,
    source: PathBuf,
    clone: PathBuf,
}

impl Trust {
    pub fn new(home: &Home, cli: &'static dyn Cli, source: PathBuf, clone: PathBuf) -> Self {
        Self { cli, file: home.path().join(FILE), source, clone }
    }

    fn line(&self) -> String {
        serde_json::json!([self.cli.name(), self.source.to_string_lossy()]).to_string()
    }

    /// What the user told the CLI on this machine comes first, a refusal included.
    pub fn holds(&self, environment: &Environment, is_trusted_at_hub: bool) -> bool {
        self.cli.trusts(&self.source, environment).unwrap_or_else(|| {
            is_trusted_at_hub
                || std::fs::read_to_string(&self.file)
                    .is_ok_and(|text| text.lines().any(|line| line == self.line()))
        })
    }

    /// Call after the dialog has closed. Returns whether the CLI has stored a yes for the clone.
    pub fn remember(&self, environment: &Environment) -> Result<bool> {
        let is_trusted = self.cli.trusts(&self.clone, environment) == Some(true);
        if is_trusted {
            // A full disk may have cut the last line short, and this one must not be joined to it.
            let is_cut = std::fs::read(&self.file)
                .is_ok_and(|text| text.last().is_some_and(|&last| last != b'\n'));
            let line = format!("{}{}\n", if is_cut { "\n" } else { "" }, self.line());
            files::append(&self.file)?.write_all(line.as_bytes())?;
        }
        Ok(is_trusted)
    }
}
