//! What of the user's home every isolated workspace gets, and what none is ever offered.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use janus_protocol::Environment;
use janus_secrets::Sensitivity;
use regex::{Captures, Regex};
use walkdir::{DirEntry, WalkDir};

use super::credentials::{is_toml, without_credentials};
use super::plan::Plan;
use super::registries::{self, place};
use super::shell::regex;

/// These are never offered, even if the PATH, a link or an import leads there.
const SECRETS: &str = ".ssh .gnupg .aws .azure .kube .docker .config/gcloud .config/gh \
    .config/op .netrc .git-credentials .config/git/credentials .pypirc .pgpass .env .vault-token \
    .terraform.d .password-store .cargo/credentials .cargo/credentials.toml .local/share/keyrings \
    Library/Keychains";
/// These are hidden too, and nobody would miss them in a workspace.
const PRIVATE: &str = ".mozilla .config/chromium .config/google-chrome .bash_history .zsh_history \
    .claude.json .claude/history.jsonl .codex/history.jsonl";
/// These may be, or hold, links into a repository of dotfiles.
const SETTINGS: &str = ".inputrc .dircolors .p10k.zsh .vimrc .vim .editorconfig .tool-versions \
    .config/fish/conf.d .config/fish/functions .config/fish/completions .config/nvim \
    .config/starship.toml .config/mise .config/git/ignore .config/git/attributes";
/// People put the keys of their editor's plug-ins in these.
const EDITOR_SETTINGS: &str = ".vimrc .vim/vimrc .config/nvim";
const MAX_SETTINGS_DEPTH: usize = 4;
const TOOLS: &str = ".oh-my-zsh .terminfo .fzf .rustup .cargo/bin .cargo/env .nvm .pyenv .rbenv \
    .asdf .volta .sdkman .bun/bin .deno/bin .local/bin .local/lib .local/share/mise \
    .local/share/fnm .local/share/uv/python .local/share/uv/tools .local/share/pipx";

/// Returns the user's stores of credentials.
pub fn secrets(user: &Path) -> impl Iterator<Item = PathBuf> {
    SECRETS.split_whitespace().map(|name| user.join(name))
}

/// Returns all that is hidden in the user's home, the agent CLIs' sign-ins and conversations too.
pub fn hidden(user: &Path, environment: &Environment) -> Vec<PathBuf> {
    let mut paths: Vec<_> = secrets(user).collect();
    let records = janus_harness::KNOWN.iter().flat_map(|cli| cli.table().records.iter().copied());
    let names = PRIVATE.split_whitespace().chain(registries::SETTINGS.split_whitespace());
    paths.extend(names.chain(records).map(|name| user.join(name)));
    let sign_ins = janus_harness::KNOWN.iter().flat_map(|cli| cli.sign_ins(environment));
    paths.extend(sign_ins.map(|sign_in| sign_in.from));
    paths
}

pub fn bring(plan: &mut Plan) {
    let (user, environment) = (plan.user, plan.environment);
    for name in SETTINGS.split_whitespace() {
        if plan.link(&user.join(name), Some(name.into())) {
            plan.follow_links(&user.join(name));
        }
    }
    // Mise exports what its settings hold, each time that a shell starts.
    for (file, text) in texts_below(user, ".config/mise", is_toml) {
        let kept = without_credentials(&file, &text, plan.granted_variables);
        if kept != text {
            plan.edit(&file, kept);
        }
    }
    for (file, text) in texts_below(user, EDITOR_SETTINGS, is_editor_script) {
        let kept = with_secrets_emptied(&text);
        if kept != text {
            plan.omit_secrets_in(&file, "the rest of it comes along");
            plan.edit(&file, kept);
        }
    }
    for name in TOOLS.split_whitespace() {
        plan.link(&place(user, environment, name), Some(name.into()));
    }
}

/// Returns the wanted files at and below these paths of the home, each with its text.
fn texts_below(user: &Path, names: &str, is_wanted: fn(&Path) -> bool) -> Vec<(PathBuf, String)> {
    let walk =
        |name| WalkDir::new(user.join(name)).follow_links(true).max_depth(MAX_SETTINGS_DEPTH);
    let files = names.split_whitespace().flat_map(walk).flatten().map(DirEntry::into_path);
    let read = |file: PathBuf| std::fs::read_to_string(&file).ok().map(|text| (file, text));
    files.filter(|file| is_wanted(file)).filter_map(read).collect()
}

fn is_editor_script(file: &Path) -> bool {
    let is_rc = file.ends_with(".vimrc") || file.ends_with("vimrc");
    is_rc || file.extension().is_some_and(|ending| ending == "vim" || ending == "lua")
}

/// Empties each quoted word that is assigned to a secret's name, so the script still runs.
fn with_secrets_emptied(script: &str) -> String {
    // Classes such as `\w` would make this slow to compile.
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?x) ([A-Za-z0-9_.-]+ (?:\]?\[["'][A-Za-z0-9_.-]+["']?)*)
            (["'\]]*[\ \t]*[=:][\ \t]*["']) ([^\x00-\x20"'<]+) (["'])"#,
        )
    });
    let dotted = |name: &str| name.replace(['"', '\'', ']'], "").replace('[', ".");
    let empty = |found: &Captures| match Sensitivity::of(&dotted(&found[1]), &found[3]) {
        Sensitivity::Secret => [&found[1], &found[2], &found[4]].concat(),
        _ => found[0].into(),
    };
    ASSIGNMENT.replace_all(script, empty).into()
}

#[test]
fn an_editors_script_loses_its_secrets_and_keeps_its_shape() {
    for script in [
        "let g:openai_api_key='CANARY' \" for the plug-in\r\n",
        "require('ai').setup({ model = 'large', api_key = \"CANARY\", keys = '<C-a>' })",
        "vim.env['GITHUB_TOKEN'] = 'CANARY' -- at work",
        "let g:secrets['openai'] = 'CANARY'",
        "M.tokens[\"work\"][\"github\"] = \"CANARY\"",
        "let g:ai = {'password': 'CANARY', 'user': 'me'}",
    ] {
        let emptied = with_secrets_emptied(&script.replace("CANARY", "Kanarienvögel"));
        assert_eq!(emptied, script.replace("CANARY", ""));
    }
}
