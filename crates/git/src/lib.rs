//! Runs git in one folder, in such a way that the repository's hooks and monitor do not run.

mod adding;
mod branching;
mod config;
mod durability;
mod following;
mod history;
mod streaming;
mod unreadable;
pub mod url;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_protocol::Environment;
use janus_sys::Confinement;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::OnceCell;

pub use branching::Work;
pub use config::{Config, Scope, Setting, add_setting, setting_text};
use durability::Syncing;
pub use durability::parse_version;
pub use unreadable::{Walk, folder_that_stopped};

/// A workspace's own settings can make git run, or print, for ever.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(1800);
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Git's usual level takes several times as long, for a pack that is a little smaller.
const QUICK_COMPRESSION: &str = "pack.compression=1";

/// This is the mode of a submodule's entry in a tree or the index.
pub const SUBMODULE_MODE: &str = "160000";
/// Prints a pack of the revisions that it is given, for a receiver that has those that they exclude.
pub const THIN_PACK: [&str; 6] =
    ["pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"];

/// These override the user's own, which are for what a person does with git.
const SETTINGS: [&str; 9] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "commit.gpgSign=false",
    "protocol.file.allow=always",
    "color.ui=false",
    // Git would refuse to save any work because of one file's line ends.
    "core.safecrlf=false",
    // Each submodule is dealt with by itself, once its commits are there.
    "submodule.recurse=false",
];

#[derive(Clone)]
pub struct Git {
    folder: PathBuf,
    environment: Environment,
    confinement: Confinement,
    syncing: Syncing,
    common_folder: Arc<OnceCell<PathBuf>>,
}

impl Git {
    pub fn new(folder: &Path, environment: &Environment, confinement: Confinement) -> Self {
        let mut environment = environment.clone();
        environment.retain(|name| !Self::points_at_a_repository(name));
        environment.set("GIT_TERMINAL_PROMPT", "0");
        environment.set("LC_ALL", "C");
        let syncing = match confinement {
            Confinement::Account => Syncing::EachFile,
            Confinement::Workspace { .. } => Syncing::InBatches,
        };
        Self {
            folder: folder.into(),
            environment,
            confinement,
            syncing,
            common_folder: Arc::default(),
        }
    }

