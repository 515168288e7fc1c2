//! Long work that tells how far it has come: reading a working tree, and copying objects.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use anyhow::{Context, Result, ensure};
use janus_sys::{disk, files};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::Child;
use tokio::task::spawn_blocking;

use crate::{Git, PATIENCE, read_all};

const BUFFER_BYTES: usize = 256 << 10;
/// Git's usual level takes several times as long, for a pack that is a little smaller.
const QUICK_COMPRESSION: &str = "pack.compression=1";

impl Git {
    /// Puts the whole working tree in the index, and tells `on_files` how many have been added.
    /// If some files could not be added, it returns what git said of them.
    pub async fn add_all(&self, on_files: impl Fn(u64)) -> Result<Option<String>> {
        // This finds the unchanged files without compressing them.
        self.find(&["update-index", "-q", "--refresh"]).await?;
        // Every file counts as big, so that all go into one pack and not into a file each.
        let settings = ["-c", "core.bigFileThreshold=1", "-c", QUICK_COMPRESSION];
        let add = ["add", "--all", "--ignore-errors", "--verbose"];
        let mut child = self.start_piped(&[&settings[..], &add].concat())?;
        drop(child.stdin.take());
        let (listing, mut count) = (child.stdout.take().context("no pipe")?, 0);
        let counting = pass_on(listing, tokio::io::sink(), |bytes| {
            count += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
            on_files(count);
        });
        let (_, output) = tokio::join!(counting, finish(child));
        let output = output?;
        if output.status.code() == Some(1) {
            return Ok(Some(complaint(&output)));
        }
        ensure!(output.status.success(), "git add failed: {}", complaint(&output));
        Ok(None)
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
        let objects = self.common_folder().await?.join("objects");
        // Nothing half written is ever among the real packs. `git gc` clears such a folder away.
        let incoming = objects.join(format!("tmp_janus_{name}"));
        let clear = || {
            let incoming = incoming.clone();
            spawn_blocking(move || files::remove_tree(&incoming))
        };
        clear().await??;
        let copied = async {
            tokio::fs::create_dir(&incoming)
                .await
                .with_context(|| format!("cannot write in {}", objects.display()))?;
            let pack = incoming.join("new.pack");
            let answer = self.receive_pack(other, revisions, &pack, on_bytes).await?;
            install_pack(pack, &answer, &objects).await
        };
        let copied = copied.await;
        let _ = clear().await;
        copied
    }

    /// Writes the pack and its index, and returns what `git index-pack` printed.
    async fn receive_pack(
        &self,
        other: &Git,
        revisions: &str,
        pack: &Path,
        on_bytes: impl Fn(u64),
    ) -> Result<Vec<u8>> {
        let pack_objects = ["pack-objects", "--quiet", "--revs", "--stdout", "--window=0"];
        let mut sender =
            other.start_piped(&[&["-c", QUICK_COMPRESSION], &pack_objects[..]].concat())?;
        let mut receiver = self.start_piped(&["index-pack", "--stdin", &pack.to_string_lossy()])?;
        let mut request = sender.stdin.take().context("no pipe")?;
        let from = sender.stdout.take().context("no pipe")?;
        let to = receiver.stdin.take().context("no pipe")?;
        let mut count = 0;
        // If a pipe breaks, the status of the git at its other end says why.
        let (_, _, sent, received) = tokio::join!(
            async move { request.write_all(revisions.as_bytes()).await },
            pass_on(from, to, |bytes| {
                count += bytes.len() as u64;
                on_bytes(count);
            }),
            finish(sender),
            finish(receiver),
        );
        let (sent, received) = (sent?, received?);
        ensure!(
            sent.status.success() && received.status.success(),
            "git could not copy the work: {}",
            format!("{} {}", complaint(&received), complaint(&sent)).trim()
        );
        Ok(received.stdout)
    }

    fn start_piped(&self, args: &[&str]) -> Result<Child> {
        self.start(args, Stdio::piped())
    }
}

/// Moves a pack among the repository's own. `answer` is what `git index-pack` printed for it.
pub(crate) async fn install_pack(pack: PathBuf, answer: &[u8], objects: &Path) -> Result<()> {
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
async fn pass_on(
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

async fn finish(mut child: Child) -> Result<Output> {
    let (stdout, stderr) = (read_all(child.stdout.take()), read_all(child.stderr.take()));
    let ending = async { tokio::try_join!(stdout, stderr, child.wait()) };
    let (stdout, stderr, status) =
        tokio::time::timeout(PATIENCE, ending).await.context("git did not finish")??;
    Ok(Output { status, stdout, stderr })
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().into()
}
