//! Gives a workspace's processes their tokens, through their environment alone.

use anyhow::Result;
use janus_git::{Git, add_setting};
use janus_harness::{Account, Cli};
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

/// Takes out the tokens that the CLI is not to get, and returns them. Also returns a notice if one
/// of them would have displaced its subscription.
pub fn withhold(
    tokens: &mut Tokens,
    cli: &dyn Cli,
    account: &Account,
) -> (Vec<Token>, Option<String>) {
    let is_subscribed = cli.table().has_metered_token && *account == Account::Subscription;
    let displacing = cli.table().token.filter(|own| is_subscribed && tokens.contains_key(own));
    let is_withheld = |token: &Token| !cli.table().wants(*token) || Some(*token) == displacing;
    let withheld = tokens.keys().copied().filter(is_withheld).collect();
    tokens.retain(|token, _| !is_withheld(token));
    let notice = displacing.map(|token| {
        format!(
            "{} token: not used, since this machine is signed in with a subscription",
            token.name()
        )
    });
    (withheld, notice)
}

pub fn inject(tokens: &Tokens, environment: &mut Environment) {
    for (token, value) in tokens {
        token.variables().iter().for_each(|name| environment.set(name, value.expose()));
    }
    if tokens.contains_key(&Token::Github) {
        // The empty value drops the user's helpers, which git would ask to store the token on disk.
        add_setting(environment, HELPER_SETTING, "");
        add_setting(environment, HELPER_SETTING, HELPER);
    }
}

/// Lets a workspace that has no key reach GitHub with the token instead.
pub fn use_token_for_ssh(environment: &mut Environment) {
    for start in GITHUB_BY_SSH {
        add_setting(environment, "url.https://github.com/.insteadOf", start);
    }
}
