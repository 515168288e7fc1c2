//! The terminal that a person runs `janus` in.

use std::io;

use janus_protocol::Size;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, OptionalActions, Termios};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Descriptor;

/// `None` without a terminal, and for one that has lost its window.
pub fn terminal_size() -> Option<Size> {
    let size = termios::tcgetwinsize(io::stdin()).ok()?;
    (size.ws_col > 0 && size.ws_row > 0).then(|| Size::new(size.ws_col, size.ws_row))
}

/// Passes every key through until it is dropped.
pub struct RawTerminal {
    pub device: Descriptor,
    pub signals: Signals,
    original: Termios,
}

pub struct Signals {
    resized: Signal,
    terminated: Signal,
    hung_up: Signal,
    interrupted: Signal,
}

impl RawTerminal {
    pub fn open() -> io::Result<Self> {
        // Opened anew, since the shell shares standard input and would find it non-blocking.
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = termios::ttyname(io::stdin(), Vec::new())
            .and_then(|name| rustix::fs::open(name, flags, Mode::empty()))
            .or_else(|_| rustix::fs::open("/dev/tty", flags, Mode::empty()))?;
        let signals = Signals {
            resized: signal(SignalKind::window_change())?,
            terminated: signal(SignalKind::terminate())?,
            hung_up: signal(SignalKind::hangup())?,
            interrupted: signal(SignalKind::interrupt())?,
        };
        let original = termios::tcgetattr(&device)?;
        let mut raw = original.clone();
        raw.make_raw();
        let device = Descriptor::new(device)?;
        termios::tcsetattr(device.fd(), OptionalActions::Now, &raw)?;
        Ok(Self { device, signals, original })
    }

    /// Writes without a runtime's help, so that it works while a panic unwinds.
    pub fn say_last(&self, bytes: &[u8]) {
        let _ = rustix::io::ioctl_fionbio(self.device.fd(), false);
        let file = self.device.fd().try_clone_to_owned().map(std::fs::File::from);
        let _ = file.and_then(|mut file| io::Write::write_all(&mut file, bytes));
    }
}

impl Signals {
    /// The window's next size, or `None` when the program is told to end.
    pub async fn next_size(&mut self) -> Option<Size> {
        loop {
            tokio::select! {
                _ = self.resized.recv() => if let Some(size) = terminal_size() {
                    return Some(size);
                },
                _ = self.terminated.recv() => return None,
                _ = self.hung_up.recv() => return None,
                _ = self.interrupted.recv() => return None,
            }
        }
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        let _ = termios::tcsetattr(self.device.fd(), OptionalActions::Now, &self.original);
    }
}
