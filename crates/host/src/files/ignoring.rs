//! git's ignore rules. An agent writes these files, so none is read through a link that leads out,
//! or whole.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// What holds in one folder, the innermost file last.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<Gitignore>>);

impl Rules {
    /// The user's own, and those of the folders between the repository and `folder`.
    pub fn above(folder: &Path) -> Self {
        let own = Self(vec![Arc::new(GitignoreBuilder::new(folder).build_global().0)]);
        let depth = folder.ancestors().position(|each| each.join(".git").exists()).unwrap_or(0);
        let parents: Vec<_> = folder.ancestors().skip(1).take(depth).collect();
        parents.into_iter().rfold(own, |rules, parent| {
            match janus_sys::files::open_folder(parent) {
                Ok(opened) => rules.within(&opened, parent),
                Err(_) => rules,
            }
        })
    }

    pub fn within(mut self, folder: &Dir, path: &Path) -> Self {
        let excluded = repository_of(folder, path).and_then(|git| read(&git, "info/exclude"));
        for text in excluded.into_iter().chain(read(folder, ".gitignore")) {
            let mut builder = GitignoreBuilder::new(path);
            for line in text.trim_start_matches('\u{feff}').lines() {
                let _ = builder.add_line(None, line);
            }
            self.0.extend(builder.build().map(Arc::new));
        }
        self
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

/// In a submodule or a linked worktree, `.git` is a file that names it.
fn repository_of(folder: &Dir, path: &Path) -> Option<Dir> {
    folder.open_dir(".git").ok().or_else(|| {
        let own = path.join(read(folder, ".git")?.strip_prefix("gitdir: ")?.trim_end());
        let shared =
            read(&janus_sys::files::open_folder(&own).ok()?, "commondir").unwrap_or_default();
        janus_sys::files::open_folder(&own.join(shared.trim_end())).ok()
    })
}

fn read(folder: &Dir, name: &str) -> Option<String> {
    let (file, mut bytes) = (janus_sys::files::open_plain(folder, name).ok()?, Vec::new());
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
