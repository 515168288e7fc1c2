//! What each key does.

use janus_protocol::client::{Choice, Complete, Request};
use janus_protocol::{OpenPort, State};

use super::{Console, Mode, Pager, Prompt};
use crate::input::Key;

const HELP: &str = "\
Ctrl+] and then:

  Up Down 1-9  Switch tabs
  j            Jump to the next tab that waits
  a            Read the whole of its request
  y  x         Allow, or deny, its request
  i            Interrupt its turn
  s  w         Sleep, or wake
  r            Reconnect to its machine now
  n            A new tab like this one, beside it
  m  f         Move it to a machine, or fork it
  p            Push your branch into its workspace
  k  u         Close it after asking, or reopen one
  v            View only, or typing
  z            Zoom: hide or show the list
  c            Copy the screen
  PgUp  /      Scroll back, or search
  o            Open it in the dashboard
  b            Open what it serves in the browser
  g            Grant the port that it was refused
  :            Type a command; Tab completes
  d            Leave; the tabs keep running
  Ctrl+]       Type Ctrl+]

PgUp and the wheel scroll back, and a drag copies,
unless the program uses them itself.";

impl Console {
    pub(super) fn press(&mut self, key: Key, bytes: &[u8]) {
        match key {
            _ if self.is_leaving => return,
            Key::Mouse(mouse) => return self.point(mouse),
            Key::Incidental if self.pager.is_none() => {
                return self.view.iter_mut().for_each(|view| view.press(bytes));
            }
            Key::Incidental => return,
            _ => self.note = None,
        }
        match (std::mem::replace(&mut self.mode, Mode::Live), key) {
            (Mode::Armed, Key::Prefix) | (Mode::Armed, Key::PasteMark) => self.pass(key, bytes),
            (Mode::Armed, _) => self.obey(key),
            (_, Key::Prefix) => self.mode = Mode::Armed,
            (Mode::Closing { label }, Key::Char('y')) => self.ask(Request::Close { label }),
            (Mode::Closing { .. }, _) | (Mode::Command(_), Key::Escape | Key::Control('c')) => {}
            (Mode::Command(prompt), Key::Enter) if prompt.text.trim().is_empty() => {}
            (Mode::Command(prompt), Key::Enter) => {
                self.commands.push(prompt.text.clone());
                self.say("Running…");
                self.run_line(prompt.text);
            }
            (Mode::Command(mut prompt), _) => {
                if key == Key::Tab {
                    self.ask(Complete { line: prompt.text.clone() }.into());
                }
                prompt.press(key, bytes, &self.commands);
                self.mode = Mode::Command(prompt);
            }
            (Mode::Live, _) => self.pass(key, bytes),
        }
    }

    fn pass(&mut self, key: Key, bytes: &[u8]) {
        if key == Key::Control('c') {
            self.cancel_answer();
        }
        if let Some(pager) = &mut self.pager {
            let stays = pager.press(key, bytes);
            self.pager.take_if(|_| !stays);
        } else if !self.is_linked && key == Key::Enter {
            self.run_line("reconnect".into());
        } else if let Some(view) = &mut self.view {
            match key {
                Key::PageUp if !view.screen.is_alternate() || !view.is_typing => {
                    self.scroll_back(key)
                }
                Key::PasteMark if !view.screen.wants_bracketed_paste() => {}
                _ if !view.is_typing => self.say("View only. Ctrl+] v switches to typing."),
                _ => view.press(bytes),
            }
        }
    }

    fn scroll_back(&mut self, key: Key) {
        if let Some(pager) = self.open_pager() {
            pager.press(key, &[]);
        }
    }

    pub(super) fn open_pager(&mut self) -> Option<&mut Pager> {
        let (size, view) = (self.layout().pane_size(), &self.view);
        self.pager =
            self.pager.take().or_else(|| Some(Pager::of_screen(&view.as_ref()?.screen, size)));
        self.pager.as_mut()
    }

