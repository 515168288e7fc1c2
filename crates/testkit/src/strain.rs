//! Hard conditions for an agent CLI: a phone's width, and a machine with no time to spare.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::sleep;
use std::time::Duration;

use crate::processes::{self, Signal};
use crate::{Machine, Window};

const PHONE: (u16, u16) = (40, 28);
/// The programs run for one part of the time, and stand still for three.
const RUNNING: Duration = Duration::from_millis(25);
const STANDING: Duration = Duration::from_millis(75);
const PAUSES_PER_SEARCH: usize = 5;

thread_local! {
    static IS_STRAINED: Cell<bool> = const { Cell::new(false) };
}

/// In the worlds that the test makes, tabs are 40 columns wide and run at a quarter of their speed.
/// `JANUS_TEST_STRAIN` does that for every test.
pub fn with_strain(test: impl FnOnce()) {
    IS_STRAINED.set(true);
    test();
    IS_STRAINED.set(false);
}

pub(crate) struct Strain {
    /// A tab takes its size from the terminal that it is launched in.
    pub terminal: String,
    _window: Window,
    /// The slowing ends when this is dropped.
    _slowing: mpsc::Sender<()>,
}

impl Strain {
    pub fn if_wanted(root: PathBuf, laptop: &Machine) -> Option<Self> {
        if !IS_STRAINED.get() && std::env::var_os("JANUS_TEST_STRAIN").is_none() {
            return None;
        }
        let (slowing, ended) = mpsc::channel();
        std::thread::spawn(move || slow_down(root, &ended));
        let window = Window::open(laptop, PHONE.0, PHONE.1, "exec sleep infinity");
        Some(Self { terminal: window.format("#{pane_tty}"), _window: window, _slowing: slowing })
    }
}

fn slow_down(root: PathBuf, ended: &mpsc::Receiver<()>) {
    let is_slowed = |&pid: &u32| {
        processes::read(pid, "environ").contains("JANUS_TAB_PROGRAM=")
            && !is_called(pid, &["bash", "sh", "zsh", "janus", "bwrap"])
            && !is_job_of_a_shell(pid)
    };
    loop {
        let all = processes::at_home_in(&root).into_iter().map(|process| process.pid);
        let slowed: Vec<_> = all.filter(is_slowed).collect();
        for _ in 0..PAUSES_PER_SEARCH {
            slowed.iter().for_each(|&pid| processes::signal(pid, Signal::STOP));
            sleep(STANDING);
            slowed.iter().for_each(|&pid| processes::signal(pid, Signal::CONT));
            if ended.recv_timeout(RUNNING) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    }
}

fn is_called(pid: u32, names: &[&str]) -> bool {
    names.contains(&processes::read(pid, "comm").trim())
}

/// A shell would take a job that stands still for one that was suspended.
fn is_job_of_a_shell(pid: u32) -> bool {
    processes::parent_and_group(pid).is_none_or(|(parent, group)| {
        is_called(parent, &["bash", "sh", "zsh"])
            && processes::parent_and_group(parent).is_none_or(|(_, other)| other != group)
    })
}
