//! Makes a new clone ready to work in: its start, submodules, ignored files and set-up command.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_git::Git;
use janus_home::Project;
use janus_home::login::Login;
use janus_protocol::link::SetUpStep;
use janus_protocol::{Environment, WorkspaceId};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdout};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Source, Workspace};

const FETCH_TIMEOUT: Duration = Duration::from_secs(120);
const OUTPUT_BYTES: usize = 32 << 10;
/// A job that the command left running may hold its output open.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

impl Source {
    /// Starts at the ref as `origin` has it now, or else as this repository has it. Returns a
    /// notice in the latter case.
    pub async fn start_from(&mut self, name: &str, id: WorkspaceId) -> Result<Option<String>> {
        ensure!(
            !name.starts_with(['-', '+', '^']) && !name.contains([':', '*']),
            "{name:?} is not a ref."
        );
        let (short, fetched) =
            (name.strip_prefix("origin/").unwrap_or(name), format!("refs/janus/from/{id}"));
        let refspec = format!("{short}:{fetched}");
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "origin",
            &refspec,
        ];
        let outcome = timeout(FETCH_TIMEOUT, self.git.text(&fetch))
            .await
            .context("it took too long")
            .flatten();
        let tracking = format!("refs/remotes/origin/{short}");
        let mut commit = None;
        for candidate in [&fetched, name, &tracking] {
            commit = commit.or(self
                .git
                .find(&["rev-parse", "--quiet", "--verify", &format!("{candidate}^{{commit}}")])
                .await?);
        }
        self.git.text(&["update-ref", "-d", &fetched]).await?;
        let problem = outcome
            .err()
            .map(|error| format!("{error:#}").lines().next().unwrap_or_default().to_owned());
        let Some(commit) = commit else {
            bail!(
                "--from {name} is not in {}, and could not be fetched: {}",
                self.root,
                problem.unwrap_or_default()
            )
        };
        let branches = [tracking, format!("refs/heads/{short}")];
        let is_branch = short != "HEAD"
            && self.git.find(&["show-ref", &branches[0], &branches[1]]).await?.is_some();
        (self.commit, self.branch) = (commit, is_branch.then(|| short.into()));
        Ok(problem.map(|problem| {
            format!("from: {name} is as {} has it, since it was not fetched ({problem})", self.root)
        }))
    }
}

/// From the source's own checkouts, with no network. Returns the paths that stay empty.
pub async fn fill_submodules(git: &Git, source: &Path) -> Result<Vec<String>> {
    let mut empty = Vec::new();
    if !git.folder().join(".gitmodules").exists() {
        return Ok(empty);
    }
    let listing = git
        .find(&[
            "config",
            "--file",
            ".gitmodules",
            "--null",
            "--get-regexp",
            r"^submodule\..*\.path$",
        ])
        .await?;
    for (key, path) in
        listing.unwrap_or_default().split('\0').filter_map(|entry| entry.split_once('\n'))
    {
        let (copy, own) = (source.join(path), git.exactly_at(&git.folder().join(path)));
        let url = format!("{}url", key.trim_end_matches("path"));
        let filled = async {
            ensure!(copy.join(".git").exists());
            // Given a plain path, git would link the objects.
            let address = format!("file://{}", copy.display()).replace('%', "%25");
            git.text(&["config", "--", &url, &address]).await?;
            git.text(&["config", "--", &format!("{}active", key.trim_end_matches("path")), "true"])
                .await?;
            let updated =
                git.text(&["submodule", "--quiet", "update", "--checkout", "--", path]).await;
            git.text(&["submodule", "--quiet", "sync", "--", path]).await?;
            updated?;
            // The source has these commits, so closing need not keep the workspace for them.
            let tips = own.text(&["rev-list", "--no-walk", "--all", "--reflog"]).await?;
            let updates: String =
                tips.lines().map(|id| format!("update refs/remotes/janus/{id} {id}\n")).collect();
            own.text_given(&["update-ref", "--stdin"], &updates).await?;
            Box::pin(fill_submodules(&own, &copy)).await
        };
        match filled.await {
            Ok(inner) => empty.extend(inner.into_iter().map(|inner| format!("{path}/{inner}"))),
            Err(_) => empty.push(path.into()),
        }
    }
    Ok(empty)
}

/// Only ignored files, so that a secret cannot be committed, or rescued into git, by mistake.
pub async fn copy_ignored(workspace: &Workspace, project: &Project) -> Vec<String> {
    let mut notices = Vec::new();
    for name in &project.copy {
        let copied = async {
            let is_ignored =
                workspace.first_git().find(&["check-ignore", "--", name]).await?.is_some();
            ensure!(is_ignored, "git does not ignore it");
            let target = janus_sys::files::open_folder(&workspace.path())?;
            let mut original = std::fs::File::open(workspace.source_git().folder().join(name))?;
            ensure!(original.metadata()?.is_file(), "it is not a file");
            target.create_dir_all(Path::new(".").join(name).with_file_name(""))?;
            let mut copy = target.create(name)?.into_std();
            copy.set_permissions(original.metadata()?.permissions())?;
            let copied = tokio::task::block_in_place(|| std::io::copy(&mut original, &mut copy));
            if copied.is_err() {
                // Half of a file would be taken for the whole.
                let _ = target.remove_file(name);
            }
            Ok(copied?)
        };
        notices.extend(
            copied
                .await
                .err()
                .map(|error: anyhow::Error| format!("copy: {name} was not copied: {error:#}")),
        );
    }
    notices
}

pub struct SetUp {
    child: Child,
    output: ChildStdout,
    ended: Option<Instant>,
}

/// Starts the project's command if it has not begun, and returns its next output or its end.
pub async fn set_up(
    workspace: &Workspace,
    login: &Login,
    environment: Option<Environment>,
) -> Result<SetUpStep> {
    let mut running = workspace.set_up.lock().await;
    let SetUp { child, output, ended } = match &mut *running {
        Some(running) => running,
        None => {
            let script =
                workspace.project.setup.as_deref().context("The project has no set-up command.")?;
            let mut environment = login.given_or_fresh(environment, &mut Vec::new()).await;
            environment.retain(|name| !Git::points_at_a_repository(name));
            let (confinement, environment) =
                tokio::task::block_in_place(|| workspace.confine(&environment, None))?;
            let mut command =
                janus_sys::command("sh", &environment, &workspace.path(), &confinement)?;
            command
                .args(["-c", &format!("exec 2>&1\n{script}")])
                .stdin(Stdio::null())
                .stdout(Stdio::piped());
            let mut child = confinement.spawn(&mut command)?;
            running.insert(SetUp {
                output: child.stdout.take().context("no pipe")?,
                child,
                ended: None,
            })
        }
    };
    let mut bytes = vec![0; OUTPUT_BYTES];
    let is_over = async {
        let _ = child.wait().await;
        sleep_until(*ended.get_or_insert_with(Instant::now) + LAST_OUTPUT).await;
    };
    let length = tokio::select! {
        length = output.read(&mut bytes) => length?,
        () = is_over => 0,
    };
    if length > 0 {
        return Ok(SetUpStep::Output { text: String::from_utf8_lossy(&bytes[..length]).into() });
    }
    let status = child.wait().await?;
    if let Some(SetUp { mut output, .. }) = running.take() {
        tokio::spawn(async move { tokio::io::copy(&mut output, &mut tokio::io::sink()).await });
    }
    Ok(SetUpStep::Ended { problem: (!status.success()).then(|| status.to_string()) })
}
