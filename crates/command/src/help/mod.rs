//! The one help text.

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
            let name = topic.usage.split(['<', '[']).next().unwrap_or_default();
            // Alternatives would make the column too wide.
            let name =
                if name.contains('|') { name.split(' ').next().unwrap_or_default() } else { name };
            let name = if name.is_empty() { "(none)" } else { name };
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
        details.lines().for_each(|line| page += &format!(".br\n\\&{line}\n"));
    }
    page + ".SH FILES\n.TP\n~/.janus/config.yaml\nThe settings. JANUS_HOME names another folder.\n\
            .SH EXIT STATUS\n0 for success, 1 for failure, 2 for wrong usage, 3 for a run that needs a person, 124 for a wait that timed out."
}

pub fn help_for(name: &str) -> Option<String> {
    let pages = topics(name).map(|topic| {
        format!("janus {}\n\n{}.\n{}", topic.usage, topic.summary, topic.details)
            .trim_end()
            .to_owned()
    });
    Some(pages.collect::<Vec<_>>().join("\n\n")).filter(|text| !text.is_empty())
}

pub fn usage_of(name: &str) -> String {
    let lines: Vec<_> = topics(name).map(|topic| format!("janus {}", topic.usage)).collect();
    format!("Usage: {}", lines.join("\n       "))
}
