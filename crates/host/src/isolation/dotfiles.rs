//! What of the user's home every isolated workspace gets, and what none is ever offered.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use janus_protocol::Environment;
use janus_secrets::{Sensitivity, passwords_in_urls};
use regex::{Captures, Regex};
use toml::{Table, Value};
use walkdir::{DirEntry, WalkDir};

use super::plan::{Entry, Plan};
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
/// They name registries and mirrors, and are copied without their lines that sign in.
const REGISTRY_SETTINGS: &str = ".npmrc .yarnrc .cargo/config.toml .config/pip/pip.conf \
    .pip/pip.conf .config/uv/uv.toml";

/// Returns the user's stores of credentials.
pub fn secrets(user: &Path) -> impl Iterator<Item = PathBuf> {
    SECRETS.split_whitespace().map(|name| user.join(name))
}

/// Returns all that is hidden in the user's home, the agent CLIs' sign-ins and conversations too.
pub fn hidden(user: &Path, environment: &Environment) -> Vec<PathBuf> {
    let mut paths: Vec<_> = secrets(user).collect();
    let records = janus_harness::KNOWN.iter().flat_map(|cli| cli.table().records.iter().copied());
    let names = PRIVATE.split_whitespace().chain(REGISTRY_SETTINGS.split_whitespace());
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
        let kept = without_credentials(&file, &text);
        if kept != text {
            plan.edit(&file, kept);
        }
    }
    for (file, text) in texts_below(user, EDITOR_SETTINGS, is_editor_script) {
        let kept = with_secrets_emptied(&text);
        if kept != text {
            plan.omit_path(&file, "the secrets in it stay out");
            plan.edit(&file, kept);
        }
    }
    for name in TOOLS.split_whitespace() {
        plan.link(&place(user, environment, name), Some(name.into()));
    }
    for (name, original) in registry_settings(user, environment) {
        let kept = without_credentials(name.as_ref(), &original);
        if kept != original {
            plan.omit_path(&place(user, environment, name), "its lines that sign in stay out");
        }
        plan.entries.insert(name.into(), Entry::Copy(kept));
    }
}

/// Returns the wanted files at and below these paths of the home, each with its text.
fn texts_below(user: &Path, names: &str, is_wanted: fn(&Path) -> bool) -> Vec<(PathBuf, String)> {
    let walk = |name| WalkDir::new(user.join(name)).max_depth(MAX_SETTINGS_DEPTH);
    let files = names.split_whitespace().flat_map(walk).flatten().map(DirEntry::into_path);
    let read = |file: PathBuf| std::fs::read_to_string(&file).ok().map(|text| (file, text));
    files.filter(|file| is_wanted(file)).filter_map(read).collect()
}

/// Returns the name and the text of each file of a package manager's settings that the user has.
pub fn registry_settings(user: &Path, environment: &Environment) -> Vec<(&'static str, String)> {
    let read = |name| Some((name, std::fs::read_to_string(place(user, environment, name)).ok()?));
    REGISTRY_SETTINGS.split_whitespace().filter_map(read).collect()
}

/// Returns the web addresses in those files, which are those of registries and proxies.
pub fn registry_addresses(user: &Path, environment: &Environment) -> Vec<String> {
    let all = registry_settings(user, environment);
    all.iter().flat_map(|(_, text)| web_addresses(text)).map(String::from).collect()
}

fn web_addresses(text: &str) -> impl Iterator<Item = &str> {
    let lines = text
        .lines()
        .filter(|line| !line.trim_start_matches(['\u{feff}', ' ', '\t']).starts_with(['#', ';']));
    let words = lines.flat_map(|line| line.split([' ', '\t', '=', '"', '\'', ',', '<', '>']));
    // Cargo writes `sparse+` ahead of an address.
    words.filter_map(|word| word.get(word.find("http://").or(word.find("https://"))?..))
}

#[test]
fn addresses_are_found_in_each_kind_of_settings() {
    let text = "\u{feff}# http://old\r\nregistry=http://localhost:4873/\r\nindex = \"sparse+https://mirror/\"\n";
    assert_eq!(Vec::from_iter(web_addresses(text)), ["http://localhost:4873/", "https://mirror/"]);
}

fn place(user: &Path, environment: &Environment, name: &str) -> PathBuf {
    match (name.strip_prefix(".cargo/"), environment.text("CARGO_HOME")) {
        (Some(rest), Some(cargo)) => Path::new(cargo).join(rest),
        _ => user.join(name),
    }
}

fn is_editor_script(file: &Path) -> bool {
    let is_rc = file.ends_with(".vimrc") || file.ends_with("vimrc");
    is_rc || file.extension().is_some_and(|ending| ending == "vim" || ending == "lua")
}

/// Empties each quoted word that is assigned to a secret's name, so the script still runs.
fn with_secrets_emptied(script: &str) -> String {
    // The classes are of ASCII only, which keeps this quick to compile.
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"([A-Za-z0-9_.-]+)(["'\]]*[ \t]*[=:][ \t]*["'])([!#-&(-;=-~]+)(["'])"#)
    });
    let empty = |found: &Captures| match Sensitivity::of(&found[1], &found[3]) {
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
        "let g:ai = {'password': 'CANARY', 'user': 'me'}",
    ] {
        assert_eq!(with_secrets_emptied(script), script.replace("CANARY", ""));
    }
}

fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "toml")
}

fn without_credentials(file: &Path, text: &str) -> String {
    // A value in TOML may span lines, and half of one would make the whole file unreadable.
    let Some(original) = text.parse::<Table>().ok().filter(|_| is_toml(file)) else {
        return without_secret_lines(text);
    };
    let mut kept = original.clone();
    remove_secrets(&mut kept);
    let has_more = passwords_in_urls(text).next().is_some() || without_secret_lines(text) != text;
    // Writing the table anew also drops the secrets that lie in comments.
    if kept != original || has_more { kept.to_string() } else { text.into() }
}

fn remove_secrets(table: &mut Table) {
    table.retain(|name, value| match value {
        Value::Table(inner) if Sensitivity::of(name, "value") == Sensitivity::Plain => {
            remove_secrets(inner);
            true
        }
        Value::Array(items) => {
            items.retain(|item| is_plain(name, item));
            !items.is_empty()
        }
        _ => is_plain(name, value),
    });
}

fn is_plain(name: &str, value: &Value) -> bool {
    let text = value.as_str().map_or(value.to_string(), Into::into);
    Sensitivity::of(name, &text) == Sensitivity::Plain
}

pub fn without_secret_lines(text: &str) -> String {
    let is_secret = |line: &str| {
        // A line that only goes on with a list of addresses has no name.
        let (name, value) = line.split_once('=').or(line.split_once(' ')).unwrap_or(("", line));
        Sensitivity::of(name.trim_matches('"'), value) != Sensitivity::Plain
            || passwords_in_urls(name).next().is_some()
    };
    text.split_inclusive('\n').filter(|line| !is_secret(line)).collect()
}

#[test]
fn settings_that_span_lines_lose_their_secrets_whole() {
    let cargo = "[registry]\nglobal-credential-providers = [\n  'cargo:token',\n]\n\
                 token = '''\nCANARY'''\ndefault = 'mirror'\n";
    let kept = without_credentials("config.toml".as_ref(), cargo);
    assert_eq!(kept, "[registry]\ndefault = \"mirror\"\n");

    let pip = "[global]\nextra-index-url =\n\thttps://me:CANARY@a.example\n\thttps://b.example\n";
    let kept = without_credentials("pip.conf".as_ref(), pip);
    assert_eq!(kept, "[global]\nextra-index-url =\n\thttps://b.example\n");
}
