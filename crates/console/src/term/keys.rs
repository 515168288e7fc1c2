//! What each key does.

use janus_protocol::client::{Choice, Complete, Request, TabInfo};
use janus_protocol::{OpenPort, State};

use super::layout::{ListPlace, size_of};
use super::pager::Reaction;
use super::prompt::may_be_kept;
use super::splits::Axis;
use super::tabs::is_waiting;
use super::{Console, Mode, Prompt};
use crate::input::Key;

const GROWTH_PERCENT: i32 = 5;
const HUB_AWAY: &str = "The hub is away. Enter starts it.";
/// No line is wider than a phone's 48 columns.
const HELP: &str = "\
Ctrl+] and then:

  Up Down 1-9  Switch tabs
  t            Find a tab, and see them all
  j            Jump to the next tab that waits
  a            Read the whole of its request
  y  x         Allow, or deny, its request
  i            Interrupt its turn
  PgUp  /      Scroll back, or search
  :            Type a command; Tab completes
  d            Leave; the tabs keep running

Panes
  |  -         Watch a tab beside, or below
  Tab          Go to the next pane
  <  >  [  ]   Narrower, wider, lower, taller
  q            Close the pane; its tab runs on
  l            Put the list on top, or left
  z            Zoom: hide or show the list
  v            View only, or typing

This tab
  e  E         Read its notices, or dismiss them
  s  w         Sleep, or wake
  r            Reconnect to its machine now
  n            A new tab like this one
  m  f         Move it to a machine, or fork it
  p            Push your branch to its workspace
  k  u         Close it, or reopen one
  c            Copy the screen
  o            Open it in the dashboard
  b            Open what it serves
  g            Grant a port that it was refused
  Ctrl+]       Type Ctrl+]

Marks
  ● working    ◆ waiting    ○ idle
  ✓ finished   ✗ failed     □ offline
  ◌ starting, or out of reach
  ◇ out of reach, and it was waiting
  · asleep     * news       ! a warning

A right click on a tab watches it in a new pane.
PgUp and the wheel scroll back, and a drag
copies, unless the program uses them itself.";

impl Console {
    pub(super) fn press(&mut self, key: Key, bytes: &[u8]) {
        match key {
            _ if self.is_leaving => return,
            Key::Mouse(mouse) => return self.point(mouse),
            Key::Incidental if self.pager().is_some() => return,
            Key::Incidental => {
                if let Some(view) = self.panes.focused_mut() {
                    view.press(bytes);
                }
                return;
            }
            _ => self.note = None,
        }
        match (std::mem::replace(&mut self.mode, Mode::Live), key) {
            (Mode::Armed, Key::Prefix | Key::PasteMark) => self.pass(key, bytes),
            (Mode::Armed, _) => self.obey(key),
            (_, Key::Prefix) => self.mode = Mode::Armed,
            (Mode::Picking(picker), _) => self.press_in_picker(picker, key, bytes),
            (Mode::Closing { id }, Key::Char('y')) => self.ask(Request::Close { label: id }),
            (Mode::Closing { .. }, _) => {}
            (Mode::Command { .. }, Key::Escape | Key::Control('c')) => {}
            (Mode::Command { prompt, .. }, Key::Enter) if prompt.text.trim().is_empty() => {}
            (Mode::Command { prompt, current }, Key::Enter) => {
                if may_be_kept(&prompt.text) {
                    self.commands.push(prompt.text.clone());
                }
                self.say("Running…");
                self.run_line(prompt.text, current);
            }
            (Mode::Command { mut prompt, current }, _) => {
                if key == Key::Tab {
                    self.ask(Complete { line: prompt.text.clone() }.into());
                }
                prompt.press(key, bytes, &self.commands);
                self.mode = Mode::Command { prompt, current };
            }
            (Mode::Live, _) => self.pass(key, bytes),
        }
    }

