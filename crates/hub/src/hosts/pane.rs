//! A screen that the hub holds itself: ssh's sign-in, a message, or a tab's last picture.
//! Nothing shown in one is ever recorded.

use std::sync::{Arc, Mutex};

use janus_protocol::link::Picture;
use janus_protocol::{Size, plain_line};
use janus_screen::Screen;
use janus_sys::locked;
use tokio::sync::{mpsc, watch};

const SCROLLBACK_LINES: usize = 10_000;
const KEY_BURSTS: usize = 64;

pub struct Pane {
    screen: Mutex<Screen>,
    version: watch::Sender<u64>,
    keyboard: Mutex<Option<mpsc::Sender<Vec<u8>>>>,
}

impl Pane {
    pub fn new(size: Size) -> Arc<Self> {
        Arc::new(Self {
            screen: Mutex::new(Screen::new(size, SCROLLBACK_LINES)),
            version: watch::Sender::new(0),
            keyboard: Mutex::new(None),
        })
    }

    pub fn saying(message: &str) -> Arc<Self> {
        let pane = Self::new(Size::default());
        pane.say(message);
        pane
    }

    pub fn of(picture: Option<&Picture>) -> Arc<Self> {
        let pane = Self::new(picture.map(|picture| picture.size).unwrap_or_default());
        picture.iter().for_each(|picture| pane.show(picture.sequences.as_bytes()));
        pane
    }

    pub fn say(&self, message: &str) {
        message.lines().for_each(|line| self.show(format!("{}\r\n", plain_line(line)).as_bytes()));
    }

    pub fn show(&self, output: &[u8]) {
        locked(&self.screen).feed(output);
        self.version.send_modify(|version| *version += 1);
    }

    pub fn read<T>(&self, read: impl FnOnce(&Screen) -> T) -> T {
        read(&locked(&self.screen))
    }

    /// Long lines, such as a host key's fingerprint, then wrap instead of being cut off.
    pub fn fit(&self, size: Size) {
        locked(&self.screen).resize(size);
        self.version.send_modify(|version| *version += 1);
    }

    pub fn is_in_a_line(&self) -> bool {
        self.read(|screen| !screen.row(screen.cursor().row).text().is_empty())
    }

    pub fn changes(&self) -> watch::Receiver<u64> {
        self.version.subscribe()
    }

    pub async fn text(&self, history: bool, newer_than: Option<u64>) -> (String, u64) {
        let version = self
            .changes()
            .wait_for(|version| Some(*version) != newer_than)
            .await
            .map_or(0, |version| *version);
        (self.read(if history { Screen::text_with_history } else { Screen::text }), version)
    }

    /// Keys go to the receiver for as long as it lives, and nowhere before or after.
    pub fn take_keys(&self) -> mpsc::Receiver<Vec<u8>> {
        let (keyboard, keys) = mpsc::channel(KEY_BURSTS);
        *locked(&self.keyboard) = Some(keyboard);
        keys
    }

    /// Returns whether anything listens.
    pub fn press(&self, keys: Vec<u8>) -> bool {
        locked(&self.keyboard).as_ref().is_some_and(|keyboard| keyboard.try_send(keys).is_ok())
    }

    pub fn press_named(&self, names: &[String]) -> bool {
        self.press(self.read(|screen| {
            names.iter().flat_map(|name| janus_harness::keys::encode(name, screen)).collect()
        }))
    }
}
