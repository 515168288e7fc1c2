//! Copies what git does not track from the source: hooks, the agents' local settings, and `copy`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::Dir;
use janus_git::Git;
use janus_sys::files;
use walkdir::WalkDir;

/// Copies files into one clone.
pub struct Copier {
    clone: Dir,
    /// These paths in the clone have been copied to.
    pub targets: Vec<PathBuf>,
    /// Each is a link in the clone, with what its original leads to.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Copier {
    pub fn new(clone: &Path) -> Result<Self> {
        Ok(Self { clone: files::open_folder(clone)?, targets: Vec::new(), links: Vec::new() })
    }

    /// Copies a file, or a folder with all in it. A link stays a link. This blocks.
    pub fn copy(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.targets.push(to.into());
        for entry in WalkDir::new(from).follow_root_links(false) {
            let entry = entry?;
            let target: PathBuf = to.join(entry.path().strip_prefix(from)?).components().collect();
            self.clone.create_dir_all(Path::new(".").join(&target).with_file_name(""))?;
            if entry.file_type().is_dir() {
                self.clone.create_dir_all(&target)?;
            } else if entry.path_is_symlink() {
                let _ = self.clone.remove_file(&target);
                files::link_in(&self.clone, &target, &entry.path().read_link()?)?;
                self.links.extend(entry.path().canonicalize().map(|real| (target, real)));
            } else if entry.file_type().is_file() {
                self.copy_file(entry.path(), &target)?;
            }
        }
        Ok(())
    }

    fn copy_file(&self, from: &Path, to: &Path) -> Result<()> {
        let (mut original, mut copy) = (File::open(from)?, self.clone.create(to)?.into_std());
        copy.set_permissions(original.metadata()?.permissions())?;
        let copied = std::io::copy(&mut original, &mut copy);
        if copied.is_err() {
            // Half of a file would be taken for the whole.
            let _ = self.clone.remove_file(to);
        }
        Ok(copied.map(drop)?)
    }

    /// Points each link that leads to nothing in the clone at what its original leads to. Returns
    /// those targets.
    pub fn finish(self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut outward = self.links;
        outward.retain(|(link, _)| !self.clone.exists(link));
        for (link, target) in &outward {
            self.clone.remove_file(link)?;
            files::link_in(&self.clone, link, target)?;
        }
        Ok(outward)
    }
}

/// Returns the paths at which the agent CLIs keep their settings in a project.
pub fn usual_names(subfolder: Option<&str>) -> Vec<String> {
    let own =
        janus_harness::KNOWN.iter().flat_map(|cli| cli.table().project_files.split_whitespace());
    let below = |name| subfolder.map(|folder| format!("{folder}/{name}"));
    own.flat_map(|name| below(name).into_iter().chain([name.into()])).collect()
}

/// Returns the files at or below these paths that git does not track.
pub async fn among(original: &Git, mut names: Vec<String>) -> Result<Vec<String>> {
    let root = original.folder();
    names.retain(|name| root.join(name).symlink_metadata().is_ok());
    // Git does not look through a link, or into another repository.
    let barrier = |name: &String| {
        let mut above = Path::new(name).ancestors().skip(1).filter(|folder| *folder != "");
        let found = above.find(|folder| {
            root.join(folder).is_symlink() || root.join(folder).join(".git").exists()
        });
        found.map(|folder| folder.to_string_lossy().into_owned())
    };
    let list = async |options: &[&str], paths: Vec<String>| {
        if paths.is_empty() {
            return anyhow::Ok(Vec::new());
        }
        let start = [&["--literal-pathspecs", "ls-files", "-z"], options, &["--"]].concat();
        let words: Vec<_> = start.into_iter().chain(paths.iter().map(String::as_str)).collect();
        let listing = original.text(&words).await?;
        Ok(listing
            .split_terminator('\0')
            .map(|name| name.trim_end_matches('/').to_owned())
            .collect())
    };
    let (behind, plain): (Vec<_>, _) = names.into_iter().partition(|name| barrier(name).is_some());
    let tracked = list(&["--cached"], behind.iter().filter_map(barrier).collect()).await?;
    let mut found = list(&["--others", "--exclude=node_modules"], plain).await?;
    found.extend(
        behind
            .into_iter()
            .filter(|name| barrier(name).is_some_and(|folder| !tracked.contains(&folder))),
    );
    Ok(found)
}

/// Copies one entry of the project's `copy`. It must be ignored, so that a secret cannot be
/// committed, or rescued into git, by mistake.
pub async fn copy_ignored(copier: &mut Copier, git: &Git, source: &Path, name: &str) -> Result<()> {
    let name = name.trim_end_matches('/');
    let original = files::real_path(source.join(name)).context("the source does not have it")?;
    // A rule for folders alone matches only a name that is known to be a folder's.
    let asked = if original.is_dir() { format!("{name}/") } else { name.into() };
    let is_ignored = git.find(&["check-ignore", "--", &asked]).await?.is_some();
    ensure!(is_ignored, "git does not ignore it");
    tokio::task::block_in_place(|| copier.copy(&original, name.as_ref()))
}