    fn pass(&mut self, key: Key, bytes: &[u8]) {
        if key == Key::Control('c') {
            self.cancel_answer();
        }
        // A sheet hides the program, in which a stray letter could answer a request unseen.
        if let Some(sheet) = &mut self.sheet {
            if sheet.press(key, bytes) == Reaction::Closes {
                self.sheet = None;
            }
            return;
        }
        if let Some(view) = self.panes.focused_mut()
            && let Some(pager) = &mut view.scrollback
        {
            pager.has_letter_keys |= !view.is_typing;
            match pager.press(key, bytes) {
                Reaction::Stays => return,
                Reaction::Closes => return view.scrollback = None,
                Reaction::RunsOut => {
                    let wanted = pager.wanted().into();
                    return self.search_transcript(wanted);
                }
                Reaction::Declines => view.scrollback = None,
            }
        }
        self.type_in(key, bytes);
    }

    fn type_in(&mut self, key: Key, bytes: &[u8]) {
        let size = size_of(self.layout().screen_of(self.panes.focus));
        let is_linked = self.tabs.is_current;
        match (self.panes.focused_mut(), key) {
            (Some(view), Key::PageUp) if !view.screen.is_alternate() || !view.is_typing => {
                view.scroll_back(size).press(key, &[]);
            }
            (_, Key::Enter) if !is_linked => self.run_line("reconnect".into(), None),
            _ if !is_linked => {}
            (None, _) => {}
            (Some(view), Key::PasteMark) if !view.screen.wants_bracketed_paste() => {}
            (Some(view), _) if view.is_typing => view.press(bytes),
            (Some(_), _) => self.say("View only. Ctrl+] v switches to typing."),
        }
    }

    /// Whoever comes this way means to read, so letters such as `q` and `n` work the pager.
    fn read_back(&mut self, key: Key) {
        let size = size_of(self.layout().screen_of(self.panes.focus));
        let view = self.panes.focused_mut();
        if let Some(pager) = self.sheet.as_mut().or_else(|| Some(view?.scroll_back(size))) {
            pager.has_letter_keys = true;
            pager.search = None;
            pager.press(key, &[]);
        }
    }

    fn begin_command(&mut self, start: String) {
        let current = self.tab().map(|tab| tab.id.clone());
        self.mode = Mode::Command { prompt: Prompt::starting(start), current };
    }

    fn obey(&mut self, key: Key) {
        let (count, place) = (self.tabs.all.len(), self.selected().unwrap_or(0));
        let focus = self.panes.focus;
        match key {
            Key::Char('d') => self.is_leaving = true,
            Key::Char('?') => _ = self.open_sheet(HELP),
            Key::Char(':') => self.begin_command(String::new()),
            Key::Char('u') => self.begin_command("reopen ".into()),
            Key::Char('o') => self.open_dashboard(),
            Key::Char('z') => {
                self.is_zoomed = !self.is_zoomed;
                self.settle();
            }
            Key::Char('l') => {
                let is_left = self.list_place == ListPlace::Left;
                self.list_place = if is_left { ListPlace::Top(0) } else { ListPlace::Left };
                self.is_zoomed = false;
                self.settle();
            }
            Key::Escape => {}
            _ if count == 0 => {
                self.say("There is no tab. Ctrl+] : then `harness claude` opens one.")
            }
            Key::Up | Key::Left => self.select((place + count - 1) % count),
            Key::Down | Key::Right => self.select((place + 1) % count),
            Key::Char(digit @ '0'..='9') => self.select((digit as usize - '0' as usize + 9) % 10),
            Key::Char('t' | ' ') => self.open_picker(),
            Key::Char('j') => self.jump_from(place),
            Key::Char('|' | '\\' | '%') => self.split(None, Some(Axis::Beside)),
            Key::Char('-' | '"') => self.split(None, Some(Axis::Below)),
            Key::Tab => self.focus((focus + 1) % self.panes.views.len()),
            Key::Char('q') => self.close_pane(focus),
            Key::Char('<') => self.grow_pane(Axis::Beside, -GROWTH_PERCENT),
            Key::Char('>') => self.grow_pane(Axis::Beside, GROWTH_PERCENT),
            Key::Char('[') => self.grow_pane(Axis::Below, -GROWTH_PERCENT),
            Key::Char(']') => self.grow_pane(Axis::Below, GROWTH_PERCENT),
            Key::PageUp | Key::Char('/') => self.read_back(key),
            _ => self.act_on(&self.tabs.all[place].clone(), key),
        }
    }

