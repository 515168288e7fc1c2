//! What Tab offers, in a shell, the console and the dashboard.

use crate::help::{START, options_of, takes_label, usages};

/// What a line can be completed with.
#[derive(Default)]
pub struct Names {
    pub labels: Vec<String>,
    pub closed_labels: Vec<String>,
    pub harnesses: Vec<String>,
    pub addresses: Vec<String>,
}

/// Each result is the whole line, with its last word completed.
pub fn complete(line: &str, names: &Names) -> Vec<String> {
    let start = line.trim_end_matches(|each: char| !each.is_whitespace());
    let is_option = line[start.len()..].starts_with('-');
    let words: Vec<String> = start.split_whitespace().map(String::from).collect();
    let before: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut offers: Vec<&str> = usages()
        .filter_map(|usage| {
            let mut own = usage.split(' ');
            before.iter().all(|word| own.next() == Some(word)).then(|| own.next())?
        })
        .flat_map(|word| word.split('|'))
        .filter(|word| word.starts_with(char::is_alphabetic))
        .collect();
    let named: &[String] = match before[..] {
        ["harness" | "fork" | "run", ..] if before.contains(&"with") => return Vec::new(),
        ["--hub"] => &names.addresses,
        ["--hub", ..] => return complete_for_other_hub(line, names),
        [] if is_option => {
            offers.extend(["--help", "--hub", "--version"].into_iter().chain(options_of(START)));
            &[]
        }
        ["send" | "msg", _, _, ..] => &[],
        [name, ..] if is_option => {
            offers.extend(options_of(name));
            &[]
        }
        ["send" | "msg", _] => &[],
        ["reopen"] => &names.closed_labels,
        ["msg" | "inbox" | "notices"] | ["monitor" | "close" | "diff" | "wait", _, ..] => {
            &names.labels
        }
        ["harness" | "run"] => &names.harnesses,
        [.., "on"] | ["reconnect"] => &names.addresses,
        [.., "beside" | "in"] => &names.labels,
        _ if takes_label(&words) == Some(words.len()) => &names.labels,
        [.., "as" | "--model" | "--effort" | "--project"] => &[],
        ["move", _] => {
            offers.extend(["on", "here"]);
            &[]
        }
        ["answer", _] => {
            offers.extend(["allow", "deny"]);
            &[]
        }
        ["harness" | "agent", ..] if takes_label(&words).is_none() => {
            offers.extend(["on", "as", "beside"]);
            offers.extend((before[0] == "harness").then_some("with"));
            &[]
        }
        _ => &[],
    };
    // A launch may name several CLIs, with commas between them.
    let start = line
        .rfind(',')
        .filter(|&comma| comma >= start.len())
        .map_or(start, |comma| &line[..=comma]);
    let mut lines = Vec::new();
    for offer in named.iter().map(String::as_str).chain(offers) {
        let whole = format!("{start}{offer} ");
        if whole.starts_with(line) && !lines.contains(&whole) {
            lines.push(whole);
        }
    }
    lines
}

/// Completes the command after `--hub <address>`. This hub's tabs and machines are not that one's.
fn complete_for_other_hub(line: &str, names: &Names) -> Vec<String> {
    let own = after_first_word(after_first_word(line));
    let names = Names { harnesses: names.harnesses.clone(), ..Names::default() };
    let start = &line[..line.len() - own.len()];
    complete(own, &names).into_iter().map(|rest| format!("{start}{rest}")).collect()
}

fn after_first_word(text: &str) -> &str {
    text.trim_start().trim_start_matches(|each: char| !each.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_labels_and_hosts_complete() {
        let names = Names {
            labels: vec!["fix".into()],
            harnesses: vec!["claude".into()],
            addresses: vec!["devbox".into()],
            closed_labels: vec!["old".into()],
        };
        assert_eq!(complete("har", &names), ["harness "]);
        assert_eq!(complete("harness c", &names), ["harness claude ", "harness capture "]);
        assert_eq!(complete("harness claude on d", &names), ["harness claude on devbox "]);
        assert_eq!(complete("sleep ", &names), ["sleep fix "]);
        assert_eq!(complete("harness claude with work on d", &names), [] as [&str; 0]);
        for (typed, whole) in [
            ("harness claude --he", "harness claude --here "),
            ("harness codex,cl", "harness codex,claude "),
            ("close fix --d", "close fix --discard "),
            ("reopen ", "reopen old "),
            ("--hu", "--hub "),
            ("--hub d", "--hub devbox "),
            ("--hub devbox lis", "--hub devbox list "),
        ] {
            assert_eq!(complete(typed, &names), [whole]);
        }
    }
}
