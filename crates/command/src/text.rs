//! Replies as text or JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use janus_protocol::client::{
    ClosedTab, ClosedTabs, Completions, Connections, DashboardLink, Launched, Reply, TabInfo,
    TabList, Transcript,
};
use janus_protocol::feed::Entry;
use janus_protocol::link::SendOutcome;
use janus_protocol::plain_line;
use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

const MAX_REASON_CHARS: usize = 100;
const MAX_LABELS_NAMED: usize = 10;

/// The result, and what makes the command fail in spite of it.
pub fn reply(reply: Reply, as_json: bool) -> Result<(String, Option<String>)> {
    fn listing<T: serde::Serialize>(
        items: &[T],
        as_json: bool,
        as_text: impl Fn(&[T]) -> String,
    ) -> Result<String> {
        Ok(if as_json { serde_json::to_string_pretty(items)? } else { as_text(items) })
    }
    let mut problem = None;
    let text = match reply {
        Reply::Done => String::new(),
        Reply::Listing { json, .. } if as_json => serde_json::to_string_pretty(&json)?,
        Reply::Listing { text, .. } | Reply::Image { path: text, .. } => text,
        Reply::Acp(reply) => {
            problem = reply.end.and_then(Result::err);
            reply.text
        }
        Reply::Answering { label, .. } => format!("The reply goes to the transcript of {label}."),
        Reply::Completions(Completions { lines, .. }) => lines.join("\n"),
        Reply::Launched(Launched { label: text })
        | Reply::Open { label: text, .. }
        | Reply::Text { text }
        | Reply::Path { path: text } => text,
        Reply::DashboardLink(DashboardLink { here, outside }) => {
            [here].into_iter().chain(outside).collect::<Vec<_>>().join("\n")
        }
        Reply::State { state } => state.to_string(),
        Reply::Sent { outcome: SendOutcome::Delivered } => "delivered".into(),
        Reply::Sent { outcome: SendOutcome::Queued { reason } } => format!("queued: {reason}"),
        Reply::Sent { outcome: SendOutcome::Unconfirmed { reason } } => {
            problem =
                Some(format!("unconfirmed: {reason}. Look at the tab before you send it again."));
            String::new()
        }
        Reply::Transcript(Transcript { entries, .. }) => {
            listing(&entries, as_json, |entries| entries.iter().map(entry).collect())?
        }
        Reply::Queue { messages } => listing(&messages, as_json, |messages| {
            let blocks = messages.iter().map(|message| {
                let state = message
                    .unconfirmed
                    .as_ref()
                    .map_or("queued".into(), |reason| format!("unconfirmed: {reason}"));
                format!("{state}\n{}", indented(&message.text))
            });
            blocks.collect()
        })?,
        Reply::Report { done, problems } => {
            problem = (!problems.is_empty()).then(|| problems.join("\n"));
            done.join("\n")
        }
        Reply::Closed { tabs } => tabs.iter().map(closing_report).collect(),
        Reply::TabList(TabList { tabs }) => listing(&tabs, as_json, open_tabs)?,
        Reply::ClosedTabs(ClosedTabs { tabs }) => listing(&tabs, as_json, closed_tabs)?,
        Reply::Connections(Connections { connections }) => {
            listing(&connections, as_json, |connections| {
                let rows = connections
                    .iter()
                    .map(|each| (vec![each.name.clone(), each.tabs.join(", ")], vec![]));
                table(&["CONNECTION", "TABS"], rows.collect())
            })?
        }
        Reply::Tokens { tokens } => listing(&tokens, as_json, |tokens| {
            let rows = tokens.iter().map(|token| {
                let source =
                    token.problem.clone().or(token.source.clone()).unwrap_or("none".into());
                (vec![token.name.name().into(), source], vec![])
            });
            table(&["TOKEN", "SOURCE"], rows.collect())
        })?,
    };
    Ok((text, problem))
}

