//! Git's clean and smudge filters. One that cannot run must never let a file in unfiltered, since
//! that would commit in clear what was meant to be encrypted.

use std::collections::BTreeSet;

use janus_git::{Config, setting_text};

/// This lets through only content that the repository has already.
const GUARD: &str = r#"guard() { t=$(mktemp) && cat >"$t" && git cat-file -e "$(git hash-object --no-filters "$t")" && cat "$t"; s=$?; rm -f "$t"; test $s = 0 || echo "Janus: this file's filter cannot run in the workspace, so it cannot be added here." >&2; return $s; }; guard"#;

/// Returns the names of the filters, less Git LFS, whose files stay pointers.
pub fn names(config: &Config) -> BTreeSet<&str> {
    let names =
        config.0.iter().filter_map(|setting| setting.key.strip_prefix("filter.")?.rsplit_once('.'));
    names.map(|(name, _)| name).filter(|name| *name != "lfs").collect()
}

/// Returns the settings that require each filter to succeed, with a guard in place of the `failed`.
pub fn settings(config: &Config, failed: &BTreeSet<&str>) -> String {
    let mut text = String::new();
    for name in names(config) {
        let key = |part: &str| format!("filter.{name}.{part}");
        let own = |part| {
            config.get(&key(part)).filter(|command| !command.is_empty() && !failed.contains(name))
        };
        let clean = if failed.contains(name) { GUARD } else { own("clean").unwrap_or("cat") };
        text += &setting_text(&key("clean"), clean);
        text += &setting_text(&key("smudge"), own("smudge").unwrap_or("cat"));
        text.extend(own("process").map(|command| setting_text(&key("process"), command)));
        text += &setting_text(&key("required"), "true");
    }
    text
}

pub fn notice(name: &str) -> String {
    let remedy = match name.starts_with("git-crypt") {
        true => "To unlock them, add .git/git-crypt to the project's copy in config.yaml",
        false => "If it needs a file or a variable, `janus grant` gives that to the next workspace",
    };
    format!(
        "filter: {name} fails here, so its files are as git stores them, and git refuses changes to them. {remedy}"
    )
}