    fn obey(&mut self, key: Key) {
        let (count, place) = (self.tabs.len(), self.selected().unwrap_or(0));
        match key {
            Key::Char('d') => self.is_leaving = true,
            Key::Char('?') => self.pager = Some(Pager::of_text(HELP, self.layout().pane_size())),
            Key::Char(':') => self.mode = Mode::Command(Prompt::default()),
            Key::Char('u') => self.mode = Mode::Command(Prompt::starting("reopen ".into())),
            Key::Char('o') => self.open_dashboard(),
            Key::Char('z') => {
                (self.is_zoomed, self.pager) = (!self.is_zoomed, None);
                self.fit();
            }
            Key::Escape => {}
            _ if count == 0 => {
                self.say("There is no tab. Ctrl+] : then `harness claude` opens one.")
            }
            Key::Up | Key::Left => self.select((place + count - 1) % count),
            Key::Down | Key::Right => self.select((place + 1) % count),
            Key::Char(digit @ '0'..='9') => self.select((digit as usize - '0' as usize + 9) % 10),
            Key::Char('j') => {
                let mut after = (1..=count).map(|step| (place + step) % count);
                match after.find(|&index| self.tabs[index].status.state == State::Waiting) {
                    Some(index) => self.select(index),
                    None => self.say("No tab is waiting."),
                }
            }
            Key::PageUp | Key::Char('/') => self.scroll_back(key),
            _ => self.act_on(place, key),
        }
    }

    fn act_on(&mut self, place: usize, key: Key) {
        let tab = &self.tabs[place];
        let label = tab.label.clone();
        match key {
            Key::Char(letter @ ('y' | 'x')) => match &tab.status.request {
                Some(open) => {
                    let choice = if letter == 'y' { Choice::Allow } else { Choice::Deny };
                    // While a request is being read, an answer is for that one and no later one.
                    let read = self.pager.take_if(|pager| pager.request.is_some());
                    let read = read.and_then(|pager| pager.request);
                    self.ask(Request::Answer { label, choice, dialog: read.or(Some(open.id)) });
                }
                None => self.say(format!("{label} has no open request.")),
            },
            Key::Char('a') => match &tab.status.request {
                Some(open) => {
                    let text = janus_command::text::request_lines(open).join("\n");
                    let pager = Pager::of_text(&text, self.layout().pane_size());
                    self.pager.insert(pager).request = Some(open.id);
                }
                None => self.say(format!("{label} has no open request.")),
            },
            Key::Char('i') => self.ask(Request::Interrupt { label }),
            Key::Char('s') => self.run_line(format!("sleep {label}")),
            Key::Char('w') => self.run_line(format!("wake {label}")),
            Key::Char('r') => match tab.address.clone() {
                Some(address) => {
                    let environment = self.origin.environment.clone();
                    self.ask(Request::Reconnect { address: Some(address), environment });
                }
                None => self.say(format!("{label} is on this machine.")),
            },
            Key::Char('n') => self.ask(Request::Duplicate { label, origin: self.launch_origin() }),
            Key::Char('m') => self.mode = Mode::Command(Prompt::starting(format!("move {label} "))),
            Key::Char('f') => self.mode = Mode::Command(Prompt::starting(format!("fork {label} "))),
            Key::Char('p') => self.run_line(format!("push {label}")),
            Key::Char('b') => match &tab.status.ports[..] {
                [OpenPort { url: Some(link), .. }] => self.open_link(link.clone()),
                [] => self.say(format!("{label} listens on no port.")),
                _ => self.run_line(format!("ports {label}")),
            },
            Key::Char('g') => {
                let port = tab.status.refused.last().map(ToString::to_string).unwrap_or_default();
                self.mode = Mode::Command(Prompt::starting(format!("grant {label} port {port}")));
            }
            Key::Char('k') => self.mode = Mode::Closing { label },
            Key::Char('v') => {
                if !self.view_only.remove(&label) {
                    self.view_only.insert(label);
                }
                self.show(place);
            }
            Key::Char('c') => {
                let text = self.view.iter().map(|view| view.screen.text()).collect::<String>();
                self.copy(&text);
            }
            _ => self.say("That key does nothing here. Ctrl+] ? lists them."),
        }
    }
}