fn entry(entry: &Entry) -> String {
    let output = |output: &Option<String>| indented(output.as_deref().unwrap_or_default());
    match entry {
        Entry::Prompt { text } => format!("> {}\n\n", text.replace('\n', "\n> ")),
        Entry::Reply { text } => format!("{text}\n\n"),
        Entry::Command { command, output: text } => format!("$ {command}\n{}\n", output(text)),
        Entry::Tool { name, input, output: text } => format!("{name} {input}\n{}\n", output(text)),
        Entry::Edit { path, diff } => format!("Edit {path}\n{}\n", indented(diff)),
        Entry::Notice { text } => format!("[{}]\n\n", text.replace('\n', " · ")),
        Entry::Message { from, text } => format!("Message from {from}\n{}\n", indented(text)),
        Entry::Usage(_) => String::new(),
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

pub fn closing_report(tab: &ClosedTab) -> String {
    let lines = tab.rescue.iter().cloned().chain(way_home(tab));
    lines.fold(format!("Closed {}.\n", tab.label), |text, line| text + &line + "\n")
}

fn way_home(tab: &ClosedTab) -> Option<String> {
    let saved = tab.saved.as_ref()?;
    let may_have_refs = saved.contents.as_ref().is_none_or(|rescue| !rescue.refs.is_empty());
    may_have_refs.then(|| {
        format!("To get its commits as a branch of your project: janus rescue fetch {}", saved.name)
    })
}

fn open_tabs(tabs: &[TabInfo]) -> String {
    if tabs.is_empty() {
        return "No tabs. Open one with `janus harness claude` or `janus agent`.".into();
    }
    let mut holders = BTreeMap::<&str, Vec<&str>>::new();
    for tab in tabs {
        tab.notices.iter().for_each(|notice| holders.entry(notice).or_default().push(&tab.label));
    }
    holders.retain(|_, labels| labels.len() > 1);
    let rows = tabs.iter().map(|tab| {
        let state = format!("{}{}", tab.status.state, if tab.unread { " *" } else { "" });
        let host = tab.host.clone().unwrap_or("local".into());
        let queued = if tab.queued > 0 { format!("({} queued)", tab.queued) } else { "".into() };
        let reason =
            tab.status.reason.iter().map(|reason| reason.chars().take(MAX_REASON_CHARS).collect());
        let progress = tab.progress.iter().map(ToString::to_string);
        let detail = progress.chain(reason).collect::<Vec<String>>().join("; ");
        let detail = format!("{detail} {queued}").trim().to_owned();
        let choices = tab.status.request.iter().flat_map(|request| (1..).zip(&request.choices));
        let own = tab.notices.iter().filter(|notice| !holders.contains_key(notice.as_str()));
        let notes =
            choices.map(|(number, choice)| format!("{number}. {choice}")).chain(own.cloned());
        (
            vec![
                tab.label.clone(),
                tab.program.clone(),
                host,
                tab.team.clone(),
                state,
                age(tab.since),
                detail,
            ],
            notes.collect(),
        )
    });
    table(&["TAB", "PROGRAM", "HOST", "TEAM", "STATE", "FOR", ""], rows.collect())
        + &shared_notices(holders)
}

/// Each once, under its tabs' labels, since most hold for every tab of a machine.
fn shared_notices(holders: BTreeMap<&str, Vec<&str>>) -> String {
    let mut groups = BTreeMap::<_, String>::new();
    for (notice, labels) in holders {
        *groups.entry(labels).or_default() += &indented(&plain_line(notice));
    }
    let blocks = groups.into_iter().map(|(labels, notices)| {
        let (named, others) = labels.split_at(labels.len().min(MAX_LABELS_NAMED));
        let more =
            if others.is_empty() { "".into() } else { format!(" and {} more", others.len()) };
        format!("\n{}{more}:\n{notices}", plain_line(&named.join(", ")))
    });
    blocks.collect()
}

fn closed_tabs(tabs: &[ClosedTab]) -> String {
    let rows = tabs.iter().map(|tab| {
        let host = tab.address.as_ref().map_or("local", |address| address.host()).into();
        let has_conversation = tab.recording.is_some() && tab.program != "shell";
        let recording = tab.recording.clone().unwrap_or_default();
        let notes = tab
            .failure
            .iter()
            .flat_map(|failure| failure.lines().map(String::from))
            .chain(tab.rescue.clone())
            .chain(way_home(tab))
            .chain(
                has_conversation
                    .then(|| format!("Its conversation: janus harness transcript {}", tab.id)),
            );
        (
            vec![
                tab.label.clone(),
                tab.program.clone(),
                host,
                format!("{} ago", age(tab.closed)),
                recording,
            ],
            notes.collect(),
        )
    });
    table(&["TAB", "PROGRAM", "HOST", "CLOSED", "RECORDING"], rows.collect())
}

pub fn age(since: Timestamp) -> String {
    span(Timestamp::now().duration_since(since).as_secs().try_into().unwrap_or(0))
}

pub fn span(seconds: u64) -> String {
    match seconds {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}

/// Each row has its cells, and notes that go on indented lines below it.
pub fn table(headings: &[&str], mut rows: Vec<(Vec<String>, Vec<String>)>) -> String {
    if rows.is_empty() {
        return "None.\n".into();
    }
    rows.insert(0, (headings.iter().map(|&heading| heading.into()).collect(), Vec::new()));
    let width =
        |column: usize| rows.iter().map(|(cells, _)| cells[column].width()).max().unwrap_or(0);
    let widths: Vec<_> = (0..headings.len()).map(width).collect();
    let mut text = String::new();
    for (cells, notes) in &rows {
        let padded = cells
            .iter()
            .zip(&widths)
            .map(|(cell, width)| plain_line(cell) + &" ".repeat(width + 2 - cell.width()));
        text += padded.collect::<String>().trim_end();
        text.extend(notes.iter().map(|note| format!("\n    {}", plain_line(note))));
        text.push('\n');
    }
    text
}
