//! Pseudo-terminals.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::process::Stdio;

use janus_protocol::Size;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, Winsize};
use tokio::process::{Child, Command};

use super::Descriptor;
use crate::keeper::{Handle, Keepable};
use crate::{Discipline, Spawn};

/// Janus's end of a terminal.
pub struct Pty {
    master: Descriptor,
    tty_name: CString,
}

/// The program's end.
pub struct Tty(pub(crate) OwnedFd);

impl Pty {
    pub fn open(size: Size) -> io::Result<(Self, Tty)> {
        super::ensure_spare_files()?;
        #[cfg(target_os = "linux")]
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        #[cfg(not(target_os = "linux"))]
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
        let master = pty::openpt(flags)?;
        #[cfg(not(target_os = "linux"))]
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let tty_name = pty::ptsname(&master, Vec::new())?;
        let tty = open_tty(&tty_name)?;
        // Without this, Backspace in a plain line takes one byte off a character.
        let mut modes = termios::tcgetattr(&tty)?;
        modes.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&tty, OptionalActions::Now, &modes)?;
        let pty = Self { master: Descriptor::new(master)?, tty_name };
        pty.resize(size)?;
        Ok((pty, Tty(tty)))
    }

    /// Has the caller's runtime watch for output. If that fails, the last one goes on doing so.
    pub fn move_to_this_runtime(&mut self) {
        if let Ok(moved) = self.fd().try_clone_to_owned().and_then(Descriptor::new) {
            self.master = moved;
        }
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        let size =
            Winsize { ws_row: size.rows(), ws_col: size.columns(), ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(self.fd(), size)?)
    }

    /// The process whose terminal this is, where the system says.
    pub fn leader(&self) -> Option<u32> {
        termios::tcgetsid(self.fd()).ok().map(|pid| pid.as_raw_pid() as u32)
    }

    /// Whether a job that `leader` started has the terminal.
    pub fn has_foreground_job(&self, leader: u32) -> bool {
        self.foreground_job(leader).is_some()
    }

    /// Returns the first process of that job.
    pub fn foreground_job(&self, leader: u32) -> Option<u32> {
        Some(termios::tcgetpgrp(self.fd()).ok()?.as_raw_pid() as u32).filter(|&job| job != leader)
    }

    pub fn discipline(&self) -> Discipline {
        termios::tcgetattr(self.fd()).map_or(Discipline::default(), |modes| Discipline {
            by_line: modes.local_modes.contains(LocalModes::ICANON),
            echoes: modes.local_modes.contains(LocalModes::ECHO),
            is_like_readline: !modes.local_modes.intersects(LocalModes::ICANON | LocalModes::ECHO)
                && modes.local_modes.contains(LocalModes::ISIG)
                && !modes.input_modes.contains(InputModes::ICRNL),
        })
    }

    /// Whether the program could read something now. Unlike FIONREAD, a poll also counts bytes
    /// that are still on their way through the kernel.
    pub fn has_unread_input(&self) -> bool {
        open_tty(&self.tty_name).is_ok_and(|tty| {
            let mut polled = [PollFd::new(&tty, PollFlags::IN)];
            rustix::event::poll(&mut polled, Some(&Timespec::default())).is_ok()
                && polled[0].revents().contains(PollFlags::IN)
        })
    }
}

impl Deref for Pty {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        &self.master
    }
}

fn open_tty(name: &CString) -> io::Result<OwnedFd> {
    Ok(rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?)
}

impl Tty {
    /// By which another process can open it.
    pub fn name(&self) -> io::Result<String> {
        Ok(termios::ttyname(&self.0, Vec::new())?.to_string_lossy().into())
    }

    pub fn named(name: &str) -> io::Result<Self> {
        open_tty(&CString::new(name)?).map(Self)
    }

    pub(crate) fn spawn(self, mut command: Command, spawn: &Spawn) -> io::Result<Child> {
        self.attach(&mut command, spawn.takes_terminal())?;
        if spawn.is_piped {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        }
        spawn.processes.spawn(&mut command)
    }

    /// With `takes_terminal`, this also becomes the controlling terminal.
    pub(crate) fn attach(self, command: &mut Command, takes_terminal: bool) -> io::Result<()> {
        command.stdin(self.0.try_clone()?).stdout(self.0.try_clone()?).stderr(self.0);
        if takes_terminal {
            // SAFETY: the closure makes one system call, on the standard error set above.
            unsafe {
                command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stderr())?));
            }
        }
        Ok(())
    }
}

impl Keepable for Pty {
    fn share(&self) -> io::Result<Handle> {
        self.fd().try_clone_to_owned()
    }

    fn from_handle(master: Handle) -> io::Result<Self> {
        let tty_name = pty::ptsname(&master, Vec::new())?;
        Ok(Self { master: Descriptor::new(master)?, tty_name })
    }
}
