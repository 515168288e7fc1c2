//! The last row: a prompt, a question, a note, or else how the tab with the focus is doing.

use janus_command::text::glance;
use janus_protocol::client::{TabInfo, Verdict, Weight};
use janus_protocol::{State, plain_line};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{both_ends, wording};
use crate::term::layout::MIN_WIDE_COLUMNS;
use crate::term::pager::Pager;
use crate::term::tabs::{Tabs, is_waiting};
use crate::term::{Console, Mode, Prompt, notices};

/// A hint is left out if the text beside it would have less than this.
const MIN_TEXT_COLUMNS: usize = 16;

/// Returns the cursor's place if the bar has it.
pub fn draw(console: &Console, area: Rect, frame: &mut Buffer) -> Option<Position> {
    let is_wide = area.width >= MIN_WIDE_COLUMNS;
    let by_width = |wide: &str, narrow: &str| String::from(if is_wide { wide } else { narrow });
    let pager = console.pager();
    let (text, hint) = match (&console.mode, &console.note, pager) {
        (Mode::Command { prompt: typed, .. }, ..) => {
            let offers = typed.offers.iter().map(|offer| format!("  {offer}"));
            return Some(prompt(":", typed, &offers.collect::<String>(), area, frame));
        }
        (Mode::Armed, ..) => (
            "Ctrl+] …".bold(),
            by_width(
                "t tabs  j waiting  y/x answer  | - split  : command  d leave  ? keys",
                "t tabs  j waiting  d leave  ? keys",
            ),
        ),
        (Mode::Closing { id }, ..) => {
            let question = match console.tabs.get(id) {
                Some(tab) if is_wide => format!("Close {}, and end all that it runs?", tab.label),
                Some(tab) => format!("Close {}?", tab.label),
                None => "That tab has closed.".into(),
            };
            (format!("{question} [y/N]").yellow(), String::new())
        }
        (Mode::Picking(picker), ..) => {
            let chosen = picker.chosen(&console.tabs).map(|index| &console.tabs.all[index]);
            let task = chosen.filter(|_| is_wide).and_then(|tab| tab.task.as_deref());
            (
                plain_line(task.unwrap_or_default()).into(),
                "Enter opens  Tab splits  Esc back".into(),
            )
        }
        (.., Some(Pager { search: Some(typed), .. })) => {
            return Some(prompt("/", typed, "", area, frame));
        }
        (_, Some(note), _) if note.expiry.is_none() => {
            (plain_line(&note.text).red(), String::new())
        }
        (_, Some(note), _) => (plain_line(&note.text).into(), String::new()),
        (.., Some(pager)) if pager.has_letter_keys => (
            pager.describe().cyan(),
            by_width("PgUp PgDn scroll  / search  n N next  q back", "/ search  n next  q back"),
        ),
        (.., Some(pager)) => (
            pager.describe().cyan(),
            by_width("PgUp PgDn scroll  Ctrl+] / search  Esc or typing returns", "Esc returns"),
        ),
        _ if !console.tabs.is_current => (
            "The hub is away. Waiting for it; Enter starts it.".yellow(),
            by_width("Ctrl+] d leaves", ""),
        ),
        _ => {
            let waiting = console.tabs.all.iter().filter(|tab| is_waiting(tab)).count();
            let waiting = if waiting > 0 { format!("{waiting} waiting  ") } else { String::new() };
            (summary(console, is_wide), format!("{waiting}Ctrl+] ?"))
        }
    };
    both_ends(text.into(), hint.dim().into(), MIN_TEXT_COLUMNS, area, frame);
    None
}

fn summary(console: &Console, is_wide: bool) -> Span<'static> {
    let Some(tab) = console.tab() else { return Span::default() };
    let (manner, detail) = (wording::manner(tab, &console.tabs), detail(tab, &console.tabs));
    // In a narrow window the strip has the label, and only what is unusual gets room here.
    let named = (is_wide || console.is_zoomed).then_some(&*tab.label);
    let manner = (is_wide || console.tabs.view_only.contains(&tab.id)).then_some(manner);
    let parts = named.into_iter().chain(manner).chain([&*detail.content]);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    Span::styled(plain_line(&parts.join(" · ")), detail.style)
}

fn detail(tab: &TabInfo, tabs: &Tabs) -> Span<'static> {
    let (status, doing) = (&tab.status, wording::doing(tab));
    match (status.state, tab.progress) {
        (State::Waiting, _) if status.request.is_some() => {
            format!("Ctrl+] a reads it all · {doing}").yellow()
        }
        (State::Waiting, _) => doing.yellow(),
        (State::Reconnecting, _) => {
            let notice = tab.notices.last().map(|it| format!(" · {it}")).unwrap_or_default();
            format!("reconnecting; keys are not sent; Ctrl+] r tries now{notice}").cyan()
        }
        (_, Some(progress)) => wording::gauge(progress).cyan(),
        (state, None) if state.has_ended() => {
            let reason = status.reason.as_ref().map(|it| format!(" · {it}")).unwrap_or_default();
            format!("{}; Ctrl+] w wakes it{reason}", glance::condition(tab)).into()
        }
        _ if tab.verdict == Some(Verdict::Failed) => wording::story(tab, tabs).red(),
        _ if !status.refused.is_empty() => {
            let refused: Vec<_> = status.refused.iter().map(ToString::to_string).collect();
            format!("Ctrl+] g grants a port that it was refused: {}", refused.join(", ")).yellow()
        }
        _ => facts(tab),
    }
}

fn facts(tab: &TabInfo) -> Span<'static> {
    let ports: Vec<_> = tab.status.ports.iter().map(|open| format!(":{}", open.port)).collect();
    let served = (!ports.is_empty()).then(|| format!("Ctrl+] b opens {}", ports.join(" ")));
    let joined = |parts: &[Option<String>]| {
        parts.iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" · ")
    };
    if let Some(notice) = notices::foremost(tab) {
        let text = joined(&[
            served,
            Some(format!("Ctrl+] e reads: {}", janus_command::text::glance::worded(notice))),
        ]);
        return if notice.weight == Weight::Warning { text.yellow() } else { text.into() };
    }
    let warnings = match notices::warnings(tab) {
        0 => None,
        1 => Some("! Ctrl+] e reads a warning".into()),
        count => Some(format!("! Ctrl+] e reads {count} warnings")),
    };
    let context = glance::context(tab).map(|context| format!("context {context}"));
    let (change, cost) = (glance::change(tab), glance::cost(tab));
    joined(&[served, warnings, tab.branch.clone(), change, context, cost, tab.cwd.clone()]).into()
}

/// Draws what is typed, and then the `aside` faintly. Returns the cursor's place.
pub fn prompt(mark: &str, typed: &Prompt, aside: &str, area: Rect, frame: &mut Buffer) -> Position {
    let room = usize::from(area.width).saturating_sub(mark.width() + 1);
    let mut before = typed.before_cursor();
    let after = &typed.text[before.len()..];
    before = &before[before.floor_char_boundary(before.len().saturating_sub(room * 4))..];
    while before.width() > room {
        before = &before[before.ceil_char_boundary(1)..];
    }
    Line::from(vec![Span::from(format!("{mark}{before}{after}")), aside.dim()]).render(area, frame);
    Position::new((mark.width() + before.width()) as u16, area.y)
}
