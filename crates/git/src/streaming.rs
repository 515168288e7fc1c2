//! Runs git with input or output that is too large to hold in memory.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_sys::Confinement;
use janus_sys::isolation::Access;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::copying::install_pack;
use crate::{Git, read_all};

impl Git {
    /// Returns the same git, which may also write in `folder` if it runs in isolation.
    pub fn allowed_to_write(&self, folder: &Path) -> Self {
        let mut git = self.clone();
        if let Confinement::Workspace { policy: Some(policy), .. } = &mut git.confinement {
            policy.set(folder, Access::Write);
        }
        git
    }

    /// Hands git's output to `read`. If that fails, git is ended.
    pub async fn read_output(
        &self,
        args: &[&str],
        input: &str,
        read: impl AsyncFnOnce(ChildStdout) -> Result<()>,
    ) -> Result<()> {
        let mut child = self.start(args, Stdio::piped())?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("no pipe")?;
        let write = async move {
            // If git stops reading early, its own status says why.
            let _ = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        tokio::try_join!(write, read(stdout), finish(child, args[0])).map(drop)
    }

    /// Stores the pack that `write` gives, which may be thin. If that fails or is given up, nothing
    /// of it stays. If git stops reading, its own complaint is the error.
    pub async fn store_pack(
        &self,
        write: impl AsyncFnOnce(ChildStdin) -> Result<()>,
    ) -> Result<()> {
        let objects = self.common_folder().await?.join("objects");
        // After a crash, `git gc` clears away a folder with such a name.
        let incoming = tempfile::Builder::new().prefix("tmp_janus_").tempdir_in(&objects)?;
        let pack = incoming.path().join("new.pack");
        let index_pack = ["index-pack", "--stdin", "--fix-thin", &pack.to_string_lossy()];
        let mut child = self.start(&index_pack, Stdio::piped())?;
        let (stdin, stdout) = (child.stdin.take().context("no pipe")?, child.stdout.take());
        match tokio::join!(write(stdin), finish(child, "index-pack"), read_all(stdout)) {
            (Err(error), Err(complaint), _) if error.is::<std::io::Error>() => Err(complaint),
            (written, finished, answer) => {
                written.and(finished)?;
                install_pack(pack, &answer?, &objects).await
            }
        }
    }
}

async fn finish(mut child: Child, command: &str) -> Result<()> {
    let (complaint, status) = tokio::try_join!(read_all(child.stderr.take()), child.wait())?;
    ensure!(
        status.success(),
        "git {command} failed: {}",
        String::from_utf8_lossy(&complaint).trim()
    );
    Ok(())
}
