//! `janus term`: a list of the tabs, and the screens of one to four of them.

mod answer;
mod draw;
mod hub;
mod keys;
mod layout;
mod mouse;
mod notices;
mod pager;
mod panes;
mod picker;
mod prompt;
mod roster;
mod splits;
mod tabs;
mod transcript;
mod view;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use janus_client as client;
use janus_protocol::Size;
use janus_protocol::client::{Completions, Origin, Reply, Request};
use janus_screen::RESTORE_DEFAULTS;
use janus_sys::{RawTerminal, write_all};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout};
use unicode_width::UnicodeWidthStr;

use crate::input::Splitter;
use crate::{RESTORE_TITLE, SAVE_TITLE, read_keys};
use draw::Painter;
use hub::{News, Presence};
use layout::{ListPlace, size_of};
use mouse::Drag;
use pager::Pager;
use panes::{Output, Panes};
use picker::Picker;
use prompt::Prompt;
use tabs::Tabs;
use view::View;

/// Output in a pane without the focus is drawn at most this often.
const WATCHED_FRAME: Duration = Duration::from_millis(33);
const NOTE_SHOWN: Duration = Duration::from_secs(3);
/// How long the hub may take over the console's last request.
const LAST_REQUEST: Duration = Duration::from_millis(250);

enum Mode {
    Live,
    /// Ctrl+] has been pressed.
    Armed,
    /// A missing label stands for the tab whose id is `current`, even if that closes meanwhile.
    Command {
        prompt: Prompt,
        current: Option<String>,
    },
    Closing {
        id: String,
    },
    Picking(Picker),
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
    list_place: ListPlace,
    is_zoomed: bool,
    /// The wheel has turned the list to the page that has this place.
    list_anchor: Option<usize>,
    tabs: Tabs,
    panes: Panes,
    /// A tab to show as soon as it is listed, and whether to type in it.
    expected: Option<(String, bool)>,
    mode: Mode,
    drag: Option<Drag>,
    /// This text covers all the panes: the keys, a request or a command's result.
    sheet: Option<Pager>,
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
    let mut console = Console::new(origin, news);
    let (mut splitter, mut painter) = (Splitter::default(), Painter::default());
    let (mut presence, mut painted, mut put_off) = (Presence::default(), Instant::now(), None);
    while !console.is_leaving {
        let alarm = console.deadlines().chain(put_off).min();
        tokio::select! {
            biased;
            keys = read_keys(device, splitter.is_holding()) => {
                let Some(keys) = keys else { break };
                splitter.feed(&keys, |key, bytes| console.press(key, bytes));
                console.panes.views.iter_mut().for_each(View::send_keys);
            }
            size = signals.next_size() => {
                let Some(size) = size else { break };
                (console.window, painter) = (size, Painter::default());
                console.settle();
            }
            Some(news) = arriving.recv() => console.hear(news),
            () = sleep_until(alarm.unwrap_or(painted)), if alarm.is_some() => console.expire(),
            output = console.panes.next_output() => match output {
                Output::Focused(clipboard) => console.aside.extend(clipboard),
                Output::Watched if painted.elapsed() < WATCHED_FRAME => {
                    put_off = Some(painted + WATCHED_FRAME);
                    continue;
                }
                Output::Watched => {}
            },
        }
        presence.move_to(console.tab().filter(|_| console.tabs.is_current).map(|tab| &*tab.id));
        let output = [std::mem::take(&mut console.aside), painter.paint(&console)?].concat();
        write_all(device, &output).await?;
        (painted, put_off) = (Instant::now(), None);
    }
    if let Some(request) = console.notice_shown() {
        let _ = timeout(LAST_REQUEST, client::ask(request)).await;
    }
    for view in console.panes.views {
        view.finish().await;
    }
    Ok(())
}

impl Console {
    fn new(origin: Origin, news: mpsc::Sender<News>) -> Self {
        Self {
            window: origin.size,
            origin,
            list_place: ListPlace::Left,
            is_zoomed: false,
            list_anchor: None,
            tabs: Tabs::default(),
            panes: Panes::default(),
            expected: None,
            mode: Mode::Live,
            drag: None,
            sheet: None,
            commands: Vec::new(),
            note: None,
            aside: format!("{SAVE_TITLE}\x1b[?1049h").into(),
            news,
            is_leaving: false,
        }
    }

    /// Returns the times at which the picture changes by itself. An idle console has none.
    fn deadlines(&self) -> impl Iterator<Item = Instant> {
        let held = self.panes.views.iter().filter_map(|view| view.held_until);
        held.chain(self.note.as_ref().and_then(|note| note.expiry)).chain(self.tabs.limits_expiry)
    }

    fn expire(&mut self) {
        let now = Instant::now();
        self.note.take_if(|note| note.expiry.is_some_and(|expiry| expiry <= now));
        for view in &mut self.panes.views {
            view.held_until.take_if(|until| *until <= now);
        }
        if self.tabs.limits_expiry.is_some_and(|expiry| expiry <= now) {
            self.tabs.word_limits();
        }
    }

    /// Returns the pager that gets the keys.
    fn pager(&self) -> Option<&Pager> {
        self.sheet.as_ref().or_else(|| self.panes.focused()?.scrollback.as_ref())
    }

    fn open_sheet(&mut self, text: &str) -> &mut Pager {
        let sheet = Pager::of_text(text, size_of(self.layout().stage));
        self.note = None;
        self.sheet.insert(sheet)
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
            News::Listing(listing) => self.take_listing(listing),
            News::HubLost => self.tabs.is_current = false,
            News::Transcript { id, wanted, text } => self.show_transcript(&id, wanted, text),
            News::Reply(Err(error)) => self.present(format!("{error:#}"), true),
            News::Reply(Ok(Reply::Open { label, typing })) => {
                (self.expected, self.note) = (Some((label, typing)), None);
                self.show_expected();
            }
            News::Reply(Ok(Reply::Answering { label, turn })) => self.follow_answer(label, turn),
            News::Answer { turn, text, is_last } => self.extend_answer(turn, &text, is_last),
            News::Reply(Ok(Reply::Completions(Completions { line, lines }))) => {
                if let Mode::Command { prompt, .. } = &mut self.mode {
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
        if text.contains('\n') || text.width() >= usize::from(self.window.columns()) {
            self.open_sheet(text);
        } else {
            let expiry = (!is_error).then(|| Instant::now() + NOTE_SHOWN);
            self.note = (!text.is_empty()).then(|| Note { text: text.into(), expiry });
        }
    }
}
