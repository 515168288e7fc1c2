//! A person's terminal that only looks for bytes, so that it adds no delay of its own.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::time::{Duration, Instant};

use janus_testkit::{DEADLINE, Machine};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

pub struct Terminal {
    master: File,
    child: Child,
}

impl Terminal {
    pub fn open(machine: &Machine, words: &[impl AsRef<str>]) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = pty::openpt(flags).unwrap();
        pty::unlockpt(&master).unwrap();
        tcsetwinsize(&master, Winsize { ws_col: 120, ws_row: 40, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let tty = || pty::ioctl_tiocgptpeer(&master, flags).unwrap();
        let mut command = machine.command("setsid");
        command.arg("--ctty").args(words.iter().map(AsRef::as_ref)).env("TERM", "xterm-256color");
        let child = command.stdin(tty()).stdout(tty()).stderr(tty()).spawn().unwrap();
        Self { master: master.into(), child }
    }

    /// Milliseconds from typing the keys until the text has come.
    pub fn time(&mut self, keys: &str, text: &str) -> f64 {
        let (start, mut seen, mut buffer) = (Instant::now(), Vec::new(), [0; 1 << 16]);
        self.master.write_all(keys.as_bytes()).unwrap();
        while !String::from_utf8_lossy(&seen).contains(text) {
            seen.drain(..seen.len().saturating_sub(text.len()));
            let patience = DEADLINE.saturating_sub(start.elapsed()).try_into().unwrap();
            assert_eq!(
                poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&patience)),
                Ok(1),
                "{text:?} never came"
            );
            let length = self.master.read(&mut buffer).unwrap();
            seen.extend(&buffer[..length]);
        }
        crate::milliseconds_since(start)
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Returns `None` if nothing comes by then.
    pub fn read_until(&mut self, deadline: Instant) -> Option<Vec<u8>> {
        let patience = deadline.checked_duration_since(Instant::now())?.try_into().unwrap();
        poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&patience))
            .ok()
            .filter(|&ready| ready == 1)?;
        let mut buffer = [0; 1 << 16];
        let length = self.master.read(&mut buffer).unwrap();
        Some(buffer[..length].into())
    }

    pub fn watch_for(&mut self, milliseconds: f64) {
        let deadline = Instant::now() + Duration::from_secs_f64(milliseconds / 1e3);
        while self.read_until(deadline).is_some() {}
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
