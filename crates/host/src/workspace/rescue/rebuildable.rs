//! What proves that a file need not be rescued. A name such as `build` or `tmp` proves nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use janus_sys::files;

/// How a `CACHEDIR.TAG` begins, by the Cache Directory Tagging Specification.
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

// These lists are patterns as in `.gitignore`, with spaces between them.

/// Caches that one tool owns, wherever they lie.
const CACHES: &str = "node_modules/ __pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .tox/ \
    .next/ .nuxt/ .turbo/ .parcel-cache/ .svelte-kit/ .zig-cache/ .dart_tool/ CMakeFiles/ \
    **/.terraform/providers/ .eslintcache *.tsbuildinfo .DS_Store";
/// In a home, `.gradle` also holds the user's settings.
const CACHES_IN_A_CLONE: &str = ".gradle/";
/// What git, Git LFS, OpenCode and Janus keep in `.git`. The work in it is rescued as refs.
const IN_THE_GIT_FOLDER: &str = "HEAD *_HEAD *_EDITMSG AUTO_MERGE BISECT_* EDIT_DESCRIPTION \
    MERGE_* NOTES_MERGE_* SQUASH_MSG *.lock addp-hunk-edit.diff branches/ commondir \
    config config.worktree description fsmonitor--daemon* gc.* gitk.cache hooks/*.sample index \
    index.stash.* info/ janus-rescue lfs/ logs/ lost-found/ modules/ next-index-* objects/ \
    opencode packed-refs* rebase-apply/ rebase-merge/ refs/ reftable/ rr-cache/ sequencer/ \
    shallow sharedindex.* worktrees/";
const CACHES_IN_A_HOME: &str = "/.cache /Library/Caches /.npm /.node-gyp /.bun/install \
    /.yarn/berry /.local/share/pnpm/store /.cargo/registry /.cargo/git /.cargo/.global-cache \
    /.cargo/.package-cache* /go/pkg/mod /go/pkg/sumdb /.config/go/telemetry /.gradle/caches \
    /.gradle/daemon /.gradle/native /.gradle/wrapper /.m2/repository /.nuget/packages";
/// What shells, pagers and editors note by themselves in a home.
const HISTORIES: &str = "/.*_history /.history /.zcompdump* /.zsh_sessions /.bash_sessions \
    /.local/share/fish /.config/fish/fish_variables /.lesshst /.local/state/lesshst /.viminfo \
    /.local/state/nvim/shada /.local/state/nvim/log /.local/state/mise /.local/state/gh \
    /.local/state/fnm_multishells /.wget-hsts /.sudo_as_admin_successful";
/// These are relative to a temporary folder.
const TEMPORARY_CACHES: &str =
    "node-compile-cache v8-compile-cache-* go-build[0-9]* pytest-of-* hsperfdata_* fnm_multishells";

/// The names that are known to hold no work, in one of a workspace's folders.
pub struct Known(Gitignore);

impl Known {
    pub fn in_clone() -> Result<Self> {
        Self::new(&[CACHES, CACHES_IN_A_CLONE, &below("/.git", &[IN_THE_GIT_FOLDER])])
    }

    pub fn in_home() -> Result<Self> {
        let own_files = janus_harness::KNOWN.map(|cli| cli.table().own_files).join(" ");
        Self::new(&[CACHES, CACHES_IN_A_HOME, HISTORIES, &own_files, &temporary_files("/tmp")])
    }

    pub fn in_tmp() -> Result<Self> {
        Self::new(&[CACHES, &temporary_files("")])
    }

    fn new(lists: &[&str]) -> Result<Self> {
        let mut builder = GitignoreBuilder::new(".");
        for pattern in lists.iter().flat_map(|list| list.split_whitespace()) {
            builder.add_line(None, pattern)?;
        }
        Ok(Self(builder.build()?))
    }

    pub fn covers(&self, path: &Path, is_folder: bool) -> bool {
        self.0.matched(path, is_folder).is_ignore()
    }
}

fn temporary_files(folder: &str) -> String {
    let lists = janus_harness::KNOWN.map(|cli| cli.table().temporary_files);
    below(folder, &[&lists[..], &[TEMPORARY_CACHES]].concat())
}

/// Returns the patterns of these lists as they apply in one folder.
fn below(folder: &str, lists: &[&str]) -> String {
    let patterns = lists.iter().flat_map(|list| list.split_whitespace());
    patterns.map(|pattern| format!("{folder}/{pattern} ")).collect()
}

/// Returns whether the folder says of itself that it is a cache or a Python environment.
pub fn is_tagged(folder: &Dir) -> bool {
    let mut start = [0; CACHE_SIGNATURE.len()];
    let tag = files::open_plain(folder, "CACHEDIR.TAG");
    let has_tag = tag.and_then(|mut tag| tag.read_exact(&mut start)).is_ok();
    (has_tag && start == *CACHE_SIGNATURE) || folder.is_file("pyvenv.cfg")
}

/// Returns whether the file at `path` in the clone is just what the source has at `original`.
pub fn is_as_in_source(tree: &Dir, clone: &Path, original: &Path, path: &Path) -> bool {
    if let (Ok(own), Ok(target)) = (tree.read_link_contents(path), original.read_link()) {
        return own == target || files::real_path(original).is_ok_and(|real| own == real);
    }
    let Ok(original) = files::real_path(original) else { return false };
    // A link from the source into the workspace is no second copy.
    if original.starts_with(clone) || !original.is_file() {
        return false;
    }
    let is_same = || have_same_content(files::open_plain(tree, path)?, File::open(original)?);
    is_same().unwrap_or(false)
}

fn have_same_content(one: File, other: File) -> std::io::Result<bool> {
    if one.metadata()?.len() != other.metadata()?.len() {
        return Ok(false);
    }
    let (mut one, mut other) = (BufReader::new(one), BufReader::new(other));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 {
            return Ok(these.len() == those.len());
        }
        if these[..length] != those[..length] {
            return Ok(false);
        }
        one.consume(length);
        other.consume(length);
    }
}
