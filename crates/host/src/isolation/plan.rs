//! What of the user's set-up comes into an isolated workspace, and what is left out.
//!
//! A plan only reads. All that it reads is the user's own, so a workspace cannot widen its reach.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use janus_protocol::{Environment, Grant};
use janus_sys::isolation::{Access, Policy};
use walkdir::{DirEntry, WalkDir};

/// A folder of settings is searched this far for secrets, and for links that lead out of it.
const MAX_DEPTH_SEARCHED: usize = 3;
const MAX_ENTRIES_SEARCHED: usize = 2000;
const HIDDEN: &str = "it is among the places that hold secrets";

/// What stands at one path in the workspace's home.
pub enum Entry {
    Link(PathBuf),
    /// The workspace may change it.
    Copy(String),
    /// It can only read this text, which stands in for the file.
    Edited(String),
}

/// One thing that the user has, and the workspace will not.
#[derive(PartialEq)]
pub struct Omission {
    pub what: String,
    pub reason: String,
    /// This would bring it along.
    pub grant: Option<Grant>,
}

pub struct Plan<'a> {
    pub environment: &'a Environment,
    pub user: &'a Path,
    pub source: &'a Path,
    pub policy: Policy,
    pub entries: BTreeMap<PathBuf, Entry>,
    /// The original of each edited entry, which the workspace must not read.
    pub originals: BTreeMap<PathBuf, PathBuf>,
    pub omissions: Vec<Omission>,
    /// These variables hold secrets, and are not set in the workspace.
    pub dropped: BTreeSet<String>,
    pub granted_variables: &'a [String],
    /// These are the granted variables that start-up files set, with their values.
    pub literals: Vec<(String, String)>,
    visited: HashSet<PathBuf>,
    real_user: PathBuf,
}

impl<'a> Plan<'a> {
    pub fn new(
        environment: &'a Environment,
        user: &'a Path,
        source: &'a Path,
        policy: Policy,
    ) -> Self {
        Self {
            environment,
            user,
            source,
            policy,
            entries: BTreeMap::new(),
            originals: BTreeMap::new(),
            omissions: Vec::new(),
            dropped: BTreeSet::new(),
            granted_variables: &[],
            literals: Vec::new(),
            visited: HashSet::new(),
            real_user: user.canonicalize().unwrap_or(user.into()),
        }
    }

    /// Returns whether this is the first visit to the path.
    pub fn visit(&mut self, path: &Path) -> bool {
        self.visited.insert(path.into())
    }

    /// Returns where the path would be in the workspace's home, if it lies in the user's.
    pub fn place_in_home(&self, path: &Path) -> Option<PathBuf> {
        let within = path.strip_prefix(self.user).or(path.strip_prefix(&self.real_user)).ok()?;
        let mut place = PathBuf::new();
        for part in within.components() {
            match part {
                Component::ParentDir if !place.pop() => return None,
                Component::Normal(name) => place.push(name),
                _ => {}
            }
        }
        (!place.as_os_str().is_empty()).then_some(place)
    }

    /// Returns whether the folder is the user's home or the source, or holds one of them.
    pub fn is_too_wide(&self, folder: &Path) -> bool {
        let real = folder.canonicalize().unwrap_or(folder.into());
        self.real_user.starts_with(&real) || self.source.starts_with(&real)
    }

    /// Returns whether what this file names is to come along. One in the project may be anybody's work.
    pub fn is_users_own(&self, file: &Path) -> bool {
        let real = file.canonicalize().unwrap_or(file.into());
        !real.starts_with(self.source) || self.source == self.real_user
    }

    /// Makes the path readable where it is, unless it is hidden. Nothing is said if it is.
    pub fn offer(&mut self, path: &Path) -> bool {
        self.policy.offer(path, &self.real_user)
    }

