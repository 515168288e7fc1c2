//! `janus term`: the tabs on the left, and the selected one's screen on the right.

mod answer;
mod draw;
mod hub;
mod keys;
mod mouse;
mod pager;
mod prompt;
mod view;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use janus_client as client;
use janus_protocol::client::{Completions, Origin, Reply, Request, TabInfo};
use janus_protocol::{Size, State};
use janus_screen::RESTORE_DEFAULTS;
use janus_sys::{RawTerminal, write_all};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::input::Splitter;
use crate::{RESTORE_TITLE, SAVE_TITLE, read_keys};
use draw::{Layout, Painter};
use hub::News;
use pager::Pager;
use prompt::Prompt;
use view::View;

/// How long a program may keep a frame unfinished before it is drawn anyway.
const LONGEST_FRAME: Duration = Duration::from_millis(100);

const NOTE_SHOWN: Duration = Duration::from_secs(3);

enum Mode {
    Live,
    /// Ctrl+] has been pressed.
    Armed,
    Command(Prompt),
    Closing {
        label: String,
    },
}

/// Shown until the next key.
struct Note {
    text: String,
    /// An error has none.
    expiry: Option<Instant>,
}

struct Console {
    origin: Origin,
    window: Size,
    is_zoomed: bool,
    tabs: Vec<TabInfo>,
    /// Hidden tabs that have begun to wait, or have finished.
    marked: HashSet<String>,
    view_only: HashSet<String>,
    is_linked: bool,
    view: Option<View>,
    /// A tab to show as soon as it is listed.
    expected: Option<String>,
    mode: Mode,
    /// Covers the live screen.
    pager: Option<Pager>,
    commands: Vec<String>,
    note: Option<Note>,
    /// For the person's terminal, apart from the picture.
    aside: Vec<u8>,
    news: mpsc::Sender<News>,
    is_leaving: bool,
}

/// Leaves the terminal as it was, also after an error or a panic.
struct Borrowed(RawTerminal);

impl Drop for Borrowed {
    fn drop(&mut self) {
        self.0.say_last(
            format!("\x18\x1b[?2026l{RESTORE_DEFAULTS}\x1b[?1049l{RESTORE_TITLE}").as_bytes(),
        );
    }
}

pub async fn run() -> Result<()> {
    ensure!(
        client::own_tab().is_none(),
        "term does not work inside a tab. Run it in another terminal."
    );
    let (origin, (news, mut arriving)) = (client::origin(None)?, mpsc::channel(1));
    let (_, listing) = client::open(Request::Watch).await?;
    tokio::spawn(hub::follow(listing, news.clone()));
    let mut terminal = Borrowed(RawTerminal::open().context("term needs a terminal")?);
    janus_sys::give_short_turns(None);
    let RawTerminal { device, signals, .. } = &mut terminal.0;
    let mut console = Console {
        window: origin.size,
        origin,
        is_zoomed: false,
        tabs: Vec::new(),
        marked: HashSet::new(),
        view_only: HashSet::new(),
        is_linked: true,
        view: None,
        expected: None,
        mode: Mode::Live,
        pager: None,
        commands: Vec::new(),
        note: None,
        aside: format!("{SAVE_TITLE}\x1b[?1049h").into(),
        news,
        is_leaving: false,
    };
    let (mut splitter, mut painter, mut held_until) =
        (Splitter::default(), Painter::default(), None);
    while !console.is_leaving {
        let expiry = console.note.as_ref().and_then(|note| note.expiry);
        tokio::select! {
            biased;
            keys = read_keys(device, splitter.is_holding()) => {
                let Some(keys) = keys else { break };
                splitter.feed(&keys, |key, bytes| console.press(key, bytes));
                console.view.iter_mut().for_each(View::send_keys);
            }
            size = signals.next_size() => {
                let Some(size) = size else { break };
                (console.window, painter) = (size, Painter::default());
                console.fit();
            }
            Some(news) = arriving.recv() => console.hear(news),
            Some(clipboard) = async { console.view.as_mut()?.next().await } => console.saw_output(clipboard),
            () = sleep_until(expiry.unwrap_or_else(Instant::now)), if expiry.is_some() => console.note = None,
            () = sleep_until(held_until.unwrap_or_else(Instant::now)), if held_until.is_some() => {}
        }
        let is_torn = console.view.as_ref().is_some_and(|view| view.screen.is_mid_frame());
        held_until = Some(held_until.unwrap_or(Instant::now() + LONGEST_FRAME))
            .filter(|&until| is_torn && until > Instant::now());
        if held_until.is_none() {
            let output = [std::mem::take(&mut console.aside), painter.paint(&console)?].concat();
            write_all(device, &output).await?;
        }
    }
    if let Some(view) = console.view {
        view.finish().await;
    }
    Ok(())
}

impl Console {
    fn layout(&self) -> Layout {
        Layout::of(self.window, self.is_zoomed)
    }

