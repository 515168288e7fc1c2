//! `list`: a row for each open tab, which fits the terminal.

use std::collections::BTreeMap;

use janus_protocol::client::{TabInfo, Weight};
use janus_protocol::plain_line;
use unicode_width::UnicodeWidthStr;

use super::glance::{self, fit};
use super::{age, request_lines};

const MAX_LABELS_NAMED: usize = 10;
const MAX_BRANCH_WIDTH: usize = 24;
/// With less room than this in its row, what a tab is doing goes on a line of its own.
const MIN_DOING_WIDTH: usize = 32;
/// Where no terminal sets a limit, what a tab is doing still gets no more than this.
const MAX_DOING_WIDTH: usize = 100;
const GAP: usize = 2;
const INDENT: &str = "    ";

struct Column {
    heading: &'static str,
    cell: fn(&TabInfo) -> Option<String>,
    /// On a narrow terminal, the columns with the lowest number go first.
    worth: u8,
}

const COLUMNS: [Column; 10] = [
    Column { heading: "TAB", cell: |tab| Some(tab.label.clone()), worth: 9 },
    Column { heading: "PROGRAM", cell: |tab| Some(tab.program.clone()), worth: 2 },
    Column {
        heading: "HOST",
        cell: |tab| Some(tab.host.clone().unwrap_or("local".into())),
        worth: 4,
    },
    Column { heading: "TEAM", cell: |tab| Some(tab.team.clone()), worth: 0 },
    Column { heading: "STATE", cell: state, worth: 8 },
    Column { heading: "FOR", cell: |tab| Some(age(tab.since)), worth: 1 },
    Column {
        heading: "BRANCH",
        cell: |tab| Some(fit(tab.branch.as_ref()?, MAX_BRANCH_WIDTH)),
        worth: 3,
    },
    Column { heading: "CHANGE", cell: glance::change, worth: 7 },
    Column { heading: "CONTEXT", cell: glance::context, worth: 6 },
    Column { heading: "COST", cell: glance::cost, worth: 5 },
];

fn state(tab: &TabInfo) -> Option<String> {
    let mark = if tab.unread && tab.verdict.is_none() { " *" } else { "" };
    Some(format!("{}{mark}", glance::condition(tab)))
}

/// `width` is the terminal's, if the text goes to one.
pub fn open_tabs(tabs: &[TabInfo], width: Option<usize>) -> String {
    if tabs.is_empty() {
        return "No tabs. Open one with `janus harness claude` or `janus agent`.".into();
    }
    let mut page = Page { text: String::new(), width: width.unwrap_or(usize::MAX) };
    let rows = rows(tabs, page.width);
    let room = page.width.saturating_sub(rows[0].width()).min(width.unwrap_or(MAX_DOING_WIDTH));
    let is_inline = room >= MIN_DOING_WIDTH;
    let shared = shared_notices(tabs);
    let doings: Vec<_> = tabs.iter().map(doing).collect();
    let has_heading = is_inline && doings.iter().any(|doing| !doing.is_empty());
    page.line(&format!("{}{}", rows[0], if has_heading { "DOING" } else { "" }));
    for ((tab, row), doing) in tabs.iter().zip(&rows[1..]).zip(doings) {
        if is_inline {
            page.line(&format!("{row}{}", fit(&doing, room)));
        } else {
            page.line(row);
            page.line(&format!("{INDENT}{doing}"));
        }
        page.details(tab, &shared);
    }
    page.footer(tabs, shared);
    page.text
}

/// Returns the headings, and then each tab's cells, in the columns that have content and fit.
fn rows(tabs: &[TabInfo], width: usize) -> Vec<String> {
    let filled = COLUMNS.iter().filter_map(|column| {
        let cells = tabs.iter().map(|tab| plain_line(&(column.cell)(tab).unwrap_or_default()));
        let cells: Vec<_> = [column.heading.into()].into_iter().chain(cells).collect();
        let own_width = cells.iter().map(|cell| cell.width()).max()?;
        cells[1..].iter().any(|cell| !cell.is_empty()).then_some((column.worth, own_width, cells))
    });
    let mut columns: Vec<_> = filled.collect();
    let excess = |columns: &[(u8, usize, Vec<String>)]| {
        (columns.iter().map(|(_, own, _)| own + GAP).sum::<usize>() - GAP).saturating_sub(width)
    };
    while excess(&columns) > 0 && columns.len() > 2 {
        let lowest = columns.iter().map(|(worth, ..)| *worth).min();
        columns.retain(|(worth, ..)| Some(*worth) != lowest);
    }
    // Only the label and the state are left, so the label gives way.
    columns[0].1 = columns[0].1.saturating_sub(excess(&columns));
    let row = |index: usize| {
        let cells = columns.iter().map(|(_, own_width, cells)| {
            let cell = fit(&cells[index], *own_width);
            format!("{cell}{}", " ".repeat(own_width + GAP - cell.width()))
        });
        cells.collect()
    };
    (0..=tabs.len()).map(row).collect()
}

