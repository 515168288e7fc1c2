//! The repository, else the folder, that a tab was launched from.

use std::path::Path;

use anyhow::{Result, ensure};
use janus_git::Git;
use janus_home::Home;
use janus_protocol::Environment;
use janus_protocol::client::Origin;
use janus_protocol::link::{CopySpec, GitIdentity, Kinship, SourceKind, WorkFacts, WorkspaceInfo};
use janus_secrets::tokens::TokenFiles;
use janus_sys::Confinement;
use sha2::{Digest, Sha256};
use tokio::task::JoinHandle;

const COMMIT_DIGITS: usize = 10;
const SHA256_DIGITS: usize = 64;
const MAX_STEM_CHARS: usize = 30;

pub struct Project {
    pub root: String,
    pub main_worktree: Option<String>,
    /// This runs git at the root, if that is a repository.
    pub git: Option<Git>,
    anywhere: Git,
}

impl Project {
    pub async fn find(origin: &Origin) -> Result<Self> {
        ensure!(Path::new(&origin.folder).is_dir(), "The folder {} does not exist.", origin.folder);
        Ok(Self::around(&origin.folder, &origin.environment).await)
    }

    pub async fn around(folder: &str, environment: &Environment) -> Self {
        let git_in = |folder: &Path| Git::new(folder, environment, Confinement::Account);
        let anywhere = git_in(folder.as_ref());
        // A tab without a workspace needs no git, so a missing one is no error here.
        let root = anywhere.root().await.ok().flatten();
        let git = root.as_deref().map(git_in);
        let main_worktree = match &git {
            Some(git) => git.main_worktree().await,
            None => None,
        };
        let root = root.map_or(folder.into(), |root| root.display().to_string());
        Self { root, main_worktree, git, anywhere }
    }

    pub fn token_files<'a>(&'a self, home: &'a Home) -> TokenFiles<'a> {
        TokenFiles { home, project: self.git.as_ref() }
    }

    pub async fn identity(&self) -> GitIdentity {
        let (name, email) = tokio::join!(
            self.anywhere.find(&["config", "--get", "user.name"]),
            self.anywhere.find(&["config", "--get", "user.email"]),
        );
        GitIdentity { name: name.ok().flatten(), email: email.ok().flatten() }
    }

    pub async fn has_origin(&self, url: &str) -> bool {
        let own =
            self.anywhere.find(&["config", "--get", "remote.origin.url"]).await.ok().flatten();
        // A workspace has no origin only if it took a parcel.
        own.map_or(url.is_empty(), |own| janus_git::url::is_same_repository(&own, url))
    }

    /// Begins to look at the project, which can then happen while ssh signs in.
    pub fn survey(&self, is_for_another_machine: bool) -> Survey {
        let git = self.git.clone();
        let own = git.clone().filter(|_| is_for_another_machine);
        let kinship =
            async { own?.kinship().await.ok().filter(|kinship| !kinship.landmarks.is_empty()) };
        Survey {
            kinship: Some(tokio::spawn(kinship)),
            standing: Some(tokio::spawn(async { Standing::of(git?).await })),
        }
    }

    /// Returns the copy that a machine is to keep for this work, and whether the work is this
    /// project's. Any other work's origin is only a host's word, so the copy gets none.
    pub async fn copy_for(&self, work: &WorkFacts) -> (CopySpec, bool) {
        let (mut origin, mut is_projects) = (None, false);
        if let Some(git) = &self.git {
            is_projects = git.is_related(&work.kinship).await.unwrap_or(false);
            origin = git.origin().await.ok().flatten().filter(|_| is_projects);
        }
        let root = self.main_worktree.as_ref().unwrap_or(&self.root);
        let identity = format!("{:?}", (janus_sys::machine_name(), root, &origin, is_projects));
        let digest = hex::encode(&Sha256::digest(identity)[..4]);
        let stem = Path::new(root).file_name().unwrap_or_default().to_string_lossy();
        let stem: String =
            stem.chars().filter(char::is_ascii_alphanumeric).take(MAX_STEM_CHARS).collect();
        let name = format!("{stem}-{digest}").trim_start_matches('-').into();
        (
            CopySpec { name, origin, uses_sha256: work.beginning.head.len() == SHA256_DIGITS },
            is_projects,
        )
    }
}

