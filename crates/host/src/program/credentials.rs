//! Gives a workspace's processes their tokens, through their environment alone.

use std::path::Path;

use anyhow::Result;
use janus_git::Git;
use janus_home::Home;
use janus_protocol::{Environment, Token, Tokens};
use janus_secrets::tokens::TokenFiles;

const OWN_GITHUB: &str =
    "github token: none forwarded from the initiating project, using this machine's own";
const NO_GITHUB: &str =
    "github token: none configured on either machine, so none was injected for git push or gh";

const GITHUB_BY_SSH: [&str; 2] = ["git@github.com:", "ssh://git@github.com/"];
/// Git consults this setting for that scheme and host only.
const HELPER_SETTING: &str = "credential.https://github.com.helper";
/// `printf` is built into the shell, so the token is in no command line.
const HELPER: &str = r#"!answer() { test "$1" = get && printf 'username=x-access-token\npassword=%s\n' "$GH_TOKEN"; }; answer"#;

/// Adds this machine's own token wherever none was forwarded. Returns the notice for the tab.
pub async fn fall_back(tokens: &mut Tokens, home: &Home, source: &Git) -> Result<Option<String>> {
    let was_forwarded = tokens.contains_key(&Token::Github);
    let files = TokenFiles { home, project: Some(source) };
    for token in Token::ALL {
        if !tokens.contains_key(&token) {
            tokens.extend(files.find(token).await?.map(|found| (token, found.value)));
        }
    }
    let notice = if tokens.contains_key(&Token::Github) { OWN_GITHUB } else { NO_GITHUB };
    Ok((!was_forwarded).then(|| notice.into()))
}

pub fn inject(tokens: &Tokens, environment: &mut Environment) {
    for (token, value) in tokens {
        token.variables().iter().for_each(|name| environment.set(name, value.expose()));
    }
    if tokens.contains_key(&Token::Github) {
        // The empty value drops the user's helpers, which git would ask to store the token on disk.
        add_git_setting(environment, HELPER_SETTING, "");
        add_git_setting(environment, HELPER_SETTING, HELPER);
    }
}

/// Lets a workspace that has no key reach GitHub with the token instead. Returns a notice
/// if the origin is still out of reach.
pub fn do_without_keys(
    origin: &str,
    source: &Path,
    environment: &mut Environment,
) -> Option<String> {
    let has_token = environment.text("GH_TOKEN").is_some();
    for start in GITHUB_BY_SSH.iter().filter(|_| has_token) {
        add_git_setting(environment, "url.https://github.com/.insteadOf", start);
    }
    let is_ssh = origin
        .split_once("://")
        .map_or(origin.split('/').next()?.contains(':'), |(scheme, _)| scheme.contains("ssh"));
    let is_github = GITHUB_BY_SSH.iter().any(|start| origin.starts_with(start));
    let other_way = if is_github { ", or run `janus token set github`" } else { "" };
    (is_ssh && !(is_github && has_token)).then(|| {
        format!(
            "origin: {origin} needs an SSH key, \
        which this isolated workspace cannot reach. Set allow.key_agent to true under \
        projects.\"{}\" in this machine's config.yaml{other_way}",
            source.display()
        )
    })
}

fn add_git_setting(environment: &mut Environment, key: &str, value: &str) {
    let index: usize =
        environment.text("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    environment.set(format!("GIT_CONFIG_KEY_{index}"), key);
    environment.set(format!("GIT_CONFIG_VALUE_{index}"), value);
    environment.set("GIT_CONFIG_COUNT", (index + 1).to_string());
}
