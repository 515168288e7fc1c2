//! Fills a workspace's own home from the user's: links to what it may read, copies of what it may change.
//!
//! Its processes may have been there first, so every path is opened through a handle on that home.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use cap_std::fs::{Dir, OpenOptions};
use janus_git::Git;
use janus_harness::{Belonging, Sharing};
use janus_protocol::Environment;

use super::variables::{has_user_in_url, holds_a_credential};

const LINKED: &str = ".bashrc .bash_profile .bash_login .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .oh-my-zsh .p10k.zsh \
    .tcshrc .cshrc .login .inputrc .terminfo .dircolors .fzf .fzf.bash .fzf.zsh .vimrc .vim .editorconfig .tool-versions \
    .config/fish/config.fish .config/fish/conf.d .config/fish/functions .config/nvim .config/starship.toml .config/mise .config/git/ignore \
    .config/git/attributes .rustup .cargo/bin .cargo/env .nvm .pyenv .rbenv .asdf .volta .sdkman .bun/bin .deno/bin .local/bin .local/lib \
    .local/share/mise .local/share/fnm .local/share/uv/python .local/share/uv/tools .local/share/pipx";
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
        if matches!(sharing, Sharing::Shared | Sharing::Lent) {
            let _ = home.remove_file(to);
        }
        let _ = match sharing {
            Sharing::Linked | Sharing::Shared => janus_sys::files::link_in(&home, to, from),
            Sharing::Copied | Sharing::Lent => {
                std::fs::read_to_string(from).and_then(|text| create(&home, to, &edit(&text)))
            }
        };
    }
    Ok(())
}

fn create(home: &Dir, path: &Path, text: &str) -> std::io::Result<()> {
    home.open_with(path, OpenOptions::new().write(true).create_new(true))?
        .write_all(text.as_bytes())
}

/// The user's global settings, as they apply in the source repository.
pub async fn write_git_settings(home: &Path, source: &Git) -> Result<()> {
    let (listing, ignored) = tokio::join!(
        source.text(&["config", "--global", "--includes", "--null", "--list"]),
        source.find(&["config", "--global", "--includes", "--path", "core.excludesFile"]),
    );
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    };
    let (home_path, home, mut settings) = (home, open(home)?, String::new());
    for entry in listing.unwrap_or_default().split_terminator('\0') {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        let Some((heading, name)) = key.rsplit_once('.') else { continue };
        let mut value = value.to_owned();
        if name == "sslcainfo" {
            let copy = format!(".certificates-{}", settings.len());
            create(&home, copy.as_ref(), &std::fs::read_to_string(&value).unwrap_or_default())?;
            value = home_path.join(copy).display().to_string();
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
        home.create_dir_all(".config/git")?;
        create(&home, ".config/git/ignore".as_ref(), &rules)?;
    }
    Ok(create(&home, ".gitconfig".as_ref(), &settings)?)
}
