//! The one rule for what counts as a secret, in a variable or in a setting.

use std::path::Path;

/// A name that holds one of these is a secret's.
const SURE_PARTS: &str = "TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIAL APIKEY API_KEY AUTHORIZATION AUTHIDENT _HEADERS";
/// So is a name with one of these between its underscores.
const SURE_WORDS: &str = "PASS PAT COOKIE DSN JWT BEARER WEBHOOK PWD";
/// These words have everyday uses too, so the value decides.
const UNSURE_WORDS: &str = "KEY KEYS AUTH SESSION ASKPASS";
/// Such a name says where a secret is, or whose it is.
const POINTER_ENDINGS: &str = "_SOCK _FILE _PATH _DIR _ID _NAME _USER _USERNAME _TYPE";
/// Desktops, terminals and prompts name their own sessions with these.
const SESSION_STARTS: &str = "XDG_ DBUS_ DESKTOP_ GNOME_ KDE_ KONSOLE_ SESSION_MANAGER SHELL_ \
    TERM_ ITERM_ WT_ STARSHIP_ ATUIN_ POSH_";
const SESSION_ENDINGS: &str = "SESSION_ID SESSION_NAME AUTH_SOCK ASKPASS ASKPASS_MAIN ASKPASS_NODE";
const SWITCHES: &str = "0 1 true false yes no on off";
const COUNT_ENDINGS: &str = "TOKENS _MS _SECONDS _TTL _LIMIT";
const MIN_RANDOM_CHARS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensitivity {
    Plain,
    /// It belongs to one login or terminal, so nobody misses it elsewhere.
    OfSession,
    /// The value may be shown, but it is a way to a secret, such as the path of a key.
    LeadsToSecret,
    Secret,
}

impl Sensitivity {
    /// A proxy's address is plain even with a password, since there would be no network without it.
    pub fn of(name: &str, value: &str) -> Self {
        let (name, value) = (name.trim().to_uppercase(), value.trim());
        let any = |list: &str, test: &dyn Fn(&str) -> bool| list.split_whitespace().any(test);
        let has_word = |word: &str| name.split(['_', '.', '-']).any(|own| own == word);
        let holds_secret = secrets_in_arguments(value).next().is_some();
        if holds_secret && !name.ends_with("PROXY") {
            return Self::Secret;
        }
        let is_sure = any(SURE_PARTS, &|part| name.contains(part)) || any(SURE_WORDS, &has_word);
        let is_setting = value.is_empty()
            || any(SWITCHES, &|switch| value.eq_ignore_ascii_case(switch))
            || value.parse::<u64>().is_ok() && any(COUNT_ENDINGS, &|end| name.ends_with(end));
        let may_be = any(UNSURE_WORDS, &has_word) && !value.starts_with("http");
        if name == "PWD" || is_setting || !is_sure && !may_be {
            return Self::Plain;
        }
        if any(SESSION_STARTS, &|start| name.starts_with(start)) && !is_sure
            || any(SESSION_ENDINGS, &|end| name.ends_with(end))
        {
            return Self::OfSession;
        }
        let is_pointer = any(POINTER_ENDINGS, &|end| name.ends_with(end))
            || Path::new(value).is_absolute() && Path::new(value).exists();
        let looks_random = value.len() >= MIN_RANDOM_CHARS;
        if !is_pointer && (is_sure || looks_random) { Self::Secret } else { Self::LeadsToSecret }
    }
}

/// Returns the passwords in addresses, and the values of options such as `-Dpassword=…`.
fn secrets_in_arguments(text: &str) -> impl Iterator<Item = &str> {
    let options =
        text.split_whitespace().filter_map(|word| word.strip_prefix('-')?.split_once('='));
    // Without its dashes, an option's value is not searched for options again.
    let secret = options.filter(|(name, value)| {
        Sensitivity::of(&name.replace('-', "_"), value.trim_start_matches('-'))
            == Sensitivity::Secret
    });
    passwords_in_urls(text).chain(secret.map(|(_, value)| value))
}

/// Returns the passwords of the addresses in the text, as they are written there.
pub fn passwords_in_urls(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("://").filter_map(|(at, _)| {
        let authority = text[at + 3..].split(['/', ' ']).next()?;
        let (user, _) = authority.rsplit_once('@')?;
        // Over HTTP the name alone is often a token.
        let name_alone = text[..at].to_lowercase().contains("http").then_some(user);
        match user.split_once(':') {
            Some((name, "" | "x-oauth-basic")) => Some(name),
            Some((_, password)) => Some(password),
            None => name_alone,
        }
    })
}

#[test]
fn secrets_are_told_from_settings() {
    use Sensitivity::{LeadsToSecret, OfSession, Plain, Secret};
    for (name, value, expected) in [
        ("AWS_SECRET_ACCESS_KEY", "/abc+def", Secret),
        ("PGPASSWORD", "x", Secret),
        ("MYSQL_PWD", "x", Secret),
        ("STRIPE_KEY", "sk_live_0123456789", Secret),
        ("//registry.example/:_authToken", "x", Secret),
        ("DATABASE_URL", "postgres://me:secret@db/app", Secret),
        ("INDEX", "https://token@example.com/simple", Secret),
        ("MAVEN_OPTS", "-Xmx1g -Dpassword=x", Secret),
        ("TOOL_FLAGS", "--api-key=x", Secret),
        ("TOOL_FLAGS", "--max-tokens=100 --key=ctrl-a --token-file=a", Plain),
        ("AWS_ACCESS_KEY_ID", "AKIA0123456789", LeadsToSecret),
        ("SSH_AUTH_SOCK", "/run/user/1000/agent", OfSession),
        ("ZELLIJ_SESSION_NAME", "my-long-project-name", OfSession),
        ("XDG_SESSION_DESKTOP", "ubuntu-wayland", OfSession),
        ("DATABASE_URL", "postgres://me@db/app", Plain),
        ("ORIGIN", "ssh://git@example.com/a", Plain),
        ("HTTPS_PROXY", "http://me:secret@proxy", Plain),
        ("AUTH_URL", "https://example.com/sign-in", Plain),
        ("GIT_AUTHOR_NAME", "x", Plain),
        ("MAX_THINKING_TOKENS", "8000", Plain),
        ("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1", Plain),
    ] {
        assert_eq!(Sensitivity::of(name, value), expected, "{name}={value}");
    }
}