/// What is being found out about the project. Each part can be taken once.
#[derive(Default)]
pub struct Survey {
    kinship: Option<JoinHandle<Option<Kinship>>>,
    standing: Option<JoinHandle<Option<Standing>>>,
}

impl Survey {
    pub async fn kinship(&mut self) -> Option<Kinship> {
        self.kinship.take()?.await.ok()?
    }

    pub async fn standing(&mut self) -> Option<Standing> {
        self.standing.take()?.await.ok()?
    }
}

/// Where the project is now.
pub struct Standing {
    git: Git,
    commit: String,
    branch: Option<String>,
    /// This counts what has changes that are not committed, such as "2 files and 1 new folder".
    edits: Option<String>,
}

impl Standing {
    async fn of(git: Git) -> Option<Self> {
        let git = git.with("GIT_OPTIONAL_LOCKS", "0");
        let status = ["status", "--porcelain", "--no-renames", "--", ":/", ":(top,exclude).janus"];
        let (commit, branch, edits) =
            tokio::join!(git.commit_of("HEAD"), git.branch(), git.text(&status));
        let edits = count_edits(&edits.unwrap_or_default());
        Some(Self { commit: commit.ok()??, branch: branch.ok()?, edits, git })
    }

    /// Says what a workspace that starts as `clone` lacks of the project, if anything.
    pub async fn difference(
        &self,
        clone: &WorkspaceInfo,
        branch: Option<&str>,
        kind: SourceKind,
    ) -> Option<String> {
        let (start, own) = (short(&clone.commit), short(&self.commit));
        let other_commit =
            format!("commit: the workspace starts at {start}, but this project is at {own}");
        if kind == SourceKind::Unrelated {
            return Some(format!(
                "{other_commit}. {} is another project, so `fetch` will not work",
                clone.source
            ));
        }
        let edits = self.edits.as_ref().map(|edits| format!("your changes to {edits}"));
        if clone.commit == self.commit {
            return Some(format!("start: {} are left out. --here brings them", edits?));
        }
        let name = |branch: Option<&str>| branch.unwrap_or("detached HEAD").to_owned();
        let (theirs, yours) = (name(branch), name(self.branch.as_deref()));
        let distance = match self.distance_from(&clone.commit).await {
            None => format!("has commits that your {yours} lacks"),
            Some((ahead, 0)) => format!("is {} ahead of your {yours}", counted(ahead, "commit")),
            Some((0, behind)) => format!("is {} behind your {yours}", counted(behind, "commit")),
            Some((ahead, behind)) => {
                format!("is {} behind your {yours}, and {ahead} ahead", counted(behind, "commit"))
            }
        };
        let edits = edits.map(|edits| format!(", and {edits} are left out")).unwrap_or_default();
        Some(format!(
            "{other_commit}. Its {theirs} {distance}{edits}. --here starts as this project is"
        ))
    }

    /// Returns how many commits only that one has, and how many only the project has.
    async fn distance_from(&self, commit: &str) -> Option<(usize, usize)> {
        self.git.present(&[commit.into()]).await.ok()?.first()?;
        let counts = self
            .git
            .text(&["rev-list", "--left-right", "--count", &format!("{commit}...HEAD")])
            .await
            .ok()?;
        let (ahead, behind) = counts.split_once('\t')?;
        ahead.parse().ok().zip(behind.parse().ok())
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn short(commit: &str) -> String {
    commit.chars().take(COMMIT_DIGITS).collect()
}

/// Git names a folder that it does not track without looking through it, and may quote the name.
fn count_edits(status: &str) -> Option<String> {
    let folders = status.lines().filter(|line| line.trim_end_matches('"').ends_with('/')).count();
    let counts = [(status.lines().count() - folders, "file"), (folders, "new folder")];
    let present = counts.into_iter().filter(|(count, _)| *count > 0);
    present.map(|(count, noun)| counted(count, noun)).reduce(|one, two| format!("{one} and {two}"))
}
