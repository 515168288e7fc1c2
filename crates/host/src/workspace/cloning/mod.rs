//! Makes a workspace from this machine's own copy of a repository, with no network.

pub mod filters;
mod heritage;
pub mod objects;
pub mod settings;
mod submodules;
mod untracked;

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_git::{Config, Git};
use janus_protocol::link::GitIdentity;
use janus_sys::{Confinement, files};
use tokio::task::block_in_place;

use super::{Source, Workspace};
use crate::isolation::{self, Copies, Inherited, Submodule, own_home};
use filters::Checkout;
pub use heritage::Heritage;
use untracked::Copier;

pub const MISSING_SUBMODULES: &str = "submodules: the source lacks";
const MAX_ATTRIBUTES_BYTES: u64 = 1 << 20;
/// These files of the source's repository change what a checkout holds or what git ignores.
const RULES: [&str; 4] = ["shallow", "info/exclude", "info/attributes", "info/sparse-checkout"];

/// A clone while it is being made.
struct Making<'a> {
    source: &'a Source,
    copier: Copier,
    inherited: Inherited,
    checkouts: Vec<Checkout>,
    notices: Vec<String>,
}

pub struct Cloned {
    /// These say what the clone lacks, although its repository has it.
    pub notices: Vec<String>,
    /// These paths in the clone are not the commit's files, but copies or submodules.
    pub additions: Vec<PathBuf>,
}

impl Workspace {
    pub(super) async fn clone_from(
        &self,
        source: &Source,
        identity: &GitIdentity,
    ) -> Result<Cloned> {
        let record = &self.claim.record;
        let top = self.janus.path().ancestors().last().unwrap_or(self.user());
        let anywhere = Git::new(top, &self.environment, Confinement::Account);
        let (heritage, general, ()) = tokio::try_join!(
            Heritage::of(&source.git, &source.config, self.user(), record.subfolder.as_deref()),
            anywhere.config(),
            self.copy_history(source),
        )?;
        self.append(
            ".git/config",
            &settings::for_clone(source, &general, identity, record.is_isolated),
        )?;
        let git = filters::turned_off(self.first_git(), &source.config);
        let target = source.branch.as_deref().map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        let checkout = ["checkout", "--quiet", "--force", "--no-recurse-submodules"];
        let checking_out = async {
            // Janus's own copy of a project is empty until a parcel has stocked it.
            if !source.commit.is_empty() {
                let git = git.with_setting("checkout.workers", "0");
                git.text(&[&checkout, &target[..], &[&source.commit]].concat()).await?;
            }
            Ok(())
        };
        tokio::try_join!(checking_out, self.sync_history())?;

        let (copier, common) = (Copier::new(&self.path())?, heritage.common.clone());
        let mut making = Making {
            source,
            copier,
            inherited: Inherited::default(),
            checkouts: Vec::new(),
            notices: Vec::new(),
        };
        let top = Checkout {
            tree: PathBuf::new(),
            git_folder: ".git".into(),
            config: source.config.clone(),
        };
        block_in_place(|| self.take_over(&mut making, heritage, top))?;
        self.fill_submodules(&mut making, &git).await?;
        for name in &self.project.copy {
            let copied = match Path::new(name).strip_prefix(".git") {
                Ok(own) => block_in_place(|| making.copier.copy(&common.join(own), name.as_ref())),
                Err(_) => {
                    untracked::copy_ignored(&mut making.copier, &git, source.git.folder(), name)
                        .await
                }
            };
            making.notices.extend(
                copied.err().map(|error| format!("copy: {name} was not copied: {error:#}")),
            );
        }
        self.finish(making).await
    }

    /// Filters come last, since nothing may run unconfined in the clone once they have run.
    async fn finish(&self, making: Making<'_>) -> Result<Cloned> {
        let Making { source, copier, mut inherited, checkouts, mut notices } = making;
        let submodules = checkouts.iter().map(|each| &each.tree).filter(|tree| *tree != "");
        let additions = submodules.chain(&copier.targets).cloned().collect();
        let is_copy = |link: &Path| self.project.copy.iter().any(|name| link.starts_with(name));
        block_in_place(|| {
            let targets = copier.finish()?.into_iter().filter(|(link, _)| !is_copy(link));
            inherited.linked.extend(targets.map(|(_, target)| target));
            self.make_home(&source.config)?;
            self.save_inherited(&inherited)
        })?;
        for checkout in checkouts.iter().filter(|each| !filters::names(&each.config).is_empty()) {
            let (clone, (git, _network)) =
                (files::open_folder(&self.path())?, self.confined_git().await?);
            notices.extend(checkout.filter(&clone, &git.without_syncing()).await?);
        }
        if self.uses_lfs() {
            notices.push("lfs: large files are pointers; `git lfs pull` fetches them".into());
        }
        Ok(Cloned { notices, additions })
    }

    fn user(&self) -> &Path {
        Path::new(self.environment.text("HOME").unwrap_or("/"))
    }

