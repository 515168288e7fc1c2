//! Token files, in a project's `.janus/` or in `JANUS_HOME`.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use janus_protocol::{Secret, Token, Tokens};
use janus_sys::files;

use janus_git::Git;
use janus_home::Home;

pub const MAX_TOKEN_BYTES: u64 = 16 << 10;
const PROJECT_FOLDER: &str = ".janus";
const IGNORE_RULE: &str = "/.janus/*-token";

pub struct Found {
    pub value: Secret,
    pub path: PathBuf,
}

pub struct TokenFiles<'a> {
    pub home: &'a Home,
    /// Git at the top of the project's repository.
    pub project: Option<&'a Git>,
}

/// Takes a token as people save or pipe one: with a byte-order mark, line breaks or spaces around
/// it.
pub fn parse(text: &str) -> Result<Secret> {
    ensure!(text.len() as u64 <= MAX_TOKEN_BYTES, "it is longer than {MAX_TOKEN_BYTES} bytes");
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(!token.is_empty(), "it is empty");
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "it must hold the token alone: one line, with no spaces"
    );
    Ok(Secret::new(token))
}

impl TokenFiles<'_> {
    pub async fn all(&self) -> Result<Tokens> {
        let mut tokens = Tokens::new();
        for token in Token::ALL {
            tokens.extend(self.find(token).await?.map(|found| (token, found.value)));
        }
        Ok(tokens)
    }

    /// The project's file wins over the one in `JANUS_HOME`.
    pub async fn find(&self, token: Token) -> Result<Option<Found>> {
        if let Some(git) = self.project {
            let path = project_path(git, token);
            if path.symlink_metadata().is_ok() {
                guard_project_file(git, token).await?;
                return read(path);
            }
        }
        read(self.home.path().join(token.file_name()))
    }

    /// Writes to the project if there is one, else to `JANUS_HOME`.
    pub async fn store(&self, token: Token, value: &Secret) -> Result<PathBuf> {
        let path = match self.project {
            Some(git) => {
                guard_project_file(git, token).await?;
                fs::create_dir_all(git.folder().join(PROJECT_FOLDER))?;
                project_path(git, token)
            }
            None => self.home.folder("")?.join(token.file_name()),
        };
        files::replace(&path, format!("{}\n", value.expose()).as_bytes())
            .with_context(|| format!("Cannot write {}", path.display()))?;
        Ok(path)
    }
}

fn project_path(git: &Git, token: Token) -> PathBuf {
    git.folder().join(PROJECT_FOLDER).join(token.file_name())
}

/// A file that came with the repository could aim a workspace at someone else's account, or at any
/// file of the user's.
async fn guard_project_file(git: &Git, token: Token) -> Result<()> {
    refuse_link(&git.folder().join(PROJECT_FOLDER))?;
    let name = format!("{PROJECT_FOLDER}/{}", token.file_name());
    if !git.text(&["ls-files", "--", &name]).await?.is_empty() {
        bail!(
            "{} is tracked by git, so it is not used. Run `git rm --cached {name}` and replace \
             the token.",
            project_path(git, token).display()
        );
    }
    if git.find(&["check-ignore", "--", &name]).await?.is_none() {
        let rules =
            git.folder().join(git.text(&["rev-parse", "--git-path", "info/exclude"]).await?);
        fs::create_dir_all(rules.parent().unwrap_or(&rules))?;
        writeln!(fs::File::options().append(true).create(true).open(rules)?, "\n{IGNORE_RULE}")?;
    }
    Ok(())
}

fn refuse_link(path: &Path) -> Result<()> {
    ensure!(
        !path.is_symlink(),
        "{} is a symbolic link, so no token is read through it. Put the real thing there.",
        path.display()
    );
    Ok(())
}

fn read(path: PathBuf) -> Result<Option<Found>> {
    refuse_link(&path)?;
    let read = || match files::private_file().read(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => {
            let mut text = String::new();
            file?
                .take(MAX_TOKEN_BYTES + 1)
                .read_to_string(&mut text)
                .context("save it as UTF-8")?;
            parse(&text).map(Some)
        }
    };
    let value = read().with_context(|| format!("Cannot use {}", path.display()))?;
    Ok(value.map(|value| Found { value, path }))
}
