//! What a tab's row says of its work: the task, what it does now, its branch and its changes.
//!
//! Each is looked up only after something has happened in the tab, so an idle one costs nothing.

use std::time::Duration;

use janus_protocol::State;
use janus_protocol::feed::Entry;
use janus_protocol::link::calls::Summarize;
use pulldown_cmark::{Event, Parser, TagEnd};
use tokio::time::{Instant, sleep};

use super::{Kind, Tab, TabState, Tabs};
use crate::hosts::HostClient;

const MAX_LINE_CHARS: usize = 200;
/// What is done in this time after a first sign of work costs one look at the tree.
const SETTLING: Duration = Duration::from_millis(700);
/// After a look at a tree, the next waits this many times as long as it took.
const REST_FACTOR: u32 = 10;

#[derive(Default)]
pub struct Glance {
    /// This is the first prompt of that conversation.
    first_prompt: Option<(Option<String>, String)>,
    last_reply: Option<String>,
    /// This is the newest step of the last turn.
    step: Option<String>,
    /// This grows whenever the tab's tree may have changed.
    pub stirrings: u64,
    /// The latest look at the tab's tree, for it or for a neighbour, began then.
    looked: Option<Instant>,
}

impl TabState {
    pub fn task(&self) -> Option<String> {
        let title = self.record.bookmark.gauges.title.as_deref().and_then(one_line);
        title.or_else(|| Some(self.glance.first_prompt.as_ref()?.1.clone()))
    }

    pub fn activity(&self) -> Option<String> {
        match self.record.known.state {
            State::Working | State::Waiting => self.glance.step.clone(),
            _ => self.glance.last_reply.clone(),
        }
    }

    /// An agent CLI that was started by hand in a shell counts too.
    pub fn is_agent(&self) -> bool {
        matches!(self.record.kind, Kind::Harness(_)) || self.shown.status.conversation.is_some()
    }

    /// A plain shell may stand in any repository, and measuring would run that one's filters.
    fn has_work_to_measure(&self) -> bool {
        self.record.placement.workspace.is_some()
            || matches!(self.record.kind, Kind::Harness(_))
            || self.record.conversation.is_some()
    }
}

/// Reads the task and the activity from the tab's feed.
pub(super) async fn read_feed(tabs: &Tabs, tab: &Tab) {
    let (conversation, known) = tab.read(|state| {
        (state.record.bookmark.conversation.clone(), state.glance.first_prompt.clone())
    });
    let first_prompt = match known.filter(|(of, _)| *of == conversation) {
        None => {
            let text = tabs.store.first_prompt(tab.id, conversation.clone()).await;
            text.ok().flatten().and_then(|text| Some((conversation, one_line(&text)?)))
        }
        known => known,
    };
    let Ok([step, said]) = tabs.store.last_step_and_reply(tab.id).await else { return };
    tab.change(|state| {
        state.glance.first_prompt = first_prompt;
        state.glance.step = step.as_ref().and_then(describe);
        state.glance.last_reply = said.as_ref().and_then(describe);
    });
}

fn describe(entry: &Entry) -> Option<String> {
    match entry {
        Entry::Reply { text } => one_line(&without_markdown(text)),
        Entry::Command { command, .. } => Some(format!("$ {}", one_line(command)?)),
        Entry::Edit { path, .. } => {
            Some(format!("Edit {}", one_line(path.rsplit(['/', '\\']).next()?)?))
        }
        Entry::Tool { name, input, .. } => {
            let subject = subject_of(input).unwrap_or_default();
            one_line(&format!("{name} {subject}"))
        }
        _ => None,
    }
}

/// Returns the words at the beginning of a reply.
fn without_markdown(reply: &str) -> String {
    let beginning = &reply[..reply.floor_char_boundary(MAX_LINE_CHARS * 10)];
    let pieces = Parser::new(beginning).map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => text,
        Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item)
        | Event::SoftBreak
        | Event::HardBreak => " ".into(),
        _ => "".into(),
    });
    pieces.map(|piece| piece.into_string()).collect()
}

/// A tool's first argument says what it works on, and of a path the last part is enough.
fn subject_of(input: &str) -> Option<String> {
    let arguments: serde_json::Value = serde_json::from_str(input).ok()?;
    let first = arguments.as_object()?.values().find_map(|value| value.as_str())?;
    Some(if first.starts_with('/') { first.rsplit('/').next()? } else { first }.into())
}

/// Returns the text's beginning, with nothing in it that could upset the rest of a row.
fn one_line(text: &str) -> Option<String> {
    let changes_direction =
        |each| matches!(each, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_gap = |each: char| each.is_whitespace() || each.is_control() || changes_direction(each);
    let words = text.split(is_gap).filter(|word| !word.is_empty());
    let mut letters = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line: String = letters.by_ref().take(MAX_LINE_CHARS).collect();
    line.extend(letters.next().map(|_| '…'));
    Some(line).filter(|line| !line.is_empty())
}

/// Keeps the branch and the size of the changes up to date, and never returns.
pub(super) async fn follow_tree(tabs: &Tabs, tab: &Tab, host: &HostClient) {
    let signs = |state: &TabState| (state.glance.stirrings, state.shown.entries);
    loop {
        let (noticed, mut seen) = (Instant::now(), tab.read(signs));
        sleep(SETTLING).await;
        if tab.read(|state| state.glance.looked < Some(noticed + SETTLING / 2)) {
            let began = Instant::now();
            seen = tab.read(signs);
            look_at_tree(tabs, tab, host).await;
            sleep(began.elapsed() * REST_FACTOR).await;
        }
        tab.wait_for(|state| signs(state) != seen).await;
    }
}

/// The result holds for every tab in the same folder.
async fn look_at_tree(tabs: &Tabs, tab: &Tab, host: &HostClient) {
    let (placement, counts) = (tab.placement(), tab.read(TabState::has_work_to_measure));
    let Some(root) = placement.root().filter(|_| !tab.is_closing()) else { return };
    let neighbours = tabs.registry.matching(|other| {
        let place = &other.record.placement;
        (place.host, &place.cwd) == (placement.host, &placement.cwd)
            && other.has_work_to_measure() == counts
    });
    for each in &neighbours {
        each.change(|state| state.glance.looked = Some(Instant::now()));
    }
    let Ok(mut summary) = host.call(Summarize { root, counts }).await else { return };
    summary.branch = summary.branch.as_deref().and_then(one_line);
    for each in neighbours {
        if each.read(|state| state.record.tree != summary && !state.record.phase.is_closing()) {
            each.amend(tabs, |state| state.record.tree = summary.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_loses_its_markdown_and_keeps_its_words() {
        let text =
            "## Done\n\nFixed **two** in `a_b*`:\n- [one](https://x.example)\n- Vec<T>".into();
        assert_eq!(describe(&Entry::Reply { text }).unwrap(), "Done Fixed two in a_b*: one Vec<T>");
    }

    #[test]
    fn a_row_gets_one_short_line_that_cannot_turn_round() {
        assert_eq!(one_line("  a\n\tb\u{202e}c\u{1b} ").unwrap(), "a b c");
        assert_eq!(one_line(&"é".repeat(500)).unwrap(), "é".repeat(MAX_LINE_CHARS) + "…");
        assert_eq!(one_line(" \n"), None);
    }
}
