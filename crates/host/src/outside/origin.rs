//! Reads the origin for a workspace, just as git in the source would reach it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_git::url::{self, Transport};
use janus_sys::locked;
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;

use super::session::{Session, start_piped};
use super::wire::{Answer, DATA, RemoteRef};
use super::{Shared, quoted};

/// This is the origin under another name. It has no tracking refs, so the source is never changed.
pub const REMOTE: &str = "janus-origin";
const COPIED_SETTINGS: [&str; 6] = ["url", "pushurl", "proxy", "uploadpack", "receivepack", "vcs"];

/// The origin of the clone or of one of its submodules.
#[derive(Default)]
pub struct Origin {
    pub url: String,
    /// This is the repository's folder, as a path in the clone.
    pub git_folder: PathBuf,
    /// This is the user's own repository, whose settings say how the origin is reached.
    pub source: PathBuf,
    /// The workspace started on this branch, at this commit.
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// Once the origin has been listed, this is the ref that its HEAD names, if any.
    pub default_branch: Mutex<Option<Option<String>>>,
}

/// One task at one origin.
pub(super) struct Visit<'a> {
    pub shared: &'a Shared,
    pub origin: &'a Origin,
    pub session: &'a Session,
}

/// The source's git, with a folder of its own for the objects that arrive.
pub(super) struct Stage {
    pub git: Git,
    _objects: TempDir,
}

impl Stage {
    pub async fn new(visit: &Visit<'_>) -> Result<Self> {
        let mut git = visit.git().without_syncing();
        let (config, common) = tokio::try_join!(git.config(), git.common_folder())?;
        for name in COPIED_SETTINGS {
            for value in config.all(&format!("remote.origin.{name}")) {
                git = git.with_setting(&format!("remote.{REMOTE}.{name}"), value);
            }
        }
        let objects =
            tempfile::Builder::new().prefix("objects-").tempdir_in(&visit.shared.facts.folder)?;
        std::fs::create_dir_all(objects.path().join("info"))?;
        let borrowed = common.join("objects").into_os_string().into_encoded_bytes();
        std::fs::write(objects.path().join("info/alternates"), borrowed)?;
        Ok(Self { git: git.with("GIT_OBJECT_DIRECTORY", objects.path()), _objects: objects })
    }
}

