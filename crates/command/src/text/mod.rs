//! Replies as text or JSON.

pub mod glance;
pub mod list;

use anyhow::Result;
use janus_protocol::client::{
    ClosedTab, ClosedTabs, Completions, Connections, DashboardLink, Found, LastReply, Launched,
    LinkPort, Reply, TabList, Transcript,
};
use janus_protocol::feed::Entry;
use janus_protocol::link::SendOutcome;
use janus_protocol::{Dialog, plain_line};
use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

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
        Reply::Launched(Launched { label, others, .. }) => {
            [vec![label], others].concat().join("\n")
        }
        Reply::Open { label: text, .. } | Reply::Text { text } | Reply::Path { path: text } => text,
        Reply::DashboardLink(DashboardLink { here, outside }) => {
            [here].into_iter().chain(outside).collect::<Vec<_>>().join("\n")
        }
        Reply::LastReply(LastReply { text }) if as_json => serde_json::to_string(&text)?,
        Reply::LastReply(LastReply { text }) => text,
        Reply::Found(found) => listing(&found.matches, as_json, |_| matches(&found))?,
        // The commands that ask for these act on them.
        Reply::Events(_) | Reply::TranscriptChanges(_) | Reply::StartReport(_) => String::new(),
        Reply::LinkPort(LinkPort { port }) => port.to_string(),
        Reply::State { state } => state.to_string(),
        Reply::Sent { outcome: SendOutcome::Delivered } => "delivered".into(),
        Reply::Sent { outcome: SendOutcome::Queued { reason } } => format!("queued: {reason}"),
        Reply::Sent { outcome: SendOutcome::Refused { reason } } => {
            problem = Some(format!("refused: {reason}."));
            String::new()
        }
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
        Reply::TabList(TabList { tabs }) => {
            listing(&tabs, as_json, |tabs| list::open_tabs(tabs, None))?
        }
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

pub fn entry(entry: &Entry) -> String {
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

fn matches(Found { matches, is_cut }: &Found) -> String {
    let rows = matches.iter().map(|each| {
        // The id is how the transcript of a closed tab is asked for.
        let closed = if each.is_open { String::new() } else { format!(" (closed: {})", each.id) };
        (
            vec![format!("{}{closed}", each.label), each.kind.clone(), each.excerpt.clone()],
            Vec::new(),
        )
    });
    let more = if *is_cut { "Older entries match too. Add a word, or `in <label>`.\n" } else { "" };
    table(&["TAB", "KIND", "TEXT"], rows.collect()) + more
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

/// Returns the whole request, and then its choices.
pub fn request_lines(request: &Dialog) -> Vec<String> {
    // The bar keeps the request's own lines from passing for choices.
    let mut lines: Vec<_> =
        request.text.lines().map(|line| format!("│ {}", line.replace('\t', "    "))).collect();
    lines.extend(request.caveat().map(String::from));
    for (place, choice) in request.choices.iter().enumerate() {
        let option = request.inquiry().and_then(|inquiry| inquiry.options.get(place));
        let description = option.map(|option| &option.description).filter(|text| !text.is_empty());
        let description = description.map(|text| format!(": {text}")).unwrap_or_default();
        lines.push(format!("{}. {choice}{description}", place + 1));
    }
    lines.extend(request.inquiry().map(|inquiry| match inquiry.multiple {
        true => "Choose several with --choose, or answer in your own words with --text.".into(),
        false => "Or answer in your own words with --text.".into(),
    }));
    lines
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
