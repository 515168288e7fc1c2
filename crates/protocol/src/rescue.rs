//! What became of a workspace's work, and how to tell a person.

use serde::{Deserialize, Serialize};

/// All empty means that the workspace held none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rescue {
    pub source: String,
    pub refs: Vec<String>,
    /// The folder that ignored files were moved to.
    pub ignored_files: Option<String>,
    pub kept: Option<KeptFolder>,
    /// The size of the refs' own objects and of the files. Earlier versions did not measure it.
    #[serde(default)]
    pub bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFolder {
    pub path: String,
    pub reason: String,
    #[serde(default)]
    pub bytes: Option<u64>,
}

impl Rescue {
    /// Returns whether nothing was saved or kept, so that there is nothing to fetch or drop.
    pub fn is_empty(&self) -> bool {
        self.refs.is_empty() && self.ignored_files.is_none() && self.kept.is_none()
    }

    /// Returns the size of all that was saved or kept, if that is known.
    pub fn total_bytes(&self) -> Option<u64> {
        let kept = self.kept.as_ref().map_or(Some(0), |kept| kept.bytes)?;
        Some(self.bytes?.saturating_add(kept))
    }

    /// Returns sentences for a person. `machine` is the ssh destination, if the reader is on another.
    pub fn describe(&self, machine: Option<&str>) -> Vec<String> {
        let place = |path: &str| machine.map_or(path.into(), |machine| format!("{machine}:{path}"));
        let mut lines = Vec::new();
        if !self.refs.is_empty() {
            let source = place(&self.source);
            lines.push(format!("Work that existed only in the workspace is saved in {source}:"));
            lines.extend(self.refs.iter().map(|name| format!("  {name}")));
            lines.push(match machine {
                Some(_) => format!(
                    "To bring it here: git fetch {} 'refs/janus/rescue/*:refs/janus/rescue/*'",
                    quoted(&source)
                ),
                None => {
                    let name = self
                        .refs
                        .iter()
                        .find(|name| name.ends_with("/work"))
                        .unwrap_or(&self.refs[0]);
                    let branch = name.trim_start_matches("refs/janus/");
                    format!(
                        "To make it a branch: git -C {} branch -- {} {}",
                        quoted(&source),
                        quoted(branch),
                        quoted(name)
                    )
                }
            });
        }
        lines.extend(self.ignored_files.iter().map(|folder| {
            format!("Files that git ignores or filters were moved to {}.", place(folder))
        }));
        if let Some(KeptFolder { path, reason, .. }) = &self.kept {
            let reason = reason.trim_end_matches('.');
            lines.push(format!("The workspace was kept at {}, because {reason}.", place(path)));
            let name = quoted(path.rsplit(['/', '\\']).next().unwrap_or_default());
            lines.push(format!("To try again once that is mended: janus rescue retry {name}"));
            lines.push(format!("To delete it with all its work: janus rescue drop {name}"));
        }
        lines
    }
}

/// The path comes from another machine, and the line is meant to be pasted into a shell.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|each| each.is_alphanumeric() || "@:/._-~".contains(each));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
