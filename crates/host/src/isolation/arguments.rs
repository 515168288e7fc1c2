//! Finds the secrets that a line of a script writes out in a command, as in an alias for a database.

use std::ops::Range;
use std::sync::LazyLock;

use janus_secrets::{Sensitivity, passwords_in_urls};
use regex::{Captures, Regex};

use super::shell::{regex, word_length};

/// After a space, a shorter word is more likely prose than a password.
const MIN_SEPARATE_BYTES: usize = 6;

/// Each match ends where a value begins. A value that has a name is a secret only if that says so.
const AFTER_A_NAME: &str = r#"(?x-u)
    (?:^|[\s'"]) --? (?<option>[\w.-]+) =
    | [?&] (?<query>[\w-]+) =
    | " (?<field>\w+) \\?" \ * : \ *
    | (?:^|\s) (?<separate>--(?:password|token|api-key)) \ +
    | [\s'"] password=
    "#;
/// These matches span a command's other options, so they are looked for apart.
const IN_A_COMMAND: &str = r#"(?x-u)
    \b (?:mysql|mariadb)\w* (?:\ (?u:[^;|&])*?)? \ -p
    | \b sshpass \ + -p \ *
    | \b redis-cli (?:\ (?u:[^;|&])*?)? \ -a \ +
    | \b curl (?:\ (?u:[^;|])*?)? \ (?:-[a-zA-Z]*u|--user) \ * \\?["']? [\w.@$-]+ :
    "#;
static BEFORE_VALUE: LazyLock<[Regex; 2]> =
    LazyLock::new(|| [AFTER_A_NAME, IN_A_COMMAND].map(regex));

/// Returns where the secrets are in the line, in order and without their quotes.
pub fn secrets_in(line: &str) -> Vec<Range<usize>> {
    let start_of = |part: &str| part.as_ptr().addr() - line.as_ptr().addr();
    let in_addresses = passwords_in_urls(line)
        .filter(|password| is_written_out(password, None))
        .map(|password| start_of(password)..start_of(password) + password.len());
    let in_options = BEFORE_VALUE
        .iter()
        .flat_map(|pattern| pattern.captures_iter(line))
        .filter_map(|found| secret_after(line, &found));
    let mut ranges: Vec<_> = in_addresses.chain(in_options).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|range, earlier| range.start < earlier.end);
    ranges
}

fn secret_after(line: &str, found: &Captures) -> Option<Range<usize>> {
    let (mut range, quote) = value_at(line, found.get_match().end());
    if found.name("query").is_some() {
        range.end = line[range.clone()].find(['&', '#']).map_or(range.end, |at| range.start + at);
    }
    let value = &line[range.clone()];
    let name = found.name("option").or(found.name("query")).or(found.name("field"));
    let is_secret = match (name, found.name("separate")) {
        // An address in a value is found by itself, and keeps all but its password.
        (Some(_), _) if value.contains("://") => false,
        (Some(name), _) => {
            Sensitivity::of(&name.as_str().replace('-', "_"), value) == Sensitivity::Secret
        }
        (_, Some(_)) => value.len() >= MIN_SEPARATE_BYTES,
        // After `docker run --name mysql`, this option maps ports.
        _ => !value.contains(':') || value.contains(char::is_alphabetic),
    };
    (is_secret && is_written_out(value, quote)).then_some(range)
}

/// Returns the value that begins there, and the quote that it stands in, if it has its own. It never
/// holds half a pair of quotes, so the line can do without it.
fn value_at(line: &str, start: usize) -> (Range<usize>, Option<&'static str>) {
    let (before, rest) = line.split_at(start);
    for quote in ["\\\"", "\"", "'"].into_iter().filter(|quote| !is_open(quote, before)) {
        if let Some(length) = rest.strip_prefix(quote).and_then(|inner| inner.find(quote)) {
            return (start + quote.len()..start + quote.len() + length, Some(quote));
        }
    }
    let unquoted = rest.split(['"', '\'']).next().unwrap_or_default();
    // A last backslash belongs to the quote or the line break after it.
    let unquoted = unquoted.trim_end_matches(['\r', '\n', '\\']);
    (start..start + word_length(unquoted), None)
}

/// Returns whether such a quote after this text would close a pair.
fn is_open(quote: &str, text: &str) -> bool {
    // Quoting begins anew inside a command's substitution.
    let inside = text.rsplit_once("$(").filter(|(_, inner)| quote != "'" && !inner.contains(')'));
    let text = inside.map_or(text, |(_, inner)| inner);
    let escaped = if quote == "\"" { text.matches("\\\"").count() } else { 0 };
    (text.matches(quote).count() - escaped) % 2 == 1
}

/// The script needs its patterns, expansions, formats and descriptions of options.
fn is_written_out(value: &str, quote: Option<&str>) -> bool {
    let is_syntax = quote != Some("'") && value.replace("\\$", "").contains(['$', '`', '*'])
        || value.starts_with(['$', '[', '(', '{', '<', ':', '-'])
        || ["", "%s"].contains(&value);
    !is_syntax
}

#[test]
fn a_secret_is_found_whole_in_each_form() {
    // The secret stands between the two marks.
    for marked in [
        "alias prod='psql pg://me:«CANARY»@db/app'",
        "alias get=\"git clone https://«CANARY»@example.com/a\"",
        "db() { db --url=pg://me:«%40CANARY»@db; }",
        "db() { mysql -u me --password='«Ca$$ary»'; }",
        "alias a='app --password=\"«correct horse é»\" go'",
        "alias a=\"app --password '«first and last»'\"",
        "alias a=\"app --token \\\"«first and last»\\\"\"",
        "alias db='mysql -u me -p«CANARY»' # it's mine",
        "alias db=\"mysql -uroot -p'«two words»'\"",
        "alias db='mysql -uroot -p«ab\\$CANARY» app'",
        "curl \"https://example.com/x?a=1&token=«CANARY»&b=2\"",
        "curl -s -u me:«CANARY» example.com",
        "alias a='curl --user \"me:«CANARY»\" example.com'",
        "psql \"host=db password=«CANARY» user=me\"",
        "redis-cli -h db -a «CANARY»; ls -a all",
        "ip=\"$(curl -s \"https://example.com/ip?token=«CANARY»\")\"",
        "ip=\"$(app --password \"«two words»\")\"",
        "alias a='curl -su \"me:«CANARY»\" \"$URL\"'",
        "alias a='curl \"https://example.com/?token=«CANARY»\" -o \"$HOME/x\"'",
        "alias a='curl \"https://example.com/?token=\"$T --token=«CANARY» \"x\"'",
        "mysqldump --password=«CANARY» app > a.sql && mkdir -p old",
        "curl \"https://example.com/?token=«CANARY»\" -u me:$WORD",
        "psql \"password=«CANARY» host=db\"",
        "--token=«CANARY»\\\r\n",
        "sshpass -p «CANARY» ssh -p 22 db",
        "curl -d \"{\\\"password\\\":\\\"«CANARY»\\\"}\"",
        "curl -d '{\"user\": \"me\", \"api_key\": \"«CANARY»\"}'",
    ] {
        let line = marked.replace(['«', '»'], "");
        let found: Vec<_> = secrets_in(&line).into_iter().map(|range| &line[range]).collect();
        assert_eq!(found, [marked.split(['«', '»']).nth(1).unwrap()], "{marked}");
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn the_secrets_of_any_line_lie_in_it_one_after_the_other(
        line in r#"(--token=| --password |mysql -p|\?token=|pg://me:|@|\$\(|\)|CANARY|["'\\é &])*"#,
    ) {
        let found = secrets_in(&line);
        assert!(found.iter().all(|range| line.get(range.clone()).is_some()));
        assert!(found.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
}
