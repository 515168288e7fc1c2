//! Reads a whole working tree into the index, and tells how far that has come.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::streaming::pass_on;
use crate::unreadable::unreadable_in;
use crate::{Git, QUICK_COMPRESSION, complaint, finish};

impl Git {
    /// Returns the tree of the index. A sparse, partial clone lacks some of the files in that.
    pub async fn write_tree(&self) -> Result<String> {
        self.text(&["write-tree", "--missing-ok"]).await
    }

    /// Puts the whole working tree in the index, and tells `on_files` how many have been added.
    /// If some files could not be added, it returns what git said of them.
    pub async fn add_all(&self, on_files: impl Fn(u64)) -> Result<Option<String>> {
        // This finds the unchanged files without compressing them.
        self.find(&["update-index", "-q", "--refresh"]).await?;
        // Every file counts as big, so that all go into one pack and not into a file each.
        let settings = ["-c", "core.bigFileThreshold=1", "-c", QUICK_COMPRESSION];
        let add = ["add", "--all", "--ignore-errors", "--verbose"];
        let mut child = self.start(&[&settings[..], &add].concat(), Stdio::piped())?;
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
        Ok(unreadable_in(&output).first().map(|path| format!("{path} cannot be opened")))
    }
}