fn doing(tab: &TabInfo) -> String {
    match &tab.status.request {
        // The request stands whole below its row.
        Some(request) if !request.text.is_empty() => request.kind.name().into(),
        _ => glance::doing(tab),
    }
}

/// Returns the new notices that several tabs have, each with those tabs' labels.
fn shared_notices(tabs: &[TabInfo]) -> BTreeMap<String, Vec<&str>> {
    let mut holders = BTreeMap::<_, Vec<_>>::new();
    for tab in tabs {
        new_notices(tab).for_each(|notice| holders.entry(notice).or_default().push(&*tab.label));
    }
    holders.retain(|_, labels| labels.len() > 1);
    holders
}

fn new_notices(tab: &TabInfo) -> impl Iterator<Item = String> {
    let new = tab.notice_details.iter().filter(|notice| notice.is_new);
    new.map(super::glance::worded)
}

struct Page {
    text: String,
    width: usize,
}

impl Page {
    /// Adds the line, cut to the width, unless it is blank.
    fn line(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.text += &fit(line.trim_end(), self.width);
            self.text.push('\n');
        }
    }

    /// Adds all of the text, on as many lines as it takes.
    fn paragraph(&mut self, indent: &str, text: &str) {
        let text = plain_line(text);
        // Each line of a request keeps its bar, so that none can pass for a choice.
        let further = format!("{indent}{}", if text.starts_with('│') { "│↳" } else { "  " });
        let options = textwrap::Options::new(self.width)
            .initial_indent(indent)
            .subsequent_indent(&further)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            // A terminal can open a link only if that is in one piece.
            .break_words(!text.starts_with("port "));
        self.text += &textwrap::fill(&text, options);
        self.text.push('\n');
    }

    fn details(&mut self, tab: &TabInfo, shared: &BTreeMap<String, Vec<&str>>) {
        let queued = (tab.queued > 0).then(|| match &tab.status.held {
            None => format!("({} queued)", tab.queued),
            Some(why) => format!("({} queued: {why})", tab.queued),
        });
        let background = tab.status.background.iter().flatten();
        let lines = (tab.status.request.iter().flat_map(request_lines))
            .chain(queued)
            .chain(background.map(|command| format!("in the background: {command}")))
            .chain(port_lines(tab))
            .chain(new_notices(tab).filter(|notice| !shared.contains_key(notice)));
        lines.for_each(|line| self.paragraph(INDENT, &line));
    }

    fn footer(&mut self, tabs: &[TabInfo], shared: BTreeMap<String, Vec<&str>>) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        shared
            .into_iter()
            .for_each(|(notice, labels)| groups.entry(labels).or_default().push(notice));
        for (labels, notices) in groups {
            self.text.push('\n');
            self.paragraph("", &format!("{}:", named(&labels)));
            notices.iter().for_each(|notice| self.paragraph(INDENT, notice));
        }
        let is_warned = |tab: &&TabInfo| {
            tab.notice_details.iter().any(|it| !it.is_new && it.weight == Weight::Warning)
        };
        let warned: Vec<_> = tabs.iter().filter(is_warned).map(|tab| &*tab.label).collect();
        let mut lines = glance::limits(tabs);
        if !warned.is_empty() {
            lines.push(format!(
                "! Earlier warnings of {}: `janus notices` shows them.",
                named(&warned)
            ));
        }
        self.text.extend((!lines.is_empty()).then_some('\n'));
        lines.iter().for_each(|line| self.paragraph("", line));
    }
}

fn named(labels: &[&str]) -> String {
    let (named, others) = labels.split_at(labels.len().min(MAX_LABELS_NAMED));
    let more = if others.is_empty() { "".into() } else { format!(" and {} more", others.len()) };
    named.join(", ") + &more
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
        .filter(|_| tab.status.state != janus_protocol::State::Adopted)
        .map(|each| format!("port {} is forwarded to localhost:{}", each.port, each.local));
    links.chain(more).chain(forwards).collect()
}
