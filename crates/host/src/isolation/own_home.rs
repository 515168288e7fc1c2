//! Fills a workspace's own home from the user's: links to what it may read, and copies of what it
//! may change.
//!
//! Its processes may have been there first, so every path is opened through a handle on that home.

use std::path::Path;

use anyhow::Result;
use cap_std::fs::Dir;
use janus_git::Git;
use janus_harness::{Belonging, Sharing};
use janus_protocol::Environment;

use super::copies;
use super::variables::{has_user_in_url, holds_a_credential};

pub const GIT_SETTINGS: &str = ".gitconfig";
const LINKED: &str = ".bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv \
    .zprofile .zlogin .oh-my-zsh .p10k.zsh .tcshrc .cshrc .login .inputrc .terminfo .dircolors \
    .fzf .fzf.bash .fzf.zsh .vimrc .vim .editorconfig .tool-versions .config/fish/config.fish \
    .config/fish/conf.d .config/fish/functions .config/nvim .config/starship.toml .config/mise \
    .config/git/ignore .config/git/attributes .rustup .cargo/bin .cargo/env .nvm .pyenv .rbenv \
    .asdf .volta .sdkman .bun/bin .deno/bin .local/bin .local/lib .local/share/mise \
    .local/share/fnm .local/share/uv/python .local/share/uv/tools .local/share/pipx";
/// They name registries and mirrors, and are copied without their lines that sign in.
const REGISTRY_SETTINGS: [&str; 6] = [
    ".npmrc",
    ".yarnrc",
    ".cargo/config.toml",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
];
/// They would need a key, a helper's store or a file that is out of reach.
const GIT_SETTINGS_LEFT: [&str; 11] = [
    "credential.",
    "include.",
    "includeif.",
    "gpg.",
    "commit.gpgsign",
    "tag.gpgsign",
    "commit.template",
    "core.excludesfile",
    "sendemail.",
    "http.cookiefile",
    "maintenance.",
];

pub fn usual(user: &Path, environment: &Environment) -> Vec<Belonging> {
    let place = |name: &str| match (name.strip_prefix(".cargo/"), environment.text("CARGO_HOME")) {
        (Some(rest), Some(cargo)) => Path::new(cargo).join(rest),
        _ => user.join(name),
    };
    let linked =
        LINKED.split_whitespace().map(|name| Belonging::new(place(name), name, Sharing::Linked));
    linked
        .chain(REGISTRY_SETTINGS.map(|name| {
            Belonging::new(place(name), name, Sharing::Copied).edited(without_credentials)
        }))
        .collect()
}

fn without_credentials(text: &str) -> String {
    let is_secret = |line: &str| {
        line.split_once('=')
            .is_some_and(|(name, value)| holds_a_credential(&name.trim().to_uppercase(), value))
    };
    text.split_inclusive('\n').filter(|line| !is_secret(line)).collect()
}

fn open(home: &Path) -> Result<Dir> {
    janus_sys::files::create_private_folder(home)?;
    janus_sys::files::open_folder(home)
}

/// What is there already stays, whatever it has become.
pub fn fill(home: &Path, belongings: &[Belonging]) -> Result<()> {
    let home = open(home)?;
    let _ = home.create_dir("tmp");
    for Belonging { from, to, sharing, edit } in belongings {
        let _ = to.parent().map(|folder| home.create_dir_all(folder));
        let copy = || copies::write(&home, to, &edit(&std::fs::read_to_string(from)?));
        let _ = match sharing {
            Sharing::Linked => janus_sys::files::link_in(&home, to, from),
            Sharing::Shared => {
                let _ = home.remove_file(to);
                janus_sys::files::link_in(&home, to, from)
            }
            Sharing::Copied if home.symlink_metadata(to).is_ok() => Ok(()),
            Sharing::Copied | Sharing::Lent => copy(),
        };
    }
    Ok(())
}

/// Gives a new home the user's global settings, as they apply in the source repository.
pub async fn write_git_settings(home: &Path, source: &Git) -> Result<()> {
    let files = git_files(home, source).await?;
    tokio::task::block_in_place(|| {
        let home = open(home)?;
        files.iter().try_for_each(|(path, text)| Ok(copies::write(&home, path.as_ref(), text)?))
    })
}

/// Returns the path and the content of each file that those settings need.
pub async fn git_files(home: &Path, source: &Git) -> Result<Vec<(String, String)>> {
    let (listing, ignored) = tokio::join!(
        source.text(&["config", "--global", "--includes", "--null", "--list"]),
        source.find(&["config", "--global", "--includes", "--path", "core.excludesFile"]),
    );
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let (mut files, mut settings) = (Vec::new(), String::new());
    for entry in listing.unwrap_or_default().split_terminator('\0') {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        let Some((heading, name)) = key.rsplit_once('.') else { continue };
        let mut value = value.to_owned();
        if name == "sslcainfo" {
            let copy = format!(".certificates-{}", settings.len());
            let certificates = std::fs::read_to_string(&value).unwrap_or_default();
            value = home.join(&copy).display().to_string();
            files.push((copy, certificates));
        }
        let is_secret = name == "extraheader"
            || has_user_in_url(key)
            || !key.starts_with("alias.") && holds_a_credential(&name.to_uppercase(), &value);
        if !is_secret && !GIT_SETTINGS_LEFT.iter().any(|start| key.starts_with(start)) {
            let heading = heading
                .split_once('.')
                .map_or(heading.into(), |(section, part)| format!("{section} {}", quoted(part)));
            settings += &format!("[{heading}]\n\t{name} = {}\n", quoted(&value));
        }
    }
    if let Some(rules) = ignored?.and_then(|path| std::fs::read_to_string(path).ok()) {
        files.push((".config/git/ignore".into(), rules));
    }
    files.push((GIT_SETTINGS.into(), settings));
    Ok(files)
}
