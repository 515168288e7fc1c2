//! Makes a workspace from this machine's own copy of a repository, with no network.

mod filters;
mod objects;
pub mod settings;
mod submodules;
mod untracked;

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_git::{Git, setting_text};
use janus_protocol::link::GitIdentity;
use janus_sys::{Confinement, files};
use tokio::task::block_in_place;

use super::{Source, Workspace};
use crate::isolation::{self, Copies, Inherited, own_home};
use settings::Hooks;
use untracked::Copier;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;
/// These files of the source's repository change what a checkout holds or what git ignores.
const RULES: [&str; 4] = ["shallow", "info/exclude", "info/attributes", "info/sparse-checkout"];

/// What a clone takes over from the source besides its history.
pub struct Heritage {
    common: PathBuf,
    hooks: Hooks,
    local_files: Vec<String>,
    pub inherited: Inherited,
}

impl Heritage {
    pub async fn of(source: &Source, user: &Path, subfolder: Option<&str>) -> Result<Self> {
        let common = source.git.common_folder().await?;
        let hooks = settings::hooks(source, &common, user);
        let in_tree = if let Hooks::InTree(path) = &hooks { Some(path.as_str()) } else { None };
        let mut local_files = untracked::local_files(&source.git, subfolder, in_tree).await;
        // In a home that is itself a repository, these folders hold the user's global settings.
        if files::real_path(user).is_ok_and(|user| user == source.git.folder()) {
            local_files.retain(|name| {
                !name.starts_with('.') || in_tree.is_some_and(|folder| name.starts_with(folder))
            });
        }

        let mut inherited = Inherited {
            named: settings::named(&source.config),
            linked: settings::certificates(&source.config, user),
            ..Inherited::default()
        };
        let read = |path: &Path| janus_home::read_text(path, MAX_SETTINGS_BYTES).ok();
        for name in &local_files {
            let path = source.git.folder().join(name);
            if in_tree.is_some_and(|folder| Path::new(name).starts_with(folder)) {
                inherited.hooks.extend(read(&path));
            } else if Path::new(name).components().count() <= 2 {
                inherited.local_files.extend(read(&path).map(|text| (name.clone(), text)));
            }
        }
        match &hooks {
            // A link there leads to a tracked script, which is anybody's work, or is followed later.
            Hooks::InGitFolder(folder) => {
                inherited.hooks.extend(
                    hooks_in(folder)
                        .filter(|hook| !hook.is_symlink())
                        .filter_map(|hook| read(&hook)),
                );
            }
            Hooks::Elsewhere(folder) => inherited.hook_folder = Some(folder.clone()),
            Hooks::InTree(_) => {}
        }
        Ok(Self { common, hooks, local_files, inherited })
    }
}

fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    all.filter(|path| path.extension().is_none_or(|ending| ending != "sample"))
}

impl Workspace {
    /// Returns notices of what the clone lacks, although its repository has it.
    pub(super) async fn clone_from(
        &self,
        source: &Source,
        identity: &GitIdentity,
    ) -> Result<Vec<String>> {
        let (record, folder) = (&self.claim.record, self.path().join(".git"));
        let user = Path::new(self.environment.text("HOME").unwrap_or("/"));
        let anywhere = Git::new(
            self.janus.path().ancestors().last().unwrap_or(user),
            &self.environment,
            Confinement::Account,
        );
        let (mut heritage, general, ()) = tokio::try_join!(
            Heritage::of(source, user, record.subfolder.as_deref()),
            anywhere.config(),
            self.copy_history(source),
        )?;
        let mut text = fs::read_to_string(folder.join("config"))?;
        text += &settings::for_clone(source, &general, identity, record.is_isolated);
        let mut copier = Copier::new(&self.path())?;
        // A filter may need what is copied into `.git`, as git-crypt does its key.
        let (early, late): (Vec<_>, _) =
            self.project.copy.iter().partition(|name| Path::new(name).starts_with(".git"));
        let mut notices = Vec::new();
        block_in_place(|| {
            text += &copy_hooks(source, &heritage.hooks, &mut copier)?;
            for name in early {
                let copied = copier.copy(
                    &heritage.common.join(Path::new(name).strip_prefix(".git")?),
                    name.as_ref(),
                );
                notices.extend(copied.err().map(|error| not_copied(name, &error)));
            }
            self.make_home(source, &heritage.inherited)
        })?;
        notices.extend(self.check_out(source, &text).await?);

        let git = self.first_git().with("GIT_LFS_SKIP_SMUDGE", "1");
        let empty = submodules::fill(&git, source.git.folder()).await?;
        if !empty.is_empty() {
            notices.push(format!(
                "submodules: the source lacks {}; `git submodule update --init --recursive` \
                 fetches that",
                empty.join(", ")
            ));
        }
        block_in_place(|| self.copy_local_files(source, &heritage.local_files, &mut copier))?;
        for name in late {
            let copied =
                untracked::copy_ignored(&mut copier, &git, source.git.folder(), name).await;
            notices.extend(copied.err().map(|error| not_copied(name, &error)));
        }
        block_in_place(|| {
            let is_set_up = |link: &Path| {
                link.starts_with(".git") || heritage.local_files.iter().any(|name| link == name)
            };
            let targets = copier.finish()?.into_iter().filter(|(link, _)| is_set_up(link));
            heritage.inherited.linked.extend(targets.map(|(_, target)| target));
            self.save_inherited(&heritage.inherited)
        })?;
        if self.uses_lfs() {
            notices.push("lfs: large files are pointers; `git lfs pull` fetches them".into());
        }
        Ok(notices)
    }

