//! A machine's `JANUS_HOME`, the settings in it, and the environment of a login there.

mod daemons;
pub mod login;
mod settings;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_protocol::{Environment, HostId};
use janus_sys::{files, own_environment};

pub use daemons::{HOST_ROLE, HUB_ROLE, ReachedHost};
pub use settings::{
    Driver, Grants, Harness, Predict, Project, Recording, Setting, Settings, WorkspaceStart,
};

/// What a login gets before any start-up file runs.
const LOGIN_VARIABLES: [&str; 12] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "PATH",
    "LANG",
    "TZ",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_ID",
    "DBUS_SESSION_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
];

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A file that a person wrote, without a byte-order mark.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let read = || {
        let mut text = String::new();
        std::fs::File::open(path)?
            .take(max_bytes + 1)
            .read_to_string(&mut text)
            .context("save it as UTF-8")?;
        anyhow::ensure!(
            text.len() as u64 <= max_bytes,
            "it is larger than {} KiB",
            max_bytes >> 10
        );
        Ok(text.trim_start_matches('\u{feff}').into())
    };
    read().with_context(|| format!("Cannot use {}", path.display()))
}

/// A path from the settings, where `~` and a relative path start at the user's home.
pub fn in_home(home: &Path, path: &str) -> PathBuf {
    home.join(Path::new(path).strip_prefix("~").unwrap_or(path.as_ref()))
}

/// This folder of the home holds the copies of projects that the machine has no clone of.
pub const COPIES_FOLDER: &str = "repositories";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn locate() -> Result<Self> {
        let path = match std::env::var_os("JANUS_HOME").filter(|path| !path.is_empty()) {
            Some(path) => PathBuf::from(path),
            None => std::env::home_dir().context("Set HOME or JANUS_HOME.")?.join(".janus"),
        };
        Self::at(path)
    }

    pub fn at(path: PathBuf) -> Result<Self> {
        anyhow::ensure!(path.to_str().is_some(), "JANUS_HOME must be valid UTF-8.");
        let path = std::path::absolute(path)?;
        janus_sys::mark_processes_for(&path);
        Ok(Self(path))
    }

    /// A folder in the home, made if need be.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.0.join(name);
        files::create_private_folder(&folder)
            .with_context(|| format!("Cannot create {}", folder.display()))?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn hub(&self) -> PathBuf {
        self.0.join("hub")
    }

    /// What a person's client shows the hub.
    pub fn hub_secret(&self) -> PathBuf {
        self.hub().join("secret")
    }

    pub fn host(&self, id: HostId) -> PathBuf {
        self.0.join("hosts").join(id.to_string())
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.settings_file())
    }

    pub fn settings_file(&self) -> PathBuf {
        self.0.join("config.yaml")
    }

    /// For the hub and the local host, which outlive the shell that started them and must keep
    /// neither its credentials nor its markers.
    pub fn daemon_environment(&self) -> Environment {
        let mut environment = janus_sys::login_environment().unwrap_or_else(|| {
            own_environment()
                .only(|name| LOGIN_VARIABLES.contains(&name) || name.starts_with("LC_"))
        });
        environment.set("JANUS_HOME", &self.0);
        // A service manager or cron may have given this process nothing at all.
        let home = std::env::home_dir().map(|home| home.display().to_string());
        for (name, value) in [
            ("HOME", home),
            ("SHELL", janus_sys::login_shell()),
            ("PATH", Some(SYSTEM_PATH.into())),
        ] {
            if let Some(value) = value.filter(|_| environment.text(name).is_none()) {
                environment.set(name, value);
            }
        }
        environment
    }
}
