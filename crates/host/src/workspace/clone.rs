//! Makes a workspace from this machine's own copy of a repository, with no network.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use janus_git::Git;
use janus_protocol::Environment;
use janus_protocol::link::GitIdentity;
use janus_sys::Confinement;

use super::Workspace;

const TEMPORARY_REMOTE: &str = "janus-source";

pub struct Source {
    pub git: Git,
    pub root: String,
    pub main_worktree: Option<String>,
    pub commit: String,
    pub branch: Option<String>,
    origin: String,
}

impl Source {
    pub async fn find(path: Option<&str>, environment: &Environment) -> Result<Self> {
        let login = Path::new(environment.text("HOME").unwrap_or("/"));
        let git_in = |folder: &Path| Git::new(folder, environment, Confinement::Account);
        let root = match path {
            None => git_in(login).root().await?.with_context(|| {
                format!(
                    "No git repository was found at or above the login directory {}. Name one: \
                     on <host>:<path>.",
                    login.display()
                )
            })?,
            Some(path) => {
                let folder = janus_home::in_home(login, path);
                let folder = janus_sys::files::real_path(folder)
                    .ok()
                    .with_context(|| format!("Remote path not found: {path}"))?;
                let root = if folder.is_dir() { git_in(&folder).root().await? } else { None };
                let root = root.with_context(|| format!("{path} is not a git repository."))?;
                // Not a folder inside one: a home kept in git would be cloned in a project's place.
                ensure!(
                    root == folder,
                    "{path} is not a git repository. It lies inside {}; name that, if you mean it.",
                    root.display()
                );
                root
            }
        };
        let (git, root) = (git_in(&root), root.display().to_string());
        let (origin, commit) = tokio::try_join!(
            git.find(&["config", "--get-all", "remote.origin.url"]),
            git.find(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]),
        )?;
        // Git fetches from the first.
        let Some(origin) = origin.and_then(|urls| urls.lines().next().map(String::from)) else {
            bail!("{root} has no \"origin\" remote.")
        };
        let Some(commit) = commit else {
            bail!("{root} has no commit yet. Make one, then launch again.")
        };
        let head = git.find(&["symbolic-ref", "--quiet", "HEAD"]).await?;
        let branch = head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.into()));
        let main_worktree = git.main_worktree().await;
        Ok(Self { git, root, main_worktree, commit, branch, origin })
    }

    pub fn origin(&self) -> String {
        self.portable_url(&self.origin)
    }

    pub async fn clone_into(&self, workspace: &Workspace, identity: &GitIdentity) -> Result<()> {
        let outside = Git::new(&workspace.path(), &workspace.environment, workspace.unconfined())
            .without_syncing();
        // Copied, never linked or borrowed, so that nothing done inside can alter the source.
        let options = ["--quiet", "--no-checkout", "--no-hardlinks", "--dissociate"];
        outside
            .text(
                &[&["clone"], &options[..], &["--origin", TEMPORARY_REMOTE, "--", &self.root, "."]]
                    .concat(),
            )
            .await?;

        let git = workspace.first_git().with("GIT_LFS_SKIP_SMUDGE", "1");
        git.text(&["remote", "remove", TEMPORARY_REMOTE]).await?;
        git.text(&["remote", "add", "--", "origin", &self.origin()]).await?;
        let format = "--format=%(if)%(symref)%(then)%(else)create %(refname) %(objectname)%(end)";
        let refs = self.git.text(&["for-each-ref", format, "refs/remotes/origin/"]).await?;
        let updates: String =
            refs.lines().filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect();
        git.text_given(&["update-ref", "--stdin"], &updates).await?;
        if let Some(default) =
            self.git.find(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]).await?
        {
            git.text(&["symbolic-ref", "refs/remotes/origin/HEAD", &default]).await?;
        }

        let branch = self.branch.as_deref();
        let identity = [("user.name", &identity.name), ("user.email", &identity.email)];
        let identity =
            identity.into_iter().filter_map(|(key, value)| Some((key.into(), value.clone()?)));
        for (key, value) in self.inherited_settings(branch).await?.into_iter().chain(identity) {
            git.text(&["config", "--add", "--", &key, &value]).await?;
        }
        let target = branch.map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        git.text(
            &[
                &["checkout", "--quiet", "--force", "--no-recurse-submodules"],
                &target[..],
                &[&self.commit],
            ]
            .concat(),
        )
        .await?;

        let rules = self
            .git
            .folder()
            .join(self.git.text(&["rev-parse", "--git-path", "info/exclude"]).await?);
        if let Ok(rules) = fs::read(rules) {
            fs::create_dir_all(workspace.path().join(".git/info"))?;
            fs::write(workspace.path().join(".git/info/exclude"), rules)?;
        }
        Ok(())
    }

    /// Where pushes go, what the branch tracks, and what a partial clone needs to stay whole.
    async fn inherited_settings(&self, branch: Option<&str>) -> Result<Vec<(String, String)>> {
        let listing = self.git.text(&["config", "--local", "--null", "--list"]).await?;
        let all: Vec<_> = listing.split('\0').filter_map(|entry| entry.split_once('\n')).collect();
        let tracking = branch
            .map(|branch| [format!("branch.{branch}.remote"), format!("branch.{branch}.merge")]);
        let tracking = tracking.filter(|[remote, _]| all.contains(&(remote, "origin")));
        let inherited = all.iter().filter_map(|&(key, value)| match key {
            "remote.origin.url" if value != self.origin => {
                Some((key.into(), self.portable_url(value)))
            }
            "remote.origin.pushurl" => Some((key.into(), self.portable_url(value))),
            "core.sshcommand" | "remote.origin.promisor" | "remote.origin.partialclonefilter" => {
                Some((key.into(), value.into()))
            }
            _ => tracking
                .iter()
                .flatten()
                .any(|tracked| tracked == key)
                .then(|| (key.into(), value.into())),
        });
        Ok(inherited.collect())
    }

    /// Without credentials, and meaning the same from another folder.
    fn portable_url(&self, url: &str) -> String {
        let Some((scheme, rest)) = url.split_once("://") else {
            let is_path = url
                .split('/')
                .next()
                .is_some_and(|first| !first.contains(':') && !first.starts_with('~'));
            return if is_path {
                Path::new(&self.root).join(url).display().to_string()
            } else {
                url.into()
            };
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match authority.rsplit_once('@') {
            // ssh needs the account's name. Over HTTP the name is often the token.
            Some((user, host)) if scheme.contains("ssh") => {
                format!("{scheme}://{}@{host}{path}", user.split(':').next().unwrap_or_default())
            }
            Some((_, host)) => format!("{scheme}://{host}{path}"),
            None => url.into(),
        }
    }
}