impl Visit<'_> {
    pub fn git(&self) -> Git {
        self.shared.git_in(&self.origin.source)
    }

    /// The user's `insteadOf` rules have been applied to the result.
    async fn address(&self) -> Result<String> {
        self.git().text(&["remote", "get-url", "origin"]).await
    }

    pub async fn capability(&self, own_url: &str) -> Result<String> {
        let origin = &self.origin.url;
        ensure!(
            own_url == origin,
            "only {origin} can be reached as origin from this isolated workspace. Put that address \
         back, and add the other as a remote of its own"
        );
        Ok(match url::transport(&self.address().await?) {
            Transport::Folder(_) | Transport::Ssh { .. } => "connect",
            Transport::Http => "stateless-connect",
            Transport::Other => "fetch",
        }
        .into())
    }

    /// The workspace's git speaks with the origin itself, so it fetches all that it could outside.
    pub async fn connect(&self) -> Result<bool> {
        let (git, Self { shared, session, .. }) = (self.git(), self);
        let (address, config) = tokio::try_join!(self.address(), git.config())?;
        let service = config.get("remote.origin.uploadpack").unwrap_or("git-upload-pack");
        let script = match url::transport(&address) {
            Transport::Folder(path) => {
                let service = service.replace("git-upload-pack", "git upload-pack");
                format!("{service} {}", quoted(&path))
            }
            Transport::Ssh { destination, port, path } => {
                ensure!(
                    !destination.starts_with('-') && !path.starts_with('-'),
                    "{address} is no address"
                );
                let environment = locked(&shared.environment).clone();
                let ssh = environment.text("GIT_SSH_COMMAND").or(config.get("core.sshcommand"));
                let ssh =
                    ssh.map_or(quoted(environment.text("GIT_SSH").unwrap_or("ssh")), Into::into);
                let port = port.map(|port| format!("-p {port}")).unwrap_or_default();
                // Servers that run no shell expect single quotes, as git writes them.
                let command = quoted(&format!("{service} '{}'", path.replace('\'', r"'\''")));
                format!("{ssh} -o SendEnv=GIT_PROTOCOL {port} {} {command}", quoted(&destination))
            }
            Transport::Http => return connect_over_http(&git, session).await,
            Transport::Other => return session.answer(Answer::Declined).await.map(|()| true),
        };
        let mut command = shared.command("sh")?;
        let child = start_piped(
            command
                .current_dir(git.folder())
                .args(["-c", &script])
                .env("GIT_PROTOCOL", "version=2"),
        )?;
        session.answer(Answer::Begun).await?;
        session.join(child).await
    }

    pub async fn list(&self, for_push: bool) -> Result<String> {
        let mut git = self.git();
        let mut remote = "origin";
        if for_push {
            let address = git.text(&["remote", "get-url", "--push", "origin"]).await?;
            (git, remote) = (git.with_setting(&format!("remote.{REMOTE}.url"), &address), REMOTE);
        }
        let listing = git.text(&["ls-remote", "--symref", remote]).await?;
        let (mut lines, mut default) = (String::new(), None);
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if name == "HEAD" => default = Some(target),
                None if !for_push || name != "HEAD" && !name.ends_with("^{}") => {
                    let target =
                        default.filter(|_| name == "HEAD").map(|target| format!("@{target}"));
                    lines += &format!("{} {name}\n", target.as_deref().unwrap_or(value));
                }
                _ => {}
            }
        }
        *locked(&self.origin.default_branch) = Some(default.map(Into::into));
        Ok(lines)
    }

    /// The source's other tips are no concern of a workspace.
    pub async fn tips(&self) -> Result<String> {
        let git = self.git();
        // The source lacks the commit that a workspace started at if that came in a parcel.
        let start = Vec::from_iter(self.origin.commit.clone());
        let (mut tips, start) =
            tokio::try_join!(git.newest_tips("refs/remotes/origin"), git.present(&start))?;
        tips.extend(start.into_iter().map(|(commit, _)| commit));
        Ok(tips.join("\n"))
    }

    pub async fn fetch(&self, refs: &[RemoteRef], known: &[String]) -> Result<bool> {
        ensure!(known.iter().all(|object| janus_git::is_object_id(object)), "that is no object");
        // The pack is made beside the source's own objects, which are not the workspace's to ask for.
        let listing = self.git().text(&["ls-remote", "origin"]).await?;
        let listed: HashSet<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
        for RemoteRef { object, name } in refs {
            ensure!(
                listed.contains(&(object, name)),
                "{name} has just changed at the origin. Try again"
            );
        }
        let stage = Stage::new(self).await?;
        let names: String = refs.iter().map(|each| format!("{}\n", each.name)).collect();
        let options = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        stage
            .git
            .text_given(&[&["fetch"], &options[..], &["--stdin", REMOTE]].concat(), &names)
            .await?;
        let wanted: String = refs.iter().map(|each| format!("{}\n", each.object)).collect();
        let revisions = wanted + &stage.git.exclusions(known).await?;
        let packing = ["pack-objects", "--quiet", "--revs", "--stdout"];
        stage
            .git
            .read_output(&packing, &revisions, async |pack| self.session.send(DATA, pack).await)
            .await?;
        Ok(true)
    }
}

async fn connect_over_http(git: &Git, session: &Session) -> Result<bool> {
    let git = git.with_setting("protocol.version", "2");
    let mut child: Child = git.start(&["remote-http", "origin"], Stdio::piped())?;
    let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).context("no pipe")?;
    input.write_all(b"stateless-connect git-upload-pack\n").await?;
    match output.read_u8().await {
        // From here on the helper only passes requests to that one service, and then exits.
        Ok(b'\n') => session.answer(Answer::Begun).await?,
        // The server speaks an older protocol. The helper would take any command now.
        Ok(_) => return session.answer(Answer::Declined).await.map(|()| true),
        Err(_) => return session.pass_output(child).await,
    }
    session.join(child).await
}
