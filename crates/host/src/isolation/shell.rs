//! Reads shell text without running it: its words, the files that it sources, and its secrets.
//!
//! It knows the common forms of sh, zsh, fish and csh. What it cannot work out, it passes over.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use janus_protocol::Environment;
use janus_secrets::Sensitivity;
use regex::{Captures, Regex};

use super::arguments;

/// An assignment of a secret becomes one of nothing to this variable.
const PLACEHOLDER: &str = "JANUS_LEFT_OUT";
/// A loop's variable has many values, and a few such variables would multiply without end.
const MAX_VALUES: usize = 200;

pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r##"(?mx)
        (?:^|[\s;&|({'"\#]) (?<assigned>[A-Za-z_]\w*) =
        | \b (?:set(?:[\ \t]+-[\w-]+)*|setenv) [\ \t]+ (?<set>[A-Za-z_]\w*) [\ \t]+
        | \b for [\ \t]+ (?<looped>\w+) [\ \t]+ (?:in[\ \t]+|\()
        | (?:^|[;&|{(]|\b(?:then|do|else|and|or)\s) [\ \t]* (?<sourced>source|\\?\.) [\ \t]+
        "##,
    )
});
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\$(?<bare>[A-Za-z_]\w*)|\$\{(?<name>\w+)(?::?[-=](?<otherwise>[^{}]*))?\}")
});
/// These write a secret out without assigning it: as a variable's default, as what `read` or `printf`
/// puts in a variable, and in an HTTP header.
static IN_PASSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x)
        \$\{ (?<variable>\w+) :?[-=] ["']? (?<default>[^{}$`"']+) ["']? \}
        | \b (?:read(?:\ +-\w+)*|printf\ +-v) \ + (?<filled>\w+) \ * (?:<<<|["']?%s["']?) \ *
          ["']? (?<filling>\w[^\s$`"';&|<>]*)
        | (?<header>(?i:[\w-]*(?:authorization|token|api-key))) : \ * (?:(?i:bearer|basic|token)\ +)?
          (?<credential>[\w.+/=~-]{12,})
        "#,
    )
});
/// These are the ways in which a script names its own folder.
static OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(?:\$\(.*(?:\b(?:dirname|status)\b|:h\}).*\)|\$\{.*:h\}|\$0:[Aa:]*h|\$\{(?:0|BASH_SOURCE\S*)%/\*\})",
    )
});

/// The values that variables may have at some point in a script.
#[derive(Clone)]
pub struct Variables(HashMap<String, Vec<String>>);

impl Variables {
    pub fn of(environment: &Environment) -> Self {
        let pairs = environment.iter().filter_map(|(name, value)| {
            Some((name.to_str()?.into(), vec![value.to_str()?.into()]))
        });
        Self(pairs.collect())
    }

