//! Chooses the git settings of a clone, and those of an isolated workspace's home.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use janus_git::{Config, Scope, Setting, setting_text, url};
use janus_protocol::link::GitIdentity;
use janus_secrets::{Sensitivity, passwords_in_urls};

use super::filters;
use crate::workspace::Source;

// These lists are the starts of keys, with spaces between them.

/// They describe the source itself, or are written in another way.
const NOT_FOR_A_CLONE: &str = "core.repositoryformatversion core.filemode core.bare core.worktree \
    core.logallrefupdates core.ignorecase core.precomposeunicode core.symlinks core.fsmonitor \
    core.sharedrepository core.hookspath extensions. remote. branch. submodule. include \
    maintenance. receive. lfs.storage user.name user.email filter.";
/// They would need a key, a helper's store or a file that is out of reach.
const NOT_IN_ISOLATION: &str = "credential. include gpg. commit.gpgsign tag.gpgsign push.gpgsign \
    tag.forcesignannotated user.signingkey sendemail. http.cookiefile http.sslkey maintenance.";
/// Their values name commands or files.
const NAMING: &str = "filter. diff. merge. hook. alias. pager. core.pager core.editor \
    core.excludesfile core.attributesfile commit.template blame.";
const FOR_THE_ORIGIN: [&str; 3] = ["promisor", "partialclonefilter", "tagopt"];

fn starts_with_any(key: &str, starts: &str) -> bool {
    starts.split_whitespace().any(|start| key.starts_with(start))
}

fn holds_secret(Setting { key, value, .. }: &Setting) -> bool {
    let name = key.rsplit('.').next().unwrap_or_default();
    let is_command = starts_with_any(key, NAMING) || key.starts_with("credential.");
    name == "extraheader"
        || passwords_in_urls(key).next().is_some()
        || !is_command && Sensitivity::of(name, value) == Sensitivity::Secret
}

fn works_in_isolation(Setting { key, value, .. }: &Setting) -> bool {
    // A rule that turns an HTTPS address into an ssh one would lead past the token to no key.
    let rewritten = key.strip_prefix("url.").and_then(|rest| Some(rest.rsplit_once('.')?.0));
    let leads_to_ssh = rewritten.is_some_and(|base| {
        value.starts_with("http") && !base.starts_with("http") && !base.starts_with('/')
    });
    let is_filter = key.starts_with("filter.") && !key.starts_with("filter.lfs.");
    !leads_to_ssh && !is_filter && !starts_with_any(key, NOT_IN_ISOLATION)
}

fn text_of<'a>(settings: impl Iterator<Item = &'a Setting>) -> String {
    settings.map(|setting| setting_text(&setting.key, &setting.value)).collect()
}

/// Returns the user's global settings, as they apply in the source. `folder` is Janus's own for the
/// workspace.
pub fn for_home(config: &Config, folder: &Path) -> String {
    let global = config.0.iter().filter(|setting| setting.scope == Scope::Global);
    let signing = crate::outside::settings_for_signing(config, folder);
    let global = Config(global.filter(|setting| !holds_secret(setting)).cloned().collect());
    text_of(global.0.iter().filter(|setting| works_in_isolation(setting)))
        + &filters::settings(&global, &BTreeSet::new(), false)
        + &signing.iter().map(|(key, value)| setting_text(key, value)).collect::<String>()
}

/// Returns the settings that apply in the source and not everywhere, as `general` shows. A name or
/// an address that is set for the source in that way wins over the launching project's.
pub fn for_clone(
    source: &Source,
    general: &Config,
    identity: &GitIdentity,
    is_isolated: bool,
) -> String {
    let is_special = |setting: &&Setting| !general.0.contains(setting);
    let special = Config(source.config.0.iter().filter(is_special).cloned().collect());
    let inherited = special.0.iter().filter(|setting| {
        !starts_with_any(&setting.key, NOT_FOR_A_CLONE)
            && !holds_secret(setting)
            && (!is_isolated || works_in_isolation(setting))
    });
    let mut text = text_of(inherited) + &origin(source) + &other_remotes(source);
    for (key, launching) in [("user.name", &identity.name), ("user.email", &identity.email)] {
        text.extend(
            special.get(key).or(launching.as_deref()).map(|value| setting_text(key, value)),
        );
    }
    text + &text_of(special.0.iter().filter(|setting| setting.key.starts_with("filter.lfs.")))
}

