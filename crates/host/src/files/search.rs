//! Search by name or content, in all that git tracks or does not ignore.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use cap_std::fs::Dir;
use janus_protocol::files::{FileAnswer, Hit};
use janus_sys::locked;
use rayon_core::{ScopeFifo, ThreadPoolBuilder};
use regex::bytes::Regex;
use tokio::task::spawn_blocking;

use super::ignoring::Rules;
use super::matching::{MAX_HITS, lines_in, pattern};
use crate::results::{Tree, names};

const MAX_THREADS: usize = 8;
const FILES_PER_JOB: usize = 256;
const QUICK: Duration = Duration::from_millis(30);
const THOROUGH: Duration = Duration::from_secs(20);

struct Search<'a> {
    root: &'a Dir,
    /// How much of a full path is the root's.
    root_bytes: usize,
    wanted: Regex,
    in_content: bool,
    is_over: &'a (dyn Fn(usize) -> bool + Sync),
    hits: Mutex<Vec<Hit>>,
    is_partial: AtomicBool,
}

struct Folder {
    opened: Dir,
    path: PathBuf,
    rules: Rules,
}

/// Searches what the ignore rules let through.
pub fn search(
    root: &Dir,
    folder: &Path,
    text: &str,
    in_content: bool,
    is_quick: bool,
    searches: &AtomicU64,
) -> Result<FileAnswer> {
    let wanted = pattern(text)?;
    let (began, number) = (Instant::now(), searches.fetch_add(1, Ordering::Relaxed) + 1);
    let is_over = &|hits| {
        let patience = if is_quick && hits > 0 { QUICK } else { THOROUGH };
        searches.load(Ordering::Relaxed) != number || hits >= MAX_HITS || began.elapsed() > patience
    };
    let (folder, hits, is_partial) = (folder.join(""), Mutex::default(), AtomicBool::new(false));
    let search = Search {
        root,
        root_bytes: folder.as_os_str().len(),
        wanted,
        in_content,
        is_over,
        hits,
        is_partial,
    };
    let threads = std::thread::available_parallelism()?.get().min(MAX_THREADS);
    let rules = Rules::above(&folder);
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?
        .scope_fifo(|jobs| search.enter(jobs, folder, rules).unwrap_or(()));
    let mut hits = std::mem::take(&mut *locked(&search.hits));
    hits.sort_unstable();
    hits.truncate(MAX_HITS);
    Ok(FileAnswer::Found { hits, is_partial: search.is_partial.into_inner() })
}

/// Adds the hits in files that git tracks although an ignore rule matches them. Only git knows
/// these, and it is not asked if the search has stopped early, so that a quick one stays quick.
pub async fn add_tracked(
    found: FileAnswer,
    tree: &Tree,
    text: &str,
    in_content: bool,
) -> Result<FileAnswer> {
    let FileAnswer::Found { mut hits, is_partial: false } = found else { return Ok(found) };
    let asked = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    // A folder that is in no repository has none.
    let listing = tree.git.bytes_given(&asked, &[]).await.unwrap_or_default();
    let (root, wanted) = (janus_sys::files::open_folder(&tree.path)?, pattern(text)?);
    let search = move || {
        let (began, mut buffer, mut is_partial) = (Instant::now(), Vec::new(), false);
        for name in listing.split(|&byte| byte == 0) {
            is_partial = hits.len() >= MAX_HITS || began.elapsed() > THOROUGH;
            if is_partial {
                break;
            }
            let path = janus_sys::path_of(name.into());
            let is_file = || root.symlink_metadata(&path).is_ok_and(|found| found.is_file());
            if (in_content || wanted.is_match(name)) && is_file() {
                let wanted = in_content.then_some(&wanted);
                hits.extend(hits_in(&root, &path, name, wanted, &mut buffer));
            }
        }
        hits.sort_unstable();
        hits.dedup();
        hits.truncate(MAX_HITS);
        FileAnswer::Found { hits, is_partial }
    };
    Ok(spawn_blocking(search).await?)
}

/// With no `content` to look for, the file itself is the hit. `name` is its path from the root.
fn hits_in(
    folder: &Dir,
    path: &Path,
    name: &[u8],
    content: Option<&Regex>,
    buffer: &mut Vec<u8>,
) -> Vec<Hit> {
    let Some(wanted) = content else {
        return vec![Hit { path: names::encode(name), line: None, text: String::new() }];
    };
    let lines = lines_in(folder, path, wanted, buffer).unwrap_or_default();
    let hit = |(number, text)| Hit { path: names::encode(name), line: Some(number), text };
    lines.into_iter().map(hit).collect()
}

