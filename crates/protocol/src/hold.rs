//! Why a message waits in a tab's queue.

use std::fmt;

use crate::State;
use crate::program::SendOutcome;

#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    Starting,
    /// The program waits for a person, for this reason.
    Dialog(String),
    Working,
    InputHidden,
    Draft,
    EarlierMessage,
    Unread,
    Moving,
    /// The last turn failed in a way that the next would too.
    Setback(String),
    /// The program has ended, in this way.
    Ended(String),
    /// No host has the message, and the tab is in this state.
    NoHost(State),
    /// The same, and the store has not taken the message either, for this reason.
    NotStored(State, String),
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("starting"),
            Self::Dialog(reason) => write!(f, "waiting for {reason}"),
            Self::Working => f.write_str("working"),
            Self::InputHidden => f.write_str("the input box is hidden"),
            Self::Draft => f.write_str("there is a draft in the input"),
            Self::EarlierMessage => f.write_str("behind an earlier message"),
            Self::Unread => f.write_str("the program has not read it yet"),
            Self::Moving => f.write_str("moving"),
            Self::Ended(how) | Self::Setback(how) => f.write_str(how),
            Self::NoHost(state) => state.fmt(f),
            Self::NotStored(state, error) => write!(f, "{state}, and not yet stored: {error}"),
        }
    }
}

/// The reason travels as words, because hosts of every version must be able to answer a send.
impl From<Hold> for SendOutcome {
    fn from(hold: Hold) -> Self {
        Self::Queued { reason: hold.to_string() }
    }
}