/// Returns where fetches and pushes go, what the branch tracks, and what a partial clone needs.
fn origin(source: &Source) -> String {
    let (config, mut text) = (&source.config, String::new());
    if config.get("remote.origin.url").is_none() {
        return text;
    }
    for key in ["remote.origin.url", "remote.origin.pushurl"] {
        text.extend(
            config
                .all(key)
                .map(|address| setting_text(key, &url::portable(address, source.root.as_ref()))),
        );
    }
    text += &setting_text("remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*");
    let mut keys = FOR_THE_ORIGIN.map(|name| format!("remote.origin.{name}")).to_vec();
    if let Some(branch) = &source.branch
        && config.get(&format!("branch.{branch}.remote")) == Some("origin")
    {
        keys.extend(["remote", "merge"].map(|name| format!("branch.{branch}.{name}")));
    }
    text.extend(keys.iter().filter_map(|key| Some(setting_text(key, config.get(key)?))));
    text
}

/// Returns the addresses of remotes such as a fork's `upstream`, without their credentials.
fn other_remotes(source: &Source) -> String {
    let copy = |Setting { key, value, .. }: &Setting| {
        let (name, kind) = key.strip_prefix("remote.")?.rsplit_once('.')?;
        let value = match kind {
            _ if name == "origin" => return None,
            "url" | "pushurl" => url::portable(value, source.root.as_ref()),
            "fetch" | "tagopt" => value.clone(),
            _ => return None,
        };
        Some(setting_text(key, &value))
    };
    source
        .config
        .0
        .iter()
        .filter(|setting| setting.scope != Scope::Global)
        .filter_map(copy)
        .collect()
}

pub fn proxies(config: &Config) -> Vec<String> {
    let own = config.0.iter().filter(|setting| setting.key.ends_with(".proxy"));
    own.map(|setting| setting.value.clone()).collect()
}

/// Returns the values that name commands or files.
pub fn named(config: &Config) -> Vec<String> {
    let naming = config
        .0
        .iter()
        .filter(|setting| starts_with_any(&setting.key, NAMING) && setting.value.contains('/'));
    naming.map(|setting| setting.value.trim_start_matches('!').into()).collect()
}

/// Returns the files of the certificates that git trusts.
pub fn certificates(config: &Config, user: &Path) -> Vec<PathBuf> {
    let own = config.0.iter().filter(|setting| setting.key.ends_with(".sslcainfo"));
    own.map(|setting| janus_home::in_home(user, &setting.value)).collect()
}

/// Where the source's hooks are.
pub enum Hooks {
    /// They are in this folder of the repository's own, which is copied to `.git/hooks`.
    InGitFolder(PathBuf),
    /// They are at this path in the working tree.
    InTree(String),
    /// They are in a folder that other repositories may use too.
    Elsewhere(PathBuf),
}

pub fn hooks(config: &Config, root: &Path, common: &Path, user: &Path) -> Hooks {
    let Some(path) = config.get("core.hookspath") else {
        return Hooks::InGitFolder(common.join("hooks"));
    };
    let path = path.strip_prefix("~/").map_or(root.join(path), |rest| user.join(rest));
    let real = path.canonicalize().unwrap_or(path.clone());
    match path.strip_prefix(root) {
        _ if common.canonicalize().is_ok_and(|common| real.starts_with(common)) => {
            Hooks::InGitFolder(path)
        }
        // A home that is itself a repository has the folders of all others in its tree.
        _ if config.get("core.hookspath").is_some_and(|own| own.starts_with('~')) => {
            Hooks::Elsewhere(path)
        }
        Ok(within) if !within.starts_with("..") => Hooks::InTree(within.display().to_string()),
        _ => Hooks::Elsewhere(path),
    }
}
