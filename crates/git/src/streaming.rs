//! Runs git with input or output that is too large to hold in memory.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use janus_sys::isolation::Access;
use janus_sys::{Confinement, disk, files};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::spawn_blocking;

use crate::{Git, PATIENCE, QUICK_COMPRESSION, complaint, read_all, wait_for_output};

const BUFFER_BYTES: usize = 256 << 10;
/// After a crash, `git gc` clears away a folder of objects whose name begins like this.
const INCOMING: &str = "tmp_janus_";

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
        tokio::try_join!(write, read(stdout), succeed(child, args)).map(drop)
    }

    /// Hands git's input to `write`. If git stops reading, its own complaint is the error.
    pub async fn write_input(
        &self,
        args: &[&str],
        write: impl AsyncFnOnce(ChildStdin) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut child = self.start(args, Stdio::piped())?;
        let (stdin, stdout) = (child.stdin.take().context("no pipe")?, child.stdout.take());
        match tokio::join!(write(stdin), succeed(child, args), read_all(stdout)) {
            (Err(error), Err(complaint), _) if error.is::<std::io::Error>() => Err(complaint),
            (written, finished, answer) => written.and(finished).and(Ok(answer?)),
        }
    }

    /// Copies the objects that `revisions` names, a revision to a line, from another repository
    /// into this one, and returns once they are on the disk. Only a pack crosses, so this
    /// repository's git never reads the other's settings. `name` must be unique to the caller.
    pub async fn copy_objects_from(
        &self,
        other: &Git,
        revisions: &str,
        name: &str,
        on_bytes: impl Fn(u64),
    ) -> Result<()> {
        // An attempt that was killed may have left a large pack, and the disk may be short of room.
        let (objects, prefix) = (self.common_folder().await?.join("objects"), incoming(name));
        for entry in objects.read_dir()?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                spawn_blocking(move || files::remove_tree(&entry.path())).await??;
            }
        }
        let options = ["--quiet", "--revs", "--stdout", "--window=0"];
        let pack_objects = [&["-c", QUICK_COMPRESSION, "pack-objects"], &options[..]].concat();
        let mut count = 0;
        let on_part = |bytes: &[u8]| {
            count += bytes.len() as u64;
            on_bytes(count);
        };
        self.store_pack(name, async |input| {
            let copy = async |output| Ok(pass_on(output, input, on_part).await?);
            other.read_output(&pack_objects, revisions, copy).await
        })
        .await
    }

    /// Stores the pack that `write` gives, which may be thin. If that fails or is given up, nothing
    /// of it stays. If git stops reading, its own complaint is the error.
    pub async fn store_pack(
        &self,
        name: &str,
        write: impl AsyncFnOnce(ChildStdin) -> Result<()>,
    ) -> Result<()> {
        let objects = self.common_folder().await?.join("objects");
        // Nothing half written is ever among the real packs.
        let folder = tempfile::Builder::new().prefix(&incoming(name)).tempdir_in(&objects)?;
        let pack = folder.path().join("new.pack");
        let index_pack = ["index-pack", "--stdin", "--fix-thin", &pack.to_string_lossy()];
        let answer = self.write_input(&index_pack, write).await?;
        install_pack(pack, &answer, &objects).await
    }
}

fn incoming(name: &str) -> String {
    format!("{INCOMING}{name}_")
}

/// Moves a pack among the repository's own. `answer` is what `git index-pack` printed for it.
async fn install_pack(pack: PathBuf, answer: &[u8], objects: &Path) -> Result<()> {
    let hash = str::from_utf8(answer)?.split_whitespace().nth(1).context("git named no pack")?;
    let target = objects.join(format!("pack/pack-{hash}.pack"));
    let install = move || {
        std::fs::create_dir_all(target.with_file_name(""))?;
        // Git sees a pack once its index is there, so the index goes last.
        for extension in ["pack", "idx"] {
            let (from, to) = (pack.with_extension(extension), target.with_extension(extension));
            disk::sync_tree(&from)?;
            disk::rename(&from, &to)?;
        }
        Ok(())
    };
    spawn_blocking(install).await?
}

/// Copies until `from` ends, shows each part to `observe`, and closes both.
pub(crate) async fn pass_on(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    mut observe: impl FnMut(&[u8]),
) -> std::io::Result<()> {
    let mut buffer = vec![0; BUFFER_BYTES];
    let copying = async {
        loop {
            let length = from.read(&mut buffer).await?;
            if length == 0 {
                return to.flush().await;
            }
            to.write_all(&buffer[..length]).await?;
            observe(&buffer[..length]);
        }
    };
    tokio::time::timeout(PATIENCE, copying).await?
}

/// This has no time limit, since a transfer takes as long as its link needs.
async fn succeed(child: Child, args: &[&str]) -> Result<()> {
    let output = wait_for_output(child).await?;
    ensure!(output.status.success(), "git {} failed: {}", crate::name_of(args), complaint(&output));
    Ok(())
}