    pub fn first(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.first().map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Returns what a word of the script in `folder` may stand for, before any pattern is matched.
    pub fn expand(&self, word: &str, folder: &Path) -> Vec<String> {
        let word = word.replace(['"', '\''], "").replace("\\ ", " ");
        let word = OWN_FOLDER.replace(&word, regex::NoExpand(&folder.to_string_lossy()));
        let (mut pending, mut done) = (vec![word.into_owned()], Vec::new());
        for _ in 0..MAX_VALUES {
            let Some(word) = pending.pop() else { break };
            let put = |range: Range<usize>, value: &str| {
                [&word[..range.start], value, &word[range.end..]].concat()
            };
            if let Some(found) = VARIABLE.captures(&word) {
                pending.extend(
                    self.values(&found).iter().map(|value| put(found.get_match().range(), value)),
                );
            } else if word == "~" || word.starts_with("~/") {
                pending.extend(self.first("HOME").map(|home| put(0..1, home)));
            } else if let Some((start, end)) =
                word.find('{').zip(word.find('}')).filter(|(start, end)| start < end)
            {
                pending.extend(
                    word[start + 1..end].split(',').map(|choice| put(start..end + 1, choice)),
                );
            } else if !word.contains(['$', '`']) {
                done.push(word);
            }
        }
        done
    }

    fn values(&self, found: &Captures) -> Vec<String> {
        let name = found.name("bare").or(found.name("name")).map_or("", |name| name.as_str());
        match self.first(name) {
            Some(_) => self.0[name].clone(),
            None => Vec::from_iter(found.name("otherwise").map(|text| text.as_str().into())),
        }
    }
}

/// Reads the script in `folder` from top to bottom. It notes each assignment, and hands each file
/// that is sourced to `on_file`.
pub fn follow(
    text: &str,
    folder: &Path,
    variables: &mut Variables,
    on_file: &mut dyn FnMut(PathBuf, &mut Variables),
) {
    for found in STATEMENT.captures_iter(text) {
        let (start, end) = (found.get_match().start(), found.get_match().end());
        if line_before(text, start + 1).trim_start().starts_with('#') {
            continue;
        }
        let rest = &text[end..];
        if let Some(name) = found.name("looped") {
            let list = rest.split(['\n', ';']).next().unwrap_or_default();
            let values = words(list).flat_map(|word| variables.expand(word, folder)).collect();
            variables.0.insert(name.as_str().into(), values);
            continue;
        }
        let values = variables.expand(&rest[..word_length(rest)], folder);
        match found.name("assigned").or(found.name("set")) {
            Some(_) if values.is_empty() => {}
            Some(name) => drop(variables.0.insert(name.as_str().into(), values)),
            None => {
                let patterns = values.iter().filter(|value| Path::new(value).is_absolute());
                let files = patterns.filter_map(|pattern| glob::glob(pattern).ok()).flatten();
                files
                    .flatten()
                    .filter(|file| file.is_file())
                    .for_each(|file| on_file(file, variables));
            }
        }
    }
}

/// A script without the secrets that are not granted.
#[derive(Debug, Default, PartialEq)]
pub struct Cleaned {
    pub text: String,
    /// These variables are no longer set.
    pub dropped: Vec<String>,
    /// These are the names and the values of the granted ones.
    pub granted: Vec<(String, String)>,
    /// Commands have lost these secrets, which were in no variable.
    pub arguments: Vec<String>,
}

pub fn without_secrets(text: &str, environment: &Environment, granted: &[String]) -> Cleaned {
    let mut cleaned = without_assignments(text, environment, granted);
    let mut secrets = Vec::new();
    for found in IN_PASSING.captures_iter(&cleaned.text) {
        let either = |one, other| found.name(one).or(found.name(other));
        match (either("variable", "filled"), either("default", "filling")) {
            (Some(name), Some(value)) => {
                let (name, text) = (name.as_str().to_owned(), value.as_str());
                if granted.contains(&name) {
                    cleaned.granted.push((name, text.into()));
                } else if name == name.to_uppercase()
                    && Sensitivity::of(&name, text) == Sensitivity::Secret
                {
                    cleaned.dropped.push(name);
                    secrets.push(value.range());
                }
            }
            _ => {
                let Some(value) = found.name("credential") else { continue };
                cleaned.arguments.push(value.as_str().into());
                secrets.push(value.range());
            }
        }
    }
    for range in secrets.into_iter().rev() {
        // A here-string with no word after it would be a syntax error.
        let is_whole_word = cleaned.text[..range.start].trim_end().ends_with("<<<");
        cleaned.text.replace_range(range, if is_whole_word { "''" } else { "" });
    }
    let lines = cleaned.text.split_inclusive('\n');
    let clean = |line| without_secret_arguments(line, granted, &mut cleaned.arguments);
    let text = lines.map(clean).collect();
    Cleaned { text, ..cleaned }
}

/// Empties the passwords that are written out in a command, as in an alias for a database.
fn without_secret_arguments(line: &str, granted: &[String], lost: &mut Vec<String>) -> String {
    let sets_wanted_variable = || {
        line.split([' ', '\t', '=']).any(|name| {
            name.to_lowercase().ends_with("_proxy") || granted.iter().any(|each| each == name)
        })
    };
    let mut kept = line.to_owned();
    for range in arguments::secrets_in(line).into_iter().rev().filter(|_| !sets_wanted_variable()) {
        // An option would otherwise take the next word for its value.
        let is_whole_word = line[..range.start].ends_with(' ');
        lost.push(line[range.clone()].into());
        kept.replace_range(range, if is_whole_word { "left-out" } else { "" });
    }
    kept
}

fn without_assignments(text: &str, environment: &Environment, granted: &[String]) -> Cleaned {
    let (mut kept, mut names, mut position) = (String::new(), Vec::new(), 0);
    let mut shown = Vec::new();
    for found in STATEMENT.captures_iter(text) {
        let Some(name) = found.name("assigned").or(found.name("set")) else { continue };
        let (start, before) = (found.get_match().end(), line_before(text, name.start()));
        let is_comment = before.contains('#');
        let rest = &text[start..];
        let rest = if is_comment { rest.lines().next().unwrap_or_default() } else { rest };
        let value = &rest[..word_length(rest)];
        let is_exported =
            ["export ", "setenv ", " -x", " -gx", " -Ux"].iter().any(|word| before.contains(word))
                || environment.get(name.as_str()).is_some();
        let is_granted = granted.iter().any(|each| each == name.as_str()) && !is_comment;
        if is_granted {
            shown.push((name.as_str().into(), value.trim_matches(['"', '\'']).into()));
        } else if name.start() >= position && is_secret(name.as_str(), value, is_exported) {
            kept += &text[position..name.start()];
            kept += PLACEHOLDER;
            kept += &text[name.end()..start];
            position = start + value.len();
            let is_missed =
                !is_comment && Sensitivity::of(name.as_str(), value) != Sensitivity::OfSession;
            names.extend(is_missed.then(|| name.as_str().into()));
        }
    }
    Cleaned {
        text: kept + &text[position..],
        dropped: names,
        granted: shown,
        arguments: Vec::new(),
    }
}

/// A script's own variable, such as `key=$1`, is no secret unless a value is written out for it.
fn is_secret(name: &str, value: &str, is_exported: bool) -> bool {
    let is_written_out = !value.contains(['$', '`', '(']) || value.starts_with('\'');
    match Sensitivity::of(name, value.trim_matches(['"', '\''])) {
        Sensitivity::Plain => false,
        Sensitivity::OfSession | Sensitivity::LeadsToSecret => is_exported,
        Sensitivity::Secret => is_exported || is_written_out && name == name.to_uppercase(),
    }
}

fn line_before(text: &str, end: usize) -> &str {
    let before = &text[..text.floor_char_boundary(end)];
    &before[before.rfind('\n').map_or(0, |at| at + 1)..]
}

/// Returns the words of the text, with their quotes. A word that output is sent to is left out.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut is_target = false;
        loop {
            let first = text.chars().next()?;
            let length = word_length(text);
            let (word, rest) = text.split_at(length.max(first.len_utf8()));
            text = rest;
            if length > 0 && !std::mem::take(&mut is_target) {
                return Some(word);
            }
            is_target |= first == '>';
        }
    })
}

