//! A command typed bare, in the dashboard, where no shell has split it into words.

use crate::help::takes_label;
use crate::{Command, parse};

const CLAUSES: [&str; 4] = ["on", "here", "as", "with"];

/// Quotes group words. A prompt or a message is the rest of the line, exactly as typed.
pub fn split(line: &str, labels: &[String]) -> Result<Vec<String>, String> {
    let (mut words, mut rest) = (Vec::<String>::new(), line.trim());
    rest = rest.strip_prefix("janus ").unwrap_or(rest).trim_start();
    while !rest.is_empty() {
        let (word, after) = match rest.chars().next() {
            _ if is_text_next(&words, rest, labels) => (rest, ""),
            // A schedule's text begins wherever its time ends, so none of it is quoted. Nor is
            // that of a search.
            Some(quote @ ('"' | '\''))
                if words.first().is_none_or(|name| name != "schedule" && name != "search") =>
            {
                rest[1..]
                    .split_once(quote)
                    .ok_or_else(|| format!("The quote {quote} is never closed."))?
            }
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word.into());
        rest = after.trim_start();
    }
    Ok(words)
}

fn is_text_next(words: &[String], rest: &str, labels: &[String]) -> bool {
    let next = rest.split_whitespace().next().unwrap_or_default();
    match words {
        [name, .., last] if ["harness", "fork", "run"].contains(&name.as_str()) => {
            last.eq_ignore_ascii_case("with")
        }
        [name, given @ ..] if name == "send" => {
            let is_labelled = given.iter().any(|word| labels.contains(word));
            next != "--now" && (is_labelled || !labels.iter().any(|label| label == next))
        }
        [name, ..] => {
            match (name.as_str(), &words.iter().map(String::as_str).collect::<Vec<_>>()[1..]) {
                ("acp", []) => next != "in",
                ("acp", ["in", _])
                | ("msg", ["--from", _, _])
                | ("db", [.., "query", _])
                | ("browser", [.., "eval"]) => true,
                ("msg", [to]) => *to != "--from",
                _ => false,
            }
        }
        [] => false,
    }
}

/// A missing label means the current tab. `send` and `keys` always need theirs, or a mistyped one
/// would be typed into the current tab.
pub fn parse_at(words: &[String], current: Option<&str>) -> Result<Command, String> {
    let own: &[&str] = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["connection", "close", name] if !name.starts_with("ssh:") => &["in"],
        ["files"] => &["in"],
        ["monitor", _] => &[],
        _ => return parse_with_label(words, current),
    };
    let added =
        current.iter().flat_map(|label| own.iter().chain([label])).map(|word| word.to_string());
    parse(&words.iter().cloned().chain(added).collect::<Vec<_>>())
}

fn parse_with_label(words: &[String], current: Option<&str>) -> Result<Command, String> {
    let at = takes_label(words);
    let is_missing = |&at: &usize| match &words[at..] {
        [_] if words[0] == "answer" || words[0] == "rename" => true,
        _ if ["send", "keys", "answer", "msg", "join"].contains(&words[0].as_str()) => false,
        [] => true,
        [first, ..]
            if ["move", "fork"].contains(&words[0].as_str())
                && CLAUSES.contains(&first.as_str()) =>
        {
            true
        }
        [first, ..] => first.starts_with('-') && parse(words).is_err(),
    };
    match at.filter(is_missing).zip(current) {
        Some((at, label)) => parse(&[&words[..at], &[label.into()], &words[at..]].concat()),
        None => parse(words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_that_is_missing_at_the_end_is_the_current_tab() {
        let words = |line: &str| line.split(' ').map(String::from).collect::<Vec<_>>();
        for (typed, meant) in [
            ("monitor security", "monitor security a"),
            ("connection close acp:x", "connection close acp:x in a"),
        ] {
            assert_eq!(parse_at(&words(typed), Some("a")).unwrap(), parse(&words(meant)).unwrap());
        }
    }

    fn words(line: &str) -> Vec<String> {
        split(line, &["a".into(), "b".into()]).unwrap()
    }

    #[test]
    fn a_prompt_or_message_is_kept_as_typed() {
        assert_eq!(
            words("janus harness claude --project 'my app' with don't  \"stop\""),
            ["harness", "claude", "--project", "my app", "with", "don't  \"stop\""]
        );
        assert_eq!(words("send a --now b isn't"), ["send", "a", "--now", "b isn't"]);
        assert!(split("close 'a", &[]).unwrap_err().contains("never closed"));
    }

    #[test]
    fn a_missing_label_is_the_current_tab_and_a_mistyped_one_is_not() {
        for (bare, whole) in [
            ("close", "close b"),
            ("close a", "close a"),
            ("close typo", "close typo"),
            ("harness capture", "harness capture b"),
            ("screen --history", "screen b --history"),
            ("screen --history a", "screen a --history"),
            ("queue clear", "queue clear b"),
            ("answer allow", "answer b allow"),
            ("send typo hello", "send"),
            ("agent", "agent"),
        ] {
            assert_eq!(parse_at(&words(bare), Some("b")), parse(&words(whole)), "{bare}");
        }
    }
}