    /// Makes a repository with the source's objects, tags and `origin/*` branches.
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
            "refs/remotes/origin/",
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
        objects::copy(common.join("objects"), folder.join("objects")).await?;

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

    /// Writes the clone's `settings`, and checks its files out. Returns a notice for each filter that fails.
    async fn check_out(&self, source: &Source, settings: &str) -> Result<Vec<String>> {
        let (names, mut failed) = (filters::names(&source.config), BTreeSet::new());
        // A filter must work where the agent's git will run it. With none, nothing of the user's runs.
        let git = if names.is_empty() {
            self.first_git()
        } else {
            self.confined_git()?.without_syncing()
        };
        let git = git.with("GIT_LFS_SKIP_SMUDGE", "1");
        let target = source.branch.as_deref().map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        let checkout = [
            &["checkout", "--quiet", "--force", "--no-recurse-submodules"],
            &target[..],
            &[&source.commit],
        ]
        .concat();
        loop {
            let text = settings.to_owned() + &filters::settings(&source.config, &failed);
            files::replace_in(
                &files::open_folder(&self.path())?,
                ".git/config".as_ref(),
                text.as_bytes(),
            )?;
            let Err(error) = git.text(&checkout).await else {
                return Ok(failed.into_iter().map(filters::notice).collect());
            };
            let is_blamed =
                |name: &&&str| error.to_string().contains(&format!("filter {name} failed"));
            match names.difference(&failed).find(is_blamed).copied() {
                Some(name) => drop(failed.insert(name)),
                None if failed != names => failed = names.clone(),
                None => return Err(error),
            }
        }
    }

    /// Git is told to ignore these, so that they never count as the agent's work.
    fn copy_local_files(
        &self,
        source: &Source,
        names: &[String],
        copier: &mut Copier,
    ) -> Result<()> {
        let (clone, mut rules) = (files::open_folder(&self.path())?, String::new());
        for name in names.iter().filter(|name| clone.symlink_metadata(name).is_err()) {
            copier
                .copy(&source.git.folder().join(name), name.as_ref())
                .with_context(|| format!("Cannot copy {name}"))?;
            let escaped = |each| {
                if "*?[\\ ".contains(each) { format!("\\{each}") } else { String::from(each) }
            };
            rules += &format!("\n/{}\n", name.chars().map(escaped).collect::<String>());
        }
        let mut options = cap_std::fs::OpenOptions::new();
        Ok(clone
            .open_with(".git/info/exclude", options.append(true).create(true))?
            .write_all(rules.as_bytes())?)
    }

    fn make_home(&self, source: &Source, inherited: &Inherited) -> Result<()> {
        if !self.claim.record.is_isolated {
            return Ok(());
        }
        let home = own_home::open(&janus_harness::own_home(&self.claim.folder))?;
        let text = settings::for_home(&source.config, &isolation::janus_folder(&self.claim.folder));
        Copies::of(&home).write(&home, ".gitconfig".as_ref(), &text)?;
        self.save_inherited(inherited)
    }

    fn uses_lfs(&self) -> bool {
        let Ok(tree) = files::open_folder(&self.claim.folder) else { return false };
        let mut rules = Vec::new();
        let _ = files::open_plain(&tree, ".gitattributes")
            .and_then(|file| file.take(MAX_SETTINGS_BYTES).read_to_end(&mut rules));
        memchr::memmem::find(&rules, b"filter=lfs").is_some()
    }
}

/// Returns the setting by which the clone finds its hooks.
fn copy_hooks(source: &Source, hooks: &Hooks, copier: &mut Copier) -> Result<String> {
    let path = match hooks {
        Hooks::InGitFolder(folder) => {
            for hook in hooks_in(folder) {
                copier.copy(&hook, &Path::new(".git/hooks").join(hook.strip_prefix(folder)?))?;
            }
            ".git/hooks".into()
        }
        Hooks::InTree(path) => path.clone(),
        Hooks::Elsewhere(path) => path.display().to_string(),
    };
    // Some hook managers refuse to install themselves where this is set at all.
    let is_set = source.config.get("core.hookspath").is_some();
    Ok(if is_set { setting_text("core.hooksPath", &path) } else { String::new() })
}

fn not_copied(name: &str, error: &anyhow::Error) -> String {
    format!("copy: {name} was not copied: {error:#}")
}
