//! Git's clean and smudge filters. One that cannot run must never let a file in unfiltered, since
//! that would commit in clear what was meant to be encrypted.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use cap_std::fs::Dir;
use janus_git::{Config, Git, setting_text};
use janus_sys::{files, path_of};

/// This lets through only content that the repository has already.
const GUARD: &str = r#"guard() { t=$(mktemp) && cat >"$t" && git cat-file -e "$(git hash-object --no-filters "$t")" && cat "$t"; s=$?; rm -f "$t"; test $s = 0 || echo "Janus: this file's filter cannot run in the workspace, so it cannot be added here." >&2; return $s; }; guard"#;

/// The clone or one of its submodules, whose files were checked out unfiltered.
pub struct Checkout {
    /// These two are paths in the clone.
    pub tree: PathBuf,
    pub git_folder: PathBuf,
    /// These are the settings of its original.
    pub config: Config,
}

/// Returns the names of the filters, less Git LFS, whose files stay pointers.
pub fn names(config: &Config) -> BTreeSet<&str> {
    let names =
        config.0.iter().filter_map(|setting| setting.key.strip_prefix("filter.")?.rsplit_once('.'));
    names.map(|(name, _)| name).filter(|name| *name != "lfs").collect()
}

/// Returns a git that runs none of these filters, since they may run the repository's own code.
pub fn turned_off(git: Git, config: &Config) -> Git {
    let parts = [("smudge", ""), ("clean", ""), ("process", ""), ("required", "false")];
    let settings = names(config)
        .into_iter()
        .flat_map(|name| parts.map(|(part, value)| (format!("filter.{name}.{part}"), value)));
    settings.fold(git.with("GIT_LFS_SKIP_SMUDGE", "1"), |git, (key, value)| {
        git.with_setting(&key, value)
    })
}

/// Returns the settings that stand in for a filter which this machine does not have.
pub fn guard(name: &str) -> [(String, String); 3] {
    [("clean", GUARD), ("smudge", "cat"), ("required", "true")]
        .map(|(part, value)| (format!("filter.{name}.{part}"), value.into()))
}

/// Returns the settings that require each filter to succeed, with a guard in place of the `failed`.
/// Git prefers a filter's long-running process, and no later setting can take that back.
pub fn settings(config: &Config, failed: &BTreeSet<&str>, with_processes: bool) -> String {
    let mut text = String::new();
    for name in names(config) {
        let key = |part: &str| format!("filter.{name}.{part}");
        let own = |part| {
            config.get(&key(part)).filter(|command| !command.is_empty() && !failed.contains(name))
        };
        let usual = own("process").is_none().then_some("cat");
        let clean = if failed.contains(name) { Some(GUARD) } else { own("clean").or(usual) };
        let process = own("process").filter(|_| with_processes);
        let parts = [
            ("clean", clean),
            ("smudge", own("smudge").or(usual)),
            ("process", process),
            ("required", Some("true")),
        ];
        text.extend(
            parts.iter().filter_map(|(part, value)| Some(setting_text(&key(part), (*value)?))),
        );
    }
    text
}

impl Checkout {
    /// Writes the filters' settings and checks their files out again, with a `git` that runs where the
    /// agent's will. Returns a notice for each filter that fails.
    pub async fn filter(&self, clone: &Dir, git: &Git) -> Result<Vec<String>> {
        const MAX_SETTINGS_BYTES: u64 = 16 << 20;
        let (file, mut failed) = (self.git_folder.join("config"), BTreeSet::new());
        let others = files::read_in(clone, &file, MAX_SETTINGS_BYTES)?;
        let write = |failed: &_| {
            files::replace_in(
                clone,
                &file,
                (others.clone() + &settings(&self.config, failed, true)).as_bytes(),
            )
        };
        write(&failed)?;
        let git = git.exactly_at(&git.folder().join(&self.tree));
        for name in names(&self.config) {
            let listing = git
                .bytes_given(&["ls-files", "-z", &format!(":(attr:filter={name})")], &[])
                .await?;
            if self.check_out_again(clone, &git, &listing).await.is_err() {
                failed.insert(name);
                write(&failed)?;
                self.check_out_again(clone, &git, &listing).await?;
            }
        }
        Ok(failed.into_iter().map(notice).collect())
    }

    /// Git would pass over a file that looks up to date.
    async fn check_out_again(&self, clone: &Dir, git: &Git, listing: &[u8]) -> Result<()> {
        let is_sparse = clone.exists(self.git_folder.join("info/sparse-checkout"));
        let mut wanted = Vec::new();
        for name in listing.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
            let path = self.tree.join(path_of(name.into()));
            let has_folder =
                path.parent().is_none_or(|folder| folder == "" || clone.exists(folder));
            let _ = clone.remove_file(path);
            if !is_sparse || has_folder {
                wanted.extend([name, b"\0"].concat());
            }
        }
        git.bytes_given(&["checkout-index", "--force", "-u", "-z", "--stdin"], &wanted)
            .await
            .map(drop)
    }
}

fn notice(name: &str) -> String {
    let remedy = match name.starts_with("git-crypt") {
        true => "To unlock them, add .git/git-crypt to the project's copy in config.yaml",
        false => "If it needs a file or a variable, `janus grant` gives that to the next workspace",
    };
    format!(
        "filter: {name} fails here, so its files are as git stores them, and git refuses changes to them. {remedy}"
    )
}
