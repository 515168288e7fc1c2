//! What can be seen of a program, and what that shows it to be waiting for.

use std::time::Instant;

use janus_protocol::Outcome;
use janus_screen::Screen;
use janus_sys::Discipline;

/// A terminal as it is now.
pub struct Moment<'a> {
    pub screen: &'a Screen,
    pub discipline: Discipline,
    /// A job that the tab's program started has the terminal.
    pub has_foreground_job: bool,
    /// Asked only while typing, since it costs system calls.
    pub has_unread_input: &'a dyn Fn() -> bool,
    pub now: Instant,
}

/// What a CLI says about itself outside its terminal.
#[derive(Debug, PartialEq)]
pub enum Event {
    TurnBegan,
    TurnEnded(Outcome),
    /// No more events will come.
    Silenced,
    Conversation(Option<String>),
}

/// What a waiting tab waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Permission,
    Trust,
    Question,
    SignIn,
    Password,
    Dialog,
}

impl Need {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Trust => "trust",
            Self::Question => "question",
            Self::SignIn => "sign-in",
            Self::Password => "password",
            Self::Dialog => "dialog",
        }
    }
}

pub fn cursor_line(screen: &Screen) -> String {
    screen.row(screen.cursor().row).text()
}
