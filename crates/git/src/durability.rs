//! Keeps what git writes from being lost, or left half there, by a power cut.
//!
//! By default git syncs packs, but neither loose objects nor refs, and it never syncs a folder.
//! From 2.36 `core.fsync` covers both kinds of file. Before that, only loose objects have a
//! setting, so a ref is synced here, just after git has written it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use janus_sys::disk;

use crate::Git;

const WHAT_TO_SYNC: &str = "core.fsync=loose-object,pack,pack-metadata,reference";
const FIRST_WITH_CORE_FSYNC: (u32, u32) = (2, 36);

/// The older setting cannot be given to every git, because the newer ones warn of it.
static HAS_CORE_FSYNC: LazyLock<bool> = LazyLock::new(|| {
    let output = std::process::Command::new("git").arg("version").output().ok();
    let version = output.and_then(|output| parse_version(&String::from_utf8_lossy(&output.stdout)));
    version.is_none_or(|version| version >= FIRST_WITH_CORE_FSYNC)
});

/// Reads the first two numbers in what `git version` prints.
pub fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split_whitespace().nth(2)?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Whether git waits for the disk after each file that it writes.
#[derive(Clone, Copy)]
pub(crate) enum Syncing {
    EachFile,
    /// This is several times as quick, but git does not promise it on every file system.
    InBatches,
    Never,
}

impl Syncing {
    fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Never => &["core.fsync=none"],
            _ if !*HAS_CORE_FSYNC => &["core.fsyncObjectFiles=true"],
            Self::EachFile => &[WHAT_TO_SYNC, "core.fsyncMethod=fsync"],
            Self::InBatches => &[WHAT_TO_SYNC, "core.fsyncMethod=batch"],
        }
    }
}

impl Git {
    /// Returns a git for output that is thrown away, or that the caller syncs in one step.
    pub fn without_syncing(&self) -> Self {
        Self { syncing: Syncing::Never, ..self.clone() }
    }

    /// Returns the options that make a git which is started some other way sync as this one does.
    pub fn sync_options(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.syncing.settings().iter().flat_map(|setting| ["-c", setting])
    }

    /// Returns the folder that holds the objects and the refs, which linked worktrees share.
    pub async fn common_folder(&self) -> Result<PathBuf> {
        let ask = async || {
            anyhow::Ok(self.folder.join(self.text(&["rev-parse", "--git-common-dir"]).await?))
        };
        self.common_folder.get_or_try_init(ask).await.cloned()
    }

    /// Makes these refs last, and the packs that have arrived. A name may be that of a folder of
    /// refs. This is only for a repository of the user's own, whose paths can be trusted.
    pub async fn sync_refs(&self, names: &[&str]) -> Result<()> {
        let common = self.common_folder().await?;
        let refs: Vec<_> = names.iter().map(|name| common.join(name)).collect();
        tokio::task::spawn_blocking(move || sync_refs_in(&common, &refs))
            .await?
            .with_context(|| format!("Cannot write {} to the disk", self.folder.display()))
    }
}

fn sync_refs_in(common: &Path, refs: &[PathBuf]) -> std::io::Result<()> {
    let mut folders = vec![common.join("objects/pack"), common.join("objects")];
    for path in refs {
        disk::sync_tree(path)?;
        let above = path.ancestors().skip(2).take_while(|folder| *folder != common);
        folders.extend(above.map(PathBuf::from));
    }
    folders.push(common.join("reftable"));
    folders.iter().filter(|folder| folder.is_dir()).try_for_each(|folder| disk::sync_folder(folder))
}

#[test]
fn versions_are_read_whoever_built_git() {
    assert_eq!(parse_version("git version 2.34.1\n"), Some((2, 34)));
    assert_eq!(parse_version("git version 2.39.5 (Apple Git-154)"), Some((2, 39)));
    assert_eq!(parse_version("git version 2.47.0.windows.1"), Some((2, 47)));
}
