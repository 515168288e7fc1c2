//! What a clone, or one of its submodules, takes over from its original besides the history.

use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_git::{Config, Git, setting_text};
use janus_sys::files;

use super::settings::{self, Hooks};
use super::untracked::{self, Copier};
use crate::isolation::Inherited;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Heritage {
    pub(super) common: PathBuf,
    hooks: Hooks,
    has_hooks_path: bool,
    /// These are the paths in the original of the untracked files that come along.
    pub(super) local_files: Vec<String>,
    pub inherited: Inherited,
}

impl Heritage {
    pub async fn of(
        original: &Git,
        config: &Config,
        user: &Path,
        subfolder: Option<&str>,
    ) -> Result<Self> {
        let (root, common) = (original.folder(), original.common_folder().await?);
        let hooks = settings::hooks(config, root, &common, user);
        let in_tree = if let Hooks::InTree(path) = &hooks { Some(path.as_str()) } else { None };
        let is_hook =
            |name: &str| in_tree.is_some_and(|folder| Path::new(name).starts_with(folder));
        let mut names = untracked::usual_names(subfolder);
        // In a home that is itself a repository, these folders hold the user's global settings.
        if files::real_path(user).is_ok_and(|user| user == root) {
            names.retain(|name| !name.starts_with('.'));
        }
        names.extend(in_tree.map(String::from));
        let mut local_files = untracked::among(original, names).await?;

        let (named, linked) = (settings::named(config), settings::certificates(config, user));
        let signers = config.get("gpg.ssh.allowedsignersfile");
        let signers = signers.map(|path| janus_home::in_home(user, path));
        let proxies = settings::proxies(config);
        let mut inherited = Inherited { named, proxies, linked, signers, ..Inherited::default() };
        let read = |path: &Path| janus_home::read_text(path, MAX_FILE_BYTES).ok();
        for name in &local_files {
            if is_hook(name) {
                inherited.hooks.extend(read(&root.join(name)));
            } else if Path::new(name).components().count() <= 2 {
                inherited
                    .local_files
                    .extend(read(&root.join(name)).map(|text| (name.clone(), text)));
            }
        }
        local_files.extend(untracked::among(original, imported_names(&inherited)).await?);
        match &hooks {
            // A link there leads to a tracked script, which is anybody's work, or is followed later.
            Hooks::InGitFolder(folder) => {
                inherited.hooks.extend(
                    hooks_in(folder)
                        .filter(|hook| !hook.is_symlink())
                        .filter_map(|hook| read(&hook)),
                );
            }
            Hooks::Elsewhere(folder) => inherited.hook_folders.push(folder.clone()),
            Hooks::InTree(_) => {}
        }
        Ok(Self {
            common,
            hooks,
            has_hooks_path: config.get("core.hookspath").is_some(),
            local_files,
            inherited,
        })
    }

    /// Returns the setting by which git finds the hooks. `git_folder` is a path in the clone.
    pub(super) fn copy_hooks(
        &self,
        clone: &Path,
        git_folder: &Path,
        copier: &mut Copier,
    ) -> Result<String> {
        let path = match &self.hooks {
            Hooks::InGitFolder(folder) => {
                for hook in hooks_in(folder) {
                    copier
                        .copy(&hook, &git_folder.join("hooks").join(hook.strip_prefix(folder)?))?;
                }
                clone.join(git_folder).join("hooks")
            }
            Hooks::InTree(path) => path.into(),
            Hooks::Elsewhere(path) => path.clone(),
        };
        // Some hook managers refuse to install themselves where this is set at all.
        let setting =
            self.has_hooks_path.then(|| setting_text("core.hooksPath", &path.to_string_lossy()));
        Ok(setting.unwrap_or_default())
    }
}

fn hooks_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    all.filter(|path| path.extension().is_none_or(|ending| ending != "sample"))
}

/// Returns the Markdown files in the project that its untracked instructions import.
fn imported_names(inherited: &Inherited) -> Vec<String> {
    let texts = inherited
        .local_files
        .iter()
        .filter(|(name, _)| name.ends_with(".md") && !name.contains('/'));
    let names = texts
        .flat_map(|(_, text)| text.split_whitespace())
        .filter_map(|word| word.strip_prefix('@'));
    let names = names.map(|name| name.trim_start_matches("./").trim_end_matches(['.', ',']));
    names
        .filter(|name| {
            name.ends_with(".md") && !name.starts_with(['/', '~']) && !name.contains("..")
        })
        .map(String::from)
        .collect()
}
