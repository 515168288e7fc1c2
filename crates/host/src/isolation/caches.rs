//! The downloaded packages that a project's isolated workspaces share. They are apart from the
//! user's own caches, so that no workspace can put a package there.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use janus_home::Home;
use janus_sys::files;
use janus_sys::isolation::Access;
use sha2::{Digest, Sha256};

use super::plan::{Entry, Plan};

const FOLDER: &str = "caches";
/// These hold no path of the home that they were made in, so they serve any other.
const SHARED: &str = ".npm/_cacache .yarn/berry/cache .bun/install/cache .local/share/pnpm/store \
    .cache/pnpm .cache/yarn .cache/node/corepack .cache/ms-playwright .cache/deno .cache/pip \
    .cache/uv .cache/pypoetry/artifacts .cache/composer .cargo/registry .cargo/git .cache/go-mod \
    .m2/repository .gradle/caches/modules-2 .gradle/wrapper/dists .nuget/packages";
const SHARED_ON_MACOS: &str = "Library/Caches/pip Library/Caches/Yarn Library/pnpm/store \
    Library/Caches/ms-playwright";
/// Cargo guards its downloads with these.
const LOCKS: [&str; 2] = [".cargo/.package-cache", ".cargo/.package-cache-mutate"];
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);

fn folder_of(janus: &Home, source: &Path) -> PathBuf {
    let digest = Sha256::digest(source.as_os_str().as_encoded_bytes());
    let id = hex::encode(&digest[..6]);
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    janus.path().join(FOLDER).join(format!("{name}-{id}"))
}

pub fn share(plan: &mut Plan, janus: &Home) -> Result<()> {
    let folder = folder_of(janus, plan.source);
    files::create_private_folder(&folder)?;
    // Workspaces write here, so every path is opened through the handle.
    let handle = files::open_folder(&folder)?;
    files::open_at_once(&handle, ".")?.set_modified(SystemTime::now())?;
    plan.policy.set(&folder, Access::Write);
    let own = if cfg!(target_os = "macos") { SHARED_ON_MACOS } else { "" };
    for name in SHARED.split_whitespace().chain(own.split_whitespace()) {
        let is_granted = Path::new(name).ancestors().any(|above| plan.entries.contains_key(above));
        if !is_granted && handle.create_dir_all(name).is_ok() {
            plan.entries.insert(name.into(), Entry::Link(folder.join(name)));
        }
    }
    if !plan.entries.contains_key(Path::new(".cargo")) {
        plan.entries.extend(LOCKS.map(|name| (name.into(), Entry::Link(folder.join(name)))));
    }
    Ok(())
}

/// Deletes the caches of the projects that have had no workspace for a month. This blocks.
pub fn prune<'a>(janus: &Home, sources_in_use: impl Iterator<Item = &'a Path>) {
    let in_use: Vec<_> = sources_in_use.map(|source| folder_of(janus, source)).collect();
    for entry in janus.path().join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let used = entry.metadata().and_then(|folder| folder.modified());
        let is_old = used.is_ok_and(|time| time + KEPT_UNUSED < SystemTime::now());
        if is_old && !in_use.contains(&entry.path()) {
            files::remove_tree(&entry.path()).unwrap_or_else(janus_sys::log);
        }
    }
}