    /// Whether git sets this variable for its hooks, to name the repository that they serve.
    pub fn points_at_a_repository(variable: &str) -> bool {
        matches!(
            variable,
            "GIT_DIR"
                | "GIT_WORK_TREE"
                | "GIT_INDEX_FILE"
                | "GIT_COMMON_DIR"
                | "GIT_OBJECT_DIRECTORY"
                | "GIT_ALTERNATE_OBJECT_DIRECTORIES"
                | "GIT_NAMESPACE"
                | "GIT_PREFIX"
        )
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn with(&self, variable: &str, value: impl AsRef<OsStr>) -> Self {
        let mut git = self.clone();
        git.environment.set(variable, value.as_ref());
        git
    }

    /// Names Janus as the author, for the commits that it makes of work that is not committed.
    pub fn as_janus(&self) -> Self {
        ["AUTHOR", "COMMITTER"].iter().fold(self.clone(), |git, role| {
            git.with(&format!("GIT_{role}_NAME"), "Janus")
                .with(&format!("GIT_{role}_EMAIL"), "janus@localhost")
        })
    }

    /// For the repository at `folder` itself. If that one is broken, git must fail and not act on
    /// one further up.
    pub fn exactly_at(&self, folder: &Path) -> Self {
        let mut git = Self { folder: folder.into(), common_folder: Arc::default(), ..self.clone() };
        git.environment.retain(|name| !Self::points_at_a_repository(name));
        let is_bare = !folder.join(".git").exists() && folder.join("HEAD").is_file();
        if is_bare && matches!(self.confinement, Confinement::Account) {
            return git.with("GIT_DIR", folder);
        }
        git.with("GIT_DIR", folder.join(".git")).with("GIT_WORK_TREE", folder)
    }

    /// The output as text, without its last line break.
    pub async fn text(&self, args: &[&str]) -> Result<String> {
        self.text_given(args, "").await
    }

    pub async fn text_given(&self, args: &[&str], input: &str) -> Result<String> {
        let output = self.bytes_given(args, input.as_bytes()).await?;
        let text = String::from_utf8(output).context("git printed a name that is not UTF-8")?;
        Ok(text.strip_suffix('\n').unwrap_or(&text).into())
    }

    pub async fn bytes_given(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let output = self.run(args, input).await?;
        if !output.status.success() {
            bail!("git {} failed: {}", name_of(args), complaint(&output));
        }
        Ok(output.stdout)
    }

    /// Runs a command that says "there is none" with status 1.
    pub async fn find(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.run(args, &[]).await?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().into())),
            Some(1) => Ok(None),
            _ => {
                bail!("git {} failed: {}", name_of(args), complaint(&output))
            }
        }
    }

    /// The top of the repository around the folder. That of a bare one is its git folder.
    pub async fn root(&self) -> Result<Option<PathBuf>> {
        match self.text(&["rev-parse", "--show-toplevel"]).await {
            Ok(root) => Ok(Some(root.into())),
            Err(error) if error.to_string().contains("not a git repository") => Ok(None),
            Err(error) if error.to_string().contains("must be run in a work tree") => {
                let is_bare = self.text(&["rev-parse", "--is-bare-repository"]).await? == "true";
                let folder = self.text(&["rev-parse", "--absolute-git-dir"]).await?;
                Ok(is_bare.then(|| folder.into()))
            }
            Err(error) => Err(error),
        }
    }

    /// If the folder is a linked worktree, returns the main one, which holds its refs and lasts longer.
    pub async fn main_worktree(&self) -> Option<String> {
        if !self.folder.join(".git").is_file() {
            return None;
        }
        let common = janus_sys::files::real_path(self.common_folder().await.ok()?).ok()?;
        let main = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common);
        // A submodule's git folder also lies apart, and is of no use without its checkout.
        let is_linked =
            self.text(&["rev-parse", "--absolute-git-dir"]).await.ok()? != common.to_str()?;
        is_linked.then(|| main.display().to_string())
    }

    async fn run(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        self.run_into(args, input, Stdio::piped()).await
    }

    /// Starts git with pipes for its input and its complaints.
    pub fn start(&self, args: &[&str], output: Stdio) -> Result<Child> {
        let mut git =
            janus_sys::command("git", &self.environment, &self.folder, &self.confinement)?;
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(self.sync_options())
            .args(args)
            .stdin(Stdio::piped())
            .stdout(output)
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        self.confinement.spawn(&mut git).context("Cannot run git")
    }

    async fn run_into(&self, args: &[&str], input: &[u8], output: Stdio) -> Result<Output> {
        let mut child = self.start(args, output)?;
        let mut stdin = child.stdin.take().context("no pipe")?;
        let write = async move { stdin.write_all(input).await };
        // If git stops reading early, its own status says why.
        tokio::join!(write, finish(child)).1.with_context(|| format!("git {}", name_of(args)))
    }
}

/// Returns the pattern that matches only this path, in git's ignore files and conditions.
pub fn literal_pattern(path: &str) -> String {
    let escaped =
        |each| if "*?[\\ ".contains(each) { format!("\\{each}") } else { String::from(each) };
    path.chars().map(escaped).collect()
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Waits for git to end, within the time limit.
async fn finish(child: Child) -> Result<Output> {
    Ok(tokio::time::timeout(PATIENCE, wait_for_output(child))
        .await
        .context("it did not finish")??)
}

async fn wait_for_output(mut child: Child) -> std::io::Result<Output> {
    let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
    let (stdout, stderr, status) = tokio::try_join!(stdout, stderr, child.wait())?;
    Ok(Output { status, stdout, stderr })
}

/// Returns the command, which may follow options.
fn name_of<'a>(args: &[&'a str]) -> &'a str {
    args.iter().find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or(&"")
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().into()
}

async fn read_all(pipe: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await? as u64 == MAX_OUTPUT_BYTES
    {
        return Err(std::io::Error::other("git printed over 256 MiB"));
    }
    Ok(bytes)
}