/// Returns the length of the word at the start of the text. A quote that is not closed ends it,
/// since the word may itself stand inside quotes, as in an alias.
pub(super) fn word_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        let is_expansion = at > 0 && bytes[at - 1] == b'$';
        let length = match byte {
            b'\\' => Some(2),
            b'"' | b'\'' | b'`' if at == 0 => group_length(bytes),
            b'"' | b'\'' | b'`' => group_length(&bytes[at..])
                .filter(|&length| !bytes[at..at + length].contains(&b'\n')),
            b'(' | b'{' if is_expansion || byte == b'(' && at == 0 => group_length(&bytes[at..]),
            _ if byte.is_ascii_whitespace() || b";&|<>()".contains(&byte) => None,
            _ => Some(1),
        };
        let Some(length) = length else { break };
        at += length;
    }
    text.ceil_char_boundary(at.min(text.len()))
}

/// Returns the length of the quoted or bracketed part at the start of the bytes, if it is closed.
fn group_length(bytes: &[u8]) -> Option<usize> {
    const MAX_GROUP_BYTES: usize = 16 << 10;
    let closing = |opening| match opening {
        b'(' => b')',
        b'{' => b'}',
        quote => quote,
    };
    let (mut open, mut at) = (vec![closing(bytes[0])], 1);
    while let Some(&wanted) = open.last() {
        let byte = *bytes.get(at).filter(|_| at < MAX_GROUP_BYTES)?;
        let is_quoted = matches!(wanted, b'"' | b'`');
        match byte {
            _ if byte == wanted => drop(open.pop()),
            _ if wanted == b'\'' => {}
            b'\\' => at += 1,
            b'(' | b'{' if !is_quoted || bytes[at - 1] == b'$' => open.push(closing(byte)),
            b'"' | b'\'' if !is_quoted => open.push(byte),
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_way_of_setting_a_secret_is_taken_out() {
        for (line, left) in [
            ("export NPM_TOKEN=CANARY A=1", "export JANUS_LEFT_OUT= A=1"),
            ("export API_KEY=\"CAN ARY\" # mine\r\n", "export JANUS_LEFT_OUT= # mine\r\n"),
            ("MY_SECRET='one\ntwo'; export MY_SECRET", "JANUS_LEFT_OUT=; export MY_SECRET"),
            ("export GH_TOKEN=\"$(pass show \"a b\")\"", "export JANUS_LEFT_OUT="),
            ("set -gx GH_TOKEN CANARY", "set -gx JANUS_LEFT_OUT "),
            ("set -gx GH_TOKEN (cat ~/.token)", "set -gx JANUS_LEFT_OUT "),
            ("setenv GH_TOKEN CANARY", "setenv JANUS_LEFT_OUT "),
            ("#GH_TOKEN=CANARY\necho it's", "#JANUS_LEFT_OUT=\necho it's"),
            ("alias a='GH_TOKEN=CANARY'\nalias b='c'", "alias a='JANUS_LEFT_OUT='\nalias b='c'"),
            (": ${GH_TOKEN:=CANARY} ${EDITOR:=vi}", ": ${GH_TOKEN:=} ${EDITOR:=vi}"),
            (
                "curl -H 'Authorization: Bearer CANARY-012345' a",
                "curl -H 'Authorization: Bearer ' a",
            ),
            ("curl -H \"X-Api-Key: CANARY-012345\"", "curl -H \"X-Api-Key: \""),
            ("read -r GH_TOKEN <<< 'CANARY'; read A <<<b", "read -r GH_TOKEN <<< ''; read A <<<b"),
            ("read GH_TOKEN <<< CANARY", "read GH_TOKEN <<< ''"),
            ("printf -v GH_TOKEN '%s' \"CANARY\"", "printf -v GH_TOKEN '%s' \"\""),
            ("export DB=pg://me:CANARY@db/app", "export JANUS_LEFT_OUT="),
            ("alias db='sshpass -p CANARY ssh db'", "alias db='sshpass -p left-out ssh db'"),
            ("alias prod='psql pg://me:CANARY@db/app'", "alias prod='psql pg://me:@db/app'"),
        ] {
            assert_eq!(without_secrets(line, &Environment::default(), &[]).text, left);
        }
    }

    #[test]
    fn what_only_looks_like_a_secret_stays() {
        let text = "f() { local key=$1 token=next; TOKEN=$2; }\nKEYTIMEOUT=1 SESSION=main\n\
            case $1 in --token=*) curl pg://me:$WORD@db --password=$2;; esac\n\
            printf https://%s:%s@host; _arguments '--token=[Your token]'; mysql -p database\n\
            docker run --name mysql -p3306:3306 mysql; docker build --secret id=a,src=.npmrc .\n\
            set -gx https_proxy http://me:word@proxy\n\
            export HTTPS_PROXY=http://me:word@proxy";
        let same = Cleaned { text: text.into(), ..Cleaned::default() };
        assert_eq!(without_secrets(text, &Environment::default(), &[]), same);
    }

    #[test]
    fn sourced_files_are_found_through_variables_loops_and_patterns() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join("d")).unwrap();
        for name in ["a", "b", "c", "d/e.zsh", "d/f", "d/g", "h", "i", "never"] {
            std::fs::write(home.path().join(name), "").unwrap();
        }
        let text = r#"[ -f ~/a ] && . ~/a
            for file in ~/{b,c,none}; do source "$file"; done
            DOTS="${DOTS:-$HOME/d}"
            for part in $DOTS/*.zsh(N); source $part
            source "$(dirname "$0")/f"; source ${0:A:h}/g
            if true; then \. "${HOME}/h"; fi
            set -a; source ~/i; set +a
            # . ~/never
            echo ~/never"#;
        let mut environment = Environment::default();
        environment.set("HOME", home.path());
        let mut found = Vec::new();
        follow(text, &home.path().join("d"), &mut Variables::of(&environment), &mut |file, _| {
            found.push(file.strip_prefix(home.path()).unwrap().display().to_string());
        });
        found.sort();
        assert_eq!(found, ["a", "b", "c", "d/e.zsh", "d/f", "d/g", "h", "i"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_and_changes_only_where_it_has_a_secret(
            text in r#"(A=|\$A|\$\{|\}|\$\(|\)|source |for A in |["'`\\#;~/{,é \n])*"#,
        ) {
            let environment = Environment::default();
            follow(&text, "/none".as_ref(), &mut Variables::of(&environment), &mut |_, _| {});
            prop_assert!(words(&text).all(|word| !word.is_empty()));
            prop_assert_eq!(&without_secrets(&text, &environment, &[]).text, &text);
            let script = format!("{text}\nexport MY_TOKEN=CANARY\n{text}");
            prop_assert!(!without_secrets(&script, &environment, &[]).text.contains("CANARY"));
        }
    }
}
