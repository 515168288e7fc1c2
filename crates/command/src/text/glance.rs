//! The few words in which `list` and the console say how a tab is doing.

use std::collections::BTreeMap;

use janus_protocol::client::{NoticeInfo, TabInfo, Verdict, Weight};
use janus_protocol::{State, plain_line};
use jiff::Timestamp;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::span;

pub fn worded(notice: &NoticeInfo) -> String {
    match notice.weight {
        Weight::Warning => format!("! {}", notice.text),
        Weight::Note => notice.text.clone(),
    }
}

pub fn condition(tab: &TabInfo) -> &'static str {
    match tab.verdict {
        Some(Verdict::Failed) => "failed",
        Some(Verdict::Finished) => "finished",
        None => tab.status.state.name(),
    }
}

/// Returns what matters most: a transfer, what it asks, why it is as it is, or what it does.
pub fn doing(tab: &TabInfo) -> String {
    let status = &tab.status;
    let request = status.request.as_ref().and_then(|request| {
        // The first line is often only a heading, such as "Run:".
        let mut lines = request.text.trim().lines();
        let start = lines.by_ref().take(2).collect::<Vec<_>>().join(" ");
        let more = if lines.next().is_some() { " …" } else { "" };
        (!start.is_empty()).then(|| format!("{}: {start}{more}", request.kind.name()))
    });
    let text = (tab.progress.map(|progress| progress.to_string()))
        .or(request)
        .or(status.reason.clone().filter(|_| status.state != State::Asleep))
        .or(tab.activity.clone())
        .or(status.reason.clone())
        .or(tab.task.clone());
    let was_waiting = status.state == State::Reconnecting && tab.last_state == State::Waiting;
    let prefix = if was_waiting { "it was waiting for you; " } else { "" };
    plain_line(&format!("{prefix}{}", text.unwrap_or_default()))
}

pub fn change(tab: &TabInfo) -> Option<String> {
    let size = tab.changes.filter(|size| size.files > 0)?;
    Some(format!("+{} -{}", size.added, size.removed))
}

/// It is a share of the window, or a number of tokens if the CLI does not say how large that is.
pub fn context(tab: &TabInfo) -> Option<String> {
    let context = tab.context.as_ref()?;
    Some(
        match context.window.and_then(|window| context.used.saturating_mul(100).checked_div(window))
        {
            Some(share) => format!("{share}%"),
            None => format!("{}k", context.used.div_ceil(1000)),
        },
    )
}

pub fn cost(tab: &TabInfo) -> Option<String> {
    tab.cost_usd.filter(|&cost| cost >= 0.005).map(|cost| format!("${cost:.2}"))
}

/// Returns a line for each account. Use only grows within a window, so the highest is the newest.
pub fn limits(tabs: &[TabInfo]) -> Vec<String> {
    let (now, mut accounts) = (Timestamp::now(), BTreeMap::<_, (Vec<_>, BTreeMap<_, _>)>::new());
    for tab in tabs {
        for limit in
            tab.limits.iter().flatten().filter(|it| it.resets_at.is_none_or(|end| end > now))
        {
            let (machines, windows) = accounts.entry((&tab.program, &tab.account)).or_default();
            machines.push(tab.host.as_deref().unwrap_or("local"));
            let highest = windows.entry(limit.minutes).or_insert(limit);
            if limit.used_percent > highest.used_percent {
                *highest = limit;
            }
        }
    }
    let programs: Vec<_> = accounts.keys().map(|(program, _)| *program).collect();
    let lines = accounts.into_iter().map(|((program, _), (mut machines, windows))| {
        machines.sort_unstable();
        machines.dedup();
        let is_alone = programs.iter().filter(|other| **other == program).count() == 1;
        let place = if is_alone { String::new() } else { format!(" on {}", machines.join(", ")) };
        let windows = windows.into_values().map(|limit| {
            let left =
                limit.resets_at.map(|end| span(end.duration_since(now).as_secs().unsigned_abs()));
            let reset = left.map(|left| format!(" (resets in {left})")).unwrap_or_default();
            format!(
                "{} limit {:.0}%{reset}",
                span(limit.minutes.saturating_mul(60)),
                limit.used_percent
            )
        });
        plain_line(&format!("{program}{place}: {}", windows.collect::<Vec<_>>().join(", ")))
    });
    lines.collect()
}

/// Cuts the text to that many columns, and marks the cut.
pub fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |each: &char| {
        used += each.width().unwrap_or(0);
        used < width
    };
    let mut kept: String = text.chars().take_while(fits).collect();
    // A selector can widen the letter before it.
    while kept.width() >= width && kept.pop().is_some() {}
    if width == 0 { kept } else { kept + "…" }
}