    fn jump_from(&mut self, place: usize) {
        let tabs = &self.tabs.all;
        let mut after = (1..=tabs.len()).map(|step| (place + step) % tabs.len());
        let is_out_of_reach = |tab: &TabInfo| tab.status.state == State::Reconnecting;
        match after.find(|&index| is_waiting(&tabs[index])) {
            _ if !self.tabs.is_current => self.say(HUB_AWAY),
            Some(index) => self.select(index),
            None if tabs.iter().any(is_out_of_reach) => {
                self.say("None is known to wait, but some are out of reach.");
            }
            None => self.say("No tab is waiting."),
        }
    }

    fn act_on(&mut self, tab: &TabInfo, key: Key) {
        let (id, label) = (tab.id.clone(), &tab.label);
        match key {
            Key::Char(letter @ ('a' | 'y' | 'x')) => self.act_on_request(tab, letter),
            Key::Char('i') => self.ask(Request::Interrupt { label: id }),
            Key::Char('s') => self.run_line("sleep".into(), Some(id)),
            Key::Char('w') => self.run_line("wake".into(), Some(id)),
            Key::Char('r') => match tab.address.clone() {
                Some(address) => {
                    let environment = self.origin.environment.clone();
                    self.ask(Request::Reconnect { address: Some(address), environment });
                }
                None => self.say(format!("{label} is on this machine.")),
            },
            Key::Char('n') => {
                self.ask(Request::Duplicate { label: id, origin: self.launch_origin() })
            }
            Key::Char('m') => self.begin_command(format!("move {label} ")),
            Key::Char('f') => self.begin_command(format!("fork {label} ")),
            Key::Char('p') => self.ask(Request::Push { label: id, reference: None }),
            Key::Char('b') => match &tab.status.ports[..] {
                [OpenPort { url: Some(link), .. }] => self.open_link(link.clone()),
                [] => self.say(format!("{label} listens on no port.")),
                _ => self.ask(Request::ListPorts { label: Some(id) }),
            },
            Key::Char('g') => {
                let port = tab.status.refused.last().map(ToString::to_string).unwrap_or_default();
                self.begin_command(format!("grant {label} port {port}"));
            }
            Key::Char('e') => self.read_notices(tab),
            Key::Char('E') => {
                self.sheet = None;
                self.ask(Request::Dismiss { label: id, notice: None });
            }
            Key::Char('k') => self.mode = Mode::Closing { id },
            Key::Char('v') => {
                if !self.tabs.view_only.remove(&id) {
                    self.tabs.view_only.insert(id);
                }
                self.sheet = None;
                self.settle();
            }
            Key::Char('c') => {
                let text = self.panes.focused().map(|view| view.screen.text());
                self.copy(&text.unwrap_or_default());
            }
            _ => self.say("That key does nothing here. Ctrl+] ? lists them."),
        }
    }

    fn act_on_request(&mut self, tab: &TabInfo, letter: char) {
        let open = match &tab.status.request {
            _ if !self.tabs.is_current => return self.say(HUB_AWAY),
            Some(open) => open,
            None if tab.status.state == State::Reconnecting => {
                return self.say(format!("{} is out of reach. Ctrl+] r tries now.", tab.label));
            }
            None if is_waiting(tab) => return self.say("Type the answer in its terminal."),
            None => return self.say(format!("{} has no open request.", tab.label)),
        };
        if letter == 'a' {
            let text = janus_command::text::request_lines(open).join("\n");
            self.open_sheet(&text).request = Some((tab.id.clone(), open.id));
            return;
        }
        // While a request is being read, an answer is for that one and no later one.
        let read = self.sheet.take_if(|sheet| sheet.request.is_some()).and_then(|it| it.request);
        let (label, dialog) = read.unwrap_or((tab.id.clone(), open.id));
        let choice = if letter == 'y' { Choice::Allow } else { Choice::Deny };
        self.ask(Request::Answer { label, choice, dialog: Some(dialog) });
    }
}
