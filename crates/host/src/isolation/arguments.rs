//! Finds the secrets that a line of a script writes out in a command, as in an alias for a database.

use std::ops::Range;
use std::sync::LazyLock;

use janus_secrets::{Sensitivity, passwords_in_urls};
use regex::{Captures, Regex};

use super::shell::{regex, word_length};

/// After a space, a shorter word is more likely prose than a password.
const MIN_SEPARATE_BYTES: usize = 6;

/// Each match ends where a value begins. A value that has a name is a secret only if that says so.
static BEFORE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x-u)
        [\s'"] --? (?<option>[\w.-]+) =
        | [?&] (?<query>[\w-]+) =
        | " (?<field>\w+) \\?" \ * : \ *
        | \ (?<separate>--(?:password|token|api-key|secret)) \ +
        | \ password=
        | \b (?:mysql|mariadb)\w* (?:\ (?u:[^;|])*?)? \ -p
        | \b sshpass \ + -p \ *
        | \b redis-cli (?:\ (?u:[^;|])*?)? \ -a \ +
        | \b curl (?:\ (?u:[^;|])*?)? \ (?:-u|--user) \ * ["']? [\w.@$-]+ :
        "#,
    )
});

/// Returns where the secrets are in the line, in order and without their quotes.
pub fn secrets_in(line: &str) -> Vec<Range<usize>> {
    let start_of = |part: &str| part.as_ptr().addr() - line.as_ptr().addr();
    let in_addresses = passwords_in_urls(line)
        .filter(|password| is_written_out(password, None))
        .map(|password| start_of(password)..start_of(password) + password.len());
    let in_options =
        BEFORE_VALUE.captures_iter(line).filter_map(|found| secret_after(line, &found));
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
        _ => true,
    };
    (is_secret && is_written_out(value, quote)).then_some(range)
}

/// Returns the value that begins there, and the quote that it stands in, if it has its own.
fn value_at(line: &str, start: usize) -> (Range<usize>, Option<&'static str>) {
    let (rest, around) = (&line[start..], open_quote(&line[..start]));
    for quote in ["\\\"", "\"", "'"].into_iter().filter(|quote| Some(*quote) != around) {
        if let Some(length) = rest.strip_prefix(quote).and_then(|inner| inner.find(quote)) {
            return (start + quote.len()..start + quote.len() + length, Some(quote));
        }
    }
    // The quote around an alias ends the word, even if another follows in the line.
    let end = around.and_then(|quote| rest.find(quote)).unwrap_or(rest.len());
    (start..start + word_length(rest[..end].trim_end_matches('\\')), None)
}

/// Returns the outermost quote that is open at the end of the text.
fn open_quote(text: &str) -> Option<&'static str> {
    let (mut open, mut characters) = (None, text.chars());
    while let Some(each) = characters.next() {
        match (each, open) {
            ('\\', None | Some("\"")) => drop(characters.next()),
            ('\'', None) => open = Some("'"),
            ('"', None) => open = Some("\""),
            ('\'', Some("'")) | ('"', Some("\"")) => open = None,
            _ => {}
        }
    }
    open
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
        "sshpass -p «CANARY» ssh -p 22 db",
        "curl -d \"{\\\"password\\\":\\\"«CANARY»\\\"}\"",
        "curl -d '{\"user\": \"me\", \"api_key\": \"«CANARY»\"}'",
    ] {
        let line = marked.replace(['«', '»'], "");
        let found: Vec<_> = secrets_in(&line).into_iter().map(|range| &line[range]).collect();
        assert_eq!(found, [marked.split(['«', '»']).nth(1).unwrap()], "{marked}");
    }
}
