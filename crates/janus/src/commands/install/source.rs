//! Where the program for the other machine comes from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::shell::Shell;

/// A build needs no more of a checkout than this.
const SOURCE_FILES: [&str; 3] = ["Cargo.toml", "Cargo.lock", "crates"];

pub enum Source {
    ThisProgram,
    /// `scripts/release` makes these.
    Archive(PathBuf),
    /// It is built there.
    Checkout(PathBuf),
}

impl Source {
    pub fn given(path: &str) -> Result<Self> {
        if Path::new(path).is_file() {
            return Ok(Self::Archive(path.into()));
        }
        Self::checkout(path.as_ref()).with_context(|| {
            format!("{path} is neither a release archive nor a checkout of Janus.")
        })
    }

    /// Returns the checkout that this program was built from, if that is still there.
    pub fn own_checkout() -> Option<Self> {
        Self::checkout(Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2)?)
    }

    fn checkout(folder: &Path) -> Option<Self> {
        SOURCE_FILES
            .iter()
            .all(|name| folder.join(name).exists())
            .then(|| Self::Checkout(folder.into()))
    }

    pub fn describe(&self) -> String {
        match self {
            Self::ThisProgram => "a copy of this program".into(),
            Self::Archive(file) => format!("the program in {}", file.display()),
            Self::Checkout(folder) => {
                format!("a build of {}, made there with cargo in several minutes", folder.display())
            }
        }
    }

    /// Leaves the program as `janus` in the folder `scratch` there, whose path is quoted.
    pub async fn deliver(&self, shell: &mut Shell, scratch: &str) -> Result<()> {
        let (packed, unpack) = (
            format!("{scratch}/packed"),
            format!("cd {scratch} && mkdir files && tar -xzf packed -C files"),
        );
        match self {
            Self::ThisProgram => {
                shell.upload(janus_sys::daemon::own_program()?, &format!("{scratch}/janus")).await
            }
            Self::Archive(file) => {
                shell.upload(file, &packed).await?;
                let take = "test -f files/*/bin/janus 2>/dev/null && cp files/*/bin/janus janus";
                let taken = shell.ask(&format!("{unpack} && {take}")).await?;
                taken.map(drop).with_context(|| {
                    format!("{} is not a release archive of Janus, which has one folder with bin/janus in it.", file.display())
                })
            }
            Self::Checkout(folder) => {
                let archive = tempfile::NamedTempFile::new()?;
                let mut tar = Command::new("tar");
                tar.arg("-czf").arg(archive.path()).args(SOURCE_FILES).current_dir(folder);
                ensure!(
                    tar.status().await.context("Cannot run tar")?.success(),
                    "Cannot pack {}.",
                    folder.display()
                );
                shell.upload(archive.path(), &packed).await?;
                let build = "cargo install --locked --path files/crates/janus --root built >&2";
                let built =
                    shell.ask(&format!("{unpack} && {build} && mv built/bin/janus janus")).await?;
                built.map(drop).context(
                    "The build has failed. It needs a current Rust and a C compiler there.",
                )
            }
        }
    }
}
