//! How one tab is described, wherever it shows.

use janus_command::text::glance;
use janus_protocol::client::{TabInfo, Verdict};
use janus_protocol::{Progress, State, plain_line};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;

use crate::term::notices;
use crate::term::tabs::{Tabs, is_waiting};

const GAUGE_CELLS: u64 = 10;

/// Each state has a shape of its own, so that none is told by colour alone.
pub fn mark(tab: &TabInfo, tabs: &Tabs) -> Span<'static> {
    match (tab.verdict, tab.status.state) {
        _ if !tabs.is_current => "?".dim(),
        (Some(Verdict::Failed), _) => "✗".red(),
        (Some(Verdict::Finished), _) => "✓".green(),
        (None, State::Working) => "●".green(),
        (None, State::Waiting) => "◆".yellow(),
        _ if is_waiting(tab) => "◇".yellow(),
        (None, State::Idle) => "○".into(),
        (None, State::Provisioning | State::Reconnecting) => "◌".cyan(),
        (None, State::Asleep | State::Stopped | State::Adopted) => "·".dim(),
        (None, State::Offline) => "□".dim(),
    }
}

/// Only the first ten tabs have a digit.
pub fn digit(index: usize) -> Span<'static> {
    if index < 10 { ((index + 1) % 10).to_string().dim() } else { " ".into() }
}

/// Returns `*` for news that the mark does not tell, and `!` for a warning.
pub fn flags(tab: &TabInfo, tabs: &Tabs) -> String {
    let has_news = tab.verdict.is_none() && tabs.marked.contains(&tab.id);
    let flags = [(has_news, " *"), (notices::warnings(tab) > 0, " !")];
    flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).collect()
}

pub fn host(tab: &TabInfo) -> String {
    plain_line(tab.host.as_deref().unwrap_or("local"))
}

pub fn branch(tab: &TabInfo) -> Option<String> {
    tab.branch.as_deref().map(plain_line)
}

pub fn condition(tab: &TabInfo, tabs: &Tabs) -> &'static str {
    if tabs.is_current { glance::condition(tab) } else { "unknown" }
}

pub fn manner(tab: &TabInfo, tabs: &Tabs) -> &'static str {
    if tabs.view_only.contains(&tab.id) { "view only" } else { "typing" }
}

/// Returns the size of its change, how full its context is, and its cost.
pub fn figures(tab: &TabInfo) -> String {
    let figures = [glance::change(tab), glance::context(tab), glance::cost(tab)];
    figures.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Returns what it is doing or last said, after the length of its queue.
pub fn doing(tab: &TabInfo) -> String {
    if let Some(progress) = tab.progress.filter(|_| tab.status.state != State::Waiting) {
        // A narrow list cuts off the amounts, so the share comes first.
        return match parts_done(progress, 100) {
            Some(percent) => format!("{percent}% {progress}"),
            None => progress.to_string(),
        };
    }
    let queued = (tab.queued > 0).then(|| match &tab.status.held {
        Some(why) if !is_waiting(tab) => format!("({} queued: {})", tab.queued, plain_line(why)),
        _ => format!("({} queued)", tab.queued),
    });
    let parts = queued.into_iter().chain([glance::doing(tab)]).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ")
}

/// Returns the same, for a place that does not name the state by itself.
pub fn story(tab: &TabInfo, tabs: &Tabs) -> String {
    let (condition, doing) = (condition(tab, tabs), doing(tab));
    let speaks_for_itself = tab.progress.is_some()
        || doing.starts_with(condition)
        || is_waiting(tab)
        || tab.verdict.is_none() && matches!(tab.status.state, State::Working | State::Idle);
    if doing.is_empty() || !tabs.is_current {
        condition.into()
    } else if speaks_for_itself {
        doing
    } else {
        format!("{condition}: {doing}")
    }
}

pub fn tone(tab: &TabInfo, tabs: &Tabs) -> Style {
    match tab.verdict {
        _ if !tabs.is_current => Style::new().dim(),
        _ if is_waiting(tab) => Color::Yellow.into(),
        Some(Verdict::Failed) => Color::Red.into(),
        _ if tab.progress.is_some() => Color::Cyan.into(),
        None if tab.status.state != State::Working => Style::new().dim(),
        _ => Style::new(),
    }
}

/// A list is narrow, so it names the first port and counts the others.
pub fn ports(tab: &TabInfo) -> String {
    match &tab.status.ports[..] {
        [] => String::new(),
        [only] => format!(":{} ", only.port),
        [first, others @ ..] => format!(":{}+{} ", first.port, others.len()),
    }
}

/// Returns how many of `parts` equal parts are done, if the total is known.
fn parts_done(progress: Progress, parts: u64) -> Option<u64> {
    let done = progress.done.saturating_mul(parts).checked_div(progress.total?)?;
    Some(done.min(parts))
}

pub fn gauge(progress: Progress) -> String {
    let Some(filled) = parts_done(progress, GAUGE_CELLS) else { return progress.to_string() };
    let cells = (0..GAUGE_CELLS).map(|cell| if cell < filled { '█' } else { '░' });
    format!("{} {progress}", cells.collect::<String>())
}
