//! An isolated process's environment: the user's, less credentials and the places that it cannot
//! reach.

use std::path::Path;

use janus_harness::Cli;
use janus_home::Grants;
use janus_protocol::Environment;

/// A name with one of these between its underscores holds a credential, or leads to one.
const SECRET_WORDS: [&str; 12] = [
    "KEY", "KEYS", "PASS", "PAT", "AUTH", "COOKIE", "DSN", "JWT", "BEARER", "WEBHOOK", "SESSION",
    "PWD",
];
/// These count anywhere in a name.
const SECRET_PARTS: [&str; 9] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "APIKEY",
    "ASKPASS",
    "AUTHORIZATION",
];
const OUT_OF_REACH: [&str; 22] = [
    "JANUS_HOME",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "KUBECONFIG",
    "GNUPGHOME",
    "KRB5CCNAME",
    "HISTFILE",
    "TMP",
    "TEMP",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "NPM_CONFIG_CACHE",
    "GOPATH",
    "GOCACHE",
    "GOMODCACHE",
    "GRADLE_USER_HOME",
    "PIP_CACHE_DIR",
];
/// The workspace's home has git settings of its own, made from these.
const GIT_SETTINGS: [&str; 4] =
    ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_COUNT", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"];

pub fn inside(
    outside: &Environment,
    home: &Path,
    cli: Option<&dyn Cli>,
    grants: &Grants,
) -> Environment {
    let mut kept = grants.variables.clone();
    kept.extend(cli.into_iter().flat_map(|cli| cli.sign_in_variables(outside)));
    let moved: Vec<_> =
        janus_harness::KNOWN.iter().flat_map(|cli| cli.folder_variables()).collect();
    let mut environment = outside.only(|name| {
        let upper = name.to_uppercase();
        let is_dropped = holds_a_credential(&upper, outside.text(name).unwrap_or_default())
            || OUT_OF_REACH.contains(&upper.as_str())
            || moved.contains(&&name)
            || GIT_SETTINGS.iter().any(|start| name.starts_with(start));
        !is_dropped || kept.iter().any(|granted| granted == name)
    });
    environment.set("HOME", home);
    ["TMPDIR", "XDG_RUNTIME_DIR"].iter().for_each(|name| environment.set(name, home.join("tmp")));
    environment
}

/// A proxy's own password stays, since there would be no network without it.
pub fn holds_a_credential(upper_name: &str, value: &str) -> bool {
    let is_count = value.parse::<u32>().is_ok() && upper_name.ends_with("TOKENS");
    upper_name != "PWD"
        && upper_name.split(['_', '.', '-']).any(|word| SECRET_WORDS.contains(&word))
        || !is_count && SECRET_PARTS.iter().any(|part| upper_name.contains(part))
        || upper_name.ends_with("_HEADERS")
        || !upper_name.ends_with("PROXY") && has_user_in_url(value)
}

pub fn has_user_in_url(text: &str) -> bool {
    text.match_indices("://").any(|(at, _)| {
        let authority = text[at + 3..].split(['/', ' ']).next().unwrap_or_default();
        // Over HTTP the name alone is often a token.
        authority
            .rsplit_once('@')
            .is_some_and(|(user, _)| user.contains(':') || !text[..at].ends_with("ssh"))
    })
}

#[test]
fn credentials_are_told_from_settings() {
    for (name, value, is_credential) in [
        ("AWS_ACCESS_KEY_ID", "x", true),
        ("PGPASSWORD", "x", true),
        ("MYSQL_PWD", "x", true),
        ("DATABASE_URL", "postgres://me:secret@db/app", true),
        ("DATABASE_URL", "postgres://db/app", false),
        ("ORIGIN", "ssh://git@example.com/a", false),
        ("HTTPS_PROXY", "http://me:secret@proxy", false),
        ("GIT_AUTHOR_NAME", "x", false),
        ("MAX_THINKING_TOKENS", "8000", false),
    ] {
        assert_eq!(holds_a_credential(name, value), is_credential, "{name}={value}");
    }
}
