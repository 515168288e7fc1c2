//! What can be seen of a program, and what it says of itself.

use std::time::Instant;

use janus_protocol::Outcome;
use janus_protocol::feed::Entry;
use janus_protocol::gauges::Gauges;
use janus_screen::Screen;
use janus_sys::Discipline;

use crate::request::Asked;
use crate::setback::Setback;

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
pub enum Event {
    TurnBegan,
    /// It has taken a prompt. The screen will show when that turn ends.
    Prompted,
    TurnEnded(Outcome),
    /// This is why the turn has failed, or is about to be said to.
    Failed(Setback),
    /// It waits to try a request again, or no longer does.
    Retrying(Option<Setback>),
    /// No more events will come.
    Silenced,
    Conversation(Option<String>),
    Asked(Asked),
    /// The record has no answer to this yet. A program that was ended may have left it so.
    Unanswered(Asked),
    /// The request with this key has been answered or withdrawn.
    Settled(String),
    /// These are the commands of its background tasks, by their ids.
    Background(Vec<(String, String)>),
    /// The rest are for the feed. This entry is still growing, and has this key in the record.
    Drafted {
        conversation: String,
        key: String,
        entry: Entry,
    },
    /// This is the reply that is being written, from its start.
    Saying(String),
    SayingMore(String),
    /// The conversation goes on from just before the prompt with this key.
    Rewound {
        conversation: String,
        key: String,
    },
    Measured(Gauges),
}

/// One call of a CLI's hook, which ends once `respond` is called or dropped.
pub struct Hook {
    /// The host names this in [`Event::Settled`] when the call has ended.
    pub key: String,
    pub input: serde_json::Value,
    /// The hook prints what this is given.
    pub respond: Box<dyn FnOnce(String) + Send + Sync>,
}

pub fn cursor_line(screen: &Screen) -> String {
    screen.row(screen.cursor().row).text()
}
