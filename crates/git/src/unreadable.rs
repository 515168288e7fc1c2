//! Git passes over a folder that it cannot read, warns, and succeeds. Whoever took its listing for
//! the whole tree would lose that folder.

use std::collections::BTreeSet;
use std::process::Output;

use anyhow::{Result, ensure};

use crate::{Git, complaint, name_of};

/// What a command has seen of the working tree.
pub struct Walk {
    pub output: Vec<u8>,
    /// The command has left some paths out, and said so with status 1.
    pub is_partial: bool,
    /// These paths start at the top of the repository. That of a folder ends in a slash.
    pub unreadable: BTreeSet<String>,
}

/// Returns the folder for which `git add` has given up, if that can be listed and not entered.
pub fn folder_that_stopped(error: &anyhow::Error) -> Option<String> {
    let text = error.to_string();
    let (_, rest) = text.split_once("fatal: unable to stat '")?;
    let (folder, _) = rest.strip_suffix("': Permission denied")?.rsplit_once('/')?;
    Some(format!("{folder}/"))
}

impl Git {
    /// Runs a command that goes through the working tree.
    pub async fn walk(&self, args: &[&str]) -> Result<Walk> {
        // An answer from the cache comes without the warnings.
        let output = self.with_setting("core.untrackedCache", "false").run(args, &[]).await?;
        let is_partial = output.status.code() == Some(1);
        ensure!(
            output.status.success() || is_partial,
            "git {} failed: {}",
            name_of(args),
            complaint(&output)
        );
        Ok(Walk { is_partial, unreadable: unreadable_in(&output), output: output.stdout })
    }
}

pub(crate) fn unreadable_in(output: &Output) -> BTreeSet<String> {
    let path_in = |line: &str| match line.strip_prefix("warning: could not open directory '") {
        Some(rest) => {
            let (folder, reason) = rest.rsplit_once("': ").unwrap_or((rest, ""));
            // A program in the tree may have deleted it meanwhile.
            (reason != "No such file or directory").then(|| folder.to_owned())
        }
        // This is a tracked file in a folder that can be listed and not entered.
        None => line
            .strip_suffix(": Permission denied")
            .filter(|file| is_path_in_tree(file))
            .map(Into::into),
    };
    let mut paths: Vec<String> = complaint(output).lines().filter_map(path_in).collect();
    paths.sort();
    paths.dedup_by(|path, above| above.ends_with('/') && path.starts_with(above.as_str()));
    paths.into_iter().collect()
}

/// Git's other complaints end in the same words, and so do those of a filter that it runs. Git names
/// a tracked file from the top of the repository, with nothing ahead of it.
fn is_path_in_tree(text: &str) -> bool {
    let has_prefix =
        ["warning: ", "error: ", "fatal: "].iter().any(|start| text.starts_with(start));
    let names_absolute_path = text.starts_with('/') || text.contains(": /");
    text.contains('/') && !has_prefix && !names_absolute_path
}

#[test]
fn a_filters_complaint_is_no_path_in_the_tree() {
    assert!(["shut/old", "shut/a: b", "a: b/old"].into_iter().all(is_path_in_tree));
    let others = ["cat: /home/me/key", "/home/me/filter: 2: cannot create log", "cat: key"];
    assert!(!others.into_iter().any(is_path_in_tree));
}
