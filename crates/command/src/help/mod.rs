//! The one help text, from which the man page and the manual's reference are made too.

mod topics;

use topics::GROUPS;

struct Group {
    title: &'static str,
    topics: &'static [Topic],
}

struct Topic {
    /// Its first word is the command's name.
    usage: &'static str,
    summary: &'static str,
    details: &'static str,
}

impl Topic {
    /// Returns the words by which it is listed. `janus` alone has none.
    fn name(&self) -> &'static str {
        let name = self.usage.split(['<', '[']).next().unwrap_or_default();
        // Alternatives would make the column too wide.
        if name.contains('|') {
            name.split(' ').next().unwrap_or_default()
        } else {
            name.trim_end()
        }
    }

    fn page(&self) -> String {
        let Self { usage, summary, details } = self;
        format!("janus {usage}\n\n{summary}.\n{details}").trim_end().into()
    }
}

/// Stands for the name of `janus` alone.
pub const START: &str = "[--relaunch]";

/// People who know other tools try these words.
const SYNONYMS: [(&[&str], &str); 10] = [
    (&["ls", "ps", "status", "tabs", "sessions"], "list"),
    (&["kill", "rm", "remove", "delete"], "close"),
    (&["new", "start", "launch", "spawn"], "harness"),
    (&["shell", "sh", "bash", "ssh"], "agent"),
    (&["log", "logs", "transcript", "history"], "harness transcript"),
    (&["open", "dashboard", "web", "ui"], "url"),
    (&["approve", "allow", "deny"], "answer"),
    (&["find", "grep"], "search"),
    (&["pull", "merge"], "fetch"),
    (&["version"], "--version"),
];
const HARNESSES: [&str; 7] = ["claude", "codex", "opencode", "gemini", "copilot", "pi", "qwen"];
const MAX_TYPING_ERRORS: usize = 2;

fn all_topics() -> impl Iterator<Item = &'static Topic> {
    GROUPS.iter().flat_map(|group| group.topics)
}

/// `name` may have several words, as `harness transcript` has.
fn topics(name: &str) -> impl Iterator<Item = &Topic> {
    let is_named = move |topic: &&Topic| {
        topic
            .usage
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '|']))
    };
    all_topics().map(|topic| -> &Topic { topic }).filter(is_named)
}

/// Says that there is no such command, and which one may have been meant.
pub fn unknown(name: &str) -> String {
    let word = name.to_lowercase();
    let synonym = SYNONYMS.iter().find(|(words, _)| words.contains(&&*word));
    let distance = |own: &&str| strsim::damerau_levenshtein(own, &word);
    let nearest = || {
        let names = usages().filter_map(|usage| usage.split(' ').next());
        names
            .min_by_key(distance)
            .filter(|own| distance(own) <= MAX_TYPING_ERRORS.min(own.len() / 3))
    };
    let meant = match synonym {
        _ if HARNESSES.contains(&&*word) => Some(format!("harness {word}")),
        Some((_, command)) => Some(command.to_string()),
        None => nearest().map(String::from),
    };
    let hint = meant.map(|meant| format!(" Did you mean `janus {meant}`?")).unwrap_or_default();
    format!("Unknown command {name:?}.{hint} Run `janus help` for the list.")
}

pub fn usages() -> impl Iterator<Item = &'static str> {
    all_topics().map(|topic| topic.usage)
}

/// Returns the long options that a command's usage or its table of options names.
pub fn options_of(name: &str) -> impl Iterator<Item = &'static str> {
    let own = all_topics().filter(move |topic| topic.usage.split(' ').next() == Some(name));
    let words = own.flat_map(|topic| {
        let rows =
            topic.details.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        topic.usage.split([' ', '[', ']', '|']).chain(rows)
    });
    words.filter(|word| word.starts_with("--"))
}

/// Where the label stands, if these words begin a command that needs one.
pub fn takes_label(words: &[String]) -> Option<usize> {
    let fits = usages().filter_map(|usage| {
        let name: Vec<_> = usage.split_once(" <label>")?.0.split(' ').collect();
        (words.get(..name.len())? == name).then_some(name.len())
    });
    fits.max()
}

pub fn help() -> String {
    let mut text = String::from(
        "Janus runs coding agents in terminals, here or on any machine that ssh reaches.\n\n  \
         janus harness claude on devbox with fix the tests\n",
    );
    for Group { title, topics } in GROUPS {
        text += &format!("\n{title}:\n");
        for topic in *topics {
            let name = if topic.name().is_empty() { "(none)" } else { topic.name() };
            text += &format!("  {name:20}{}\n", topic.summary);
        }
    }
    text + "\nRun `janus help <command>` for a command's options."
}

/// In roff.
pub fn manual() -> String {
    let mut page = String::from(
        ".TH JANUS 1\n.SH NAME\njanus \\- run coding agents in terminals, here or on any machine that ssh reaches\n\
         .SH SYNOPSIS\n.B janus harness claude on devbox with fix the tests\n.SH COMMANDS\n.nh\n.ad l\n",
    );
    for Topic { usage, summary, details } in all_topics() {
        let [usage, details] =
            [usage, details].map(|text| text.replace('\\', "\\e").replace('-', "\\-"));
        page += &format!(".TP\n\\fBjanus {usage}\\fR\n{summary}.\n");
        for line in details.lines() {
            // Sentences fill the page's width, and the rows of a table keep their columns.
            page += &match line {
                "" => ".IP\n".into(),
                row if row.starts_with(' ') => format!(".nf\n\\&{row}\n.fi\n"),
                text => format!("\\&{text}\n"),
            };
        }
    }
    page + ".SH FILES\n.TP\n~/.janus/config.yaml\nThe settings. JANUS_HOME names another folder.\n\
            .SH EXIT STATUS\n0 for success, 1 for failure, 2 for wrong usage, 3 for a run that needs a person, 124 for a wait that timed out."
}

pub fn help_for(name: &str) -> Option<String> {
    let pages = topics(name).map(Topic::page);
    Some(pages.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}

pub fn usage_of(name: &str) -> String {
    let lines: Vec<_> = topics(name).map(|topic| format!("janus {}", topic.usage)).collect();
    format!("Usage: {}", lines.join("\n       "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `scripts/generate` runs the tests with such names, and CI fails if they change a file.
    #[test]
    fn export_bindings_of_the_manual() {
        let mut page = String::from(
            "# Command reference\n\n\
             This is what `janus help <command>` prints. `scripts/generate` writes this page.\n",
        );
        for Group { title, topics } in GROUPS {
            page += &format!("\n## {title}\n");
            for topic in *topics {
                assert!(help().contains(topic.summary));
                let name = format!("janus {}", topic.name());
                page += &format!("\n### {}\n\n```text\n{}\n```\n", name.trim_end(), topic.page());
            }
        }
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md"), page)
            .unwrap();
    }
}
