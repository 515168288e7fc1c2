//! Replies as text or JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use janus_protocol::client::{
    ClosedTab, ClosedTabs, Completions, Connections, DashboardLink, Launched, LinkPort, Reply,
    TabInfo, TabList, Transcript,
};
use janus_protocol::feed::Entry;
use janus_protocol::link::SendOutcome;
use janus_protocol::{Dialog, plain_line};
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
        Reply::Launched(Launched { label, others, .. }) => {
            [vec![label], others].concat().join("\n")
        }
        Reply::Open { label: text, .. } | Reply::Text { text } | Reply::Path { path: text } => text,
        Reply::DashboardLink(DashboardLink { here, outside }) => {
            [here].into_iter().chain(outside).collect::<Vec<_>>().join("\n")
        }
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
        let queued = match (tab.queued, &tab.status.held) {
            (0, _) => String::new(),
            (count, None) => format!("({count} queued)"),
            (count, Some(why)) => format!("({count} queued: {why})"),
        };
        // A request stands whole below its row.
        let request = tab.status.request.as_ref().filter(|request| !request.text.is_empty());
        let reason =
            request.map(|request| request.kind.name().into()).or(tab.status.reason.clone());
        let reason = reason.map(|reason| reason.chars().take(MAX_REASON_CHARS).collect());
        let progress = tab.progress.iter().map(ToString::to_string);
        let detail = progress.chain(reason).chain(gauges(tab)).collect::<Vec<String>>().join("; ");
        let detail = format!("{detail} {queued}").trim().to_owned();
        let background = tab.status.background.iter().flatten();
        let background = background.map(|command| format!("in the background: {command}"));
        let own = tab.notices.iter().filter(|notice| !holders.contains_key(notice.as_str()));
        let notes = tab.status.request.iter().flat_map(request_lines).chain(background);
        let notes = notes.chain(port_lines(tab)).chain(own.cloned());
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

fn port_lines(tab: &TabInfo) -> Vec<String> {
    const MAX_LINKS: usize = 3;
    let (shown, others) = tab.status.ports.split_at(tab.status.ports.len().min(MAX_LINKS));
    let links = shown.iter().map(|open| {
        format!("port {} ({}) {}", open.port, open.program, open.url.as_deref().unwrap_or_default())
    });
    let more = (!others.is_empty())
        .then(|| format!("and {} more: janus ports {}", others.len(), tab.label));
    let forwards = tab
        .forwards
        .iter()
        .map(|each| format!("port {} is forwarded to localhost:{}", each.port, each.local));
    links.chain(more).chain(forwards).collect()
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

/// Returns what the agent has used, as far as its CLI says.
pub fn gauges(tab: &TabInfo) -> Option<String> {
    let share =
        tab.context.as_ref().and_then(|it| it.used.saturating_mul(100).checked_div(it.window?));
    let context = share.filter(|&share| share > 0).map(|share| format!("context {share}%"));
    let cost = tab.cost_usd.filter(|&cost| cost >= 0.005).map(|cost| format!("${cost:.2}"));
    let limits = tab
        .limits
        .iter()
        .flatten()
        .filter(|limit| limit.resets_at.is_none_or(|end| end > Timestamp::now()));
    let limits = limits.map(|limit| match limit.minutes {
        minutes @ 1440.. => format!("{}d limit {:.0}%", minutes / 1440, limit.used_percent),
        minutes => format!("{}h limit {:.0}%", minutes as f64 / 60.0, limit.used_percent),
    });
    let parts: Vec<_> = context.into_iter().chain(cost).chain(limits).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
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