    fn saw_output(&mut self, clipboard: Vec<u8>) {
        self.aside.extend(clipboard);
        let size = self.layout().pane_size();
        if let Some((pager, view)) = self.pager.as_mut().zip(self.view.as_ref()) {
            pager.take_late_scrollback(&view.screen, size);
        }
    }

    fn selected(&self) -> Option<usize> {
        self.tabs
            .iter()
            .position(|tab| self.view.as_ref().is_some_and(|view| view.label == tab.label))
    }

    fn tab(&self) -> Option<&TabInfo> {
        self.selected().map(|index| &self.tabs[index])
    }

    fn select(&mut self, index: usize) {
        if self.selected() != Some(index) && index < self.tabs.len() {
            self.show(index);
        }
    }

    fn show(&mut self, index: usize) {
        let label = self.tabs[index].label.clone();
        self.marked.remove(&label);
        let (size, is_typing) = (self.layout().pane_size(), !self.view_only.contains(&label));
        let view = if self.is_linked {
            View::open(label, size, is_typing)
        } else {
            View::closed(label, size)
        };
        self.view.replace(view).map(|earlier| tokio::spawn(earlier.finish()));
        self.pager = None;
    }

    fn fit(&mut self) {
        let size = self.layout().pane_size();
        self.view.iter_mut().for_each(|view| view.resize(size));
    }

    fn say(&mut self, text: impl Into<String>) {
        self.note = Some(Note { text: text.into(), expiry: Some(Instant::now() + NOTE_SHOWN) });
    }

    fn copy(&mut self, text: &str) {
        self.aside.extend(format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)).bytes());
        self.say("Copied, if your terminal lets programs set the clipboard.");
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Listing(listing) => self.list(listing.tabs, listing.is_whole),
            News::HubLost => self.is_linked = false,
            News::Reply(Err(error)) => self.present(format!("{error:#}"), true),
            News::Reply(Ok(Reply::Open { label, typing })) => {
                if typing {
                    self.view_only.remove(&label)
                } else {
                    self.view_only.insert(label.clone())
                };
                (self.expected, self.note) = (Some(label), None);
                self.list(Vec::new(), false);
            }
            News::Reply(Ok(Reply::Answering { label, turn })) => self.follow_answer(label, turn),
            News::Answer { turn, text, is_last } => self.extend_answer(turn, &text, is_last),
            News::Reply(Ok(Reply::Completions(Completions { line, lines }))) => {
                if let Mode::Command(prompt) = &mut self.mode {
                    prompt.complete(&line, lines);
                }
            }
            News::Reply(Ok(reply)) => match janus_command::text::reply(reply, false) {
                Ok((text, None)) => self.present(text, false),
                Ok((text, Some(problem))) => self.present(format!("{text}\n{problem}"), true),
                Err(error) => self.present(error.to_string(), true),
            },
        }
    }

    fn present(&mut self, text: String, is_error: bool) {
        let text = text.trim();
        if text.contains('\n') || text.chars().count() >= usize::from(self.window.columns()) {
            (self.note, self.pager) = (None, Some(Pager::of_text(text, self.layout().pane_size())));
        } else {
            let expiry = (!is_error).then(|| Instant::now() + NOTE_SHOWN);
            self.note = (!text.is_empty()).then(|| Note { text: text.into(), expiry });
        }
    }

    fn list(&mut self, tabs: Vec<TabInfo>, is_whole: bool) {
        let place = self.selected();
        for tab in &tabs {
            let Some(index) = self.tabs.iter().position(|known| known.label == tab.label) else {
                continue;
            };
            let (was, is) = (self.tabs[index].status.state, tab.status.state);
            let has_finished = was == State::Working && matches!(is, State::Idle | State::Offline);
            let is_marked_by_hub = tab.unread && !self.tabs[index].unread;
            if Some(index) != place
                && (has_finished || is_marked_by_hub || was != is && is == State::Waiting)
            {
                self.marked.insert(tab.label.clone());
                self.aside.push(b'\x07');
            }
            self.tabs[index].clone_from(tab);
        }
        if is_whole {
            (self.tabs, self.is_linked) = (tabs, true);
            let is_listed = |label: &String| self.tabs.iter().any(|tab| tab.label == *label);
            self.marked.retain(is_listed);
            self.view_only.retain(is_listed);
        }
        let expected = self.tabs.iter().position(|tab| self.expected.as_ref() == Some(&tab.label));
        self.expected.take_if(|_| expected.is_some());
        let has_dropped = is_whole && self.view.as_ref().is_some_and(View::has_ended);
        let neighbour = self.tabs.len().checked_sub(1).map(|last| place.unwrap_or(0).min(last));
        match expected.or(self.selected()).or(neighbour) {
            Some(index) if expected.is_some() => self.show(index),
            Some(index) => {
                // The pager may say where the work of the tab that has just closed went.
                let pager = self.pager.take();
                if has_dropped {
                    self.show(index)
                } else {
                    self.select(index)
                }
                self.pager = pager;
            }
            None => self.view = None,
        }
    }
}