    /// Copies the hooks and the local files of the clone or of a submodule. Git is told to ignore the
    /// latter, so that they never count as the agent's work. This blocks.
    fn take_over(&self, making: &mut Making, heritage: Heritage, checkout: Checkout) -> Result<()> {
        let Checkout { tree, git_folder, .. } = &checkout;
        let hooks = heritage.copy_hooks(&self.path(), git_folder, &mut making.copier)?;
        self.append(git_folder.join("config"), &hooks)?;
        let (clone, mut rules) = (files::open_folder(&self.path())?, String::new());
        for name in &heritage.local_files {
            let path = tree.join(name);
            if clone.symlink_metadata(&path).is_err() {
                making
                    .copier
                    .copy(&making.source.git.folder().join(&path), &path)
                    .with_context(|| format!("Cannot copy {name}"))?;
                rules += &format!("\n/{}\n", janus_git::literal_pattern(name));
            }
        }
        clone.create_dir_all(git_folder.join("info"))?;
        self.append(git_folder.join("info/exclude"), &rules)?;
        if tree.as_os_str().is_empty() {
            making.inherited = heritage.inherited;
        } else {
            making.inherited.add(heritage.inherited);
        }
        making.checkouts.push(checkout);
        Ok(())
    }

    async fn fill_submodules(&self, making: &mut Making<'_>, git: &Git) -> Result<()> {
        let (source, mut filled) = (&making.source.git, Vec::new());
        let empty = submodules::fill(git, source.folder(), &mut filled).await?;
        if !empty.is_empty() {
            making.notices.push(format!(
                "{MISSING_SUBMODULES} {}; `git submodule update --init --recursive` \
                 fetches that",
                empty.join(", ")
            ));
        }
        for folder in filled {
            let tree = folder.strip_prefix(self.path())?;
            let (own, original) =
                (git.exactly_at(&folder), source.exactly_at(&source.folder().join(tree)));
            let (git_folder, config) = tokio::try_join!(own.common_folder(), original.config())?;
            let heritage = Heritage::of(&original, &config, self.user(), None).await?;
            let git_folder: PathBuf =
                files::real_path(git_folder)?.strip_prefix(self.path())?.into();
            if let Some(origin) = own.find(&["config", "remote.origin.url"]).await? {
                let (git_folder, source) = (git_folder.clone(), heritage.common.clone());
                making.inherited.submodules.push(Submodule { origin, git_folder, source });
            }
            block_in_place(|| {
                self.take_over(making, heritage, Checkout { tree: tree.into(), git_folder, config })
            })?;
        }
        Ok(())
    }

    fn append(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let (clone, mut options) =
            (files::open_folder(&self.path())?, cap_std::fs::OpenOptions::new());
        Ok(clone.open_with(path, options.append(true).create(true))?.write_all(text.as_bytes())?)
    }

    /// Makes a repository with the source's objects, tags and remote-tracking branches.
    async fn copy_history(&self, source: &Source) -> Result<()> {
        let folder = self.path().join(".git");
        let git = Git::new(&self.path(), &self.environment, self.unconfined()).without_syncing();
        let hash = format!(
            "--object-format={}",
            source.config.get("extensions.objectformat").unwrap_or("sha1")
        );
        let (git, init) = (
            git.with("GIT_DEFAULT_REF_FORMAT", "files"),
            ["init", "--quiet", "--template=", &hash],
        );
        let listing = [
            "for-each-ref",
            "--format=%(objectname) %(refname) %(symref)",
            "refs/remotes/",
            "refs/tags/",
        ];
        let rules: Vec<_> = ["rev-parse"]
            .into_iter()
            .chain(RULES.iter().flat_map(|name| ["--git-path", name]))
            .collect();
        let (_, refs, rules, common) = tokio::try_join!(
            git.text(&init),
            source.git.bytes_given(&listing, &[]),
            source.git.text(&rules),
            source.git.common_folder(),
        )?;
        let (original, own) = (common.join("objects"), folder.join("objects"));
        match self.claim.record.is_isolated {
            true => objects::share(original, own, isolation::janus_folder(&self.path())).await?,
            false => objects::copy(original, own).await?,
        }

        ["info", "hooks", "refs/remotes/origin"]
            .iter()
            .try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
        for (name, path) in RULES.iter().zip(rules.lines()) {
            if let Ok(content) = fs::read(source.git.folder().join(path)) {
                fs::write(folder.join(name), content)?;
            }
        }
        // One file takes thousands of tags far sooner than a file for each.
        let mut packed = Vec::new();
        for line in refs.split(|&byte| byte == b'\n') {
            if let Some(plain) = line.strip_suffix(b" ") {
                packed.extend([plain, b"\n"].concat());
            } else if let Some((_, target)) =
                String::from_utf8_lossy(line).split_once(" refs/remotes/origin/HEAD ")
            {
                fs::write(folder.join("refs/remotes/origin/HEAD"), format!("ref: {target}\n"))?;
            }
        }
        Ok(fs::write(folder.join("packed-refs"), packed)?)
    }

    fn make_home(&self, config: &Config) -> Result<()> {
        if self.claim.record.is_isolated {
            let home = own_home::open(&janus_harness::own_home(&self.claim.folder))?;
            let text = settings::for_home(config, &isolation::janus_folder(&self.claim.folder));
            Copies::of(&home).write(&home, ".gitconfig".as_ref(), &text)?;
        }
        Ok(())
    }

    fn uses_lfs(&self) -> bool {
        let Ok(tree) = files::open_folder(&self.claim.folder) else { return false };
        let mut rules = Vec::new();
        let _ = files::open_plain(&tree, ".gitattributes")
            .and_then(|file| file.take(MAX_ATTRIBUTES_BYTES).read_to_end(&mut rules));
        memchr::memmem::find(&rules, b"filter=lfs").is_some()
    }
}