impl Search<'_> {
    fn goes_on(&self) -> Option<()> {
        if (self.is_over)(locked(&self.hits).len()) {
            self.is_partial.store(true, Ordering::Relaxed);
            return None;
        }
        Some(())
    }

    fn name_of<'p>(&self, path: &'p Path) -> &'p [u8] {
        &path.as_os_str().as_encoded_bytes()[self.root_bytes..]
    }

    /// Every folder is opened through the root, so a link that is swapped in leads nowhere.
    fn enter<'s>(&'s self, jobs: &ScopeFifo<'s>, path: PathBuf, rules: Rules) -> Option<()> {
        self.goes_on()?;
        let opened = self
            .root
            .open_dir(Path::new(".").join(janus_sys::path_of(self.name_of(&path).into())))
            .ok()?;
        let (entries, mut files) = (opened.entries().ok()?, Vec::new());
        let folder = Arc::new(Folder { rules: rules.within(&opened, &path), opened, path });
        for entry in entries.flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            if name == ".git" {
                continue;
            } else if kind.is_file() {
                files.push(name);
            } else if kind.is_dir() {
                let (path, rules) = (folder.path.join(name), folder.rules.clone());
                if !rules.ignore(&path, true) {
                    jobs.spawn_fifo(move |jobs| self.enter(jobs, path, rules).unwrap_or(()));
                }
            }
            if files.len() == FILES_PER_JOB {
                self.goes_on()?;
                let (folder, files) = (folder.clone(), std::mem::take(&mut files));
                jobs.spawn_fifo(move |_| self.look_at(&folder, files).unwrap_or(()));
            }
        }
        self.look_at(&folder, files)
    }

    fn look_at(&self, folder: &Folder, files: Vec<OsString>) -> Option<()> {
        let (wanted, mut buffer) = (self.wanted.clone(), Vec::new());
        for file in files {
            self.goes_on()?;
            let path = folder.path.join(&file);
            let name = self.name_of(&path);
            if !self.in_content && !wanted.is_match(name) || folder.rules.ignore(&path, false) {
                continue;
            }
            let content = self.in_content.then_some(&wanted);
            for hit in hits_in(&folder.opened, file.as_ref(), name, content, &mut buffer) {
                locked(&self.hits).push(hit);
            }
        }
        Some(())
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn found(folder: &Path, in_content: bool) -> Vec<String> {
        let root = janus_sys::files::open_folder(folder).unwrap();
        match search(&root, folder, "x", in_content, false, &AtomicU64::new(0)).unwrap() {
            FileAnswer::Found { hits, .. } => hits.into_iter().map(|hit| hit.path).collect(),
            other => panic!("{other:?}"),
        }
    }

    fn made_by(script: &str) -> tempfile::TempDir {
        let scratch = tempfile::tempdir().unwrap();
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script]).current_dir(&scratch).env("HOME", scratch.path());
        assert!(shell.status().unwrap().success());
        scratch
    }

    #[test]
    fn a_linked_worktree_has_the_exclusions_of_its_repository() {
        let scratch = made_by(
            "git init -q -b main repo; cd repo; echo x.own > .git/info/exclude
            git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m First
            git worktree add -q ../linked; cd ../linked; mkdir sub; touch x x.own sub/x sub/x.own",
        );
        assert_eq!(found(&scratch.path().join("linked"), false), ["sub/x", "x"]);
        assert_eq!(found(&scratch.path().join("linked/sub"), false), ["x"]);
    }

    #[test]
    fn a_submodule_has_its_own_exclusions() {
        let scratch = made_by(
            "git init -q -b main part; git init -q -b main repo
            git -C part -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m First
            cd repo; git -c protocol.file.allow=always submodule -q add ../part
            echo x.own > .git/modules/part/info/exclude; touch x.own part/x part/x.own",
        );
        assert_eq!(found(&scratch.path().join("repo"), false), ["part/x", "x.own"]);
    }

    #[test]
    fn ignore_rules_count_unless_they_are_pipes_or_lead_outside() {
        let script = r"echo '*' > outside; mkdir repo; cd repo; mkdir -p .git/info linked piped endless sub/built
            echo x.own > .git/info/exclude; printf '\357\273\277*.log\r\n/sub/built/\r\n' > .gitignore; echo '!x.log' > sub/.gitignore
            ln -s ../../outside linked/.gitignore; mkfifo piped/.gitignore piped/x.pipe; ln -s /dev/zero endless/.gitignore
            for file in x.own x.log linked/x piped/x endless/x sub/x.log sub/xx.log sub/built/x; do echo x > $file; done";
        let scratch = made_by(script);
        let repository = scratch.path().join("repo");
        assert_eq!(found(&repository, false), ["endless/x", "linked/x", "piped/x", "sub/x.log"]);
        assert_eq!(found(&repository.join("sub"), true), [".gitignore", "x.log"]);
    }
}