    /// Links the path into the home at `to`, or names it as left out. Returns whether it is there.
    pub fn link(&mut self, from: &Path, to: Option<PathBuf>) -> bool {
        if !from.exists() {
            return false;
        }
        if !self.offer(from) {
            self.omit_path(from, HIDDEN);
            return false;
        }
        let is_covered = |place: &Path| matches!(self.entries.get(place), Some(Entry::Link(_)));
        if let Some(to) = to.filter(|to| !to.ancestors().any(is_covered)) {
            self.entries.entry(to).or_insert(Entry::Link(from.into()));
        }
        true
    }

    /// Brings the path to where it is in the user's home.
    pub fn bring(&mut self, path: &Path) -> bool {
        self.link(path, self.place_in_home(path))
    }

    /// Brings a folder that is not known to be free of secrets, less the usual places for them.
    pub fn bring_folder(&mut self, folder: &Path) {
        if self.is_too_wide(folder) {
            return self.omit_path(folder, "it holds your home or your project");
        }
        if !self.visit(folder) || !self.bring(folder) {
            return;
        }
        for entry in search(folder) {
            let name = entry.file_name().to_string_lossy();
            let is_example =
                [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
            if (name.starts_with(".env") && !is_example || name == ".npmrc")
                && entry.file_type().is_file()
            {
                self.policy.set(entry.path(), Access::Hidden);
                self.omit_path(entry.path(), "such a file holds secrets");
            } else if name.starts_with('.') && name.ends_with("history") {
                self.policy.set(entry.path(), Access::Hidden);
            }
        }
        self.policy.set(&folder.join(".git"), Access::Hidden);
        self.follow_links(folder);
    }

    /// Makes the targets of the links in a folder readable.
    pub fn follow_links(&mut self, folder: &Path) {
        for link in search(folder).filter(DirEntry::path_is_symlink) {
            let Ok(target) = link.path().canonicalize() else { continue };
            if target.is_dir() && self.is_too_wide(&target) {
                self.omit_path(&target, "it holds your home or your project");
            } else if !self.offer(link.path()) {
                self.omit_path(&target, HIDDEN);
            } else if target.is_dir() && self.visit(&target) {
                self.follow_links(&target);
            }
        }
    }

    /// Puts the text in the file's place.
    pub fn edit(&mut self, original: &Path, text: String) {
        // A file outside the home gets a place in it all the same, to keep its text at.
        let elsewhere = || Path::new(".janus-edited").join(self.originals.len().to_string());
        let to = self.place_in_home(original).unwrap_or_else(elsewhere);
        if !self.policy.hides(original) {
            self.originals.insert(to.clone(), original.into());
        }
        self.entries.insert(to, Entry::Edited(text));
    }

    pub fn omit_path(&mut self, path: &Path, reason: &str) {
        let what = self.spell(path);
        self.omit(Omission { grant: Some(Grant::Read(what.clone())), what, reason: reason.into() });
    }

    /// The file comes, without its secrets.
    pub fn omit_secrets_in(&mut self, path: &Path, reason: &str) {
        let grant = Some(Grant::Read(self.spell(path)));
        self.omit(Omission {
            what: format!("secrets in {}", self.spell(path)),
            reason: reason.into(),
            grant,
        });
    }

    pub fn omit(&mut self, omission: Omission) {
        if self.omissions.iter().all(|other| other.what != omission.what) {
            self.omissions.push(omission);
        }
    }

    /// Returns the path as a person would write it.
    pub fn spell(&self, path: &Path) -> String {
        let within = self.place_in_home(path).map(|place| format!("~/{}", place.display()));
        within.unwrap_or(path.display().to_string())
    }
}

fn search(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let is_own =
        |entry: &DirEntry| !["node_modules", ".git"].iter().any(|name| entry.file_name() == *name);
    let entries = WalkDir::new(folder).min_depth(1).max_depth(MAX_DEPTH_SEARCHED).into_iter();
    entries.filter_entry(is_own).take(MAX_ENTRIES_SEARCHED).flatten()
}
